"""What the ledger remembers between events. Field names are the stored format."""

from collections.abc import Mapping
from typing import NamedTuple

from loopctl.core.evidence import Finding, Verdict

KEPT_SET_ASIDE = 1000


class Moment(NamedTuple):
    """One look at the worktree."""

    tree: str
    head: str | None = None  # None before the first commit
    branch: str = ""
    tips: tuple[str, ...] = ()  # of every branch, to tell later which commits are new
    ignore_rules: str = ""  # those that are in no tree, and so could hide a file unseen
    bar: dict[str, str] = {}  # noqa: RUF012  # by path: the policy's text and our hook entries
    time: float = 0.0

    @property
    def files(self) -> object:
        """All that an edit can change, and a commit cannot."""
        return self.tree, self.ignore_rules, self.bar


class Turn(NamedTuple):
    start: Moment
    request: str = ""
    mark: int = 0  # where the host's record stood
    open: bool = True
    given_goal: bool = False
    background: bool = False  # an agent of this turn was still running at its last stop
    blocks: int = 0
    held: bool = False  # the last answer was a block
    repeats: int = 0  # blocks in a row that came with no change to the files


class Attempt(NamedTuple):
    before: str
    tree: str
    failing: tuple[str, ...]  # keys of failures and findings


class Counter(NamedTuple):
    """The session's work since its last pass."""

    requests: tuple[str, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    reported: tuple[str, ...] = ()
    failed_fixes: int = 0
    mark: int | None = None  # where the host's record stood when this work began


class Session(NamedTuple):
    id: str
    turn: Turn
    counter: Counter = Counter()
    process: int | None = None  # the host's, to notice that it has gone
    active: float = 0.0  # when it was last heard from
    scheduled: tuple[str, ...] = ()  # prompts that will come from the host's clock


class Standing(NamedTuple):
    """The last verdict, which holds only for this tree under this policy."""

    verdict: Verdict
    tree: str
    policy: str | None


class Rounds(NamedTuple):
    """The reviews since the base."""

    blocks: int = 0
    tree: str = ""  # the last one reviewed
    findings: tuple[Finding, ...] = ()


class Checkout(NamedTuple):
    """What all the sessions in one worktree share."""

    base: str
    seen: Moment  # changes up to here are either in the base or the agent's
    policy: str | None  # the text in force
    bar: dict[str, str]  # as a person left it
    policy_error: str = ""
    previous_base: str | None = None
    agent_commits: tuple[str, ...] = ()
    set_aside: tuple[str, ...] = ()  # the agent's unverified contents that have left the files
    paused: bool = False
    standing: Standing | None = None
    flagged: tuple[str, ...] = ()  # keys of the flags that have had their one block
    handed_back: dict[str, tuple[str, ...]] = {}  # noqa: RUF012  # failures' keys, by their tree
    accepted: tuple[str, ...] = ()  # keys of what a person has accepted since the base
    rounds: Rounds = Rounds()
    submitted: tuple[Finding, ...] = ()
    submitted_on: str = ""  # the tree that the last of them was found in
    undelivered: bool = False  # the writer has yet to hear of a submitted finding
    goals: tuple[str, ...] = ()
    new_goal: bool = False  # set from a terminal, for the next turn
    stuck: str | None = None  # the session whose brief the next one gets

    def judged(self, verdict: Verdict, tree: str) -> "Checkout":
        return self._replace(standing=Standing(verdict, tree, self.policy))

    def verdict_of(self, tree: str) -> Verdict | None:
        last = self.standing
        return last.verdict if last and (last.tree, last.policy) == (tree, self.policy) else None

    def advanced(self, tree: str) -> "Checkout":
        """With the base moved to `tree`, and all that was counted since the old base dropped."""
        previous = self.base if self.base != tree else self.previous_base
        return self._replace(
            base=tree,
            previous_base=previous,
            flagged=(),
            handed_back={},
            accepted=(),
            rounds=Rounds(),
            stuck=None,
        )

    def with_goals(self, goals: tuple[str, ...]) -> "Checkout":
        """Criteria are known by number, so what was said about the old ones no longer applies."""
        accepted = tuple(key for key in self.accepted if not key.startswith("criterion "))
        return self._replace(goals=goals, accepted=accepted, rounds=Rounds())

    def setting_aside(self, contents: Mapping[str, str | None]) -> "Checkout":
        new = (f"{path}\0{content}" for path, content in contents.items())
        return self._replace(
            set_aside=tuple(dict.fromkeys((*self.set_aside, *new)))[-KEPT_SET_ASIDE:]
        )

    def was_set_aside(self, path: str, content: str | None) -> bool:
        return f"{path}\0{content}" in self.set_aside
