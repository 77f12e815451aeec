"""Chooses which checks need to run."""

from typing import Literal

from loopctl.core.evidence import Result
from loopctl.core.memory import Memory
from loopctl.core.policy import Check, Globs
from loopctl.core.state import Turn
from loopctl.system.tuples import NamedTuple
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


def known_result(
    check: Check, files: Files, memory: Memory, selection: Selection, turn: Turn | None
) -> Result | None:
    """What is known of a check that need not run. None if it is due."""
    if not check.paths or selection == "all":
        return None
    if selection == "diff":
        untouched = Result(
            check.name, "passed", how="skipped", note="the change does not touch its paths"
        )
        return None if files.since(files.base, check.paths) else untouched
    known = last_result(check, files, memory)
    if known and known.status == "passed":
        just_now = turn and turn.held and _was_reported(check, "passed", memory)
        return known._replace(how="reused") if just_now else known
    if not turn or _is_this_turns(check, files, memory, turn):
        return None
    if known:
        return known._replace(note="this turn did not touch the files that already failed")
    note = "there is no pass on these files yet. `loopctl check` gets one."
    return Result(check.name, "unverified", how="skipped", note=note)


def last_result(check: Check, files: Files, memory: Memory) -> Result | None:
    """Its last result, if the files under its paths are still the same."""
    last = memory.last(check)
    if not last or last.result.status == "unverified" or files.since(last.tree, check.paths):
        return None
    note = f"it {last.result.status} on these files"
    return last.result._replace(how="skipped", seconds=0, flaky=False, note=note)


def _is_this_turns(check: Check, files: Files, memory: Memory, turn: Turn) -> bool:
    """Whether the agent has work under its paths that it has not judged, or is blocked by it."""
    last = memory.last(check)
    judged = last.tree if last and last.result.status != "unverified" else files.base
    unjudged = files.since(judged, check.paths) & files.since(files.base, check.paths)
    # Undoing the work leaves no change to point at, but the check that blocked it must still speak.
    blocked_it = turn.held and _was_reported(check, "failed", memory)
    return bool(unjudged or blocked_it or files.since(turn.start.tree, check.paths))


def _was_reported(check: Check, status: str, memory: Memory) -> bool:
    """Whether the last stop ran it, with this outcome."""
    results = memory.report.results if memory.report else ()
    return any((r.check, r.status) == (check.name, status) and r.how != "skipped" for r in results)
