"""Restores the files of a checkpoint, having first made one of the present."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from loopctl.actions.status import find_checkpoint
from loopctl.core.checkout import Checkout
from loopctl.core.errors import LoopctlError, UsageError
from loopctl.gate import authorship, retention
from loopctl.gate.project import Project
from loopctl.ledger import Checkpoint
from loopctl.report.notices import some
from loopctl.system.text import one_line
from loopctl.workspace import restore, store, trees
from loopctl.workspace.repo import Repo, lineage
from loopctl.workspace.restore import Plan, Saved, Staged


class Target(NamedTuple):
    name: str
    files: Saved
    base: str  # what had been verified then
    keeps_new_files: bool = False


class Rewind(NamedTuple):
    target: Target
    now: str
    plan: Plan

    def describe(self) -> Iterator[str]:
        if self.plan.restored or self.plan.removed:
            yield f"Rewinding to {self.target.name} will:"
        else:
            yield f"There is nothing to restore from {self.target.name}."
        for label, paths in (
            ("  restore ", self.plan.restored),
            ("  remove  ", self.plan.removed),
            ("Kept, as git ignores it or once did:", self.plan.spared),
            ("Not restorable, as snapshots do not hold its content:", self.plan.unrestorable),
        ):
            yield from (f"{label} {one_line(path, 300)}" for path in paths)


def prepare(
    project: Project, number: int | None, paths: Sequence[str] = (), *, by_agent: bool
) -> Rewind:
    """`number` is a checkpoint's, or None for the base. With `paths`, the rest stays as it is."""
    with project.transaction():
        checkout, now, _ = authorship.view(project, agents=by_agent)
        target = _base(project, checkout) if number is None else _checkpoint(project, number)
        if by_agent or not store.intact(project.repo, target.base):
            target = target._replace(base=checkout.base)
        target = _narrowed(project.repo, target, paths, checkout) if paths else target
        project.snapshots.held |= {target.files.tree, target.base}
    with _staged(project, now.tree, target) as ready:
        return Rewind(target, now.tree, ready.plan)


def perform(
    project: Project, rewind: Rewind, *, by_agent: bool, announce: Callable[[int], None]
) -> int:
    """`announce` is given the checkpoint that undoes it, before any file is touched."""
    target = rewind.target
    with project.transaction():
        checkout, now, _ = authorship.view(project, agents=by_agent)
        project.save(checkout)
    with _staged(project, now.tree, target) as ready:
        if (now.tree, ready.plan) != (rewind.now, rewind.plan):
            raise LoopctlError("nothing was changed, as the files moved meanwhile. Try again.")
        undo = _save_undo(project, ready, target)
        announce(undo)
        try:
            _apply(project, ready, undo)
        except BaseException:
            with suppress(LoopctlError):  # the first error is the one that names the undo
                _record(project, ready, checkout.base)
            raise
        # The base goes back too, so that verified work does not look like a new change.
        _record(project, ready, target.base)
        if target.files.only and not by_agent:
            authorship.note_persons_work(project, ready.plan.restored)
    return undo


def saved(project: Project) -> Saved:
    """The files as they are, for `put_back`."""
    with project.transaction():
        tree = project.look().tree
    project.snapshots.held.add(tree)
    return Saved(tree, project.snapshots.permissions())


def put_back(project: Project, before: Saved) -> tuple[list[str], int | None]:
    """Restores the files that have changed or gone, and leaves the new ones and the base alone.

    Returns their paths, and the checkpoint that undoes it, as a person may have made the change.
    """
    with project.transaction():
        now = project.look().tree
    target = Target("the files before the checks", before, "", keeps_new_files=True)
    with _staged(project, now, target) as ready:
        if not ready.plan.restored:
            return [], None
        undo = _save_undo(project, ready, target)
        _apply(project, ready, undo)
        return ready.plan.restored, undo


def _checkpoint(project: Project, number: int) -> Target:
    found = find_checkpoint(project.ledger.checkpoints(), number)
    return Target(f"checkpoint {number}", Saved(found.tree, found.permissions), found.base)


