"""A check's output as clean lines, in bounded memory and time whatever its size."""

import os
import re
from collections.abc import Collection, Iterator
from typing import BinaryIO

BLOCK = 16 * 1024
BUDGET = 6 * 1024 * 1024  # of the bytes before the tail, readers see at most this many
TAIL = 1024 * 1024  # always read, since runners sum up at the end
LONGEST_LINE = 2000

# In a log that is over budget, only blocks with one of these, and their neighbours, are read.
_CUES = (b"error", b"fail", b"panic", b"fatal", b"passed", b"--- ", b"-->", b".py:", "●".encode())
_CONTROLS = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()].)"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff]"
)


def clean(text: str) -> str:
    """Drop colours and control characters, and end every line with a line feed."""
    return _CONTROLS.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))


class Log:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._spans: dict[int, int] = {}  # offset -> length, in the file's order
        self.truncated = False  # something that may matter was left unread
        size = file.seek(0, os.SEEK_END)
        file.seek(0)
        if size > BUDGET + TAIL:
            self._sift(file, until=size - TAIL)
        self._spans.update((at, len(block)) for at, block in _split(file, until=size))

    def _sift(self, file: BinaryIO, until: int) -> None:
        previous, follows_cue = (0, 0), True
        for at, block in _split(file, until):
            lowered = block.lower()
            has_cue = any(cue in lowered for cue in _CUES)
            if has_cue:
                self._spans.update([previous])
            if has_cue or follows_cue:
                self._spans[at] = len(block)
            previous, follows_cue = (at, len(block)), has_cue
            if len(self._spans) * BLOCK > BUDGET:
                self.truncated = True
                file.seek(until)
                file.readline(BLOCK)
                return

    def blocks(self) -> Iterator[str]:
        for at, length in self._spans.items():
            self._file.seek(at)
            yield clean(self._file.read(length).decode(errors="replace"))

    def lines(self, near: Collection[str] = ("",)) -> Iterator[str]:
        """The lines of every block that holds one of `near`."""
        for block in self.blocks():
            if not any(cue in block for cue in near):
                continue
            for line in block.removesuffix("\n").split("\n"):
                yield line[:LONGEST_LINE].rstrip()

    def find(self, markers: set[str]) -> set[str]:
        """Which of `markers` occur."""
        found: set[str] = set()
        for block in self.blocks():
            text = "\n" + block
            found |= {marker for marker in markers - found if marker in text}
        return found


def _split(file: BinaryIO, until: int) -> Iterator[tuple[int, bytes]]:
    """Blocks with their offsets. Each ends where a line does, unless that line is very long."""
    while (at := file.tell()) < until and (block := file.read(BLOCK) + file.readline(BLOCK)):
        yield at, block
