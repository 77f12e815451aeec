"""Vitest."""

import re
from collections.abc import Iterator

from loopctl.checks.readers.tally import MOST_FAILURES, Draft, Tally, numbers, stable

SEPARATOR = " > "

_BANNER = re.compile(r"⎯+(?: (.+) ⎯+|\[\d+/\d+\]⎯*)?$")
_FAIL = re.compile(r" FAIL  (?:\|.+?\| | \S.*?  )?(.+?)( \[ .+ \])?$")  # after a project's name
_FRAME = re.compile(r" ❯ (?:.* )??(\S+):(\d{1,9}):\d+$")  # noqa: RUF001
_TOTALS = re.compile(r" +(Test Files|Tests) +(\d.*) \((\d{1,12})\)$")


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    section, coverage = "", ""
    group: list[Draft] = []  # tests with the same error share one description of it
    described = in_stack = False
    for line in lines:
        if banner := _BANNER.match(line):
            section, group = banner[1] or section, []
            described = in_stack = False
            tally.partial |= not section.startswith("Failed Tests")
        elif totals := _TOTALS.match(line):
            section, group = "", []
            _sum_up(totals, tally)
        elif line.startswith("ERROR: Coverage for"):
            coverage, tally.partial = line, True
        elif not section:
            yield line
        elif section.startswith("Failed") and (failed := _FAIL.match(line)):
            if described or len(group) >= MOST_FAILURES:
                group, described, in_stack = [], False, False
            path = tally.places.inside(failed[1].partition(SEPARATOR)[0])
            group.append(tally.add(Draft(failed[1], path)))
        elif frame := _FRAME.match(line):
            in_stack = True
            for entry in group:
                entry.frame(tally.places.own(frame[1]), frame[2])
        elif line and not in_stack:
            described = True
            if not group and re.match(r"Unhandled (?!Errors)|Uncaught|Startup", section):
                group = [tally.add(Draft(f"{section}: {stable(line)[:200]}"))]
            for entry in group:
                entry.say(line)
    if coverage and not tally.entries:
        tally.trouble("coverage", coverage)
    tally.merge_repeats()  # soft assertions print a test once each


def _sum_up(totals: re.Match[str], tally: Tally) -> None:
    parts, total = numbers(totals[2]), int(totals[3])
    tally.partial |= sum(parts.values()) != total  # --bail leaves the rest uncounted
    if totals[1] == "Tests":
        ran = parts.get("passed", 0) + parts.get("failed", 0)
        tally.count(ran, sum(parts.values()) - ran)
        tally.state(parts.get("failed", 0))
