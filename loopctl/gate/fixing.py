"""Runs the policy's formatters, and takes back what they did to files outside this work."""

import os
import time
from collections.abc import Collection

from loopctl.checks.execute import Shell
from loopctl.checks.schedule import Results
from loopctl.core.evidence import Result
from loopctl.core.policy import Check
from loopctl.gate import retention
from loopctl.gate.job import Job
from loopctl.gate.project import Project
from loopctl.ledger import Checkpoint
from loopctl.system.tuples import NamedTuple
from loopctl.workspace import store, trees


class Fixing(NamedTuple):
    """In the ledger while formatters run, so that the next run can finish after a kill."""

    tree: str = ""  # before they ran
    own: tuple[str, ...] = ()  # the paths that they may change
    started: float = 0.0


def run(job: Job, shell: Shell, fixers: list[Check]) -> Results:
    """Only a formatter that could not run gives a result."""
    project = job.project
    if (killed := project.ledger.load("fixing", Fixing)) and killed.tree:
        if store.intact(project.repo, killed.tree):
            _take_back(project, shell, [c for c in job.policy.checks if c.fix], killed, late=True)
        project.ledger.save("fixing", Fixing())
    files = job.change(project.look())
    if not (own := tuple(files.since(files.base))):
        return {}
    project.ledger.save("fixing", fixing := Fixing(files.tree, own, time.time()))
    try:
        broken = _format(shell, fixers)
        _take_back(project, shell, fixers, fixing, late=False)
    except KeyboardInterrupt:
        _restore(project, fixing.tree, _strays(project, fixing, _checkpoint(project)))
        project.ledger.save("fixing", Fixing())
        raise
    project.ledger.save("fixing", Fixing())
    return broken


def _format(shell: Shell, fixers: list[Check]) -> Results:
    """A formatter's exit code often only says that it changed something, so the check decides."""
    broken = {}
    for check in fixers:
        is_there = os.path.isdir(shell.directory(check))
        if is_there and (done := shell.run(check.fix or "", check)).code:
            from loopctl.checks.obstacles import missing_program

            cause = missing_program(shell, done) if done.how == "exited" else "it took too long"
            remedy = "Install it, or correct `fix` in the policy."
            note = f"its formatter could not run ({cause}). {remedy}"
            if cause:
                broken[check.name] = Result(check.name, "unverified", note=note, machine=True)
    return broken


def _take_back(
    project: Project, shell: Shell, fixers: list[Check], fixing: Fixing, *, late: bool
) -> None:
    """A person may have saved a file meanwhile. An edit is a formatter's if it makes it again."""
    found = project.look().tree
    strays = _strays(project, fixing, found)
    if late:
        ended = fixing.started + sum(check.timeout for check in fixers)
        there = (path for path in strays if os.path.lexists(project.repo.path(path)))
        strays = {path for path in there if os.lstat(project.repo.path(path)).st_mtime <= ended}
    if not strays:
        return

    def formatted_again() -> tuple[str, set[str]]:
        _checkpoint(project)
        _restore(project, fixing.tree, strays)
        _format(shell, fixers)
        tree = project.look().tree
        return tree, trees.changed_paths(project.repo, found, tree)

    second, differing = formatted_again()
    saved = differing & strays
    # Of three runs, the odd one out is the one during which the person saved.
    in_second = saved - formatted_again()[1] if saved else set()
    _restore(project, found, (differing if late else saved) - in_second)
    _restore(project, second, in_second)
    _restore(project, fixing.tree, strays - saved)


def _checkpoint(project: Project) -> str:
    with project.transaction():
        tree, summary = project.look().tree, "before a formatter's other edits were taken back"
        retention.checkpoint(project, Checkpoint("check", tree, summary))
    return tree


def _strays(project: Project, fixing: Fixing, tree: str) -> set[str]:
    return trees.changed_paths(project.repo, fixing.tree, tree).difference(fixing.own)


def _restore(project: Project, tree: str, paths: Collection[str]) -> None:
    """As they are in `tree`. No file is removed."""
    from loopctl.workspace import restore

    if paths:
        target = restore.Saved(tree, {}, only=tuple(paths))
        with restore.staged(project.snapshots, project.look().tree, target, None) as ready:
            restore.apply(project.repo, ready)
