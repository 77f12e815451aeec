"""Turn what a check printed into failures.

A reader is a module with `read(lines, tally)`, a generator that records what it understands and
yields the other lines to the next reader. So one log can hold several tools, and what a failing
test printed is not mistaken for another tool's report.
"""

from collections import deque
from collections.abc import Sequence
from importlib import import_module
from io import BytesIO

from loopctl.checks.readers.caches import all_replayed
from loopctl.checks.readers.log import Log
from loopctl.checks.readers.tally import Places, Reading, Tally
from loopctl.core.evidence import Counts, Failure

__all__ = ["Reading", "failed_tests", "read_junit", "read_log"]

# Each tool's module, and text of which its output holds at least one piece. Test runners go first.
_READERS = {
    "pytest": ("pytest", (" passed", " failed", " skipped", " deselected", "ERROR", "FAIL")),
    "unittest": ("unittest", ("\nRan ",)),
    "jest": ("jest", ("Test Suites: ", "  ● ")),
    "vitest": ("vitest", (" Test Files ", "⎯⎯")),
    "node:test": ("node", ("TAP version ", "ℹ tests ")),  # noqa: RUF001
    "go": ("go", ("--- FAIL: ", "FAIL\t", "ok  \t", ".go:")),
    "cargo": ("cargo", ("test result: ", "\nrunning ", "could not compile", "Diff in ")),
    "ruff": ("ruff", ("Found ", "reformat", "All checks passed!", "already formatted")),
    "mypy": ("mypy", (" source file", "errors prevented further checking")),
    "tsc": ("tsc", ("error TS",)),
    "eslint": ("eslint", (" problem",)),
    "compiler": ("compiler", (":",)),
}
_TEST_RUNNERS = ("pytest", "unittest", "jest", "vitest", "node:test", "go", "cargo")


def read_log(log: str, *, check: str, root: str, cwd: str, failed: bool) -> Reading:
    """Read the file `log`. A check that `failed` has at least one failure, any other has none."""
    with open(log, "rb") as file:
        return _read(Log(file), check, Places(root, cwd), failed)


def failed_tests(output: str, *, root: str, cwd: str) -> tuple[Failure, ...]:
    """The failures that test runners name in `output`, whatever the exit code was."""
    log = Log(BytesIO(output.encode(errors="replace")))
    tallies = _run_readers(log, Places(root, cwd))
    return tuple(f for tool in _TEST_RUNNERS if tool in tallies for f in tallies[tool].failures(""))


def read_junit(reports: str | Sequence[str], *, check: str, root: str, cwd: str) -> Reading | None:
    """Read JUnit XML files as one report. None if none of them can be read."""
    from loopctl.checks.readers import junit

    return junit.read([reports] if isinstance(reports, str) else reports, check, Places(root, cwd))


def _read(output: Log, check: str, places: Places, failed: bool) -> Reading:
    tallies = _run_readers(output, places)
    totals = [tally.counts for tally in tallies.values() if tally.counts]
    counts = None
    if totals and not output.truncated:
        counts = Counts(sum(c.ran for c in totals), sum(c.skipped for c in totals))

    if not failed:
        tools = [tool for tool, tally in tallies.items() if tally.stated is not None]
        runners = [tallies[tool] for tool in _TEST_RUNNERS if tool in tallies]
        masked = tuple(f for tally in runners if tally.stated for f in tally.failures(check))
        no_tests = bool(counts and not counts.ran and not any(t.uncounted for t in runners))
        cached = all_replayed(output)
        return Reading((), "+".join(tools) or None, bool(tools), counts, masked, no_tests, cached)

    red = {tool: found for tool, tally in tallies.items() if (found := tally.failures(check))}
    if len(red) > 1:
        red.pop("compiler", None)  # beside a real report, such lines are mostly a program's logging
    if not red:
        from loopctl.checks.readers import fallback

        return Reading((fallback.read(output, check, places),), None, False, counts)
    complete = not output.truncated and all(
        tally.accounts_for(len(red.get(tool, ())))
        for tool, tally in tallies.items()
        if tool in red or tally.stated
    )
    failures = {failure.id: failure for found in red.values() for failure in found}
    return Reading(tuple(failures.values()), "+".join(red), complete, counts)


def _run_readers(log: Log, places: Places) -> dict[str, Tally]:
    present = log.find({marker for _, markers in _READERS.values() for marker in markers})
    tallies = {}
    lines = log.lines()
    for tool, (module, markers) in _READERS.items():
        if present.intersection(markers):
            tallies[tool] = Tally(places)
            lines = import_module(f"{__name__}.{module}").read(lines, tallies[tool])
    deque(lines, maxlen=0)
    return tallies
