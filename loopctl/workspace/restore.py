"""Puts a snapshot's files back in the worktree.

Nothing is touched until every file to be restored has been written out, and every file to be
replaced has been read back from the snapshot that will undo it.
"""

import os
import stat
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from loopctl.system import files
from loopctl.workspace import contents, disk, ignored, store, trees
from loopctl.workspace.disk import Listing
from loopctl.workspace.ignored import Ignored
from loopctl.workspace.repo import Repo, lineage
from loopctl.workspace.snapshots import Snapshots
from loopctl.workspace.trees import HIDDEN, WHOLE, Entry


class Saved(NamedTuple):
    """Files as they were at some time."""

    tree: str
    permissions: Mapping[str, int]
    only: Collection[str] = ()  # these files and folders, if not all

    def covers(self, path: str) -> bool:
        return not self.only or any(above in self.only for above in lineage(path))


class Plan(NamedTuple):
    restored: list[str]
    removed: list[str]
    spared: list[str]  # new since then, but git ignores them or once did
    unrestorable: list[str]  # a snapshot does not hold their content, so they stay as they are
    unsaved: list[str]  # restoring would destroy them, and they are ignored or in no snapshot


class Staged(NamedTuple):
    plan: Plan
    folder: str  # holds the files to be restored
    undo: Saved


@contextmanager
def staged(
    snapshots: Snapshots, now: str, target: Saved, known: Ignored | None
) -> Iterator[Staged]:
    """`now` must be the last snapshot that was taken. Without `known`, no new file is removed."""
    planner = _Planner(snapshots, now, target)
    removed, spared, candidates, left = planner.sort_out(known)
    with planner.wanted.written_out(candidates, planner.present) as folder:
        restored = planner.to_restore(candidates, folder, removed)
        undo, unsaved = planner.save(restored, removed, set() if known is None else spared)
        yield Staged(Plan(*map(sorted, (restored, removed, spared, left, unsaved))), folder, undo)


def apply(repo: Repo, ready: Staged) -> None:
    """Removes first, since a file may be in the way, or be the same one under another spelling."""
    for path in ready.plan.removed:
        with suppress(FileNotFoundError):
            os.unlink(repo.path(path))
        with suppress(OSError):  # stops at the first folder that holds anything else
            os.removedirs(os.path.dirname(repo.path(path)))
    for path in ready.plan.restored:
        _make_way(repo, path, saved=ready.undo.permissions.keys())
        files.move(f"{ready.folder}/{path}", repo.path(path))


