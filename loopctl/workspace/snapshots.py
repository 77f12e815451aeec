"""Turns the working files into a git tree, in an object store of our own."""

import os
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from loopctl.core.state import Moment
from loopctl.workspace import trees
from loopctl.workspace.repo import Repo, finish, quote
from loopctl.workspace.scan import FileState, assumed_unchanged, scan, stamp_of
from loopctl.workspace.trees import NOT_STORED, SUBMODULE, SYMLINK, Entry

MAX_FILE_BYTES = 32 * 2**20
MAX_SNAPSHOT_BYTES = 512 * 2**20  # of uncommitted files; past it the largest are not stored


class SnapshotCache(NamedTuple):
    """What the last snapshot learned, so that the next reads only what changed."""

    head: str | None
    tree: str
    files: dict[str, str]  # "stamp mode oid" for each path that differs from HEAD; "" if deleted
    index_stamp: str  # of the user's index, when `assumed` was listed
    assumed: tuple[str, ...]
    leftovers: dict[str, str]  # the stamps of untracked files that a check left behind


class Snapshots:
    def __init__(self, repo: Repo, cache: SnapshotCache | None = None) -> None:
        os.makedirs(repo.objects, exist_ok=True)
        self.repo = repo
        self.cache = cache or SnapshotCache(None, "", {}, "", (), {})
        self._untracked: dict[str, str] = {}  # stamps, as of the last snapshot

    def take(self) -> Moment:
        with self.repo.start("rev-parse", "--branches", "--remotes") as branches:
            moment = self._take(is_output=None)
            return moment._replace(tips=tuple(sorted(set(finish(branches).decode().split()))))

    def take_after_checks(self, before: Moment, is_output: Callable[[str], bool]) -> Moment:
        """Leaves out the untracked files that are new, were left before, or are known outputs."""
        after = self._take(is_output)
        return before._replace(tree=after.tree, ignore_rules=after.ignore_rules)

    def keep_leftovers(self, leftovers: Collection[str]) -> None:
        """Drops all other leftovers, so that the next snapshot holds those files."""
        kept = {path: stamp for path, stamp in self.cache.leftovers.items() if path in leftovers}
        self.cache = self.cache._replace(leftovers=kept)

    def learn(self, other: SnapshotCache) -> None:
        """Takes in the leftovers that another process has found meanwhile."""
        self.cache = self.cache._replace(leftovers=other.leftovers | self.cache.leftovers)

    def forget(self) -> None:
        self.cache = self.cache._replace(tree="", files={})

    def _take(self, is_output: Callable[[str], bool] | None) -> Moment:
        repo, cache, started = self.repo, self.cache, time.time_ns()
        index = _index_stamp(repo)
        assumed = cache.assumed if index == cache.index_stamp else assumed_unchanged(repo)
        found = scan(repo, assumed)

        leftovers = self._leftovers(found.files, is_output)
        files = {p: f for p, f in found.files.items() if not f or leftovers.get(p) != f.stamp}
        entries = self._store(files)
        same = cache.tree and cache.head == found.head and entries == _entries(cache.files)
        tree = cache.tree if same else trees.overlay(repo, found.head, entries)

        lines = {path: _line(files[path], entry, started) for path, entry in entries.items()}
        self.cache = SnapshotCache(found.head, tree, lines, index, assumed, leftovers)
        rules = _ignore_rules(repo, found.ignore_files)
        return Moment(tree, found.head, found.branch, ignore_rules=rules, time=started / 1e9)

    def _leftovers(
        self, files: Mapping[str, FileState | None], is_output: Callable[[str], bool] | None
    ) -> dict[str, str]:
        before = self._untracked
        self._untracked = {
            path: file.stamp for path, file in files.items() if file and file.untracked
        }
        leftovers = {p: stamp for p, stamp in self.cache.leftovers.items() if p in self._untracked}
        if is_output:
            for path, stamp in self._untracked.items() - before.items():
                is_new = path not in before and path not in self.cache.files
                if is_new or path in leftovers or is_output(path):
                    leftovers[path] = stamp
        return leftovers

    def _store(self, files: Mapping[str, FileState | None]) -> dict[str, Entry | None]:
        entries: dict[str, Entry | None] = dict.fromkeys(files)
        unread, total = {}, 0
        for size, path, file in sorted((f.size, path, f) for path, f in files.items() if f):
            total += size
            known, _, oid = self.cache.files.get(path, "").rpartition(" ")
            if known == f"{file.stamp} {file.mode}":
                entries[path] = Entry(file.mode, oid)
            elif special := self._store_special(path, file, total):
                entries[path] = Entry(file.mode, special)
            else:
                unread[path] = file
        if unread:
            names = os.fsencode("".join(f"{quote(path)}\n" for path in unread))
            oids = self._hash(names, "-w", "--stdin-paths").split()
            for (path, file), oid in zip(unread.items(), oids, strict=True):
                entries[path] = Entry(file.mode, oid)
        return entries

    def _store_special(self, path: str, file: FileState, total: int) -> str | None:
        """The id of anything but an ordinary file that is within the limits."""
        full, stamp = self.repo.path(path), os.fsencode(file.stamp)
        if file.mode == SUBMODULE:  # its commit, or with edits an id that only stands for them
            return self._hash(stamp, "--stdin") if "\n" in file.stamp else file.stamp
        if file.mode == SYMLINK:
            return self._hash(os.fsencode(os.readlink(full)), "-w", "--stdin")
        if file.size > MAX_FILE_BYTES or total > MAX_SNAPSHOT_BYTES or not os.access(full, os.R_OK):
            return self._hash(NOT_STORED + stamp, "-w", "--stdin")
        return None

    def _hash(self, stdin: bytes, *options: str) -> str:
        # Without borrowing: a blob that is only staged would not survive the user's `git gc`.
        return self.repo.git("hash-object", *options, stdin=stdin, borrow=False).decode().strip()


def _line(file: FileState | None, entry: Entry | None, started: int) -> str:
    if not file or not entry:
        return ""
    # A second edit within one tick of the file system's clock would leave the same stamp.
    tick = 2 * 10**9 if file.changed % 10**9 == 0 else 20 * 10**6
    return f"{file.stamp if file.changed < started - tick else 'racy'} {entry.mode} {entry.oid}"


def _entries(lines: Mapping[str, str]) -> dict[str, Entry | None]:
    return {path: Entry(*line.rsplit(" ", 2)[1:]) if line else None for path, line in lines.items()}


def _index_stamp(repo: Repo) -> str:
    path = os.path.join(repo.git_dir, "index")
    return stamp_of(os.stat(path)) if os.path.exists(path) else ""


def _ignore_rules(repo: Repo, ignore_files: Iterable[str]) -> str:
    rules = list(ignore_files)
    exclude = os.path.join(repo.common_dir, "info", "exclude")
    if os.path.isfile(exclude):
        with open(exclude, encoding="utf-8", errors="replace") as file:
            # Agents' own tools add their dot-directories here, which is nobody's work.
            lines = (line.strip().removeprefix("**").removeprefix("/") for line in file)
            rules += [line for line in lines if line[:1] not in "#."]
    return "\n".join(rules)
