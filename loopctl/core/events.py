"""What passes between a host and the gate, in no host's wire format."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from loopctl.system.tuples import NamedTuple

BLOCKED = "loopctl blocked this stop"  # how every reason starts
WAY_OUT = "NEEDS INPUT:"

READ_ONLY_TOOLS = frozenset({
    "Read", "Glob", "Grep", "LS", "WebFetch", "WebSearch", "ToolSearch", "AskUserQuestion",
    "TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "EnterPlanMode", "ExitPlanMode",
})  # fmt: skip


class Call(NamedTuple):
    """One tool call that was carried out, named as in a rule whatever the host calls it.

    File paths in the repository are from its root.
    """

    id: str
    tool: str
    arguments: dict[str, Any]
    succeeded: bool
    output: str = ""  # what a shell command printed, as far as the record keeps it
    ended: float | None = None  # on the wall clock


class Record(Protocol):
    """The host's account of what the agent did."""

    def mark(self) -> int:
        """Where it ends now."""

    def may_have_written(self, since: int) -> bool:
        """False only if it is readable and shows no tool that can write."""

    def calls(self, since: int) -> Sequence[Call] | None:
        """None if it cannot be read."""


class Caller(NamedTuple):
    session: str
    process: int | None
    record: Record


class Stop(NamedTuple):
    caller: Caller
    deadline: float  # on the monotonic clock
    last_message: str = ""
    plan_mode: bool = False
    background: bool = False  # agents, not shells
    block_cap: int | None = None  # the host's own
    scheduled: tuple[str, ...] = ()  # prompts that the agent has arranged for later
    environment: Callable[[], Mapping[str, str]] | None = None  # for the checks, if not our own
    client: str | None = None  # the review backend that is this host's own client

    @property
    def question(self) -> str | None:
        line = self.last_message.strip().rpartition("\n")[2].lstrip(" \t*_`>")
        return line.removeprefix(WAY_OUT).strip(" *_") if line.startswith(WAY_OUT) else None


class Answer(NamedTuple):
    notice: str = ""  # for the person
    context: str = ""  # for the agent, without holding it
    reason: str = ""  # blocks, and says why
    ask: str = ""  # puts a tool call to the person, and says why
    alert: str = ""  # a desktop notice, for a person who has looked away
