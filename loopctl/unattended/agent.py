"""What the loop asks of an agent, in no host's wire format."""

from typing import Literal, NamedTuple, Protocol

from loopctl.core.events import Record

# Why a reply was cut short. After the last two, the work is not judged.
Cut = Literal["turns", "cost", "time", "error", "interrupted"]


class Ask(NamedTuple):
    session: str
    prompt: str
    resume: bool
    turns: int  # what is left of each limit
    cost: float
    deadline: float  # on the monotonic clock


class Denial(NamedTuple):
    tool: str
    argument: str


class Reply(NamedTuple):
    last_message: str = ""
    turns: int = 0
    session_cost: float | None = None  # of all the session's replies; None if the host did not say
    denials: tuple[Denial, ...] = ()
    wrote: bool = False  # it did more than look at the files and run the checks
    cut: Cut | None = None
    cause: str = ""  # of an error


class Agent(Protocol):
    @property
    def record(self) -> Record:
        """Spans the sessions, since a fresh one inherits what the others did."""

    def ask(self, ask: Ask) -> Reply:
        """Leaves no process behind. An interrupt comes back as a reply, with what was spent."""
