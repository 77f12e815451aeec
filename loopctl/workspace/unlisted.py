"""Finds the files that `git status` calls unmodified, but whose bytes may have changed."""

import os
from contextlib import suppress

from loopctl.workspace.cache import SnapshotCache
from loopctl.workspace.index import ATTRIBUTES_FILE, Index, IndexSummary, list_out_of_date
from loopctl.workspace.repo import Repo
from loopctl.workspace.scan import FileState, Scan, find, scan, stamp_at

LARGE_INDEX_BYTES = 200_000  # some 2,000 files, past which git finds the written ones faster
_FILTER_SETTINGS = (b"autocrlf", b"eol", b"clean", b"smudge", b"process")


def scan_fully(
    repo: Repo, cache: SnapshotCache, *, thorough: bool
) -> tuple[Scan, SnapshotCache, dict[str, FileState | None]]:
    """All the files to look at. If `thorough`, that includes any that were merely written."""
    listing = list_out_of_date(repo) if thorough and _is_large(repo) else None  # beside the scan
    found = scan(repo)
    out_of_date = Index.out_of_date(repo, listing) if listing else None
    stamp, rules = stamp_at(_index_path(repo)), _filter_rules(repo, cache.outline, found)
    watched = {p: _untouched(repo, cache, p) for p in cache.watched if p not in found.files}
    is_back = any(os.path.lexists(repo.path(path)) for path in cache.outline.sparse)
    is_as_listed = (stamp, rules) == (cache.index_stamp, cache.filter_rules) and not is_back
    is_current = is_as_listed and all(watched.values())
    if is_current and out_of_date:
        watched |= out_of_date.touched(cache.listed)
    elif thorough or not is_current:
        index = Index.whole(repo)
        outline, assumed = index.outline()
        rules = _filter_rules(repo, outline, found)
        touched, converts = _touched(repo, cache, index, rules, thorough)
        watched = {path: index.unmodified(path) for path in watched} | touched
        cache = cache._replace(listed=found.time, index_stamp=stamp, assumed=assumed)
        cache = cache._replace(outline=outline, filter_rules=rules, converts=converts)
    files: dict[str, FileState | None] = {path: file for path, file in watched.items() if file}
    return found, cache, files | {path: find(repo, path) for path in cache.assumed} | found.files


def _untouched(repo: Repo, cache: SnapshotCache, path: str) -> FileState | None:
    """A watched file that was unmodified at the last snapshot, and has not been written since."""
    entry, committed = cache.entry(path), cache.watched[path]
    file = find(repo, path, entry.mode) if entry and committed else None
    return file._replace(committed=committed) if file and file.stamp == cache.stamp(path) else None


def _touched(
    repo: Repo, cache: SnapshotCache, index: Index, rules: str, thorough: bool
) -> tuple[dict[str, FileState], bool]:
    """The tracked files that need a look, and whether git may convert any tracked file."""
    if not cache.listed:
        from loopctl.workspace import filters

        files = index.touched(0)
        converted = filters.conversions(repo, files)
        odd = {path: f for path, f in files.items() if path in converted or f.has_odd_permissions}
        return odd, bool(converted)
    if rules != cache.filter_rules:
        return index.touched(0), True
    is_worth_it = thorough or cache.converts or not _is_large(repo)
    return index.touched(cache.listed) if is_worth_it else {}, cache.converts


def _index_path(repo: Repo) -> str:
    return os.path.join(repo.git_dir, "index")


def _is_large(repo: Repo) -> bool:
    path = _index_path(repo)
    return os.path.exists(path) and os.path.getsize(path) > LARGE_INDEX_BYTES


def _filter_rules(repo: Repo, outline: IndexSummary, found: Scan) -> str:
    modified = (path for path in found.files if path.endswith(ATTRIBUTES_FILE))
    paths = [repo.path(path) for path in sorted({*outline.attribute_files, *modified})]
    rules = [stamp_at(path) for path in (*paths, f"{repo.common_dir}/info/attributes")]
    with suppress(FileNotFoundError), open(f"{repo.common_dir}/config", "rb") as config:
        lines = (line.strip().lower() for line in config)
        rules += [os.fsdecode(line) for line in lines if line.startswith(_FILTER_SETTINGS)]
    return "\n".join(["rules", *rules])
