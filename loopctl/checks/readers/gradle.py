"""Gradle's test task, and Kotlin's compiler. An id is `Class > method()`, after any subproject."""

import re
from collections.abc import Iterator

from loopctl.checks.readers import stacks
from loopctl.checks.readers.layout import COLUMN, FILE, LINE, Layout
from loopctl.checks.readers.tally import Draft, Tally

_LAYOUT = Layout(
    heading=r"> Task :(?P<project>\S+:)?",
    starts=(r"(?P<name>[^\s>].* > .+) FAILED$", rf"e: {FILE}:{LINE}:{COLUMN} (?P<text>.+)"),
    id="{project} {name}",
    body=r"    ",
    totals=r"\d+ tests? completed, \d+ failed(?:, \d+ skipped)?$",
    # A failed task keeps others from running, and the output does not say which.
    partial=r"> Task :\S+:|> Task :(?!test )\S+ FAILED|.* > (?:initializationError|classMethod) ",
    nothing=r"> Task \S*:test NO-SOURCE$",
    settings=("build.gradle", "build.gradle.kts"),
    fail_fast=r"\bfailFast\b(?![ =(]*false)",
)
_TESTED = re.compile(r"> Task \S*:(?!compile|process)\w*[tT]est(?: UP-TO-DATE| FROM-CACHE)?$")
# By default this is all that Gradle says of a failure.
_THROWN = re.compile(r"[\w.$]+ at ([\w$-]+\.\w+):(\d{1,9})$")


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    for line in _LAYOUT.read(lines, tally):
        tally.uncounted |= bool(_TESTED.match(line))  # a green run prints no totals
        yield line
    for entry in tally.entries:
        entry.id = entry.id.lstrip()
        _take_short_place(entry, tally)


def _take_short_place(entry: Draft, tally: Tally) -> None:
    if entry.cause and (thrown := _THROWN.match(entry.cause[0])):
        entry.frame(stacks.jvm_source("", thrown[1], tally.places), thrown[2])
