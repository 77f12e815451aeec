"""Chooses what the reviewer is shown of a change, and splits it into parts that fit a call."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from loopctl.core.checkout import kept_prompts
from loopctl.core.evidence import Omission
from loopctl.core.policy import Globs
from loopctl.review import omissions
from loopctl.review.omissions import Reason
from loopctl.system.secrets import mask, mask_each
from loopctl.system.text import plain
from loopctl.workspace import diffs, trees
from loopctl.workspace.diffs import File, Hunk, Version
from loopctl.workspace.repo import Repo

PART_BYTES = 240_000
MAX_PARTS = 8
MAX_FUNCTION_LINES = 300

AS_ASKED = "The work that the person plainly asked for in their messages is not plainly missing."
AS_BEFORE = " The change breaks no standing prohibition in their earlier messages."

# Lines that can sit at a function's own depth without starting something new.
_CONTINUES = (")", "]", "{", "}", "#", "//", "where")
_HOLDS_FUNCTIONS = (
    r"\s*([\w()]+ )*(class|impl|interface|mod|module|namespace|object|trait)[ <]|\s*describe\("
)


class Subject(NamedTuple):
    """A change, and what it must achieve."""

    repo: Repo
    base: str  # tree ids
    tree: str
    criteria: tuple[str, ...]
    requests: tuple[str, ...] = ()  # the person's prompts, oldest first: one more criterion
    earlier: tuple[str, ...] = ()  # the session's, whose work has passed
    has_goal: bool = False  # a criterion that an empty diff does not meet


class Section(NamedTuple):
    """The diff of one file, or as much of it as one part holds."""

    file: File
    hunks: list[Hunk]

    @property
    def text(self) -> str:
        return diffs.header(self.file) + "".join(hunk.render() for hunk in self.hunks)


Part = list[Section]


class Request(NamedTuple):
    criteria: tuple[str, ...]  # with one for `requests`, last, if there are any
    requests: tuple[str, ...]
    earlier: tuple[str, ...]
    parts: list[Part]  # one at least, which can be empty
    omitted: tuple[Omission, ...]
    unread: tuple[Omission, ...]  # the omissions that leave the review incomplete

    @property
    def sections(self) -> list[Section]:
        return [section for part in self.parts for section in part]


def readable(subject: Subject, ignore: Globs) -> tuple[list[File], dict[str, Reason]]:
    """The changed files that may be shown, and why each of the others may not."""
    repo, base, tree = subject.repo, subject.base, subject.tree
    changes = trees.changes(repo, base, tree)
    reasons = omissions.by_name(repo.root, [change.path for change in changes], ignore)
    files = diffs.load(repo, [change for change in changes if change.path not in reasons])
    reasons |= {file.path: why for file in files if (why := omissions.by_content(file))}
    # Renames are paired only now, so that code moved in from an omitted path is shown whole.
    files = diffs.compare(repo, base, tree, [file for file in files if file.path not in reasons])
    shown = [f._replace(old=_without_keys(f.old), new=_without_keys(f.new)) for f in files]
    return shown, reasons


def build(subject: Subject, ignore: Globs) -> Request:
    shown, reasons = readable(subject, ignore)
    parts, overflow = _pack(shown, whole_functions=True)
    if overflow:
        parts, overflow = _pack(shown, whole_functions=False)
    limit = f"past the limit of {MAX_PARTS} parts of {PART_BYTES // 1000} kB"
    reasons |= dict.fromkeys(overflow, Reason(limit, unread=True))

    omitted = tuple(Omission(path, why.text) for path, why in sorted(reasons.items()))
    unread = tuple(omission for omission in omitted if reasons[omission.path].unread)
    said, earlier = _shown(subject.requests), _shown(subject.earlier)
    prompted = [AS_ASKED + (AS_BEFORE if earlier else "")] if said or earlier else []
    criteria = (*mask_each(subject.criteria), *prompted)
    return Request(criteria, said, earlier, list(map(_masked, parts)), omitted, unread)


def _shown(prompts: Sequence[str]) -> tuple[str, ...]:
    """An earlier release stored them unmasked."""
    return kept_prompts(*mask_each([plain(prompt).strip() for prompt in prompts]))


def _without_keys(version: Version | None) -> Version | None:
    """A hunk can show the middle of a key, so these few files are masked whole."""
    has_key = version and "PRIVATE KEY" in version.text
    return version._replace(text=mask(version.text)) if version and has_key else version


def _masked(part: Part) -> Part:
    texts = iter(mask_each([row[1:] for s in part for hunk in s.hunks for row in hunk.rows]))

    def masked(hunk: Hunk) -> Hunk:
        return hunk._replace(rows=[row[0] + next(texts) for row in hunk.rows])

    return [Section(file, list(map(masked, hunks))) for file, hunks in part]


def _pack(files: Sequence[File], *, whole_functions: bool) -> tuple[list[Part], list[str]]:
    """The parts, and the paths that did not fit. A file is shown in full or not at all."""
    parts: list[Part] = [[] for _ in range(MAX_PARTS)]
    room, overflow = [PART_BYTES] * MAX_PARTS, []
    for file in files:
        left = room.copy()
        placed: list[tuple[int, Section]] = []
        for section in _sections(file, whole_functions):
            size = _size(section.text)
            place = next((n for n, free in enumerate(left) if size <= free), None)
            if place is None or len(placed) == MAX_PARTS:
                overflow.append(file.path)
                break
            left[place] -= size
            placed.append((place, section))
        else:
            room = left
            for place, section in placed:
                parts[place].append(section)
    return list(filter(None, parts)) or [[]], overflow


def _sections(file: File, whole_functions: bool) -> Iterator[Section]:
    """Cut between lines. A line that fits no part gives empty sections without end."""
    hunks: list[Hunk] = []
    room = whole = PART_BYTES - _size(diffs.header(file))
    for hunk in diffs.hunks(file, _with_functions if whole_functions else None):
        while (size := _size(hunk.render())) > room:
            ends = list(accumulate(_size(row) + 1 for row in hunk.rows))
            head, hunk = hunk.cut(bisect_right(ends, room - 100))  # less the "@@" line
            yield Section(file, [*hunks, head] if head.rows else hunks)
            hunks, room = [], whole
        hunks.append(hunk)
        room -= size
    yield Section(file, hunks)


def _size(text: str) -> int:
    return len(text.encode())


def _with_functions(lines: list[str], edit: range) -> range:
    """The edited lines, with the functions in which they start and end, by indentation alone."""
    if not lines:
        return edit
    first = edit.start if edit else max(edit.start - 1, 0)
    head = _enclosing(lines, first)
    tail = head if edit.stop <= head.stop else _enclosing(lines, edit.stop - 1)
    return range(head.start, max(tail.stop, edit.stop))


def _enclosing(lines: list[str], at: int) -> range:
    """The outermost block around a line that is neither a class nor too long."""
    block, outermost = range(at, at + 1), None
    for start in range(at, max(at - MAX_FUNCTION_LINES, -1), -1):
        depth = _depth(lines[start])
        if depth is None or (outermost is not None and depth >= outermost):
            continue
        stop = _end(lines, block.stop, depth, limit=start + MAX_FUNCTION_LINES)
        if stop is None or re.match(_HOLDS_FUNCTIONS, lines[start]):
            break
        block, outermost = range(start, stop), depth
        if depth == 0:
            break
    return block


def _end(lines: list[str], start: int, depth: int, limit: int) -> int | None:
    for index in range(start, min(len(lines), limit + 1)):
        found = _depth(lines[index])
        if found is not None and found <= depth:
            return index
    return len(lines) if len(lines) <= limit else None


def _depth(line: str) -> int | None:
    """The indentation of a line that could open a block."""
    code = line.lstrip()
    return len(line) - len(code) if code and not code.startswith(_CONTINUES) else None
