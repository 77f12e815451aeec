"""Restores the files of a checkpoint, having first made one of the present."""

from typing import NamedTuple

from loopctl.core.errors import LoopctlError, UsageError
from loopctl.gate import authorship, retention
from loopctl.gate.project import Project
from loopctl.ledger import Checkpoint
from loopctl.report.notices import some
from loopctl.workspace import restore, store
from loopctl.workspace.restore import Plan


class Rewind(NamedTuple):
    name: str
    now: str
    base: str  # what had been verified at that checkpoint
    plan: Plan


def prepare(project: Project, number: int | None, *, by_agent: bool) -> Rewind:
    """`number` is a checkpoint's, or None for the base."""
    with project.transaction():
        checkout, now, _ = authorship.view(project, agents=by_agent)
    name, tree, base = "the base", checkout.base, checkout.base
    if number is not None:
        found = next((c for c in project.ledger.checkpoints() if c.number == number), None)
        if not found:
            raise UsageError(f"there is no checkpoint {number}. `loopctl log` lists them.")
        name, tree, base = f"checkpoint {number}", found.tree, found.base
    if not store.intact(project.repo, tree):
        raise LoopctlError(f"{name} needs files of a commit that git has since discarded.")
    plan = restore.plan(project.repo, now.tree, tree, project.snapshots.cache.leftovers)
    if plan.unsaved:
        raise LoopctlError(
            f"nothing was changed: {some(plan.unsaved)} would be overwritten, and could not be "
            "saved first (too large, unreadable, ignored or filtered). Move it away and try again."
        )
    return Rewind(name, now.tree, base, plan)


def perform(project: Project, rewind: Rewind, *, by_agent: bool) -> int:
    """Returns the number of the checkpoint that undoes it."""
    with project.transaction():
        checkout, now, _ = authorship.view(project, agents=by_agent)
        if now.tree != rewind.now:
            raise LoopctlError("nothing was changed, as the files moved meanwhile. Try again.")
        project.save(checkout)
        undo = retention.checkpoint(
            project, Checkpoint("rewind", now.tree, f"before rewinding to {rewind.name}")
        )
    restore.apply(project.repo, rewind.plan.changes)
    with project.transaction():
        # What was unverified then is so again, and what was verified is nobody's new work.
        keep = by_agent or not store.intact(project.repo, rewind.base)
        seen = checkout.seen._replace(tree=project.look().tree)
        project.save(checkout._replace(base=checkout.base if keep else rewind.base, seen=seen))
    return undo
