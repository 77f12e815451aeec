"""What the user's index knows, and `git status` does not say.

That includes the files that it calls unmodified, but whose bytes may have changed.
"""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property

from loopctl.workspace import litter
from loopctl.workspace.cache import IndexSummary, SnapshotCache
from loopctl.workspace.repo import Repo, fields, lineage
from loopctl.workspace.scan import FileState, Scan, find, is_settled, stamp_at, state_of
from loopctl.workspace.trees import SUBMODULE, submodule_of

ATTRIBUTES_FILE = ".gitattributes"
_FILTER_SETTINGS = (b"autocrlf", b"eol", b"clean", b"smudge", b"process")
_LARGE_BYTES = 200_000  # some 2,000 files, past which a look at each one is slow


def with_unlisted(
    repo: Repo, cache: SnapshotCache, found: Scan
) -> tuple[SnapshotCache, dict[str, FileState | None]]:
    """All the files that a snapshot must look at, and what the next should know of the index."""
    current, rules = stamp(repo), _filter_rules(repo, cache.outline, found)
    watched = {p: _untouched(repo, cache, p) for p in cache.watched if p not in found.files}
    is_back = any(os.path.lexists(repo.path(path)) for path in cache.outline.sparse)
    is_as_listed = (current, rules) == (cache.index_stamp, cache.filter_rules) and not is_back
    if not (is_as_listed and all(watched.values())):
        index = _Index(repo)
        outline, assumed = index.outline()
        rules = _filter_rules(repo, outline, found)
        touched, converts = _touched(repo, cache, index, rules)
        watched = {path: index.unmodified(path) for path in watched} | touched
        cache = cache._replace(listed=found.time, index_stamp=current, assumed=assumed)
        cache = cache._replace(outline=outline, filter_rules=rules, converts=converts)
    files: dict[str, FileState | None] = {path: file for path, file in watched.items() if file}
    return cache, files | {path: find(repo, path) for path in cache.assumed} | found.files


def touched_and_untracked(repo: Repo, since: int) -> tuple[list[str], set[str]]:
    """The tracked paths that may have been written since this time, and the untracked ones."""
    # Git notes a file's times to the second, so it misses a write in the second that it looked.
    is_old = os.path.exists(_path(repo)) and os.path.getmtime(_path(repo)) < since // 10**9
    out_of_date = ("-c", "core.trustctime=true", "diff-files", "--name-only", "--ignore-submodules")
    tracked = repo.begin(*(out_of_date if is_old else ["ls-files"]), "-z")
    others = fields(repo.git("ls-files", "-z", "--others", "--exclude-standard"))
    return fields(tracked()), {path.rstrip("/") for path in others if not litter.is_cache(path)}


def missing(repo: Repo, outline: IndexSummary) -> set[str]:
    """The tracked paths that git does not miss, though they are not on the disk."""
    empty = (path for path in outline.submodules if not os.path.lexists(repo.path(f"{path}/.git")))
    return {*outline.sparse, *empty}


def stamp(repo: Repo) -> str:
    return stamp_at(_path(repo))


@contextmanager
def also_listing(repo: Repo, paths: Iterable[str]) -> Iterator[str]:
    """A copy of the user's index, in which git lists these files too."""
    import shutil
    import tempfile

    with tempfile.TemporaryDirectory(prefix="loopctl-") as folder:
        with suppress(FileNotFoundError):  # nothing was ever added
            shutil.copy2(_path(repo), folder)
        add = ("add", "--intent-to-add", "--pathspec-from-file=-", "--pathspec-file-nul")
        listed = os.fsencode("\0".join(path for path in paths if not submodule_of(repo, path)))
        repo.git(*add, stdin=listed, env={"GIT_INDEX_FILE": f"{folder}/index"})
        yield f"{folder}/index"


