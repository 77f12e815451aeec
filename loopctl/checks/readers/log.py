"""A check's output as clean lines, bounded whatever its size, and the ways to cut them up."""

import os
import re
from collections.abc import Iterable
from itertools import takewhile
from typing import BinaryIO

from loopctl.system.text import plain

BLOCK = 16 * 1024
BUDGET = 6 * 1024 * 1024  # of the bytes before the tail, readers see at most this many
TAIL = 1024 * 1024  # always read, since runners sum up at the end
LONGEST_LINE = 2000

# In a log that is over budget, only blocks with one of these, and their neighbours, are read.
_CUES = (b"error", b"fail", b"panic", b"fatal", b"passed", b"--- ", b"-->", b".py:", "●".encode())

Passage = tuple[re.Match[str], list[str]]  # a line that matched, and the lines below it


def load(path: str) -> tuple[str, bool]:
    """Its text, and whether something that may matter was left unread."""
    size = os.path.getsize(path)
    with open(path, "rb") as file:
        start, truncated = _sift(file, size - TAIL) if size > BUDGET + TAIL else (b"", False)
        return clean((start + file.read(size - file.tell())).decode(errors="replace")), truncated


def _sift(file: BinaryIO, until: int) -> tuple[bytes, bool]:
    kept = bytearray()
    skipped, follows_cue = b"", True
    while file.tell() < until and (block := file.read(BLOCK) + file.readline(BLOCK)):
        lowered = block.lower()
        has_cue = any(cue in lowered for cue in _CUES)
        if has_cue or follows_cue:
            kept += skipped + block
            skipped = b""
        else:
            skipped = block  # kept after all if the next has a cue
        follows_cue = has_cue
        if len(kept) > BUDGET:
            file.seek(until)
            file.readline(BLOCK)
            return bytes(kept), True
    return bytes(kept), False


def clean(text: str) -> str:
    """A test's title may hold Unicode's own line breaks, which must not cut its id short."""
    return plain(text.replace("\x85", "").replace("\u2028", "").replace("\u2029", ""))


def lines_of(text: str) -> list[str]:
    return [line[:LONGEST_LINE].rstrip() for line in text.removesuffix("\n").split("\n")]


def matches(pattern: str, lines: Iterable[str]) -> list[re.Match[str]]:
    return list(filter(None, map(re.compile(pattern).match, lines)))


def without(pattern: str, lines: Iterable[str]) -> list[str]:
    match = re.compile(pattern).match
    return [line for line in lines if not match(line)]


def above(pattern: str, lines: Iterable[str]) -> list[str]:
    """The lines before the first that matches."""
    return list(takewhile(lambda line: not re.match(pattern, line), lines))


def split(pattern: str, lines: Iterable[str]) -> tuple[list[str], list[Passage]]:
    """The lines before the first that matches, and a section for each that does."""
    match = re.compile(pattern).match
    head: list[str] = []
    sections: list[Passage] = []
    for line in lines:
        if mark := match(line):
            sections.append((mark, []))
        else:
            (sections[-1][1] if sections else head).append(line)
    return head, sections
