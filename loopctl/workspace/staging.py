"""Writes out a snapshot's files, as they were on the disk, into a temporary folder."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from loopctl.workspace import filters, trees
from loopctl.workspace.contents import first_bytes
from loopctl.workspace.index import ATTRIBUTES_FILE
from loopctl.workspace.repo import Repo
from loopctl.workspace.trees import HIDDEN, NOT_STORED, SUBMODULE, Entry


class Listing:
    """The files of one snapshot."""

    def __init__(self, repo: Repo, tree: str, first_found: Mapping[str, str]) -> None:
        self._repo, self._first_found = repo, first_found
        self._all = trees.files(repo, tree)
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
        hidden: Entry | None = self._all.get(HIDDEN + path)
        return hidden.oid if hidden else first_bytes(self._first_found, path, self.files[path].oid)
