"""mypy, plain and pretty."""

import re
from collections.abc import Iterator

from loopctl.checks.readers.tally import Tally

_MESSAGE = re.compile(r"(\S.*?\.pyi?)(?::(\d{1,9}))?(?::(\d+))?(?::\d+:\d+)?: (error|note):(.*)")
_TOTAL = re.compile(r"Found (\d{1,12}) errors? in \d+ files? \((.+)\)$|Success: no issues found in")
_ENDS_WITH_CODE = re.compile(r" \[[a-z-]+\]$")


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    place = None
    for line in _unwrap(lines):
        if message := _MESSAGE.match(line):
            file, number, column, level, text = message.groups()
            if level == "error":
                entry, place = tally.diagnostic(file, number or "0", column, text), (file, number)
                entry.line = entry.line or None
            elif place == (file, number):
                entry.say(text)
        elif total := _TOTAL.match(line):
            tally.state(int(total[1] or 0))
            tally.partial |= "prevented" in line
        else:
            yield line


def _unwrap(lines: Iterator[str]) -> Iterator[str]:
    """--pretty wraps an error over several lines, up to its code."""
    held: list[str] = []
    for line in lines:
        if held and (
            len(held) > 20 or line[:1] in " " or _MESSAGE.match(line) or _TOTAL.match(line)
        ):
            yield " ".join(held)
            held = []
        if held or (": error:" in line and _MESSAGE.match(line)):
            held.append(line)
            if _ENDS_WITH_CODE.search(" " + line):
                yield " ".join(held)
                held = []
        else:
            yield line
    if held:
        yield " ".join(held)
