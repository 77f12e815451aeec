"""What every backend is given, and what it gives back."""

import json
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, Protocol

from loopctl.core.evidence import Usage
from loopctl.core.policy import Reviewer

CallProblem = Literal[
    "missing",
    "signed out",
    "http",
    "silence",
    "refusal",
    "cut off",
    "malformed",
    "unfinished",  # the model has called its tool, and has yet to answer
    "failed",
]


class Tool(Protocol):
    """The one tool that a model may be given."""

    name: str
    description: str
    schema: dict[str, Any]
    sees: str  # all that its results depend on
    turns: int  # the most that a conversation may take
    cut_short: str  # the bound that it has reached, if any
    overrun: bool  # it was called again after that

    def __call__(self, arguments: object) -> str: ...


class Question(NamedTuple):
    """One question to a model."""

    reviewer: Reviewer
    project: str  # whose settings may say how to sign in
    system: str
    prompt: str
    schema: dict[str, Any]
    left: Callable[[], float]  # the seconds until the deadline
    tool: Tool | None = None

    @property
    def system_with_schema(self) -> str:
        """For a model that cannot be held to the schema, and can only be told of it."""
        schema = json.dumps(self.schema)
        return f"{self.system}\n\nAnswer with JSON alone, in this schema:\n{schema}"

    @property
    def strict_schema(self) -> Any:
        """The schema as OpenAI's strict mode wants it: no defaults, and no further keys."""

        def strict(node: dict[str, Any]) -> dict[str, Any]:
            node.pop("default", None)
            return node | {"additionalProperties": False} if "properties" in node else node

        return json.loads(json.dumps(self.schema), object_hook=strict)

    @property
    def unknown_usage(self) -> Usage:
        """For a call that may have been paid for, and did not say how much."""
        return Usage(self.reviewer.model or self.reviewer.backend, 0, 0, 0)


class Completion(NamedTuple):
    """What came of a call."""

    text: str  # the answer, or else what is known of the problem
    problem: CallProblem | None = None
    status: int | None = None  # of an "http" problem
    usage: Usage | None = None  # the caller fills in the seconds


class Lack(NamedTuple):
    """What stands between this machine and a review."""

    text: str
    remedy: str
    certain: bool = True  # if not, only a call can tell


class Remedies(NamedTuple):
    missing: Lack
    sign_in: str
    other: str


class Backend(Protocol):
    @property
    def credentials(self) -> tuple[str, ...]:
        """The variables that can hold its key."""

    def ask(self, call: Question) -> Completion:
        """Returns by the deadline, and raises for no fault of the model's or the network's."""

    def lacks(self, reviewer: Reviewer, env: Mapping[str, str], project: str) -> Lack | None:
        """As far as can be told without a paid call."""

    def remedies(self, reviewer: Reviewer) -> Remedies: ...