class _Planner:
    def __init__(self, snapshots: Snapshots, now: str, target: Saved) -> None:
        self.snapshots, self.repo, self.now, self.target = snapshots, snapshots.repo, now, target
        self.inner = trees.edited_in_submodules(self.repo, target.tree, now)
        self.inner |= trees.edited_in_submodules(self.repo, now, target.tree)
        self.present = Listing(self.repo, now, snapshots.cache.first_found, self.inner)
        self.wanted = Listing(self.repo, target.tree, snapshots.cache.first_found, self.inner)
        self.spellings = disk.Spellings(self.repo)

    def sort_out(self, known: Ignored | None) -> tuple[set[str], set[str], set[str], set[str]]:
        """The paths to remove, to spare, to restore if they differ, and to leave as they are."""
        repo, present, wanted = self.repo, self.present, self.wanted
        changes = trees.all_changes(repo, self.now, self.target.tree)
        changes = [change for change in changes if self.target.covers(change.on_disk)]
        inner = set(filter(self.target.covers, self.inner))
        whole = {change.on_disk for change in changes if change.path.endswith(WHOLE)} - inner
        litter = {path for path in self.snapshots.litter if not _is_empty(repo.path(path))}
        paths = ({c.on_disk for c in changes if not c.path.endswith(WHOLE)} | inner) - litter

        spared = new = (paths & present.files.keys()) - wanted.files.keys()
        if known is not None:
            by_rules = ignored.by_rules(repo, new - inner, present.files, wanted.files)
            spared = by_rules | known.among(repo, new)
            if any(path.endswith("/.gitignore") for path in self.inner):
                spared |= new & inner  # a submodule's old rules may have hidden any of them
        # A new file that could not be saved is left alone; only overwriting one is refused.
        left = wanted.not_stored(paths) | present.not_stored(new - spared)
        removed = {path for path in new - spared - left if disk.is_file(repo, path)}

        suspects = self._suspects(removed) - litter - paths
        candidates = (paths & wanted.files.keys()) | (suspects - wanted.not_stored(suspects))
        return removed, spared, candidates - left, left | (whole - candidates)

    def to_restore(self, candidates: set[str], folder: str, removed: set[str]) -> set[str]:
        """Gives each file in `folder` its permissions, and leaves out those that are in place."""
        going = set(map(self.spellings.of, removed))
        restored = set()
        for path in candidates:
            there, draft = self.repo.path(path), f"{folder}/{path}"
            if not os.path.islink(draft):
                with suppress(PermissionError):  # the file system has no permissions
                    os.chmod(draft, self._permissions_for(path, disk.permissions(draft)))
            stays = disk.is_file(self.repo, path) and self.spellings.of(path) not in going
            has_permissions = stays and disk.permissions(there) == disk.permissions(draft)
            if not (has_permissions and disk.is_same(there, draft)):
                restored.add(path)
        return restored

    def save(self, restored: set[str], removed: set[str], kept: set[str]) -> tuple[Saved, set[str]]:
        """What will undo this, and the files in the way that are `kept` or cannot be given back."""
        repo, spelled = self.repo, self.spellings.of
        in_the_way = removed | {other for path in restored for other in disk.occupants(repo, path)}
        held = {spelled(path): path for path in sorted(in_the_way & self.present.files.keys())}
        held |= {path: path for path in held.keys() & removed}  # one name for each file
        safe = set(map(spelled, self._read_back(set(held.values())))) - set(map(spelled, kept))
        at_risk = {path for path in in_the_way if spelled(path) not in safe}
        outputs = self._store_outputs(at_risk)
        permissions = {path: disk.permissions(repo.path(path)) for path in in_the_way}
        tree = trees.overlay(repo, self.now, outputs)
        return Saved(tree, self.snapshots.permissions() | permissions), at_risk - outputs.keys()

    def _suspects(self, removed: Collection[str]) -> set[str]:
        """Files that may need restoring though the two snapshots have the same blob for them."""
        rules = self.present.attribute_files.items() ^ self.wanted.attribute_files.items()
        under_other_rules = tuple(path[: path.rfind("/") + 1] for path, _ in rules)
        going = set(map(disk.folded, removed))

        def is_suspect(path: str) -> bool:
            may_differ = path in self.target.permissions or path.startswith(under_other_rules)
            return (may_differ or disk.folded(path) in going) and disk.is_file(self.repo, path)

        return set(filter(self.target.covers, filter(is_suspect, self.wanted.files)))

    def _permissions_for(self, path: str, usual: int) -> int:
        """Those that were saved, or else those that the file has: a private one stays private."""
        if path in self.target.permissions:
            return self.target.permissions[path]
        there, entry = self.repo.path(path), self.present.files.get(path)
        if not entry or not disk.is_file(self.repo, path) or os.path.islink(there):
            return usual
        if entry.mode == self.wanted.files[path].mode:
            return disk.permissions(there)
        return usual if disk.permissions(there) & 0o077 else usual & 0o700

    def _read_back(self, paths: set[str]) -> set[str]:
        """Those of these files that the last snapshot gives back byte for byte."""
        paths = paths - self.present.not_stored(paths)
        with self.present.written_out(paths, self.present) as folder:
            return {p for p in paths if disk.is_same(self.repo.path(p), f"{folder}/{p}")}

    def _store_outputs(self, paths: set[str]) -> dict[str, Entry]:
        """Saves the leftovers and the litter among these files, which snapshots leave out."""
        entries: dict[str, Entry] = {}
        for path in (paths & self.snapshots.left_out()) - self.inner:
            file = Path(self.repo.path(path))
            status = file.lstat()
            if stat.S_ISREG(status.st_mode) and status.st_size <= contents.MAX_FILE_BYTES:
                entry = Entry("100644", store.put(self.repo, file.read_bytes()))
                entries |= {path: entry, HIDDEN + path: entry}
        return entries


def _make_way(repo: Repo, path: str, saved: Collection[str]) -> None:
    for other in list(disk.occupants(repo, path)):
        if other != path and other in saved:
            os.unlink(repo.path(other))
    if not os.path.islink(repo.path(path)):
        for folder, _, _ in os.walk(repo.path(path), topdown=False):
            os.rmdir(folder)
    os.makedirs(os.path.dirname(repo.path(path)), exist_ok=True)


def _is_empty(path: str) -> bool:
    return os.path.isfile(path) and not os.path.getsize(path)
