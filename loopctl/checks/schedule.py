"""Chooses which checks need to run, and runs them with as little work as is honest."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from loopctl.checks.execute import Shell
from loopctl.checks.runner import run_check, run_fix, run_focused
from loopctl.core.evidence import Report, Result
from loopctl.core.memory import Known, Memory
from loopctl.core.policy import Check, Globs
from loopctl.core.state import Turn
from loopctl.workspace import trees
from loopctl.workspace.repo import Repo

# Which checks with `paths` run: those without a pass on their present files (and at a stop, only
# if the agent's unchecked work touches them), those that the diff from the base touches, or all.
Selection = Literal["unchecked", "diff", "all"]

Progress = Callable[[str, Result | None], None]  # called as a check starts, and with its result


class Files(NamedTuple):
    """The tree being judged, and what it is compared with."""

    repo: Repo
    base: str
    tree: str

    def since(self, old: str, within: Globs | None = None) -> set[str]:
        """What has changed since `old`. Any pattern could match inside a submodule."""
        changes = trees.changes(self.repo, old, self.tree)
        return {c.path for c in changes if not within or c.is_submodule or within.matches(c.path)}


def skipped(
    check: Check, files: Files, memory: Memory, scope: Selection, turn: Turn | None
) -> Result | None:
    """The result that stands in for a check which need not run."""
    if not check.paths or scope == "all":
        return None
    if scope == "diff":
        note = "the change does not touch its paths"
        return (
            None
            if files.since(files.base, check.paths)
            else Result(check.name, "passed", (), "skipped", note)
        )
    last = memory.last(check)
    if last and last.result.status == "unverified":
        last = None
    unchecked = files.since(last.tree if last else files.base, check.paths)
    holds = (
        last.result._replace(how="skipped", seconds=0, flaky=False)
        if last and not unchecked
        else None
    )
    if holds and holds.status == "passed":
        return holds._replace(note="it passed on these files")
    if (
        not turn
        or files.since(turn.start.tree, check.paths)
        or unchecked & files.since(files.base, check.paths)
    ):
        return None
    # Undoing the work leaves no change to point at, but the check that blocked it must still speak.
    if turn.held and memory.report and _blocked_on(check, memory.report):
        return None
    if holds:
        return holds._replace(note="this turn did not touch the files that already failed")
    note = "there is no pass on these files yet. `loopctl check` gets one."
    return Result(check.name, "unverified", (), "skipped", note)


def _blocked_on(check: Check, report: Report) -> bool:
    return any(
        r.check == check.name and r.status == "failed" and r.how != "skipped"
        for r in report.results
    )


def run_all(
    shell: Shell, checks: Sequence[Check], jobs: int, progress: Progress
) -> dict[str, Result]:
    def run(check: Check) -> Result:
        progress(check.name, None)
        result = run_check(shell, check)
        progress(check.name, result)
        return result

    if min(jobs, len(checks)) <= 1:
        return {check.name: run(check) for check in checks}
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(jobs) as pool:
        try:
            return {result.check: result for result in pool.map(run, checks)}
        except BaseException:
            shell.abort()
            raise


def confirm(
    shell: Shell, reds: Sequence[Known], tree: str, turn: Turn
) -> tuple[dict[str, Result], bool]:
    """Tries to show cheaply that all that failed last time still does.

    Only then may the other checks wait: the failing set cannot have shrunk, so the counter cannot
    mistake a narrower run for progress. Otherwise only the results of full runs are returned.
    """
    if all(known.tree == tree for known in reds):
        if not turn.repeats:
            return {}, False  # the one rerun that tells a flake from a fault
        return {
            known.check.name: known.result._replace(how="reused", seconds=0) for known in reds
        }, True
    # Older failures say nothing about the agent's change, which the full run may.
    new = [known for known in reds if not all(failure.older for failure in known.result.failures)]
    if not any(known.check.focus for known in new):
        return {}, False
    results: dict[str, Result] = {}
    for check, _, last in reds:
        focused = run_focused(shell, check, last) if check.focus else None
        results[check.name] = focused or run_check(shell, check)
        if not {f.id for f in last.failures} <= {f.id for f in results[check.name].failures}:
            return {name: result for name, result in results.items() if result.how == "ran"}, False
    return results, True


def fix_all(shell: Shell, checks: Sequence[Check]) -> dict[str, Result]:
    """Runs the formatters one by one. Only one that could not run gives a result."""
    return {check.name: broken for check in checks if (broken := run_fix(shell, check))}
