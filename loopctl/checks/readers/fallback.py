"""Output that no reader knows: its most telling lines make one failure."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import product, takewhile
from zlib import crc32

from loopctl.checks.readers.ids import masked, stable
from loopctl.checks.readers.places import PYTHON_FRAME, Places
from loopctl.checks.readers.tally import LONGEST_MESSAGE, Draft
from loopctl.core.evidence import Failure

_SHOWN = 6
_OFTEN = 20  # a line of one shape that comes this often is chatter
_SHORT_OUTPUT = 9

_SIGN = re.compile(
    r"error|fail|fatal|panic|exception|not ok|not found|no such|denied|cannot|can't|unable to"
    r"|could not|segmentation fault|abort|assert|expected|mismatch|invalid|missing|timed out"
    r"|[✗✘✖❌]"
)
_STRONG = re.compile(
    r"\b(?:ERROR|FATAL|FAIL(?:ED|URE)?)\b|(?i:error|exception|fatal|panic|failed)(?:\[\w+\])?:"
    r"|^not ok|not found$|Segmentation fault|[✗✘✖❌]"
)
# Good news, warnings, and wrappers that only repeat that their child failed.
_EMPTY = re.compile(
    r"(?i:\b(?:0|no|without) (?:errors?|fail)|(?:errors?|fail\w*)[:=] ?0\b|^\W*warn)"
    r"|\b(?:WARN(?:ING)?|INFO|DEBUG|PASS(?:ED)?)\b|Warning: |: warning:|^\s*(?:ok|✓|✔) |\.\.\. ok$"
)
_WRAPPER = re.compile(
    r"g?make(?:\[\d+\])?: (?:\*\*\* \[|Entering|Leaving)|\s*\[?ELIFECYCLE|error Command failed with"
    r"|npm (?:error|ERR!)(?:$| (?:A complete log|Lifecycle|code|path|command|workspace|location))"
    r"|info Visit "
)
_VARYING = (
    r"\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d[:_]\d\d[:_][\d.,_]+(?:Z|[+-]\d\d:?\d\d)?)?",
    r"\b\d\d?:\d\d:\d\d[\d.,]*",
    r"\b(?:\d+m)?\d+(?:\.\d+)? ?(?:[mµun]?s|secs?|seconds?|min|minutes?)\b",
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?=[a-f]*\d)[0-9a-f]{10,}\b",
    r"(?i:\b(?:pid|process|thread|port|seed)[ =:]*\d+)|(?<=[\w\]]):\d{4,5}\b|[\[(]\d{3,}[\])]",
)


def read(text: str, lines: list[str], check: str, places: Places) -> Failure:
    entry = Draft()
    errors, strong = _errors(text)
    lines = [line for line in lines if line and not _WRAPPER.match(line)]
    for frame in filter(None, map(PYTHON_FRAME.match, lines)):
        if path := places.own(frame[1]):
            entry.path, entry.line = path, int(frame[2])
    short = len(lines) <= _SHORT_OUTPUT and sum(map(len, lines)) <= LONGEST_MESSAGE
    errors = masked(errors)
    shown = masked(lines) if short else errors or masked(lines[-_SHOWN:])
    entry.say(*shown or ["The command failed and printed nothing."])
    name = _name([places.shorten(line) for line in (errors if strong else shown)])
    return Failure(check, name, places.shorten(entry.message), entry.path, entry.line)


def _errors(text: str) -> tuple[list[str], bool]:
    """The rarest of the plainest error lines, with their details, and whether they are plain."""
    times: Counter[str] = Counter()  # by shape: a line without its numbers
    examples: dict[bool, dict[str, list[str]]] = {True: {}, False: {}}  # the plain, and the others
    for line, *details in _candidates(text):
        if not _EMPTY.search(line) and not _WRAPPER.match(line):
            times[shape := re.sub(r"\d\w*", "0", line)] += 1
            examples[bool(_STRONG.search(line))].setdefault(shape, [line, *details])
    for limit, strong in product((_OFTEN, float("inf")), examples):
        if rare := [lines for shape, lines in examples[strong].items() if times[shape] < limit]:
            return [line for lines in rare for line in lines][:_SHOWN], strong
    return [], False


def _candidates(text: str) -> Iterator[list[str]]:
    """Each line with a sign of trouble (of a long one, that part) and those indented under it."""
    lowered = text.encode().lower().decode()  # str.lower can change the length
    end = 0
    while sign := _SIGN.search(lowered, end):
        start = max(sign.start() - 120, 0)
        start = max(text.rfind("\n", start, sign.start()) + 1, start)
        line, *rest = (each[:240] for each in text[start : start + 1000].split("\n")[:4])
        end = max(start + len(line), sign.end())
        yield [line, *takewhile(partial(_is_detail, line), rest)]


def _is_detail(line: str, below: str) -> bool:
    is_deeper = len(below) - len(below.lstrip()) > len(line) - len(line.lstrip())
    return is_deeper and not below.lstrip().startswith("at ")


def _name(lines: list[str]) -> str:
    """One line for people to read, and a digest of them all to tell errors apart."""
    lines = sorted({re.sub("|".join(_VARYING), "…", stable(line)) for line in lines})
    if not lines:
        return "no output"
    first = next((line for line in lines if _SIGN.search(line.lower())), lines[0])
    digest = crc32("\n".join(lines).encode())
    return f"{first[:60].rstrip()} ({digest:08x})"
