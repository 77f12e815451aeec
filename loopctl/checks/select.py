"""Chooses which checks need to run."""

from typing import Literal, NamedTuple

from loopctl.core.evidence import Caveat, Result
from loopctl.core.memory import Memory
from loopctl.core.policy import Check, Globs
from loopctl.core.state import Turn
from loopctl.workspace import trees
from loopctl.workspace.repo import Repo

# Which checks with `paths` run: those without a pass on their present files (and at a stop, only
# if the agent's unchecked work touches them), those that the diff from the base touches, or all.
# The first also leaves out the checks that are `ci_only`.
Selection = Literal["unchecked", "diff", "all"]


class Files(NamedTuple):
    """The tree being judged, and what it is compared with."""

    repo: Repo
    base: str
    tree: str

    def since(self, old: str, within: Globs | None = None) -> set[str]:
        return trees.changed_paths(self.repo, old, self.tree, within)


def stand_in(
    check: Check, files: Files, memory: Memory, selection: Selection, turn: Turn | None
) -> Result | None:
    """The result of a check that need not run."""
    if not check.paths or selection == "all":
        return None
    if selection == "diff":
        if files.since(files.base, check.paths):
            return None
        return Result(
            check.name, "passed", how="skipped", note="the change does not touch its paths"
        )
    last = memory.last(check)
    if last and last.result.status == "unverified":
        last = None
    unchecked = files.since(last.tree if last else files.base, check.paths)
    known = last.result._replace(seconds=0, flaky=False) if last and not unchecked else None
    if known and known.status == "passed":
        just_now = turn and turn.held and _was_reported(check, "passed", memory)
        return known._replace(
            how="reused" if just_now else "skipped", note="it passed on these files"
        )
    if not turn or _turn_touches(check, files, unchecked, turn):
        return None
    # Undoing the work leaves no change to point at, but the check that blocked it must still speak.
    if turn.held and _was_reported(check, "failed", memory):
        return None
    if known:
        return known._replace(
            how="skipped", note="this turn did not touch the files that already failed"
        )
    note = "there is no pass on these files yet. `loopctl check` gets one."
    return Result(check.name, "unverified", how="skipped", note=note)


def known_from_full_run(check: Check, files: Files, memory: Memory) -> Result | None:
    """What `check --all` found on these files, for a check that is otherwise left to CI."""
    last = memory.last(check)
    if not last or last.result.status == "unverified" or files.since(last.tree, check.paths):
        return None
    note = f"it {last.result.status} on these files"
    return last.result._replace(how="skipped", seconds=0, flaky=False, note=note)


def deferred(check: Check, files: Files) -> Caveat | None:
    if check.paths and not files.since(files.base, check.paths):
        return None
    return Caveat("deferred", None, None, f"{check.name} is left to CI")


def _turn_touches(check: Check, files: Files, unchecked: set[str], turn: Turn) -> bool:
    this_turn = files.since(turn.start.tree, check.paths)
    return bool(this_turn or unchecked & files.since(files.base, check.paths))


def _was_reported(check: Check, status: str, memory: Memory) -> bool:
    """Whether the last stop ran it, with this outcome."""
    results = memory.report.results if memory.report else ()
    return any((r.check, r.status) == (check.name, status) and r.how != "skipped" for r in results)
