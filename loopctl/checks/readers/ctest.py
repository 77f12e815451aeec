"""CTest and GoogleTest. An id is the test's name, `Suite.Test`, or `name > Suite.Test`."""

import re
from collections import defaultdict
from collections.abc import Iterator

from loopctl.checks.readers.log import above, matches, split, without
from loopctl.checks.readers.tally import Draft, Tally

_START = r" +Start +\d+: |test \d+$"
_RESULT = (
    r" *(?:(?P<done>\d+)/(?P<all>\d+) +)?Test +#(?P<number>\d+): (?P<name>.+?) \.* *"
    r"(?:Passed|(?:\*\*\*|(?<=\.))(?P<outcome>[A-Z].*?)) +[\d.]+ sec$"
)
_TOTAL = r"\d+% tests passed(?:, (\d{1,12}) tests? failed)? out of \d+$"
_VERBOSE = r"(\d+):(?: |$)(.*)"
_LISTED = r"\t *\d+ - (.+) \((?!Skipped|Disabled)([\w ]+)\)(?: +[\w -]+)?$"
_CHATTER = r"$|Test command: |Working Directory: |Test timeout |.*:(?:PASS|IGNORE)\b"
_PLACE = re.compile(r"([^\s:'\"=]+\.\w+)[:(](\d{1,9})\b")
_MARK = re.compile(r"\[ *(RUN|OK|FAILED|SKIPPED|DISABLED|PASSED|=+|-+) *\] (.*)")
_CASE = re.compile(r"([^\s,]+\.[^\s,]+)(?:, where .*)? \(\d+ ms\)$")
_FAILURE = re.compile(r"(?:(.+):(\d{1,9})|unknown file): Failure$")
_CASES = re.compile(r"(\d{1,12}) tests?(?:\.|, listed below:)$")


def ctest(lines: list[str], tally: Tally) -> list[str]:
    failed: dict[str, tuple[str, list[str]]] = {}  # each one's outcome and output
    verbose: dict[str, list[str]] = defaultdict(list)  # by number; -V prints it before the result
    rest, sections = split(f"{_RESULT}|{_START}|{_TOTAL}", lines)
    unfinished = False
    for mark, below in sections:
        output, outcome = verbose.pop(mark["number"], []), mark["outcome"]
        skipped = outcome in ("Skipped", "Not Run (Disabled)")
        failed.pop(mark["name"], None)  # --repeat runs a test again
        if mark["all"]:
            tally.count(not skipped, skipped)
            unfinished = mark["done"] != mark["all"]
        if outcome and not skipped:
            if not output:  # --output-on-failure prints it after the result
                output, below = below, []
            failed[mark["name"]] = (outcome, output)
        for said in matches(_VERBOSE, below):
            verbose[said[1]].append(said[2])
        rest += without(_VERBOSE, below)
    for listed in matches(_LISTED, rest):
        failed.setdefault(listed[1], (listed[2], []))
    for name, (outcome, output) in failed.items():
        for entry in _cases(name, outcome, output, tally) or [_whole(name, outcome, output, tally)]:
            tally.add(entry)
    totals = matches(_TOTAL, lines)
    stated = sum(int(total[1] or 0) for total in totals)
    if totals:
        tally.state(len(tally.entries) if failed else stated)
    tally.partial |= unfinished or not totals or stated != len(failed)
    if "No tests were found!!!" in rest:
        tally.count(0, 0)
    return rest


def _cases(name: str, outcome: str, output: list[str], tally: Tally) -> list[Draft]:
    """The failed cases, if the test is a GoogleTest program."""
    inner = Tally(tally.places)
    list(gtest(output, inner))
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
    lines = without(_CHATTER, output)
    lines = lines[len(above(r"(?i).*(error|fail|assert|expect)", lines)) :] or lines
    entry.say("" if outcome == "Failed" else outcome, *lines)
    for line in lines:
        if not entry.frames and (place := _PLACE.search(line)) and tally.places.is_file(place[1]):
            entry.frame(tally.places.own(place[1]), place[2])
    if not entry.cause:
        entry.say("CTest showed no output. It needs --output-on-failure for that.")
    return entry


def gtest(lines: list[str], tally: Tally) -> Iterator[str]:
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
