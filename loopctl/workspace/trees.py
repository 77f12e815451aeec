"""Comparing, reading and editing git trees, without an index."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache

from loopctl.core.errors import LoopctlError
from loopctl.core.policy import Globs
from loopctl.system.tuples import NamedTuple
from loopctl.workspace import store
from loopctl.workspace.repo import Repo, at, fields, lineage

SYMLINK, SUBMODULE = "120000", "160000"
_DIRECTORY = b"40000"
_MAX_LINKS = 8
_OLD_MODES = {b"100664": b"100644"}  # git once stored it, and now reads the two as one

# One folder's modes and ids, by name. A folder's name ends with a slash, as git sorts it so.
_Rows = dict[bytes, tuple[bytes, bytes]]

# The start of the blob that stands in for a file which is too large or unreadable.
NOT_STORED = b"loopctl: this file was not stored\0"

# A snapshot keeps what git does not report in this folder, whose name no project can use.
# Under a file's path it has the file's own bytes, where a checkout of its blob would give others,
# and where the file is an uncommitted one of a submodule.
HIDDEN = ".git/"
WHOLE = "/.git"  # after a path there: all of it left the disk, or came back


class Entry(NamedTuple):
    mode: str
    oid: str


class Change(NamedTuple):
    path: str
    old: Entry | None
    new: Entry | None

    @property
    def is_submodule(self) -> bool:
        return any(side and side.mode == SUBMODULE for side in (self.old, self.new))

    @property
    def on_disk(self) -> str:
        """The path that a change under HIDDEN is about, or else its own."""
        return self.path.removeprefix(HIDDEN).removesuffix(WHOLE)


def changes(repo: Repo, old: str, new: str) -> list[Change]:
    """The work to judge: what git would show as changed, here and in the submodules."""
    paths = sorted(edited_in_submodules(repo, old, new))
    before, after = in_submodules(repo, old, paths), in_submodules(repo, new, paths)
    inner = (Change(path, before.get(path), after.get(path)) for path in paths)
    return own_changes(repo, old, new) + [change for change in inner if change.old != change.new]


def own_changes(repo: Repo, old: str, new: str) -> list[Change]:
    """Each path that git would show as changed. A rename is a deletion and an addition."""
    return [change for change in all_changes(repo, old, new) if not change.path.startswith(HIDDEN)]


def changed_paths(repo: Repo, old: str, new: str, within: Globs | None = None) -> set[str]:
    """The paths that a check would find changed. Any check could read a submodule."""
    found = all_changes(repo, old, new)
    if not within:
        return {change.on_disk for change in found}
    anywhere = submodule_edits(repo, (change.path for change in found))
    anywhere |= {c.on_disk for c in found if c.is_submodule or c.path.endswith(WHOLE)}
    return anywhere | {change.on_disk for change in found if within.matches(change.on_disk)}


@lru_cache(maxsize=16)  # one stop asks about the same two trees several times
def all_changes(repo: Repo, old: str, new: str) -> list[Change]:
    """With those under HIDDEN."""
    return list(_differences(repo, old, new, b""))


def _differences(repo: Repo, old: str | None, new: str | None, folder: bytes) -> Iterator[Change]:
    """Starting `git diff-tree` takes longer than reading the few folders that differ."""
    if old == new:
        return
    before, after = _list_tree(repo, old), _list_tree(repo, new)
    for name in sorted({name for name, _ in before.items() ^ after.items()}):
        one, other = _entry(before, name), _entry(after, name)
        if name.endswith(b"/"):
            yield from _differences(repo, one and one.oid, other and other.oid, folder + name)
        elif one != other:
            yield Change(os.fsdecode(folder + name), one, other)


def read(repo: Repo, entries: Iterable[Entry | None], limit: int) -> dict[str, bytes]:
    """The contents of these entries by oid, leaving out those larger than `limit` bytes."""
    return store.read(repo, {e.oid for e in entries if e and e.mode != SUBMODULE}, limit)


def find(repo: Repo, tree: str, path: str) -> Entry | None:
    """The file at this path, if there is one."""
    *folders, name = os.fsencode(path).split(b"/")
    rows = _list_tree(repo, tree)
    for folder in folders:
        inner = _entry(rows, folder + b"/")
        rows = _list_tree(repo, inner and inner.oid)
    found = _entry(rows, name) or in_submodules(repo, tree, [path]).get(path)
    return found if found and found.mode != SUBMODULE else None


def read_path(repo: Repo, tree: str, path: str) -> bytes | None:
    _, found = follow(repo, tree, path)
    return found and store.read(repo, [found.oid])[found.oid]


def follow(repo: Repo, tree: str, path: str) -> tuple[str, Entry | None]:
    """Where the path's links lead within the tree, and the file that is there, if any."""
    for _ in range(_MAX_LINKS):
        entries = ((part, find(repo, tree, part)) for part in reversed([*lineage(path)]))
        part, entry = next((found for found in entries if found[1]), (path, None))
        if not entry or entry.mode != SYMLINK:
            return path, entry if part == path else None
        link = os.fsdecode(store.read(repo, [entry.oid])[entry.oid])
        target = os.path.normpath(os.path.join(os.path.dirname(part), link) + path[len(part) :])
        if target.startswith(("/", "../")):
            break
        path = target
    return path, None


