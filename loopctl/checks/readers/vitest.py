"""Vitest. An id is `file > suite > test`."""

import re
from collections.abc import Iterator

from loopctl.checks.readers import stacks
from loopctl.checks.readers.tally import MOST_FAILURES, Draft, Tally, numbers, stable

_BANNER = re.compile(r"⎯+(?: (.+) ⎯+|\[\d+/\d+\]⎯*)?$")
# After a project's name. A file that did not load is named again in brackets.
_FAIL = re.compile(r" FAIL  (?:\|.+?\| | \S.*?  )?(.+?)( \[ .+ \])?$")
_TOTALS = re.compile(r" +(Test Files|Tests) +(\d.*) \((\d{1,12})\)$")
_OUTSIDE_TESTS = re.compile(r"Unhandled (?!Errors)|Uncaught|Startup")


class _Error:
    """One error, under the names of all the tests that had it."""

    def __init__(self, section: str, tally: Tally) -> None:
        self.section, self.tally = section, tally
        self.entries: list[Draft] = []
        self.described = self.in_stack = False

    def add(self, name: str, brackets: str) -> None:
        file, separator, _ = name.partition(" > ")
        entry = Draft(name + brackets if separator else name, self.tally.places.inside(file))
        entry.former_id = name
        self.entries[MOST_FAILURES:] = [self.tally.add(entry)]

    def describe(self, line: str) -> None:
        if line.startswith(" ❯ "):  # noqa: RUF001
            self.in_stack = True
            for entry in self.entries:
                stacks.note(line, entry, self.tally.places)
        elif line and not self.in_stack:
            self.described = True
            if not self.entries and _OUTSIDE_TESTS.match(self.section):
                self.entries = [self.tally.add(Draft(f"{self.section}: {stable(line)[:200]}"))]
            for entry in self.entries:
                entry.say(line)


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    tally.repeats = True  # once for each soft assertion
    coverage = ""
    for line in _read_errors(lines, tally):
        if totals := _TOTALS.match(line):
            _sum_up(totals, tally)
        elif line.startswith("ERROR: Coverage for"):
            coverage, tally.partial = line, True
        elif line.startswith("No test files found, exiting with code 0"):
            tally.count(0, 0)
        else:
            yield line
    if coverage and not tally.entries:
        tally.trouble("coverage", coverage)


def _read_errors(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    error = _Error("", tally)
    for line in lines:
        if banner := _BANNER.match(line):
            error = _Error(banner[1] or error.section, tally)
            tally.partial |= not error.section.startswith("Failed Tests")
        elif not error.section:
            yield line
        elif _TOTALS.match(line):
            error = _Error("", tally)
            yield line
        elif error.section.startswith("Failed") and (failed := _FAIL.match(line)):
            error = _Error(error.section, tally) if error.described else error
            error.add(*failed.groups(""))
        else:
            error.describe(line)


def _sum_up(totals: re.Match[str], tally: Tally) -> None:
    parts, total = numbers(totals[2]), int(totals[3])
    tally.partial |= sum(parts.values()) != total  # --bail leaves the rest uncounted
    if totals[1] == "Tests":
        ran = parts.get("passed", 0) + parts.get("failed", 0)
        tally.count(ran, sum(parts.values()) - ran)
        tally.state(parts.get("failed", 0))
