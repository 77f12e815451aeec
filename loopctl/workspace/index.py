"""What the user's index knows, and `git status` does not say."""

import os
import stat
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import TYPE_CHECKING

from loopctl.system.tuples import NamedTuple
from loopctl.workspace.repo import Repo, fields, finish
from loopctl.workspace.scan import FileState, is_settled, state_of
from loopctl.workspace.trees import SUBMODULE

if TYPE_CHECKING:
    from subprocess import Popen

ATTRIBUTES_FILE = ".gitattributes"


class IndexSummary(NamedTuple):
    """The little of an index that every snapshot needs, so that most need not list it."""

    submodules: tuple[str, ...] = ()
    sparse: tuple[str, ...] = ()  # the outermost paths that a sparse checkout leaves off the disk
    attribute_files: tuple[str, ...] = ()

    def missing(self, repo: Repo) -> set[str]:
        """The tracked paths that git does not miss, though they are not on the disk."""
        empty = (path for path in self.submodules if not os.path.lexists(repo.path(f"{path}/.git")))
        return {*self.sparse, *empty}


class Index:
    def __init__(self, repo: Repo, records: list[str]) -> None:
        self._repo, self._records = repo, records  # "TAG MODE OID STAGE", a tab and the path

    @classmethod
    def whole(cls, repo: Repo) -> "Index":
        return cls(repo, fields(repo.git("ls-files", "--stage", "-v", "-z")))

    @classmethod
    def out_of_date(cls, repo: Repo, listing: "Popen[bytes]") -> "Index":
        raw = fields(finish(listing))
        rows = zip((header[1:].split() for header in raw[::2]), raw[1::2], strict=True)
        return cls(repo, [f"H {row[0]} {row[2]} 0\t{path}" for row, path in rows])

    @cached_property
    def _rows(self) -> dict[str, str]:
        return _by_path(self._records)

    def outline(self) -> tuple[IndexSummary, tuple[str, ...]]:
        """Also the paths whose edits git has been told not to look for."""
        rows = _by_path(
            r for r in self._records if not r.startswith("H 100") or r.endswith(ATTRIBUTES_FILE)
        )
        exists = cache(lambda path: os.path.lexists(self._repo.path(path)))
        assumed, sparse = [], set()
        for path in (path for path, row in rows.items() if row[0] in "hsS"):
            outermost = next((above for above in lineage(path) if not exists(above)), None)
            if outermost and rows[path][0] != "h":
                sparse.add(outermost)
            else:
                assumed.append(path)
        submodules = (path for path, row in rows.items() if row[2:8] == SUBMODULE)
        attribute_files = (path for path in rows if path.endswith(ATTRIBUTES_FILE))
        outline = IndexSummary(tuple(submodules), tuple(sorted(sparse)), tuple(attribute_files))
        return outline, tuple(assumed)

    def touched(self, since: int) -> dict[str, FileState]:
        """The tracked files that may have been written since this time, taken as unmodified."""
        found, root = {}, f"{self._repo.root}/"
        for path in self._rows:
            try:
                changed = os.lstat(root + path).st_ctime_ns
            except OSError:
                continue
            if not is_settled(changed, since) and (file := self.unmodified(path)):
                found[path] = file
        return found

    def unmodified(self, path: str) -> FileState | None:
        """An ordinary tracked file that `git status` does not list."""
        _, mode, oid, _ = self._rows.get(path, "? 0 0 0").split()
        try:
            status = os.lstat(self._repo.path(path))
        except OSError:
            return None
        is_ordinary = mode.startswith("100") and stat.S_ISREG(status.st_mode)
        return state_of(status, mode)._replace(committed=oid) if is_ordinary else None


def list_out_of_date(repo: Repo) -> "Popen[bytes]":
    """Starts listing the files whose size or times, to the second, are not as git noted them."""
    options = ("-z", "--raw", "--no-abbrev", "--ignore-submodules")
    return repo.start("-c", "core.trustctime=true", "diff-files", *options)


def lineage(path: str) -> Iterator[str]:
    """The folders that hold `path`, outermost first, and then the path itself."""
    parts = path.split("/")
    return ("/".join(parts[:depth]) for depth in range(1, len(parts) + 1))


def _by_path(records: Iterable[str]) -> dict[str, str]:
    return {path: row for row, _, path in (record.partition("\t") for record in records)}
