"""Chooses what the reviewer is shown of a change, and splits it into parts that fit a call."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice
from typing import NamedTuple

from loopctl.core.evidence import Omission
from loopctl.core.policy import Globs
from loopctl.review import functions, omissions, requests
from loopctl.review.omissions import Reason
from loopctl.workspace import diffs, trees
from loopctl.workspace.diffs import File, Hunk, Version
from loopctl.workspace.repo import Repo

PART_BYTES = 240_000
MAX_PARTS = 8


class Subject(NamedTuple):
    """A change, and what it must achieve."""

    repo: Repo
    base: str  # tree ids
    tree: str
    criteria: tuple[str, ...]
    requests: tuple[str, ...] = ()  # the person's prompts, oldest first: one more criterion


class Section(NamedTuple):
    """The diff of one file, or as much of it as one part holds."""

    file: File
    hunks: list[Hunk]
    text: str


Part = list[Section]


class Request(NamedTuple):
    criteria: tuple[str, ...]  # with one for `requests`, last, if there are any
    requests: tuple[str, ...]
    parts: list[Part]  # one at least, which can be empty
    omitted: tuple[Omission, ...]
    unread: tuple[Omission, ...]  # the omissions that leave the review incomplete

    @property
    def sections(self) -> list[Section]:
        return [section for part in self.parts for section in part]


def build(subject: Subject, ignore: Globs) -> Request:
    repo, base, tree = subject.repo, subject.base, subject.tree
    changes = trees.changes(repo, base, tree)
    reasons = {c.path: why for c in changes if (why := omissions.by_name(c.path, ignore))}
    files = diffs.load(repo, [change for change in changes if change.path not in reasons])
    reasons |= {file.path: why for file in files if (why := omissions.by_content(file))}
    # Renames are paired only now, so that code moved in from an omitted path is shown whole.
    files = diffs.compare(repo, base, tree, [file for file in files if file.path not in reasons])
    shown = [masked(file) for file in files]
    keys = {f.path for f, before in zip(shown, files, strict=True) if f != before}
    reasons |= dict.fromkeys(keys, Reason("only a private key in it"))

    parts, overflow = _pack(shown, whole_functions=True)
    if overflow:
        parts, overflow = _pack(shown, whole_functions=False)
    limit = f"past the limit of {MAX_PARTS} parts of {PART_BYTES // 1000} kB"
    reasons |= dict.fromkeys(overflow, Reason(limit, unread=True))

    omitted = tuple(Omission(path, why.text) for path, why in sorted(reasons.items()))
    unread = tuple(omission for omission in omitted if reasons[omission.path].unread)
    said = requests.shown(subject.requests)
    criteria = (*subject.criteria, requests.CRITERION) if said else subject.criteria
    return Request(criteria, said, parts, omitted, unread)


def masked(file: File) -> File:
    def mask(version: Version | None) -> Version | None:
        return version and version._replace(text=omissions.mask_keys(version.text))

    return file._replace(old=mask(file.old), new=mask(file.new))


def _pack(files: Sequence[File], *, whole_functions: bool) -> tuple[list[Part], list[str]]:
    """The parts, and the paths that did not fit. A file is shown in full or not at all."""
    parts: list[Part] = []
    used: list[int] = []
    overflow = []
    for file in files:
        sections = list(islice(_sections(file, whole_functions), MAX_PARTS + 1))
        trial = used.copy()
        places = [_place(trial, _size(section.text)) for section in sections]
        if max(len(trial), len(sections)) > MAX_PARTS or max(trial) > PART_BYTES:
            overflow.append(file.path)
            continue
        used = trial
        parts += [[] for _ in range(len(used) - len(parts))]
        for place, section in zip(places, sections, strict=True):
            parts[place].append(section)
    return parts or [[]], overflow


def _place(used: list[int], size: int) -> int:
    """Takes room in the first part that has it, or else in a new one."""
    place = next((n for n, taken in enumerate(used) if taken + size <= PART_BYTES), len(used))
    if place == len(used):
        used.append(0)
    used[place] += size
    return place


def _sections(file: File, whole_functions: bool) -> Iterator[Section]:
    header = diffs.header(file)
    room = PART_BYTES - _size(header)
    hunks: list[Hunk] = []
    texts, taken = [header], 0
    for whole in diffs.hunks(file, functions.around if whole_functions else None):
        for hunk, text in _pieces(whole, room):
            if hunks and taken + _size(text) > room:
                yield Section(file, hunks, "".join(texts))
                hunks, texts, taken = [], [header], 0
            hunks.append(hunk)
            texts.append(text)
            taken += _size(text)
    yield Section(file, hunks, "".join(texts))


def _pieces(hunk: Hunk, room: int) -> Iterator[tuple[Hunk, str]]:
    """A hunk and its text, cut between lines if it is too long for one part."""
    if _size(text := hunk.render()) <= room:
        yield hunk, text
        return
    ends, done = [0, *accumulate(_size(row) + 1 for row in hunk.rows)], 0
    while hunk.rows:
        fitting = bisect_right(ends, ends[done] + room - 100) - 1 - done  # less the "@@" line
        head, hunk = hunk.cut(max(fitting, 1))
        done += len(head.rows)
        yield head, head.render()


def _size(text: str) -> int:
    return len(text.encode())
