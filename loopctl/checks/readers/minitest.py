"""minitest, also under Rails or SpecReporter. An id is `Class#test_name`."""

import re
from collections.abc import Iterator

from loopctl.checks.readers.layout import LINE, Layout
from loopctl.checks.readers.tally import Tally

_LAYOUT = Layout(
    opens=r"(?: +\d+\) )?(?:Failure|Error):$",
    closes=r"(?: +\d+\) )?Skipped:$|\d+ runs, ",
    starts=(rf"(?P<name>\S.*?#test_.*?)(?: \[(?P<file>[^\[\]]+):{LINE}\])?:$",),
    body=r"(?!(?:bin/)?rails test |Finished in )",
    noise=r"^ +\^+$",
    totals=r"\d+ (?:runs|tests), \d+ assertions, \d+ failures, \d+ errors, \d+ skips$",
    partial=r"Interrupted\. Exiting|SimpleCov failed",
)
_SPEC_REPORTER = Layout(
    heading=r"(?!Minitest::)(?P<suite>\S.*)",
    starts=(r"  (?P<name>test_.*?) +(?:FAIL|ERROR) \([\d.]+s\)$",),
    id="{suite}#{name}",
    body=r"$|    |Minitest::",
    noise=r"^Minitest::\w+:|^ +\^+$",
)


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    yield from _SPEC_REPORTER.read(_LAYOUT.read(lines, tally), tally)
    for entry in tally.entries:
        # A spec's tests are numbered, and a new one shifts the numbers of those below it.
        entry.id = re.sub(r"(?<=#test_)\d{4}_(?!anonymous$)", "", entry.id, count=1)
    tally.order_by_place()
