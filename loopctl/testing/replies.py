"""What the scripted model can say, whichever API it is asked through."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

ModelRequest = dict[str, Any]


@dataclass(frozen=True)
class ToolUse:
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class JsonReply:
    """Structured output, in whichever way the caller asked for it."""

    value: dict[str, Any]


@dataclass(frozen=True)
class Stopped:
    """Text with a chosen stop reason, such as `refusal` or `max_tokens`."""

    text: str
    reason: str


@dataclass(frozen=True)
class HttpError:
    status: int
    kind: str = "api_error"
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Silence:
    """No answer until the server closes."""


ScriptedReply = str | ToolUse | JsonReply | Stopped | HttpError | Silence
ScriptStep = ScriptedReply | Callable[[ModelRequest], ScriptedReply]


def tool(name: str, /, **arguments: Any) -> ToolUse:
    return ToolUse(name, arguments)


def bash(command: str) -> ToolUse:
    return tool("Bash", command=command)


def findings(*found: dict[str, Any]) -> JsonReply:
    """A reviewer's answer. A finding is a bug unless it says otherwise."""
    blank = {"kind": "bug", "path": None, "quote": None, "criterion": None, "scenario": ""}
    return JsonReply({"findings": [blank | finding for finding in found]})


def proofs(*found: dict[str, Any]) -> JsonReply:
    """The prover's answer: findings that each have a `script`."""
    return JsonReply({"proofs": findings(*found).value["findings"]})


def rulings(*holds: bool) -> JsonReply:
    """A refuter's answer, one ruling for each finding in order."""
    numbered = enumerate(holds, start=1)
    return JsonReply(
        {"rulings": [{"finding": n, "holds": h, "reason": "scripted"} for n, h in numbered]}
    )


def excuses(*quotes: str | None) -> JsonReply:
    """For each flag in order, the person's words that asked for it, or None."""
    numbered = enumerate(quotes, start=1)
    return JsonReply(
        {"excuses": [{"flag": n, "reason": "scripted", "quote": q} for n, q in numbered]}
    )
