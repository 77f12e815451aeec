"""Writes a snapshot's files out to a folder, and compares them with what is really on the disk."""

import filecmp
import os
import stat
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from loopctl.workspace import filters, trees
from loopctl.workspace.contents import first_bytes
from loopctl.workspace.index import ATTRIBUTES_FILE
from loopctl.workspace.repo import Repo, lineage
from loopctl.workspace.trees import HIDDEN, NOT_STORED, SUBMODULE, SYMLINK


class Listing:
    """The files of one snapshot. Of those in submodules, it has only the `inner` ones."""

    def __init__(
        self, repo: Repo, tree: str, first_found: Mapping[str, str], inner: Collection[str] = ()
    ) -> None:
        self._repo, self._first_found = repo, first_found
        inside = trees.in_submodules(repo, tree, inner)
        self._all = trees.files(repo, tree) | inside | {HIDDEN + p: e for p, e in inside.items()}
        self.files = {p: entry for p, entry in self._all.items() if not p.startswith(HIDDEN)}
        self.attribute_files = {
            path: entry
            for path, entry in self.files.items()
            if os.path.basename(path) == ATTRIBUTES_FILE
        }

    def not_stored(self, paths: Collection[str]) -> set[str]:
        """Those of these paths whose content no snapshot holds."""
        entries = {path: self.files[path] for path in paths if path in self.files}
        small = trees.read(self._repo, entries.values(), limit=1000)
        return {
            path
            for path, entry in entries.items()
            if entry.mode == SUBMODULE or small.get(entry.oid, b"").startswith(NOT_STORED)
        }

    @contextmanager
    def written_out(self, paths: Collection[str], present: "Listing") -> Iterator[str]:
        """`present` is the snapshot of the worktree, whose attribute files may be others."""
        own = {path: oid for path in paths if (oid := self._own_bytes(path))}
        entries = {path: self.files[path] for path in paths if path not in own}
        is_other = self.attribute_files != present.attribute_files
        attributes = self.attribute_files if is_other else None
        with filters.checked_out(self._repo, entries, attributes) as folder:
            for path, oid in own.items():
                file = Path(folder, path)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.touch(0o777 if self.files[path].mode == "100755" else 0o666)
                file.write_bytes(self._repo.git("cat-file", "blob", oid))
            yield folder

    def _own_bytes(self, path: str) -> str | None:
        """Their id, where a checkout of the blob would give others."""
        if hidden := self._all.get(HIDDEN + path):
            return None if hidden.mode == SYMLINK else hidden.oid
        return first_bytes(self._first_found, path, self.files[path].oid)


class Spellings:
    """On some file systems `a` and `A` are one file. Not all give them one inode number."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._names: dict[str, set[str]] = {}  # by folder

    def of(self, path: str) -> str:
        """The path of a file that exists, as its folders list it."""
        spelled = ""
        for name in path.split("/"):
            if spelled not in self._names:
                self._names[spelled] = set(os.listdir(self._repo.path(spelled)))
            names = self._names[spelled]
            if name not in names:
                name = next((other for other in names if folded(other) == folded(name)), name)
            spelled = os.path.join(spelled, name)
        return spelled


def folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()


def occupants(repo: Repo, path: str) -> Iterator[str]:
    """The files that writing `path` would replace."""
    if first := _first_file(repo, path):
        yield first
    elif os.path.isdir(repo.path(path)):
        for name in os.listdir(repo.path(path)):
            yield from occupants(repo, f"{path}/{name}")


def is_file(repo: Repo, path: str) -> bool:
    """Whether anything but a folder is there, with no link on the way to it."""
    return _first_file(repo, path) == path


def is_same(one: str, other: str) -> bool:
    if os.path.islink(one) or os.path.islink(other):
        both = os.path.islink(one) and os.path.islink(other)
        return both and os.readlink(one) == os.readlink(other)
    filecmp.clear_cache()
    return os.access(one, os.R_OK) and filecmp.cmp(one, other, shallow=False)


def permissions(path: str) -> int:
    return stat.S_IMODE(os.lstat(path).st_mode)


def _first_file(repo: Repo, path: str) -> str | None:
    for above in lineage(path):
        with suppress(FileNotFoundError):
            if not stat.S_ISDIR(os.lstat(repo.path(above)).st_mode):
                return above
    return None