def _base(project: Project, checkout: Checkout) -> Target:
    """It has the permissions of the last checkpoint with its files, or else the private ones."""
    since = [c for c in project.ledger.checkpoints() if checkout.base in (c.tree, c.base)]
    same = [c.permissions for c in since if c.tree == checkout.base and c.kind != "rewind"]
    first = since[0].permissions if since else {}
    permissions = same[-1] if same else {p: mode for p, mode in first.items() if not mode & 0o077}
    return Target("the base", Saved(checkout.base, permissions), checkout.base)


def _narrowed(repo: Repo, target: Target, paths: Sequence[str], checkout: Checkout) -> Target:
    only = [_from_root(repo, path, target) for path in paths]
    files = target.files._replace(only=() if "." in only else only)
    changes = trees.all_changes(repo, checkout.base, target.base)
    entries = {change.path: change.new for change in changes if files.covers(change.on_disk)}
    return target._replace(files=files, base=trees.overlay(repo, checkout.base, entries))


def _from_root(repo: Repo, given: str, target: Target) -> str:
    folder, name = os.path.split(os.path.abspath(given))
    path = os.path.relpath(os.path.join(os.path.realpath(folder), name), repo.root)
    if path.partition("/")[0] == "..":
        raise UsageError(f"{some([given])} is outside {repo.root}.")
    tree = target.files.tree
    if not (
        os.path.lexists(given) or trees.files(repo, tree, path) or trees.find(repo, tree, path)
    ):
        raise UsageError(f"{some([path])} is neither in {target.name} nor on the disk.")
    return path


@contextmanager
def _staged(project: Project, now: str, target: Target) -> Iterator[Staged]:
    if not store.intact(project.repo, target.files.tree):
        raise LoopctlError(
            f"nothing was changed: {target.name} needs files that git has since discarded."
        )
    with ExitStack() as stack:
        try:
            known = None if target.keeps_new_files else retention.ignored(project)
            staging = restore.staged(project.snapshots, now, target.files, known)
            ready = stack.enter_context(staging)
        except (LoopctlError, OSError) as error:
            raise LoopctlError(
                f"nothing was changed, as a file could not be prepared: {error}"
            ) from None
        if ready.plan.unsaved:
            raise LoopctlError(
                f"nothing was changed: {some(ready.plan.unsaved)} would be overwritten, and could "
                "not be saved first (too large, unreadable or ignored). Move it away and try again."
            )
        yield ready


def _save_undo(project: Project, ready: Staged, target: Target) -> int:
    with project.transaction():
        retention.spare(project, () if target.keeps_new_files else ready.plan.spared)
        tree, permissions = ready.undo.tree, ready.undo.permissions
        summary = f"before rewinding to {target.name}"
        undo = Checkpoint("rewind", tree, summary, permissions=dict(permissions))
        return retention.checkpoint(project, undo)


def _apply(project: Project, ready: Staged, undo: int) -> None:
    try:
        restore.apply(project.repo, ready)
    except OSError as error:
        path = os.path.relpath(error.filename2 or error.filename or ".", project.repo.root)
        raise LoopctlError(
            f"only some files were restored ({some([path])}: {error.strerror}). "
            f"To undo: loopctl rewind {undo}"
        ) from None


def _record(project: Project, ready: Staged, base: str) -> None:
    """Marks the files as seen, so that the next event does not take them for a person's edits."""
    with project.transaction():
        was_ignored = {path.rstrip("/") for path in project.snapshots.ignored}
        project.snapshots.look_closely()
        now = project.look()
        # The restored ignore rules may expose these files, and no later rewind may remove them.
        new = project.snapshots.untracked.difference(ready.plan.restored)
        retention.spare(project, (path for path in new if was_ignored.intersection(lineage(path))))
        checkout = project.checkout(now, mid_turn=False)
        project.save(checkout.rewound(base, checkout.seen._replace(tree=now.tree)))
        project.remember(project.memory().rewound(now.tree))
