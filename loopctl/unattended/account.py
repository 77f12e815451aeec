"""What a run may spend, what it spent and why it ended, for a program and for a person."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from loopctl.report.formats.words import inert
from loopctl.report.notices import count
from loopctl.system.secrets import mask
from loopctl.system.text import one_line, plain

LISTED_DENIALS = 100

ENDINGS = {
    "finished": "the agent finished and the gate let it",
    "unchanged": "the agent changed nothing",
    "trouble": "the gate could not judge the work",
    "question": "the agent needs your input",
    "flags": "the agent kept a change that weakens a check",
    "dispute": "the agent disputes the reviewer",
    "rounds": "the policy's `max_rounds` was reached",
    "blocks": "the policy's `max_blocks` was reached",
    "sessions": "the fixes kept failing, and --max-sessions was reached",
    "turns": "--max-turns was reached",
    "cost": "--max-cost was reached",
    "time": "--timeout was reached",
    "error": "the run could not go on",
    "interrupted": "it was interrupted",
}


class RunLimits(NamedTuple):
    """Each is for the whole run."""

    sessions: int
    turns: int
    cost: float
    seconds: float


class Denial(NamedTuple):
    tool: str
    argument: str


@dataclass
class Spent:
    """By one session."""

    id: str
    attempts: int = 0
    turns: int = 0
    cost_usd: float = 0.0


@dataclass
class Account:
    ended: str = "error"  # a key of ENDINGS
    sessions: list[Spent] = field(default_factory=list)
    review_cost_usd: float = 0.0
    cost_complete: bool = True
    denials: list[Denial] = field(default_factory=list)
    last_message: str = ""
    question: str | None = None
    brief: str | None = None

    @property
    def turns(self) -> int:
        return sum(session.turns for session in self.sessions)

    @property
    def cost(self) -> float:
        return round(sum(session.cost_usd for session in self.sessions) + self.review_cost_usd, 6)

    @property
    def extra(self) -> dict[str, object]:
        """What the JSON holds besides the report."""
        costs = {"cost_usd": self.cost, "review_cost_usd": round(self.review_cost_usd, 6)}
        denials = {"denials": self.denials[:LISTED_DENIALS], "denied": len(self.denials)}
        return asdict(self) | {"turns": self.turns} | costs | denials

    def summary(self) -> Iterator[str]:
        if self.brief:
            yield from self.brief.split("\n")[2:]  # its opening speaks to an agent
        for number, spent in enumerate(self.sessions, 1):
            effort = f"{count(spent.attempts, 'attempt')}, {count(spent.turns, 'turn')}"
            yield f"Session {number} ({spent.id}): {effort}, ${spent.cost_usd:.2f}"
        if denied := len(self.denials):
            yield f"Denied {count(denied, 'call')}. Allow more with `-- --allowedTools RULE`:"
            for denial in list(dict.fromkeys(self.denials))[:10]:
                yield f"  {denial.tool}({denial.argument})"
        if self.question is not None:
            yield f"Question: {one_line(self.question, 500)}"
        cost = f"{'' if self.cost_complete else 'at least '}${self.cost:.2f}"
        yield f"The run cost {cost}. It ended because {ENDINGS[self.ended]}."


def tell(*lines: str) -> None:
    """Progress, for the person."""
    with suppress(OSError):  # the terminal may have gone, and the report is still owed
        for line in lines:
            print(inert(mask(plain(line))), file=sys.stderr, flush=True)