class _Index:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        # Each is "TAG MODE OID STAGE", a tab and the path.
        self._records = fields(repo.git("ls-files", "--stage", "-v", "-z"))

    @cached_property
    def _rows(self) -> dict[str, str]:
        return _by_path(self._records)

    def outline(self) -> tuple[IndexSummary, tuple[str, ...]]:
        """Also the files whose edits git has been told not to look for."""
        rows = _by_path(
            r for r in self._records if not r.startswith("H 100") or r.endswith(ATTRIBUTES_FILE)
        )
        exists = cache(lambda path: os.path.lexists(self._repo.path(path)))
        assumed, sparse = [], set()
        for path in (path for path, row in rows.items() if row[0] in "hsS"):
            outermost = next((above for above in lineage(path) if not exists(above)), None)
            if outermost and rows[path][0] != "h":
                sparse.add(outermost)
            elif rows[path][2:8] != SUBMODULE:
                assumed.append(path)
        submodules = (path for path, row in rows.items() if row[2:8] == SUBMODULE)
        attribute_files = (path for path in rows if path.endswith(ATTRIBUTES_FILE))
        outline = IndexSummary(tuple(submodules), tuple(sorted(sparse)), tuple(attribute_files))
        return outline, tuple(assumed)

    def touched(self, since: int) -> dict[str, FileState]:
        """The tracked files that may have been written since this time, taken as unmodified."""
        times = change_times(self._repo, self._rows)
        written = (path for path, changed in times.items() if not is_settled(changed, since))
        return {path: file for path in written if (file := self.unmodified(path))}

    def unmodified(self, path: str) -> FileState | None:
        """An ordinary tracked file that `git status` does not list."""
        _, mode, oid, _ = self._rows.get(path, "? 0 0 0").split()
        with suppress(OSError):
            status = os.lstat(self._repo.path(path))
            if mode.startswith("100") and stat.S_ISREG(status.st_mode):
                return state_of(status, mode)._replace(committed=oid)
        return None


def change_times(repo: Repo, paths: Iterable[str]) -> dict[str, int]:
    """Of those that are on the disk, and are no folders."""
    times, root = {}, f"{repo.root}/"
    for path in paths:
        try:
            status = os.lstat(root + path)
        except OSError:  # not `suppress`, which would double the time of a large repository
            continue
        if not stat.S_ISDIR(status.st_mode):
            times[path] = status.st_ctime_ns
    return times


def _untouched(repo: Repo, cache: SnapshotCache, path: str) -> FileState | None:
    """A watched file that was unmodified at the last snapshot, and has not been written since."""
    entry, committed = cache.entry(path), cache.watched[path]
    file = find(repo, path, entry.mode) if entry and committed else None
    return file._replace(committed=committed) if file and file.stamp == cache.stamp(path) else None


def _touched(
    repo: Repo, cache: SnapshotCache, index: _Index, rules: str
) -> tuple[dict[str, FileState], bool]:
    """The tracked files that need a look, and whether git may convert any tracked file."""
    if not cache.listed:
        from loopctl.workspace import filters

        files = index.touched(0)
        converted = filters.conversions(repo, [*files, "any other file"])
        odd = {path: f for path, f in files.items() if path in converted or f.has_odd_permissions}
        return odd, bool(converted)
    if rules != cache.filter_rules:
        return index.touched(0), True
    is_large = os.path.exists(_path(repo)) and os.path.getsize(_path(repo)) > _LARGE_BYTES
    return index.touched(cache.listed) if cache.converts or not is_large else {}, cache.converts


def _filter_rules(repo: Repo, outline: IndexSummary, found: Scan) -> str:
    modified = (path for path in found.files if path.endswith(ATTRIBUTES_FILE))
    paths = [repo.path(path) for path in sorted({*outline.attribute_files, *modified})]
    rules = [stamp_at(path) for path in (*paths, f"{repo.common_dir}/info/attributes")]
    own = os.environ.get("GIT_CONFIG_GLOBAL") or os.path.expanduser("~/.gitconfig")
    folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    for path in (f"{repo.common_dir}/config", own, f"{folder}/git/config"):
        with suppress(OSError), open(path, "rb") as config:
            lines = (line.strip().lower() for line in config)
            rules += [os.fsdecode(line) for line in lines if line.startswith(_FILTER_SETTINGS)]
    return "\n".join(["rules", *rules])


def _path(repo: Repo) -> str:
    return os.path.join(repo.git_dir, "index")


def _by_path(records: Iterable[str]) -> dict[str, str]:
    return {path: row for row, _, path in (record.partition("\t") for record in records)}
