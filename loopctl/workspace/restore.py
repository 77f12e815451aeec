"""Puts a snapshot's files back in the worktree.

Nothing is touched until every file to be restored has been written out, and every file to be
replaced has been read back from the snapshot that will undo it.
"""

import filecmp
import os
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from loopctl.system import files
from loopctl.workspace import contents, ignored, store, trees
from loopctl.workspace.ignored import Ignored
from loopctl.workspace.index import lineage
from loopctl.workspace.repo import Repo
from loopctl.workspace.snapshots import Snapshots
from loopctl.workspace.staging import Listing
from loopctl.workspace.trees import HIDDEN, WHOLE, Entry


class Saved(NamedTuple):
    """Files as they were at some time."""

    tree: str
    permissions: Mapping[str, int]


class Plan(NamedTuple):
    restored: list[str]
    removed: list[str]
    spared: list[str]  # new since then, but git ignores them or once did
    unrestorable: list[str]  # a snapshot does not hold their content, so they stay as they are
    unsaved: list[str]  # restoring would destroy content that no snapshot holds


class Staged(NamedTuple):
    plan: Plan
    folder: str  # holds the files to be restored
    undo: Saved


@contextmanager
def staged(
    snapshots: Snapshots, now: str, target: Saved, known: Ignored | None
) -> Iterator[Staged]:
    """`now` must be the last snapshot that was taken. Without `known`, no new file is removed."""
    repo, first_found = snapshots.repo, snapshots.cache.first_found
    present, wanted = Listing(repo, now, first_found), Listing(repo, target.tree, first_found)
    changes = trees.all_changes(repo, now, target.tree)
    paths = {c.on_disk for c in changes if not c.path.endswith(WHOLE)}
    paths -= {path for path in snapshots.litter if os.lstat(repo.path(path)).st_size}

    new = (paths & present.files.keys()) - wanted.files.keys()
    spared = _to_spare(repo, new, present, wanted, known)
    # A new file that could not be saved is left alone; only overwriting one is refused.
    left = wanted.not_stored(paths) | present.not_stored(new - spared)
    removed = {path for path in new - spared - left if _is_file(repo, path)}
    others = _same_blob_but_suspect(repo, present, wanted, target, removed) - snapshots.litter
    candidates = (paths & wanted.files.keys()) - left
    candidates |= others - wanted.not_stored(others)
    left |= {change.on_disk for change in changes if change.path.endswith(WHOLE)}

    with wanted.written_out(candidates, present) as folder:
        going = {_identity(repo.path(path)) for path in removed}
        for path in candidates:
            _set_permissions(f"{folder}/{path}", repo, path, target, present)
        restored = {p for p in candidates if not _is_in_place(repo, p, folder, going)}

        replaced = {path for path in restored if path in present.files and _is_file(repo, path)}
        saved = _read_back(repo, present, removed | replaced)
        safe = {_identity(repo.path(path)) for path in saved}
        in_the_way = removed | {other for path in restored for other in _occupants(repo, path)}
        at_risk = {path for path in in_the_way if _identity(repo.path(path)) not in safe}
        outputs = _store_outputs(snapshots, at_risk)

        permissions = {path: _permissions(repo.path(path)) for path in in_the_way}
        undo = Saved(trees.overlay(repo, now, outputs), snapshots.permissions() | permissions)
        groups = (restored, removed, spared, left, at_risk - outputs.keys())
        yield Staged(Plan(*map(sorted, groups)), folder, undo)


def apply(repo: Repo, ready: Staged) -> None:
    """Removes first, since on some file systems `a` and `A` are one file."""
    for path in ready.plan.removed:
        with suppress(FileNotFoundError):
            os.unlink(repo.path(path))
        with suppress(OSError):  # stops at the first folder that holds anything else
            os.removedirs(os.path.dirname(repo.path(path)))
    for path in ready.plan.restored:
        _make_way(repo, path, ready.undo.permissions.keys())
        files.move(f"{ready.folder}/{path}", repo.path(path))


def _to_spare(
    repo: Repo, new: set[str], present: Listing, wanted: Listing, known: Ignored | None
) -> set[str]:
    if known is None:
        return new
    return known.among(repo, new) | ignored.by_rules(repo, new, present.files, wanted.files)


