"""CTest and GoogleTest. An id is the test's name, `Suite.Test`, or `name > Suite.Test`."""

import re
from collections import deque
from collections.abc import Iterator

from loopctl.checks.readers.tally import Draft, Tally

_START = re.compile(r" +Start +\d+: |test \d+$")
_RESULT = re.compile(
    r" *(?:(?P<done>\d+)/(?P<all>\d+) +)?Test +#(?P<number>\d+): (?P<name>.+?) \.* *"
    r"(?:Passed|(?:\*\*\*|(?<=\.))(?P<outcome>[A-Z].*?)) +[\d.]+ sec$"
)
_VERBOSE = re.compile(r"(\d+):(?: (.*)|$)")
_TOTAL = re.compile(r"\d+% tests passed(?:, (\d{1,12}) tests? failed)? out of \d+$")
_LISTED = re.compile(r"\t *\d+ - (.+) \((?!Skipped|Disabled)([\w ]+)\)(?: +[\w -]+)?$")
_CHATTER = re.compile(r"Test command: |Working Directory: |Test timeout |.*:(?:PASS|IGNORE)\b")
_SIGN = re.compile(r"(?i)error|fail|assert|expect")
_PLACE = re.compile(r"([^\s:'\"=]+\.\w+)[:(](\d{1,9})\b")
_MARK = re.compile(r"\[ *(RUN|OK|FAILED|SKIPPED|DISABLED|PASSED|=+|-+) *\] (.*)")
_CASE = re.compile(r"([^\s,]+\.[^\s,]+)(?:, where .*)? \(\d+ ms\)$")
_FAILURE = re.compile(r"(?:(.+):(\d{1,9})|unknown file): Failure$")
_CASES = re.compile(r"(\d{1,12}) tests?(?:\.|, listed below:)$")


class _CTestRun:
    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self.started = self.unfinished = False
        self.outputs: dict[str, list[str]] = {}  # by number; -V prints them before the results
        self.output: list[str] | None = None  # --output-on-failure prints it after the result
        self.failed: dict[str, tuple[str, list[str]]] = {}  # each one's outcome and output
        self.stated: int | None = None

    def read(self, line: str) -> bool:
        """Whether the line was CTest's."""
        if result := _RESULT.match(line):
            self._conclude(result)
        elif _START.match(line):
            self.started, self.output = True, None
        elif total := _TOTAL.match(line):
            self.started, self.output = False, None
            self.stated = (self.stated or 0) + int(total[1] or 0)
        elif self.output is not None:
            self.output.append(line)
        elif self.started and (verbose := _VERBOSE.match(line)):
            self.outputs.setdefault(verbose[1], []).append(verbose[2] or "")
        elif listed := _LISTED.match(line):
            self.failed.setdefault(listed[1], (listed[2], []))
        else:
            return False
        return True

    def _conclude(self, result: re.Match[str]) -> None:
        outcome = result["outcome"] or ""
        output = self.outputs.pop(result["number"], [])
        skipped = outcome in ("Skipped", "Not Run (Disabled)")
        self.output = None
        self.failed.pop(result["name"], None)  # --repeat runs a test again
        if result["all"]:
            self.tally.count(not skipped, skipped)
            self.unfinished = result["done"] != result["all"]
        if outcome and not skipped:
            self.output = None if output else output
            self.failed[result["name"]] = (outcome, output)


def ctest(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    run = _CTestRun(tally)
    for line in lines:
        if line == "No tests were found!!!":
            tally.count(0, 0)
        if not run.read(line):
            yield line
    for name, (outcome, output) in run.failed.items():
        for entry in _cases(name, outcome, output, tally) or [_whole(name, outcome, output, tally)]:
            tally.add(entry)
    tally.partial |= run.unfinished or run.stated != len(run.failed)
    if run.stated is not None:
        tally.state(len(tally.entries) if run.failed else run.stated)


def _cases(name: str, outcome: str, output: list[str], tally: Tally) -> list[Draft]:
    """The failed cases, if the test is a GoogleTest program."""
    inner = Tally(tally.places)
    deque(gtest(iter(output), inner), maxlen=0)
    if outcome != "Failed" or not inner.entries:
        return []
    tally.partial |= not inner.accounts_for(len(inner.entries))
    # gtest_discover_tests makes one test of each case.
    single = f"Note: Google Test filter = {inner.entries[0].id}" in output
    for entry in inner.entries:
        entry.id = name if single else f"{name} > {entry.id}"
    return inner.entries


def _whole(name: str, outcome: str, output: list[str], tally: Tally) -> Draft:
    entry = Draft(name)
    lines = [line for line in output if line and not _CHATTER.match(line)]
    first = next((at for at, line in enumerate(lines) if _SIGN.search(line)), 0)
    if outcome != "Failed":
        entry.say(outcome)
    for line in lines[first:]:
        entry.say(line)
        if not entry.frames and (place := _PLACE.search(line)) and tally.places.is_file(place[1]):
            entry.frame(tally.places.own(place[1]), place[2])
    if not entry.cause:
        entry.say("CTest showed no output. It needs --output-on-failure for that.")
    return entry


def gtest(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    """It prints a test's id after the test's failures."""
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
    if mark == "FAILED" and (result := _CASE.match(text)):
        entry.id = result[1]
        tally.add(entry)
        tally.count(1, 0)
    elif total := _CASES.match(text):
        amount = int(total[1])
        tally.count(amount if mark == "PASSED" else 0, amount if mark == "SKIPPED" else 0)
        tally.state(amount if mark == "FAILED" else 0)
    elif entry.cause or "SetUpTestSuite" in text:  # a failure that belongs to no test
        tally.partial = True
