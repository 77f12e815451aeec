"""What every backend is given, and what it gives back.

A backend's `ask` returns by the deadline, and raises for no fault of the model's or the network's.
Its `absent` and `lacks` say what can be told without a paid call.
"""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

from loopctl.core.evidence import Usage
from loopctl.core.policy import Reviewer

ANSWER_SECONDS = 90  # are kept for the prover's answer, or a quarter of its time if that is less
SPARE_TURNS = 4

RunScript = Callable[[str, str, float], str]  # takes a script, its side and its seconds
# "unfinished": the model has called its tool, and has yet to answer.
BadReply = Literal["refusal", "cut off", "malformed", "unfinished"]
HttpStatus = int
Setback = Literal["missing", "signed out", "silence", "failed"] | BadReply | HttpStatus


class ScriptTool:
    """The prover's one tool, which also keeps its bounds."""

    name = "run"
    description = (
        "Runs a bash script at the root of a sandboxed copy of the project, and gives its output "
        'and exit code. The copy is of the files "after" the change, or "before" it.'
    )
    schema: ClassVar[dict[str, Any]] = {
        "type": "object",
        "properties": {
            "script": {"type": "string"},
            "on": {"enum": ["after", "before"], "type": "string"},
        },
        "required": ["script", "on"],
    }

    def __init__(self, run: RunScript, sees: str, limit: int, seconds: float) -> None:
        """`sees` names all that its results depend on. `seconds` are for the whole search."""
        self.sees, self.seconds, self.turns = sees, seconds, limit + SPARE_TURNS
        self.steps = 0
        self.cut_short = ""  # the bound that it has reached
        self.overrun = False  # it was called again after that
        self._run, self._limit = run, limit
        self._until = time.monotonic() + seconds - min(ANSWER_SECONDS, seconds / 4)

    def __call__(self, arguments: object) -> str:
        if self._is_spent():
            self.overrun = True
            return "Nothing was run: you have no runs left. Give your answer now."
        self.steps += 1
        match arguments:
            case {"script": str(script), "on": "after" | "before" as on}:
                result = self._run(script, on, self._until - time.monotonic())
            case _:
                result = 'Nothing was run. Give `script`, and `on` as "after" or "before".'
        last = "\nThat was your last run. Give your answer now."
        return result + last if self._is_spent() else result

    def _is_spent(self) -> bool:
        if self.steps >= self._limit:
            self.cut_short = "prove_steps"
        elif time.monotonic() >= self._until:
            self.cut_short = "prove_timeout"
        return bool(self.cut_short)


@dataclass(eq=False)
class ModelCall:
    """One question to a model, and what it has cost."""

    reviewer: Reviewer
    project: str  # whose settings may say how to sign in
    system: str
    prompt: str
    schema: dict[str, Any]
    left: Callable[[], float]  # the seconds until the deadline
    tool: ScriptTool | None = None
    usage: Usage | None = None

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

    def spend(self, model: str = "", read: int = 0, written: int = 0, cached: int = 0) -> None:
        """With no figures, the call may have been paid for and did not say how much."""
        name = model or self.reviewer.model or self.reviewer.backend
        used = self.usage or Usage(name, 0, 0, 0)
        self.usage = used._replace(
            input_tokens=used.input_tokens + read,
            output_tokens=used.output_tokens + written,
            cached_tokens=used.cached_tokens + cached,
        )


class Completion(NamedTuple):
    text: str  # the answer, or else what is known of the problem
    problem: Setback | None = None


class Lack(NamedTuple):
    """What stands between this machine and a review."""

    text: str
    remedy: str
    certain: bool = True  # if not, only a call can tell

    def as_problem(self) -> Completion:
        return Completion(f"{self.text} {self.remedy}", "missing")


def unsure(text: str) -> Lack:
    return Lack(text, "Try it with `loopctl review`.", certain=False)