def _same_blob_but_suspect(
    repo: Repo, present: Listing, wanted: Listing, target: Saved, removed: Iterable[str]
) -> set[str]:
    """Files that may need restoring though the two snapshots agree on them."""
    same = {path for path, entry in wanted.files.items() if present.files.get(path) == entry}
    rules = present.attribute_files.items() ^ wanted.attribute_files.items()
    under_other_rules = tuple(path[: path.rfind("/") + 1] for path, _ in rules)
    spellings = {path.casefold() for path in removed}

    def is_suspect(path: str) -> bool:
        has_another_name = path.casefold() in spellings
        return path in target.permissions or path.startswith(under_other_rules) or has_another_name

    return {path for path in same if is_suspect(path) and _is_file(repo, path)}


def _set_permissions(draft: str, repo: Repo, path: str, target: Saved, present: Listing) -> None:
    """Those that were saved, or else those that the file has: a private one stays private."""
    if os.path.islink(draft):
        return
    permissions = target.permissions.get(path)
    is_there = _is_file(repo, path) and not os.path.islink(repo.path(path))
    if permissions is None and is_there and path in present.files:
        permissions, usual = _permissions(repo.path(path)), _permissions(draft)
        if (present.files[path].mode == "100755") != bool(usual & stat.S_IXUSR):
            permissions = usual if permissions & 0o077 else usual & 0o700
    if permissions is not None:
        os.chmod(draft, permissions)


def _is_in_place(repo: Repo, path: str, folder: str, going: Collection[object]) -> bool:
    there, draft = repo.path(path), f"{folder}/{path}"
    if not _is_file(repo, path) or _identity(there) in going:
        return False
    return _permissions(there) == _permissions(draft) and _is_same(there, draft)


def _read_back(repo: Repo, present: Listing, paths: set[str]) -> set[str]:
    """Those of these files that the snapshot gives back byte for byte."""
    paths = paths - present.not_stored(paths)
    with present.written_out(paths, present) as folder:
        return {path for path in paths if _is_same(repo.path(path), f"{folder}/{path}")}


def _store_outputs(snapshots: Snapshots, paths: set[str]) -> dict[str, Entry]:
    """Saves the leftovers and the litter among these files, which snapshots leave out."""
    entries: dict[str, Entry] = {}
    for path in paths & {*snapshots.cache.leftovers, *snapshots.litter}:
        file = Path(snapshots.repo.path(path))
        status = file.lstat()
        if stat.S_ISREG(status.st_mode) and status.st_size <= contents.MAX_FILE_BYTES:
            entry = Entry("100644", store.put(snapshots.repo, file.read_bytes()))
            entries |= {path: entry, HIDDEN + path: entry}
    return entries


def _make_way(repo: Repo, path: str, saved: Collection[str]) -> None:
    for other in list(_occupants(repo, path)):
        if other != path and other in saved:
            os.unlink(repo.path(other))
    if not os.path.islink(repo.path(path)):
        for folder, _, _ in os.walk(repo.path(path), topdown=False):
            os.rmdir(folder)
    os.makedirs(os.path.dirname(repo.path(path)), exist_ok=True)


def _occupants(repo: Repo, path: str) -> Iterator[str]:
    """The files that writing `path` would replace."""
    if first := _first_file(repo, path):
        yield first
    elif os.path.isdir(repo.path(path)):
        for name in os.listdir(repo.path(path)):
            yield from _occupants(repo, f"{path}/{name}")


def _is_file(repo: Repo, path: str) -> bool:
    """Whether anything but a folder is there, with no link on the way to it."""
    return _first_file(repo, path) == path


def _first_file(repo: Repo, path: str) -> str | None:
    for above in lineage(path):
        with suppress(FileNotFoundError):
            if not stat.S_ISDIR(os.lstat(repo.path(above)).st_mode):
                return above
    return None


def _is_same(one: str, other: str) -> bool:
    if os.path.islink(one) or os.path.islink(other):
        both = os.path.islink(one) and os.path.islink(other)
        return both and os.readlink(one) == os.readlink(other)
    filecmp.clear_cache()
    return os.access(one, os.R_OK) and filecmp.cmp(one, other, shallow=False)


def _identity(path: str) -> tuple[int, int]:
    """The same under each spelling of a name that the file system accepts."""
    status = os.lstat(path)
    return status.st_dev, status.st_ino


def _permissions(path: str) -> int:
    return stat.S_IMODE(os.lstat(path).st_mode)
