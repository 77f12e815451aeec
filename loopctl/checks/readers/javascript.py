"""Jest, Mocha, Playwright and Vitest."""
# ruff: noqa: RUF001, RUF002, RUF003

import re
from collections.abc import Iterator

from loopctl.checks.readers.ids import nested, stable
from loopctl.checks.readers.layout import Layout
from loopctl.checks.readers.log import split
from loopctl.checks.readers.tally import TEST_FILE, Draft, Tally, numbers


def _name_jest(tally: Tally) -> None:
    """Drop the project's display name and the `./` that may stand before the path."""
    tally.repeats = True  # once for each error, and again in the summary of a long run
    for entry in list(tally.entries):
        heading, separator, title = entry.id.partition(" › ")
        words = heading.split(" ")
        tails = (" ".join(words[start:]) for start in range(min(len(words), 5)))
        file = next(filter(tally.places.is_file, tails), heading)
        entry.id = file if title == "Test suite failed to run" else file + separator + title
        entry.id, entry.path = entry.id.removeprefix("./"), tally.places.inside(file)
        if title == "Console" and entry.message.startswith("console."):
            tally.entries.remove(entry)


# An id is `file › suite › test`.
jest = Layout(
    heading=r" ?FAIL +(?P<file>\S.*?)(?: \([\d.]+ m?s(?:, .*)?\))?$",
    opens=r" ?FAIL +\S",
    closes=r" ?PASS +\S|Test Suites: ",
    starts=(r"  ● (?P<name>.*)",),
    id="{file} › {name}",
    body=r"$|    ",
    noise=r"^ +(?:> )?\d* +\|.*",
    totals=r"Tests: +(?:\d+ \w+, )*\d+ total$",
    partial=r"Test Suites: .* of |  ● Test suite failed to run$",
    nothing=r"No tests found, exiting with code 0",
    coverage=r"Jest: .*[Cc]overage",
    after=_name_jest,
)


def _join_mocha(lines: list[str]) -> Iterator[str]:
    """A failure's suites and title stand on a line each, ever deeper. The title ends in a colon."""
    head, sections = split(r"  \d+\) (.*)", lines)
    yield from head
    for first, below in sections:
        names = [first[1]]
        for line in below:
            if len(line) - len(line.lstrip(" ")) != 5 + 2 * len(names):
                break
            names.append(line.strip())
        yield f"  1) {nested(names)}" if names[-1].endswith(":") else first.string
        yield from below[len(names) - 1 :]


_KINDS_OF_SETTINGS = ("js", "cjs", "mjs", "yaml", "yml", "json", "jsonc")
_MOCHA = Layout(
    before=_join_mocha,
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


def mocha(lines: list[str], tally: Tally) -> list[str]:
    """An id is `file > suite > test`."""
    rest = _MOCHA(lines, tally)
    for entry in tally.entries:
        if TEST_FILE.search(entry.path or ""):  # only the stack names the file
            entry.id = f"{tally.places.from_cwd(entry.path)} > {entry.id}"
    return _CRASH(rest, tally)


_TEST = r"(?P<name>(?:\[.+?\] › )?(?P<file>\S.*?):(?P<line>\d{1,9}):\d+ › .*?)(?: ─+)?$"
_PLAYWRIGHT = Layout(
    starts=(rf"  \d+\) {_TEST}",),
    body=r"$|    (?!Retry #|attachment #|Error Context: )",
    noise=r"^ +(?:> )?\d* +\|.*|^ +at \S+:\d+$",
    totals=r"  \d+ (?:failed$|flaky$|skipped$|passed(?= \(\d))",
    partial=r"  \d+ (?:did not run|interrupted|errors? w\w+ not a part)|Testing stopped|Timed out",
)
# The list under the totals leaves out flaky tests, and the step that ends a heading.
_LISTED = Layout(opens=r"  \d+ failed$", closes=r"(?!    )", starts=(rf"    {_TEST}",))


def playwright(lines: list[str], tally: Tally) -> list[str]:
    """An id is `[project] › file › suite › test`."""
    listed = Tally(tally.places)
    rest = _PLAYWRIGHT(_LISTED(lines, listed), tally)
    if tally.stated is not None:
        for test in listed.entries:
            headings = (e for e in tally.entries if f"{e.id} ›".startswith(f"{test.id} ›"))
            details = next(headings, test)
            test.cause, test.frames = details.cause, details.frames
        tally.entries = listed.entries
    for entry in tally.entries:
        entry.id = re.sub(r":\d+:\d+(?= ›)", "", entry.id, count=1)
    return rest


_BANNER = re.compile(r"⎯+(?: (.+) ⎯+|\[\d+/\d+\]⎯*)?$")
# After a project's name. A file that did not load is named again in brackets.
_FAIL = re.compile(r" FAIL  (?=.* [>\[] )(?:\|.+?\| | \S.*?  )?(.+?)( \[ .+ \])?$")
# Errors go to stderr and these to stdout, so behind a task runner they can stand amid an error.
_TOTALS = re.compile(r" +(Test Files|Tests) +(\d.*) \((\d{1,12})\)$| +(?:Start at|Duration)  \d")
_OUTSIDE_TESTS = re.compile(r"Unhandled (?!Errors)|Uncaught|Startup")


def vitest(lines: list[str], tally: Tally) -> Iterator[str]:
    """An id is `file > suite > test`."""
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
        elif line.startswith(" ❯ "):
            in_stack = True
            for entry in sharing:
                tally.note(line, entry)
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
