"""Turns the working files into a git tree, in an object store of our own."""

import os
import time
import zlib
from collections.abc import Callable, Collection, Mapping
from functools import partial

from loopctl.core.policy import Globs
from loopctl.core.state import Snapshot
from loopctl.system.tuples import NamedTuple
from loopctl.workspace import index, litter, scan, store, trees
from loopctl.workspace.cache import UNCOPIED, Content, SnapshotCache
from loopctl.workspace.repo import Repo
from loopctl.workspace.scan import FileState, is_settled
from loopctl.workspace.trees import HIDDEN, SUBMODULE, WHOLE, Entry

_KEPT_PERMISSIONS = 500
_WATCHED_FOR_PERMISSIONS = 100
_TREE_BYTES = 64 * 2**10  # a generous guess at the tree objects of one snapshot


class Aftermath(NamedTuple):
    """The files after a run of the checks."""

    now: Snapshot
    changed: set[str]
    disturbed: set[str]  # these changed and changed back, so the checks may have read anything


class Snapshots:
    def __init__(self, repo: Repo, cache: SnapshotCache | None = None) -> None:
        self.repo, self.lease = repo, store.Lease(repo)
        self.cache = cache or SnapshotCache()
        self.held: set[str] = set()  # trees that this process needs, whatever the ledger says

        # As of the last snapshot.
        self.files: dict[str, FileState] = {}  # those that it had to look at
        self.ignored: tuple[str, ...] = ()  # by git; a folder ends with a slash
        self.untracked: set[str] = set()  # with the litter and the leftovers
        self.litter: set[str] = set()
        self._listed: Collection[str] = ()  # every path that git named
        self._time = 0

        self._ignore = Globs()
        self._leftovers = litter.Leftovers(self.cache.leftovers, self.cache.suspects)
        self._written: set[str] = set()  # during the last run of the checks

    def take(self, ignore: Globs | None = None, *, copy: bool = True) -> Snapshot:
        """Without `copy` the tree is fit to compare, but lacks the files that are new in it."""
        self._ignore = self._ignore if ignore is None else ignore
        tips = scan.tips(self.repo, self.cache.tips)
        snapshot = self._take(copy=copy)
        self.cache = self.cache._replace(tips=tips)
        return snapshot._replace(tips=tips.commits, incoming=scan.incoming(self.repo))

    def after_checks(
        self, before: Snapshot, is_output: Callable[[str], bool], *, alone: bool
    ) -> Aftermath:
        """`alone` says that no agent was at work meanwhile."""
        last, since = self.cache, self._time
        touched, untracked = index.touched_and_untracked(self.repo, since)
        times = index.change_times(self.repo, {*touched, *untracked, *last.files})

        def note_run(stamps: Mapping[str, str]) -> None:
            given = partial(trees.files, self.repo, before.tree)
            self._leftovers.note_run(stamps, given, is_output, alone=alone)

        is_same = before.tree == last.tree and self._held_still(touched, untracked, times)
        after = before if is_same else self._take(note_run)
        changed = trees.changed_paths(self.repo, before.tree, after.tree)
        changed -= self.cache.leftovers.keys() - self.files.keys()
        written = changed | self._written_since(since, last, times)
        # A suspect that this run wrote again, byte for byte, is generated.
        if generated := (written - changed) & last.suspects.keys() & self.files.keys():
            self._leftovers.certain |= {path: self.files[path].stamp for path in generated}
            after, written = self._take(), written - generated
            changed |= trees.changed_paths(self.repo, before.tree, after.tree) - self.left_out()
        # One stash and pop is told from a generator by whether the next run does it again.
        again = written & {*self._written, *last.rewritten}
        self._written, self.cache = written, self.cache._replace(rewritten=tuple(sorted(again)))
        now = before._replace(tree=after.tree, unlisted=after.unlisted)
        return Aftermath(now, changed, written - changed - again)

    def without_leftovers(self, base: str, tree: str) -> str:
        """A leftover that was once carried into the base must not look deleted."""
        changes, left_out = trees.all_changes(self.repo, base, tree), self.left_out()
        gone = [change.path for change in changes if not change.new and change.on_disk in left_out]
        return trees.overlay(self.repo, base, dict.fromkeys(gone)) if gone else base

    def left_out(self) -> set[str]:
        return {*self.cache.leftovers, *self.litter}

    def permissions(self) -> dict[str, int]:
        """Of the files that the last snapshot looked at, since a tree has no room for them."""
        files = [(not f.has_odd_permissions, p, f) for p, f in self.files.items() if f.is_ordinary]
        return {path: file.permissions for _, path, file in sorted(files)[:_KEPT_PERMISSIONS]}

    def learn(self, other: SnapshotCache) -> None:
        """Takes in what another process has found meanwhile."""
        self._leftovers.certain = other.leftovers | self._leftovers.certain
        self._leftovers.suspects = other.suspects | self._leftovers.suspects
        cache = self.cache if self.cache.listed else other
        self.cache = self._with_leftovers(cache)._replace(copied=max(cache.copied, other.copied))

    def look_closely(self) -> None:
        """Makes the next snapshot look at every file that was written, whatever git says of it."""
        self.cache = self.cache._replace(index_stamp="")

    def forget(self) -> None:
        self.cache = self.cache._replace(tree="", files={}, filter_rules="")

    def needed(self) -> set[str]:
        """The objects that no sweep may take."""
        first = (line.partition(" ")[2] for line in self.cache.first_found.values())
        return {self.cache.tree, *self.held, *first}

    def swept(self) -> None:
        self.cache = self.cache._replace(copied=0)

    def _take(
        self, note_run: Callable[[Mapping[str, str]], None] | None = None, *, copy: bool = True
    ) -> Snapshot:
        found = scan.scan(self.repo)
        cache, files = index.with_unlisted(self.repo, self.cache, found)
        untracked = {path: file for path, file in files.items() if file and file.untracked}
        self.litter = {path for path, file in untracked.items() if self._is_litter(path, file)}
        stamps = {path: untracked[path].stamp for path in untracked.keys() - self.litter}
        if note_run:
            note_run(stamps)
        paths = files.keys() - self.litter - self._leftovers.among(stamps)
        self.files = {path: file for path in paths if (file := files[path])}
        self.untracked, self.ignored = set(untracked), tuple(found.ignored)
        self._listed, self._time = files.keys(), found.time

        cache = self._with_leftovers(cache)._replace(head=found.head)
        self.cache = self._with_tree(self._with_files(cache, paths, copy))
        unlisted = sorted((paths & self.untracked).union(found.still_listed))
        digest = f"{zlib.crc32(ascii(unlisted).encode()):08x}" if unlisted else ""
        return Snapshot(
            self.cache.tree, found.head, found.branch, unlisted=digest, time=found.time / 1e9
        )

    def _with_leftovers(self, cache: SnapshotCache) -> SnapshotCache:
        certain, suspects = dict(self._leftovers.certain), dict(self._leftovers.suspects)
        return cache._replace(leftovers=certain, suspects=suspects)

    def _held_still(self, touched: list[str], untracked: set[str], times: dict[str, int]) -> bool:
        """Whether nothing came, went or was written since the last snapshot, so none is needed."""
        cache = self.cache
        deleted = {path for path, line in cache.files.items() if not line}
        return (
            index.stamp(self.repo) == cache.index_stamp
            and not cache.outline.submodules
            and untracked.issubset(self._listed)
            and {*touched, *cache.files} - times.keys() == deleted
            and all(is_settled(changed, self._time) for changed in times.values())
        )

    def _is_litter(self, path: str, file: FileState) -> bool:
        was_emptied = bool(self.cache.files.get(path))
        is_placeholder = not was_emptied and litter.is_placeholder(path, file.size)
        return is_placeholder or litter.is_litter(path) or self._ignore.matches(path)

    def _with_files(
        self, cache: SnapshotCache, paths: Collection[str], copy: bool
    ) -> SnapshotCache:
        last = self.cache
        known = self._known(copy) if cache.filter_rules == last.filter_rules else {}
        read, copied = self._read_all_but(known, cache, copy)
        watched = self._to_watch(read)

        lines = dict.fromkeys((path for path in paths if path not in read), "")
        for path in (p for p in read if p in watched or not self.files[p].committed):
            lines[path] = last.files[path] if path in known else self._line(path, read[path], copy)
        # Litter that an earlier version or policy stored stays as it was, or it would look deleted.
        stored = (path for path in self.litter if last.stamp(path)[:1] not in ("", UNCOPIED))
        lines |= {path: last.files[path] for path in stored}

        cache = cache._replace(files=lines, watched=watched, copied=cache.copied + copied)
        return self._with_hidden(cache, {path: c for path, c in read.items() if c.hidden})

    def _known(self, copy: bool) -> dict[str, Content]:
        """The files that have not been written since they were read."""
        cache, known = self.cache, {}
        for path, file in self.files.items():
            stamp = cache.stamp(path) if copy else cache.stamp(path).removeprefix(UNCOPIED)
            entry = cache.entry(path) if stamp == file.stamp else None
            if entry and entry.mode == file.mode and file.committed in ("", entry.oid):
                known[path] = Content(entry, cache.hidden.get(path, ""), path in cache.watched)
        return known

    def _read_all_but(
        self, known: dict[str, Content], cache: SnapshotCache, copy: bool
    ) -> tuple[dict[str, Content], int]:
        """Also the number of bytes that this put in the store."""
        if len(known) == len(self.files):
            return known, 0
        store.expect_reads(self.repo)  # of the folders that hold these files
        from loopctl.workspace.contents import ContentReader

        reader = ContentReader(self.repo, cache, copy=copy)
        return known | reader.read(self.files, skip=known), reader.copied

    def _to_watch(self, read: Mapping[str, Content]) -> dict[str, str]:
        files, first_found = self.files, self.cache.first_found
        odd = sorted(p for p in read if files[p].committed and files[p].has_odd_permissions)
        paths = [p for p, c in read.items() if c.hidden or c.watched or p in first_found]
        return {path: files[path].committed for path in (*paths, *odd[:_WATCHED_FOR_PERMISSIONS])}

    def _line(self, path: str, content: Content, copy: bool) -> str:
        file = self.files[path]
        stamp = file.stamp if is_settled(file.changed, self._time) else "racy"
        mark = "" if copy or file.committed else UNCOPIED
        return f"{mark}{stamp} {content.entry.mode} {content.entry.oid}"

    def _with_hidden(self, cache: SnapshotCache, odd: Mapping[str, Content]) -> SnapshotCache:
        """Records what git does not report: a file's own bytes, and paths that came or went."""
        missing = index.missing(self.repo, cache.outline)
        if not self.cache.listed:
            found = {path: f"{content.entry.oid} {content.hidden}" for path, content in odd.items()}
            return cache._replace(first_found=found, first_missing=tuple(sorted(missing)))
        first = set(cache.first_missing)
        back = {path for path in first - missing if os.path.lexists(self.repo.path(path))}
        marks = {p + WHOLE: store.put(self.repo, b"") for p in (missing - first) | back}
        return cache._replace(hidden={path: odd[path].hidden for path in odd} | marks)

    def _with_tree(self, cache: SnapshotCache) -> SnapshotCache:
        last, entries = self.cache, cache.entries()
        is_same = (last.head, last.hidden, last.entries()) == (cache.head, cache.hidden, entries)
        if last.tree and is_same:
            return cache
        submodules = tuple(f"{p}/" for p, file in self.files.items() if file.mode == SUBMODULE)
        for path in [path for path in entries if path.startswith(submodules)]:
            entry = entries.pop(path)
            place = HIDDEN + path + ("" if entry and entry.mode != SUBMODULE else WHOLE)
            entries[place] = entry or Entry("100644", store.put(self.repo, b""))
        entries |= {HIDDEN + path: Entry("100644", oid) for path, oid in cache.hidden.items()}
        tree = trees.overlay(self.repo, cache.head, entries)
        return cache._replace(tree=tree, copied=cache.copied + _TREE_BYTES)

    def _written_since(self, since: int, last: SnapshotCache, times: dict[str, int]) -> set[str]:
        times = {path: times[path] for path in times.keys() - self.untracked}
        times |= {path: file.changed for path, file in self.files.items()}
        if last.index_stamp != self.cache.index_stamp:  # git may have put a deleted file back
            deleted = (path for path, line in last.files.items() if not line)
            times |= {path: _folder_changed(self.repo.path(path)) for path in deleted}
        now = time.time_ns()  # a later time is that of a clock which has been put back
        return {path for path, changed in times.items() if since < changed <= now}


def _folder_changed(path: str) -> int:
    """When the nearest folder above this path last gained or lost a file."""
    while not os.path.isdir(path := os.path.dirname(path)):
        pass
    return os.stat(path).st_ctime_ns
