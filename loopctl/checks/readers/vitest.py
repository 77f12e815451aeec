"""Vitest. An id is `file > suite > test`."""

import re
from collections.abc import Iterator

from loopctl.checks.readers import stacks
from loopctl.checks.readers.ids import stable
from loopctl.checks.readers.tally import Draft, Tally, numbers

_BANNER = re.compile(r"⎯+(?: (.+) ⎯+|\[\d+/\d+\]⎯*)?$")
# After a project's name. A file that did not load is named again in brackets.
_FAIL = re.compile(r" FAIL  (?=.* [>\[] )(?:\|.+?\| | \S.*?  )?(.+?)( \[ .+ \])?$")
# Errors go to stderr and these to stdout, so behind a task runner they can stand amid an error.
_TOTALS = re.compile(r" +(Test Files|Tests) +(\d.*) \((\d{1,12})\)$| +(?:Start at|Duration)  \d")
_OUTSIDE_TESTS = re.compile(r"Unhandled (?!Errors)|Uncaught|Startup")


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    tally.repeats = True  # once for each soft assertion
    section, in_stack = "", False
    sharing: list[Draft] = []  # one error stands under the names of all the tests that had it
    for line in lines:
        if totals := _TOTALS.match(line):
            _sum_up(totals, tally)
        elif banner := _BANNER.match(line):
            section, sharing, in_stack = banner[1] or section, [], False
            tally.partial |= not section.startswith("Failed Tests")
            if banner[1] and _OUTSIDE_TESTS.match(section):
                sharing = [tally.add(Draft(section))]
        elif section.startswith("Failed") and (failed := _FAIL.match(line)):
            if sharing and sharing[0].cause:
                sharing, in_stack = [], False
            file, separator, _ = failed[1].partition(" > ")
            name = "".join(failed.groups("")) if separator else failed[1]
            sharing.append(tally.add(Draft(name, tally.places.inside(file))))
        elif line.startswith("ERROR: Coverage for"):
            tally.missed_coverage(line)
        elif line.startswith("No test files found, exiting with code 0"):
            tally.count(0, 0)
        elif not sharing:
            yield line
        elif line.startswith(" ❯ "):  # noqa: RUF001
            in_stack = True
            for entry in sharing:
                stacks.note(line, entry, tally.places)
        elif line and not in_stack:
            for entry in sharing:
                entry.id += f": {stable(line)[:200]}" if entry.id == section else ""
                entry.say(line)


def _sum_up(totals: re.Match[str], tally: Tally) -> None:
    parts = numbers(totals[2] or "")
    tally.partial |= sum(parts.values()) != int(totals[3] or 0)  # --bail leaves the rest uncounted
    if totals[1] == "Tests":
        ran = parts.get("passed", 0) + parts.get("failed", 0)
        tally.count(ran, sum(parts.values()) - ran)
        tally.state(parts.get("failed", 0))
