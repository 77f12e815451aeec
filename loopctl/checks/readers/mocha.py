"""Mocha. An id is `file > suite > test`."""

import re
from collections.abc import Iterator

from loopctl.checks.readers.ids import nested
from loopctl.checks.readers.layout import Layout
from loopctl.checks.readers.tally import Tally, is_test_file

_KINDS_OF_SETTINGS = ("js", "cjs", "mjs", "yaml", "yml", "json", "jsonc")
_LAYOUT = Layout(
    opens=r"  \d+ failing$",
    closes=r"  \d+ passing \(",
    starts=(r"  \d+\) (?P<name>.+):$",),
    body=r"",
    noise=r"^ +\+ expected - actual$",
    totals=r"  \d+ (?:passing(?= \(\d)|pending$|failing$)",
    partial=r'  \d+\) .*"(?:before|after) (?:all|each)" hook|ERROR: Coverage',
    settings=("package.json", *(f".mocharc.{kind}" for kind in _KINDS_OF_SETTINGS)),
    fail_fast=r"""\bbail['"]?: *(?!false|\s)""",
)
_CRASH = Layout(starts=(r" ?Exception during run: (?P<trouble>.+)",), body=r".")
_DEEPEST = 20


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    yield from _CRASH.read(_LAYOUT.read(_join_titles(lines), tally), tally)
    for entry in tally.entries:
        # Only the stack names the file.
        if is_test_file(entry.path) and tally.stated:
            entry.id = f"{tally.places.from_cwd(entry.path)} > {entry.id}"


def _join_titles(lines: Iterator[str]) -> Iterator[str]:
    """A failure's suites and title stand on a line each, ever deeper. The title ends in a colon."""
    listing = False
    names: list[str] = []
    for line in lines:
        if names and len(names) < _DEEPEST and _is_next_name(line, names):
            names.append(line.strip())
            continue
        if names:
            yield f"  1) {nested(names)}"
            names = []
        if listing and (first := re.match(r"  \d+\) (.*)", line)):
            names = [first[1]]
        else:
            listing = bool(re.match(_LAYOUT.opens, line)) or (listing and " passing (" not in line)
            yield line


def _is_next_name(line: str, names: list[str]) -> bool:
    return len(line) - len(line.lstrip(" ")) == 5 + 2 * len(names)
