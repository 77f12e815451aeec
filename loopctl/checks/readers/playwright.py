"""Playwright Test. An id is `[project] › file › suite › test`."""  # noqa: RUF002

import re
from collections.abc import Iterator

from loopctl.checks.readers.layout import Layout
from loopctl.checks.readers.tally import MOST_FAILURES, Draft, Tally

_TEST = r"(?P<name>(?:\[.+?\] › )?(?P<file>\S.*?):(?P<line>\d{1,9}):\d+ › .*?)(?: ─+)?$"  # noqa: RUF001
_LAYOUT = Layout(
    starts=(rf"  \d+\) {_TEST}",),
    body=r"$|    (?!Retry #|attachment #|Error Context: )",
    noise=r"^ +(?:> )?\d* +\|.*|^ +at \S+:\d+$",
    totals=r"  \d+ (?:failed$|flaky$|skipped$|passed(?= \(\d))",
    partial=r"  \d+ (?:did not run|interrupted|errors? w\w+ not a part)|Testing stopped|Timed out",
)
_LISTED = re.compile(rf"    {_TEST}")


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    """The list under the totals leaves out flaky tests, and the step that ends a heading."""
    failed: list[re.Match[str]] = []
    yield from _LAYOUT.read(_collect_failed(lines, failed), tally)
    if tally.stated is not None:
        tally.entries = [_details(test, tally) for test in failed]
    for entry in tally.entries:
        entry.id = re.sub(r":\d+:\d+(?= ›)", "", entry.id, count=1)  # noqa: RUF001


def _collect_failed(lines: Iterator[str], failed: list[re.Match[str]]) -> Iterator[str]:
    listing = False
    for line in lines:
        if listing and (test := _LISTED.match(line)):
            failed[MOST_FAILURES:] = [test]
        else:
            listing = bool(re.match(r"  \d+ failed$", line))
            yield line


def _details(test: re.Match[str], tally: Tally) -> Draft:
    name = test["name"]
    headings = (e for e in tally.entries if f"{e.id} ›".startswith(f"{name} ›"))  # noqa: RUF001
    entry = next(headings, Draft(name, tally.places.inside(test["file"]), int(test["line"])))
    entry.id = name
    return entry
