"""What a run spent and why it ended, for a program and for a person."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field

from loopctl.report.notices import count
from loopctl.system.text import one_line
from loopctl.unattended.stream import Denial, Reply

KEPT_DENIALS = 100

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


@dataclass
class Spent:
    """By one session."""

    id: str
    attempts: int = 0
    turns: int = 0
    cost_usd: float = 0.0


@dataclass
class Account:
    sessions: list[Spent] = field(default_factory=list)
    review_cost: float = 0.0
    cost_complete: bool = True
    denials: list[Denial] = field(default_factory=list)
    denied: int = 0
    last_message: str = ""
    ended: str = "error"  # a key of ENDINGS
    question: str | None = None
    brief: str | None = None

    @property
    def turns(self) -> int:
        return sum(session.turns for session in self.sessions)

    @property
    def cost(self) -> float:
        return round(sum(session.cost_usd for session in self.sessions) + self.review_cost, 6)

    def enter(self, reply: Reply) -> None:
        session = self.sessions[-1]
        session.attempts += 1
        session.turns += len(reply.messages)
        session.cost_usd = max(session.cost_usd, round(reply.session_cost or 0, 6))
        self.cost_complete &= reply.session_cost is not None or not reply.messages
        self.denials = [*self.denials, *reply.denials][:KEPT_DENIALS]
        self.denied += len(reply.denials)
        self.last_message = reply.last_message

    @property
    def extra(self) -> dict[str, object]:
        """What the JSON holds besides the report."""
        return {
            "ended": self.ended,
            "sessions": [asdict(session) for session in self.sessions],
            "turns": self.turns,
            "cost_usd": self.cost,
            "review_cost_usd": round(self.review_cost, 6),
            "cost_complete": self.cost_complete,
            "denials": self.denials,
            "denied": self.denied,
            "last_message": self.last_message,
            "question": self.question,
            "brief": self.brief,
        }

    def summary(self) -> Iterator[str]:
        if self.brief:
            yield from self.brief.split("\n")[2:]  # its opening speaks to an agent
        for number, spent in enumerate(self.sessions, 1):
            effort = f"{count(spent.attempts, 'attempt')}, {count(spent.turns, 'turn')}"
            yield f"Session {number} ({spent.id}): {effort}, ${spent.cost_usd:.2f}"
        if self.denied:
            yield f"Denied {count(self.denied, 'call')}. Allow more with `-- --allowedTools RULE`:"
            for denial in list(dict.fromkeys(self.denials))[:10]:
                yield f"  {denial.tool}({denial.argument})"
        if self.question is not None:
            yield f"Question: {one_line(self.question, 500)}"
        cost = f"{'' if self.cost_complete else 'at least '}${self.cost:.2f}"
        yield f"The run cost {cost}. It ended because {ENDINGS[self.ended]}."
