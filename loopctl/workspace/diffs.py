"""The lines that differ between two trees.

Git is asked only which lines changed. Names, text and context come from the trees themselves, so
no setting or attribute can hide a file or distort what is shown of it.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from unidiff.patch import PatchSet

from loopctl.workspace import store, trees
from loopctl.workspace.repo import Repo, fields
from loopctl.workspace.trees import Change, Entry

MAX_FILE_BYTES = 2 * 2**20
MAX_TOTAL_BYTES = 64 * 2**20
CONTEXT_LINES = 3

DiffSide = Literal["old", "new"]
Obstacle = Literal["binary", "too large", "not stored"]


class Version(NamedTuple):
    """One side of a changed file."""

    path: str
    entry: Entry
    text: str = ""
    unreadable: Obstacle | None = None


class LineEdit(NamedTuple):
    """Old lines replaced by new ones, counted from 0. Either range can be empty."""

    old: range
    new: range


class File(NamedTuple):
    path: str  # the new one, unless the file was deleted
    old: Version | None
    new: Version | None
    edits: tuple[LineEdit, ...] = ()

    @property
    def latest(self) -> Version:
        version = self.new or self.old
        assert version
        return version


class Line(NamedTuple):
    number: int  # from 1, on its side
    text: str
    changed: bool


class Hunk(NamedTuple):
    old_start: int  # from 0
    new_start: int
    rows: list[str]  # each starts with "+", "-" or a space

    def side(self, side: DiffSide) -> list[Line]:
        start, other = (self.old_start, "+") if side == "old" else (self.new_start, "-")
        rows = enumerate((row for row in self.rows if row[0] != other), start + 1)
        return [Line(number, row[1:].partition("\n")[0], row[0] != " ") for number, row in rows]

    def cut(self, at: int) -> "tuple[Hunk, Hunk]":
        head = self._replace(rows=self.rows[:at])
        old, new = head._lengths()
        return head, Hunk(self.old_start + old, self.new_start + new, self.rows[at:])

    def render(self) -> str:
        old, new = self._lengths()
        ranges = f"-{self.old_start + bool(old)},{old} +{self.new_start + bool(new)},{new}"
        return "\n".join([f"@@ {ranges} @@", *self.rows, ""])

    def _lengths(self) -> tuple[int, int]:
        marks = "".join([row[0] for row in self.rows])
        return len(marks) - marks.count("+"), len(marks) - marks.count("-")


def patch(repo: Repo, old: str, new: str) -> str:
    """A plain unified diff of two trees. A file that is not text is named, never dumped."""
    return "".join(
        header(file) + "".join(hunk.render() for hunk in hunks(file))
        for file in between(repo, old, new)
    )


def between(repo: Repo, old: str, new: str) -> list[File]:
    return compare(repo, old, new, load(repo, trees.changes(repo, old, new)))


def load(repo: Repo, changes: Sequence[Change]) -> list[File]:
    """Both versions of each changed path, not yet compared."""
    entries = (entry for change in changes for entry in (change.old, change.new))
    oids = dict.fromkeys(e.oid for e in entries if e and e.mode != trees.SUBMODULE)
    blobs = store.read(repo, oids, MAX_FILE_BYTES, MAX_TOTAL_BYTES)

    def version(path: str, entry: Entry | None) -> Version | None:
        return _version(path, entry, blobs.get(entry.oid)) if entry else None

    return [File(c.path, version(c.path, c.old), version(c.path, c.new)) for c in changes]


def compare(repo: Repo, old: str, new: str, files: Sequence[File]) -> list[File]:
    """Pairs up the renames among these loaded files, and finds the edits of each."""
    files = _pair_renames(repo, old, new, files)
    found = _ask_git(repo, {n: file for n, file in enumerate(files) if _has_two_texts(file)})
    return [
        file._replace(edits=found[n] if n in found else _replacement(file))
        for n, file in enumerate(files)
    ]


def hunks(file: File, widen: Callable[[list[str], range], range] | None = None) -> list[Hunk]:
    """The edits with their context. `widen` names more new lines to show around an edit."""
    old, new = _lines(file.old), _lines(file.new)
    groups: list[tuple[range, list[LineEdit]]] = []
    wide = range(0)
    for edit in file.edits:
        if edit.new.stop >= wide.stop:
            wide = widen(new, edit.new) if widen else edit.new
        start, stop = max(wide.start - CONTEXT_LINES, 0), min(wide.stop + CONTEXT_LINES, len(new))
        edits = [edit]
        while groups and groups[-1][0].stop >= start:
            span, before = groups.pop()
            before.extend(edits)
            start, stop, edits = min(start, span.start), max(stop, span.stop), before
        groups.append((range(start, stop), edits))
    return [_hunk(old, new, span, edits) for span, edits in groups]


def header(file: File) -> str:
    old, new = file.old, file.new
    source, target = label(f"a/{old.path if old else file.path}"), label(f"b/{file.path}")
    lines = [f"diff --git {source} {target}"]
    if not old or not new:
        lines.append(f"{'new' if new else 'deleted'} file mode {file.latest.entry.mode}")
    else:
        if old.entry.mode != new.entry.mode:
            lines += [f"old mode {old.entry.mode}", f"new mode {new.entry.mode}"]
        if old.path != new.path:
            lines += [f"rename from {label(old.path)}", f"rename to {label(new.path)}"]
    if file.edits:
        lines += [f"--- {source if old else '/dev/null'}", f"+++ {target if new else '/dev/null'}"]
    elif file.latest.unreadable:
        lines.append(f"Contents not shown: {file.latest.unreadable}")
    return "\n".join([*lines, ""])


def label(path: str) -> str:
    """A path on one line of valid text, quoted as git would quote it if it is odd."""

    def escape(char: str) -> str:
        if char in '"\\':
            return f"\\{char}"
        return char if char.isprintable() else "".join(f"\\{b:03o}" for b in os.fsencode(char))

    escaped = "".join(map(escape, path))
    return path if escaped == path else f'"{escaped}"'


def _version(path: str, entry: Entry, data: bytes | None) -> Version:
    if entry.mode == trees.SUBMODULE:
        return Version(path, entry, f"Subproject commit {entry.oid}\n")
    if data is None:
        return Version(path, entry, unreadable="too large")
    if data.startswith(trees.NOT_STORED):
        return Version(path, entry, unreadable="not stored")
    if b"\0" in data[:8000]:  # git's own test
        return Version(path, entry, unreadable="binary")
    return Version(path, entry, data.decode(errors="backslashreplace"))


def _pair_renames(repo: Repo, old: str, new: str, files: Sequence[File]) -> list[File]:
    by_path = {file.path: file for file in files}
    if any(not file.old for file in files) and any(not file.new for file in files):
        options = ("-r", "-z", "-M", "-l1000", "--diff-filter=R", "--name-status")
        listed = fields(repo.git("diff-tree", *options, old, new))
        for source, target in zip(listed[1::3], listed[2::3], strict=True):
            if source in by_path and target in by_path:
                by_path[target] = by_path[target]._replace(old=by_path.pop(source).old)
    return list(by_path.values())


def _has_two_texts(file: File) -> bool:
    return all(v and v.text and v.entry.mode != trees.SUBMODULE for v in (file.old, file.new))


def _replacement(file: File) -> tuple[LineEdit, ...]:
    """The one edit that takes all the old text to all the new."""
    old, new = _lines(file.old), _lines(file.new)
    if old == new or file.latest.unreadable:
        return ()
    return (LineEdit(range(len(old)), range(len(new))),)


def _ask_git(repo: Repo, files: dict[int, File]) -> dict[int, tuple[LineEdit, ...]]:
    """Diffs the files under numbers, as plain files, since odd names and modes trip unidiff."""
    if not files:
        return {}
    entries = {
        f"{side}/{number}": Entry("100644", version.entry.oid)
        for number, file in files.items()
        for side, version in (("old", file.old), ("new", file.new))
        if version
    }
    both = trees.overlay(repo, None, entries)
    options = ("-p", "-U0", "--inter-hunk-context=0", "--text", "--no-ext-diff", "--no-textconv")
    steady = ("--no-renames", "--diff-algorithm=myers", "--indent-heuristic")
    output = repo.git("diff-tree", *options, *steady, f"{both}:old", f"{both}:new")
    # Only the ranges are used, and unidiff cannot place this marker when it keeps no lines.
    text = re.sub(r"\n\\ .*", "", output.decode(errors="replace"))
    return {
        int(patched.path): tuple(
            LineEdit(
                _range(h.source_start, h.source_length), _range(h.target_start, h.target_length)
            )
            for h in patched
        )
        for patched in PatchSet(text, metadata_only=True)
    }


def _range(start: int, length: int) -> range:
    """An empty range in a hunk's header names the line before it."""
    first = start - 1 if length else start
    return range(first, first + length)


def _lines(version: Version | None) -> list[str]:
    *lines, unfinished = (version.text if version else "").split("\n")
    return [*lines, f"{unfinished}\n\\ No newline at end of file"] if unfinished else lines


def _hunk(old: list[str], new: list[str], span: range, edits: list[LineEdit]) -> Hunk:
    def marked(mark: str, lines: list[str], start: int, stop: int) -> Iterator[str]:
        return map(mark.__add__, lines[start:stop])

    rows: list[str] = []
    shown = span.start
    for edit in edits:
        rows += marked(" ", new, shown, edit.new.start)
        rows += marked("-", old, edit.old.start, edit.old.stop)
        rows += marked("+", new, edit.new.start, edit.new.stop)
        shown = edit.new.stop
    rows += marked(" ", new, shown, span.stop)
    return Hunk(edits[0].old.start - (edits[0].new.start - span.start), span.start, rows)
