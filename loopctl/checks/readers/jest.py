"""Jest."""

import os
import re
from collections.abc import Iterator

from loopctl.checks.readers.stacks import script_frame
from loopctl.checks.readers.tally import Draft, Tally, numbers

SEPARATOR = " › "  # noqa: RUF001

_FILE = re.compile(r" ?(FAIL|PASS) +(\S.*?)(?: \([\d.]+ m?s(?:, .*)?\))?$")
_CODE = re.compile(r" +(?:> )?\d* +\|")
_COVERAGE = re.compile(r"Jest: .*[Cc]overage")


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    file, coverage = "", ""
    entry: Draft | None = None
    in_cause = False
    for line in lines:
        if heading := _FILE.match(line):
            file, entry = _file(heading[2], tally) if heading[1] == "FAIL" else "", None
            yield line  # other runners print such lines too
        elif line.startswith("  ● ") and file:
            entry, in_cause = _start(file, line[4:], tally), True
        elif line.startswith("Test Suites: "):
            file, entry = "", None
            tally.partial |= " of " in line  # --bail
        elif re.match(r"Tests: +(?:\d+ \w+, )*\d+ total$", line):
            totals = numbers(line)
            ran = totals.get("passed", 0) + totals.get("failed", 0)
            tally.count(ran, totals["total"] - ran)
            tally.state(totals.get("failed", 0))
        elif _COVERAGE.match(line):
            coverage, tally.partial = line, True
        elif not entry or line[:4].strip():
            entry = None
            yield line
        elif line.startswith("      at "):
            in_cause = False
            script_frame(line[9:], entry, tally.places)
        elif _CODE.match(line):
            in_cause = False
        elif in_cause:
            entry.say(line)
    if coverage and not tally.entries:
        tally.trouble("coverage", coverage)
    # A test is printed once for each of its errors, and again in the summary of a long run.
    tally.merge_repeats()


def _file(heading: str, tally: Tally) -> str:
    """Drop the project's display name, which may stand before the path."""
    words = heading.split(" ")
    tails = (" ".join(words[start:]) for start in range(min(len(words), 5)))
    return next((t for t in tails if os.path.isfile(f"{tally.places.cwd}/{t}")), heading)


def _start(file: str, title: str, tally: Tally) -> Draft:
    entry = Draft(f"{file}{SEPARATOR}{title}", tally.places.inside(file))
    if title == "Test suite failed to run":
        entry.id, tally.partial = file, True
    return entry if title == "Console" else tally.add(entry)
