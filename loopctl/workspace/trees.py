"""Comparing, reading and editing git trees, without an index."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from loopctl.core.errors import LoopctlError
from loopctl.workspace.repo import Repo, fields

DIRECTORY, SYMLINK, SUBMODULE = "40000", "120000", "160000"

# The start of the blob that stands in for a file which is too large or unreadable.
NOT_STORED = b"loopctl: this file was not stored\0"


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


@lru_cache(maxsize=16)  # one stop asks about the same two trees several times
def changes(repo: Repo, old: str, new: str) -> list[Change]:
    """Each path that differs between two trees. A rename is a deletion and an addition."""
    if old == new:
        return []
    options = ("-r", "-z", "--no-renames", "--ignore-submodules=none")
    no_index = {"GIT_INDEX_FILE": os.path.join(repo.home, "no-index")}  # it would read it in vain
    raw = fields(repo.git("diff-tree", *options, old, new, env=no_index))
    found = []
    for header, path in zip(raw[::2], raw[1::2], strict=True):
        old_mode, new_mode, old_oid, new_oid, _ = header[1:].split()
        found.append(Change(path, _entry(old_mode, old_oid), _entry(new_mode, new_oid)))
    return found


def changed_paths(repo: Repo, old: str, new: str) -> set[str]:
    return {change.path for change in changes(repo, old, new)}


def read(repo: Repo, entries: Iterable[Entry | None], limit: int) -> dict[str, bytes]:
    """The contents of these entries by oid, leaving out those larger than `limit` bytes."""
    blobs = {}
    oids = {each.oid for each in entries if each and each.mode != SUBMODULE}
    if oids:
        with repo.start("cat-file", "--batch") as reader:
            blobs = {oid: _read_object(reader, oid, limit) for oid in oids}
    return {oid: data for oid, data in blobs.items() if data is not None}


def find(repo: Repo, tree: str, path: str) -> Entry | None:
    """The file at this path, if there is one."""
    listed = os.fsdecode(repo.git("ls-tree", "-z", tree, "--", path)).split()
    return Entry(listed[0], listed[2]) if listed[1:2] == ["blob"] else None


def read_path(repo: Repo, tree: str, path: str) -> bytes | None:
    found = find(repo, tree, path)
    return found and repo.git("cat-file", "blob", found.oid)


def merge(
    repo: Repo, ours: Entry | None, ancestor: Entry | None, theirs: Entry | None
) -> Entry | None:
    """The three-way merge of one file, if it is clean."""
    from tempfile import TemporaryDirectory

    if not (ours and ancestor and theirs):
        return None
    with TemporaryDirectory() as scratch, suppress(LoopctlError):  # a conflict, or not text
        names = [os.path.join(scratch, side.oid) for side in (ours, ancestor, theirs)]
        for name in names:
            with open(name, "wb") as file:
                file.write(repo.git("cat-file", "blob", os.path.basename(name)))
        merged = repo.git("merge-file", "--stdout", *names)
        oid = repo.git("hash-object", "-w", "--stdin", stdin=merged, borrow=False)
        return Entry(theirs.mode, oid.decode().strip())
    return None


def overlay(repo: Repo, tree: str | None, entries: Mapping[str, Entry | None]) -> str:
    """The id of `tree` (of the empty tree for None) with these paths replaced or removed."""
    with (
        repo.start("cat-file", "--batch") as reader,
        # Without borrowing, so that we own every tree that the user's `git gc` could drop.
        repo.start("mktree", "-z", "--missing", "--batch", borrow=False) as writer,
    ):

        def edit(oid: str | None, edits: Mapping[str, Entry | None]) -> dict[str, Entry]:
            listing = _list_tree(reader, oid) if oid else {}
            below: dict[str, dict[str, Entry | None]] = {}
            for path, entry in edits.items():
                name, slash, rest = path.partition("/")
                if slash:
                    below.setdefault(name, {})[rest] = entry
                elif entry:
                    listing[name] = entry
                elif not _is_directory(listing.get(name)):
                    listing.pop(name, None)
            for name, inner in below.items():
                present = listing.get(name)
                if children := edit(
                    present.oid if present and _is_directory(present) else None, inner
                ):
                    listing[name] = Entry(DIRECTORY, _write_tree(writer, children))
                elif _is_directory(present):
                    del listing[name]
            return listing

        return _write_tree(writer, edit(tree, entries))


def _is_directory(entry: Entry | None) -> bool:
    return entry is not None and entry.mode == DIRECTORY


def _entry(mode: str, oid: str) -> Entry | None:
    return None if mode == "000000" else Entry(mode, oid)


def _ask(process: "subprocess.Popen[bytes]", request: bytes) -> list[str]:
    assert process.stdin and process.stdout
    process.stdin.write(request)
    process.stdin.flush()
    answer = process.stdout.readline().decode().split()
    if not answer or answer[-1] == "missing":
        raise LoopctlError("git could not read or write an object of a snapshot.")
    return answer


def _read_object(reader: "subprocess.Popen[bytes]", oid: str, limit: int) -> bytes | None:
    assert reader.stdout
    size = int(_ask(reader, f"{oid}\n".encode())[2])
    if size <= limit:
        return reader.stdout.read(size + 1)[:-1]
    for start in range(0, size + 1, 2**20):
        reader.stdout.read(min(2**20, size + 1 - start))
    return None


def _list_tree(reader: "subprocess.Popen[bytes]", oid: str) -> dict[str, Entry]:
    data, width = _read_object(reader, f"{oid}^{{tree}}", 2**31) or b"", len(oid) // 2
    listing, start = {}, 0
    while start < len(data):
        end = data.index(b"\0", start)
        mode, _, name = os.fsdecode(data[start:end]).partition(" ")
        start = end + 1 + width
        listing[name] = Entry(mode.lstrip("0"), data[end + 1 : start].hex())
    return listing


def _write_tree(writer: "subprocess.Popen[bytes]", listing: Mapping[str, Entry]) -> str:
    kinds = {DIRECTORY: "tree", SUBMODULE: "commit"}
    lines = (
        f"{e.mode} {kinds.get(e.mode, 'blob')} {e.oid}\t{name}\0" for name, e in listing.items()
    )
    return _ask(writer, os.fsencode("".join(lines)) + b"\0")[0]
