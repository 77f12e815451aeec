"""What the ledger remembers of each session. Field names are the stored format.

Outside `core/`, a `Turn` changes only through its methods.
"""

from collections.abc import Iterable

from loopctl.core.policy import POLICY_FILE
from loopctl.system.tuples import NamedTuple

KEPT_CAVEATS = 50


class Snapshot(NamedTuple):
    """One look at the worktree."""

    tree: str
    head: str | None = None  # None before the first commit
    branch: str = ""
    tips: tuple[str, ...] = ()  # of every branch, to tell later which commits are new
    unlisted: str = ""  # a digest of how git's list of tracked files differs from the tree's
    protected: dict[str, str] = {}  # noqa: RUF012  # by path: the policy, and our hook entries
    time: float = 0.0
    incoming: tuple[str, ...] = ()  # "merge ID" or "pick ID": applied, but not committed yet

    @property
    def files(self) -> object:
        """All that an edit can change, and a commit cannot."""
        return self.tree, self.protected

    def also_watching(self, digests: dict[str, str]) -> "Snapshot":
        return self._replace(protected=upgraded(self.protected, digests))


class Turn(NamedTuple):
    start: Snapshot
    request: str = ""
    mark: int = 0  # where the host's record stood
    open: bool = True
    given_goal: bool = False
    given_findings: bool = False  # its prompt told the agent of a second session's findings
    background: bool = False  # an agent of this turn was still running at its last stop
    blocks: int = 0
    held: bool = False  # the last answer was a block
    held_for: str = ""  # that block's row in the decision table
    timeouts: int = 0  # stops at which a check timed out
    told_older: bool = False  # it has had its one block for older failures alone

    def restarted(self, start: Snapshot, mark: int | None = None) -> "Turn":
        """Its work is measured from `start`, and its budget carries on."""
        return self._replace(start=start, mark=self.mark if mark is None else mark)

    def continuing(self, earlier: "Turn") -> "Turn":
        """Takes over the work of a turn whose background agents have not been checked yet."""
        return self._replace(start=earlier.start, mark=earlier.mark, background=True)

    def opened(self, *, given_goal: bool = False) -> "Turn":
        return self._replace(open=True, given_goal=self.given_goal or given_goal)

    def blocked(self, row: str, *, timed_out: bool) -> "Turn":
        return self._replace(
            open=True,
            background=False,
            blocks=self.blocks + 1,
            held=True,
            held_for=row,
            timeouts=self.timeouts + timed_out,
            told_older=self.told_older or row == "older",
        )

    def past_older(self) -> "Turn":
        """The agent has left the older failures alone, so others may have their one block."""
        return self._replace(told_older=False)

    def waiting(self) -> "Turn":
        """Its background agents are still at work, so it is checked at its next stop."""
        return self._replace(open=True, background=True)

    def closed(self) -> "Turn":
        return self._replace(
            open=False, held=False, given_goal=False, given_findings=False, background=False
        )


class Attempt(NamedTuple):
    before: str
    tree: str
    failing: tuple[str, ...]  # keys of failures and findings
    unseen: tuple[str, ...] = ()  # checks that may have more failures than it lists
    size: float = 0  # of those failures that have one, together


class Counter(NamedTuple):
    """The session's work since its last pass."""

    requests: tuple[str, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    reported: tuple[str, ...] = ()
    failed_fixes: int = 0
    mark: int | None = None  # where the host's record stood when this work began
    began: float | None = None  # likewise, on the wall clock

    def begun_in(self, turn: Turn) -> "Counter":
        return self._replace(mark=turn.mark, began=turn.start.time) if self.mark is None else self


class Session(NamedTuple):
    id: str
    turn: Turn
    counter: Counter = Counter()
    process: int | None = None  # the host's, to notice that it has gone
    active: float = 0.0  # when it was last heard from
    scheduled: tuple[str, ...] = ()  # prompts that will come from the host's clock
    prompts: tuple[str, ...] = ()  # the person's own, whose prohibitions outlast a pass
    told: tuple[str, ...] = ()  # keys of the caveats that the person has read
    set_aside: tuple[str, ...] = ()  # digests of the older failures that no longer block it

    def record_told(self, keys: Iterable[str]) -> "Session":
        return self._replace(told=latest(KEPT_CAVEATS, *self.told, *keys))


def host_digest(hooks: str | None, environment: str | None) -> str:
    """Of a host's file, in `protected`: one line for our hook entries, one for the environment.

    Each line is a checksum and a few words, or is empty. Version 0.1.0 stored only the first.
    """
    return f"{hooks or ''}\n{environment}" if environment else hooks or ""


def hooks_part(digest: str | None) -> str:
    return (digest or "").partition("\n")[0]


def environment_part(digest: str | None) -> str:
    return (digest or "").partition("\n")[2]


def upgraded(stored: dict[str, str], now: dict[str, str]) -> dict[str, str]:
    """Digests of 0.1.0, taking what that version did not watch to have been as it is now."""
    return stored | {
        path: host_digest(stored.get(path), environment_part(found))
        for path, found in now.items()
        if path != POLICY_FILE and environment_part(found)
    }


def latest(limit: int, *items: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items))[-limit:]
