"""Turn what a check printed into failures.

A reader, called with `(lines, tally)`, records what it understands and gives the other lines to
the next reader. So one log can hold several tools, and what a failing test printed is not
mistaken for another tool's report. Most readers are a `layout.Layout`.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import NamedTuple

from loopctl.checks.readers import tasks
from loopctl.checks.readers.log import clean, lines_of, load
from loopctl.checks.readers.places import Places
from loopctl.checks.readers.tally import Reading, Tally
from loopctl.core.evidence import Counts, Failure

__all__ = ["Reading", "failed_tests", "read_log"]

# The module with each tool's reader, and text of which its output holds at least one piece.
# This is the order of reading, so a tool stands before those that could take its lines.
_TEST_RUNNERS = {
    "pytest": ("pytest", (" passed", " failed", " skipped", "selected", "ERROR", "FAIL", "s ran")),
    "unittest": ("unittest", ("\nRan ",)),
    "jest": ("javascript", ("Test Suites: ", "  ● ", "No tests found")),
    "vitest": ("javascript", (" Test Files ", "⎯⎯", "No test files found")),
    "node:test": ("node", ("TAP version ", "ℹ tests ")),  # noqa: RUF001
    "mocha": ("javascript", (" passing (", "Exception during run: ")),
    "playwright": ("javascript", (" tests using ", " test using ")),
    "rspec": ("runners", (" examples, ", " example, ")),
    "minitest": ("runners", (" assertions, ",)),
    "phpunit": ("runners", (" by Sebastian Bergmann",)),
    "surefire": ("runners", ("Tests run: ", "COMPILATION ERROR", "No tests to run.")),
    "gradle": ("runners", ("> Task :", " completed, ")),
    "ctest": ("ctest", ("Test project ", "% tests passed", "The following tests FAILED:")),
    "gtest": ("ctest", ("[==========] ",)),
    "dotnet": ("runners", ("Test run for ", "! - Failed:", "!  - Failed:", "Test run summary: ")),
    "go": ("go", ("--- FAIL: ", "FAIL\t", "ok  \t", ".go:", "[no test files]")),
    "cargo": ("cargo", ("test result: ", "\nrunning ", "could not compile", "Diff in ")),
}
_LINTERS = {
    "biome": ("linters", ("━━━", "No fixes applied.")),
    "ruff": ("linters", ("Found ", "reformat", "All checks passed!", "already formatted")),
    "mypy": ("linters", (" source file", "errors prevented further checking")),
    "pyright": ("linters", (" warnings, ", " warning, ")),
    "tsc": ("linters", ("error TS",)),
    "eslint": ("linters", (" problem",)),
    "rubocop": ("linters", (" inspected, ",)),
    "golangci-lint": ("linters", (".go:", "\n0 issues.")),
    "screenshot": ("linters", ("screenshot: ",)),
    "compiler": ("linters", (":",)),
}
_READERS = _TEST_RUNNERS | _LINTERS


class _Part(NamedTuple):
    """What one tool reported in one task."""

    task: str
    tool: str
    tally: Tally
    failures: tuple[Failure, ...]


def read_log(log: str, *, check: str, root: str, cwd: str, failed: bool) -> Reading:
    """Read the file `log`. A check that `failed` has at least one failure, any other has none."""
    text, truncated = load(log)
    lines, places = lines_of(text), Places(root, cwd)
    parts = _parts(lines, check, places)
    reading = _red(parts, text, lines, check, places) if failed else _green(parts, lines)
    return reading._replace(complete=False, counts=None, no_tests=False) if truncated else reading


def failed_tests(output: str, *, root: str, cwd: str) -> tuple[Failure, ...]:
    """The failures that test runners name in `output`, whatever the exit code was."""
    parts = _parts(lines_of(clean(output)), "", Places(root, cwd))
    return _failures([part for part in parts if part.tool in _TEST_RUNNERS])


def _parts(lines: list[str], check: str, places: Places) -> list[_Part]:
    with suppress(Exception):  # a reader's bug must not lose the verdict, which is the exit code's
        return [part for task in tasks.split(lines, places) for part in _read(task, check)]
    return []


def _read(task: tasks.TaskLog, check: str) -> Iterator[_Part]:
    lines, text = task.lines, "\n".join(["", *task.lines])
    for tool, (module, markers) in _READERS.items():
        if any(marker in text for marker in markers):
            tally = Tally(task.places)
            tally.partial = bool(task.name)  # other tasks may have failed or never run
            read = getattr(import_module(f"{__name__}.{module}"), re.split("[:-]", tool)[0])
            lines = list(read(lines, tally))
            yield _Part(task.name, tool, tally, task.claim(tally.failures(check)))


def _green(parts: list[_Part], lines: list[str]) -> Reading:
    finished = [part for part in parts if part.tally.stated is not None]
    counts, outside_tasks = _counts(parts), _counts([part for part in parts if not part.task])
    return Reading(
        failures=(),
        tool=_names(finished) or None,
        complete=bool(finished),
        counts=counts,
        masked=_failures([p for p in parts if p.tool in _TEST_RUNNERS and p.tally.stated]),
        no_tests=counts is not None and counts.ran == 0,
        cached=not (outside_tasks and outside_tasks.ran) and tasks.all_replayed(lines),
    )


def _red(parts: list[_Part], text: str, lines: list[str], check: str, places: Places) -> Reading:
    red = [part for part in parts if part.failures]
    # Beside a real report, lines that look like a compiler's are mostly a program's logging.
    red = [part for part in red if part.tool != "compiler"] or red
    if not red:
        from loopctl.checks.readers import fallback

        return Reading((fallback.read(text, lines, check, places),), None, False, _counts(parts))
    judged = red + [part for part in parts if part.tally.stated]
    complete = all(part.tally.accounts_for(len(part.failures)) for part in judged)
    return Reading(_failures(red), _names(red), complete, _counts(parts))


def _counts(parts: list[_Part]) -> Counts | None:
    runners = [part.tally for part in parts if part.tool in _TEST_RUNNERS]
    totals = [tally.counts for tally in runners if tally.counts]
    ran, skipped = sum(total.ran for total in totals), sum(total.skipped for total in totals)
    false_zero = not ran and any(tally.uncounted for tally in runners)
    return None if not totals or false_zero else Counts(ran, skipped)


def _failures(parts: list[_Part]) -> tuple[Failure, ...]:
    return tuple({failure.id: failure for part in parts for failure in part.failures}.values())


def _names(parts: list[_Part]) -> str:
    tools = {part.tool for part in parts}
    return "+".join(tool for tool in _READERS if tool in tools)