def search(repo: Repo, tree: str, words: Iterable[str], globs: Iterable[str]) -> list[str]:
    """The text files that fit one of the globs and hold one of the words."""
    patterns = "".join(f"{word}\n" for word in words).encode(errors="replace")
    grep = ("grep", "-lzIF", "--no-color", "-f", "-", tree, "--", *globs)
    with repo.start(*grep, env={"GIT_LITERAL_PATHSPECS": "0"}) as git:
        listed, _ = git.communicate(patterns)  # finding nothing is exit code 1
    paths = (path.removeprefix(f"{tree}:") for path in fields(listed))
    return [path for path in paths if not path.startswith(HIDDEN)]


def files(repo: Repo, tree: str, *within: str) -> dict[str, Entry]:
    """Every entry, with those under HIDDEN."""
    listed = fields(repo.git("ls-tree", "-r", "-z", tree, "--", *within))
    rows = (record.partition("\t") for record in listed)
    return {path: Entry(*row.split()[::2]) for row, _, path in rows}


def edited_in_submodules(repo: Repo, old: str, new: str) -> set[str]:
    """Uncommitted, or in commits that were made here. Other people's commits are a dependency's."""
    found = all_changes(repo, old, new)
    paths = submodule_edits(repo, (change.path for change in found))
    for change in found:
        if change.is_submodule and (inner := at(repo.path(change.on_disk))):
            from loopctl.workspace import history

            commits = [side and side.oid for side in (change.old, change.new)]
            paths |= {f"{change.on_disk}/{p}" for p in history.edited_here(inner, *commits)}
    return paths


def submodule_edits(repo: Repo, paths: Iterable[str]) -> set[str]:
    """The uncommitted files of submodules, among these paths of a snapshot."""
    hidden = (Change(path, None, None).on_disk for path in paths if path.startswith(HIDDEN))
    return {path for path in hidden if submodule_of(repo, path)}


def in_submodules(repo: Repo, tree: str, paths: Iterable[str]) -> dict[str, Entry]:
    """Those of these files that `tree` has in a submodule, as their bytes were on the disk."""
    found: dict[str, Entry] = {}
    folders = {path: folder for path in paths if (folder := submodule_of(repo, path))}
    for folder in set(folders.values()):
        listed = files(repo, tree, folder, HIDDEN + folder) | in_submodules(repo, tree, [folder])
        for path in (path for path in folders if folders[path] == folder):
            if entry := listed.get(HIDDEN + path) or listed.get(HIDDEN + path + WHOLE):
                is_deleted = HIDDEN + path not in listed and entry.mode != SUBMODULE
                found |= {} if is_deleted else {path: entry}
            elif folder in listed:
                found |= _committed(repo, folder, listed[folder].oid, path)
    return found


def _committed(repo: Repo, folder: str, commit: str, path: str) -> dict[str, Entry]:
    """Copies a submodule's file into our store, since the submodule has a store of its own."""
    inner, name = at(repo.path(folder)), path.removeprefix(f"{folder}/")
    with suppress(LoopctlError):  # it has no such commit
        if inner and (entry := files(inner, commit, name).get(name)):
            if entry.mode != SUBMODULE:
                data = inner.git("cat-file", "--filters", f"{commit}:{name}")
                entry = entry._replace(oid=store.put(repo, data))
            return {path: entry}
    return {}


def submodule_of(repo: Repo, path: str) -> str | None:
    *folders, _ = lineage(path)
    return next((folder for folder in reversed(folders) if at(repo.path(folder))), None)


def overlay(repo: Repo, tree: str | None, entries: Mapping[str, Entry | None]) -> str:
    """The id of `tree` (of the empty tree for None) with these paths replaced or removed."""
    return _write_tree(repo, _edit(repo, tree, entries))


def _edit(repo: Repo, tree: str | None, edits: Mapping[str, Entry | None]) -> _Rows:
    rows = dict(_list_tree(repo, tree))
    if os.fsencode(HIDDEN) in rows:  # a file's own bytes go with its blob
        edits = {**{HIDDEN + path: None for path in edits}, **edits}
    below: dict[bytes, dict[str, Entry | None]] = {}
    for path, entry in edits.items():
        first, slash, rest = path.partition("/")
        name = os.fsencode(first)
        if slash and edits.get(first):  # a file has taken the folder's place
            continue
        if slash:
            below.setdefault(name, {})[rest] = entry
        elif entry:
            rows.pop(name + b"/", None)
            rows[name] = entry.mode.encode(), bytes.fromhex(entry.oid)
        else:
            rows.pop(name, None)
    for name, inner in below.items():
        _, folder = rows.pop(name + b"/", (b"", b""))
        if children := _edit(repo, folder.hex(), inner):
            rows.pop(name, None)
            rows[name + b"/"] = _DIRECTORY, bytes.fromhex(_write_tree(repo, children))
    return rows


def _entry(rows: _Rows, name: bytes) -> Entry | None:
    if name not in rows:
        return None
    mode, oid = rows[name]
    return Entry(_OLD_MODES.get(mode, mode).decode(), oid.hex())


@lru_cache(maxsize=16)  # a folder is edited, compared and searched in turn
def _list_tree(repo: Repo, oid: str | None) -> _Rows:
    if not oid:
        return {}
    [data] = store.read(repo, [f"{oid}^{{tree}}"]).values()
    rows = re.findall(rb"0*(\d+) ([^\0]+)\0(.{%d})" % (len(oid) // 2), data, re.DOTALL)
    return {name + b"/" * (mode == _DIRECTORY): (mode, child) for mode, name, child in rows}


def _write_tree(repo: Repo, rows: _Rows) -> str:
    ordered = sorted(rows.items())
    data = (b"%b %b\0%b" % (mode, name.rstrip(b"/"), oid) for name, (mode, oid) in ordered)
    return store.put(repo, b"".join(data), "tree")
