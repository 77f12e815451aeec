"""Reads files into the store: each as git sees it, and its own bytes where git hides them."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress

from loopctl.core.errors import LoopctlError
from loopctl.workspace import filters, store, trees
from loopctl.workspace.cache import Content, SnapshotCache
from loopctl.workspace.filters import Conversion
from loopctl.workspace.repo import Repo
from loopctl.workspace.scan import FileState
from loopctl.workspace.trees import NOT_STORED, SUBMODULE, SYMLINK, Entry

MAX_FILE_BYTES = 32 * 2**20
MAX_SNAPSHOT_BYTES = 512 * 2**20  # of uncommitted files; past it the largest are not stored
_MAX_LFS_POINTER_BYTES = 1024


class ContentReader:
    """An entry implies the bytes that its file was first found with, or else a checkout's."""

    def __init__(self, repo: Repo, cache: SnapshotCache, *, copy: bool) -> None:
        self._repo, self._first_found, self._copy = repo, cache.first_found, copy
        self._may_convert = cache.converts or bool(cache.outline.attribute_files)
        self.copied = 0  # bytes

    def read(self, files: Mapping[str, FileState], skip: Collection[str]) -> dict[str, Content]:
        """Leaves out a file that has vanished since it was listed."""
        large = _too_large({path: file for path, file in files.items() if not file.committed})
        files = {path: file for path, file in files.items() if path not in skip}
        large |= _too_large({path: file for path, file in files.items() if file.committed})
        ordinary = {p for p, file in files.items() if file.is_ordinary and p not in large}
        own = [path for path in ordinary if self._may_convert and not files[path].in_submodule]
        conversions = filters.conversions(self._repo, own)
        contents: dict[str, Content] = {}
        altered: dict[str, str] = {}  # the ids of their own bytes
        for path, file in files.items():
            conversion = conversions.get(path, Conversion())
            with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
                data = self._bytes(path, file, conversion) if path in ordinary else None
                if data is None:
                    contents[path] = Content(Entry(file.mode, self._stand_in(path, file)))
                elif conversion.may_alter(data):
                    altered[path] = store.oid_of(self._repo, data)
                else:
                    contents[path] = self._plain(path, file, data)
        return contents | self._converted(altered, files, conversions)

    def _bytes(self, path: str, file: FileState, conversion: Conversion) -> bytes | None:
        if file.committed and conversion.driver == "lfs" and file.size > _MAX_LFS_POINTER_BYTES:
            return None  # its pointer holds the hash of these very bytes
        with suppress(PermissionError):
            return _read(self._repo.path(path))
        return None

    def _stand_in(self, path: str, file: FileState) -> str:
        """The id of anything but an ordinary file that can be read within the limits."""
        if file.mode == SUBMODULE:  # its commit, if it has one yet
            return file.stamp or store.oid_of(self._repo, b"")
        if file.mode == SYMLINK:
            return store.put(self._repo, os.fsencode(os.readlink(self._repo.path(path))))
        return file.committed or store.put(self._repo, NOT_STORED + file.stamp.encode())

    def _plain(self, path: str, file: FileState, data: bytes) -> Content:
        is_copied = self._copy and not file.committed
        own = self._put(data) if is_copied else store.oid_of(self._repo, data)
        oid = file.committed or own
        is_hidden = own != (first_bytes(self._first_found, path, oid) or oid)
        return Content(Entry(file.mode, oid), self._put(data) if is_hidden else "")

    def _converted(
        self,
        own: Mapping[str, str],
        files: Mapping[str, FileState],
        conversions: Mapping[str, Conversion],
    ) -> dict[str, Content]:
        oids = {path: files[path].committed for path in own}
        modified = {path: files[path] for path in own if not oids[path]}
        oids |= self._kept_as_crlf(modified, conversions)
        oids |= self._clean([path for path in own if not oids[path]])
        self.copied += sum(file.size for file in modified.values())

        entries = {path: Entry(files[path].mode, oid) for path, oid in oids.items() if oid}
        # A checkout of an LFS pointer could download its file.
        lfs = {path for path in entries if conversions[path].driver == "lfs"}
        written = {path: own[path] for path in lfs if own[path] != oids[path]}
        written |= self._checkout({path: entries[path] for path in entries.keys() - lfs})
        contents = {}
        for path, entry in entries.items():
            implied = first_bytes(self._first_found, path, entry.oid) or written.get(path)
            with suppress(FileNotFoundError):
                hidden = self._put(_read(self._repo.path(path))) if own[path] != implied else ""
                is_filtered = bool(conversions[path].driver) and path not in lfs
                contents[path] = Content(entry, hidden, is_filtered)
        return contents

    def _kept_as_crlf(
        self, files: Mapping[str, FileState], conversions: Mapping[str, Conversion]
    ) -> dict[str, str]:
        """`git add` leaves these line endings alone. `hash-object` does not, as it has no index."""
        staged = {
            path: Entry(file.mode, file.staged)
            for path, file in files.items()
            if file.staged and conversions[path].guesses and not conversions[path].driver
        }
        blobs, kept = trees.read(self._repo, staged.values(), MAX_FILE_BYTES), {}
        for path in (p for p, entry in staged.items() if b"\r\n" in blobs.get(entry.oid, b"")):
            with suppress(FileNotFoundError):
                kept[path] = store.put(self._repo, _read(self._repo.path(path)))
        return kept

    def _clean(self, paths: list[str]) -> dict[str, str]:
        try:
            return filters.clean(self._repo, paths)
        except LoopctlError:
            remaining = [path for path in paths if os.path.isfile(self._repo.path(path))]
            if remaining == paths:
                raise
            return self._clean(remaining)

    def _checkout(self, entries: Mapping[str, Entry]) -> dict[str, str]:
        """The ids of what a checkout would write. None of them, if a filter cannot run."""
        if entries:
            with (
                suppress(LoopctlError, OSError),
                filters.checked_out(self._repo, entries) as folder,
            ):
                return {p: store.oid_of(self._repo, _read(f"{folder}/{p}")) for p in entries}
        return {}

    def _put(self, data: bytes) -> str:
        self.copied += len(data)
        return store.put(self._repo, data)


def first_bytes(first_found: Mapping[str, str], path: str, oid: str) -> str | None:
    """The id of the bytes that this blob was first found with, if a checkout gives others."""
    blob, _, own = first_found.get(path, "").partition(" ")
    return own if blob == oid else None


def _too_large(files: Mapping[str, FileState]) -> set[str]:
    paths, total = set(), 0
    for size, path in sorted((file.size, path) for path, file in files.items()):
        total += size
        if size > MAX_FILE_BYTES or total > MAX_SNAPSHOT_BYTES:
            paths.add(path)
    return paths


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()
