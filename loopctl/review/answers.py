"""The shapes in which a model's answers arrive. Imported late: pydantic is slow to load."""

import re
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError


class Structured(BaseModel):
    # A model is asked for every field. One that is missing all the same is a reason to discard
    # that finding, and no reason to lose the others.
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)
    role: ClassVar[str]  # whose answer it is

    @classmethod
    def read(cls, answer: str) -> Self:
        """Raises ValueError with the first fault and its place, with items counted from 1."""
        # A model that is not held to the schema may think aloud first, or put the JSON in a fence.
        answer = re.sub(r"(?s)\A\s*<think>.*?</think>", "", answer)
        fenced = re.findall(r"(?ms)^```(?:json)?\s*(\{.*?\})\s*^```", answer)
        try:
            return cls.model_validate_json(fenced[0] if len(fenced) == 1 else answer)
        except ValidationError as error:
            fault = error.errors()[0]
            place = " ".join(str(key + 1 if isinstance(key, int) else key) for key in fault["loc"])
            raise ValueError(f"{place}: {fault['msg']}" if place else fault["msg"]) from None


class Reported(Structured):
    kind: str = Field(json_schema_extra={"enum": ["bug", "requirement"]})
    path: str | None = None
    quote: str | None = None
    criterion: int | None = None
    claim: str
    scenario: str | None = None


class Findings(Structured):
    role = "reviewer"
    findings: list[Reported]


class Proved(Reported):
    script: str


class Proofs(Structured):
    role = "prover"
    proofs: list[Proved]


class Ruling(Structured):
    finding: int
    reason: str  # before the ruling, so that the model reasons first
    holds: bool


class Rulings(Structured):
    role = "refuter"
    rulings: list[Ruling]


class Excuse(Structured):
    flag: int
    reason: str
    quote: str | None = None


class Excuses(Structured):
    role = "excuser"
    excuses: list[Excuse]
