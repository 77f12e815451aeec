"""minitest, alone and under Rails. An id is `Class#test_name`."""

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
    totals=r"\d+ runs, \d+ assertions, \d+ failures, \d+ errors, \d+ skips$",
    partial=r"Interrupted\. Exiting|SimpleCov failed",
)


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    yield from _LAYOUT.read(lines, tally)
    for entry in tally.entries:
        # A spec's tests are numbered, and a new one shifts the numbers of those below it.
        entry.id = re.sub(r"(?<=#test_)\d{4}_(?!anonymous$)", "", entry.id, count=1)
    tally.order_by_place()
