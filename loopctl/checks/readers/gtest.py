"""GoogleTest. An id is `Suite.Test`, which it prints after the test's failures."""

import re
from collections.abc import Iterator

from loopctl.checks.readers.tally import Draft, Tally

_MARK = re.compile(r"\[ *(RUN|OK|FAILED|SKIPPED|DISABLED|PASSED|=+|-+) *\] (.*)")
_RESULT = re.compile(r"([^\s,]+\.[^\s,]+)(?:, where .*)? \(\d+ ms\)$")
_FAILURE = re.compile(r"(?:(.+):(\d{1,9})|unknown file): Failure$")
_TOTAL = re.compile(r"(\d{1,12}) tests?(?:\.|, listed below:)$")


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    entry: Draft | None = None
    running = ""
    for line in lines:
        if mark := _MARK.match(line):
            _read_mark(mark[1], mark[2], entry or Draft(), tally)
            entry, running = None, mark[2] if mark[1] == "RUN" else ""
        elif failure := _FAILURE.match(line):
            entry = entry or Draft()
            entry.frame(failure[1] and tally.places.own(failure[1]), failure[2])
        elif entry:
            entry.say(line)
        else:
            yield line
    if running:
        tally.trouble(running, "The test program ended during this test.")


def _read_mark(mark: str, text: str, entry: Draft, tally: Tally) -> None:
    if mark == "FAILED" and (result := _RESULT.match(text)):
        entry.id = result[1]
        tally.add(entry)
        tally.count(1, 0)
    elif total := _TOTAL.match(text):
        amount = int(total[1])
        tally.count(amount if mark == "PASSED" else 0, amount if mark == "SKIPPED" else 0)
        tally.state(amount if mark == "FAILED" else 0)
    elif entry.cause or "SetUpTestSuite" in text:  # a failure that belongs to no test
        tally.partial = True
