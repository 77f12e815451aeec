"""Python's unittest. An id is `module.Class.method`, with a subtest's parameters."""

import re
from collections import deque
from collections.abc import Iterator

from loopctl.checks.readers.ids import without_addresses
from loopctl.checks.readers.stacks import PYTHON_FRAME
from loopctl.checks.readers.tally import Draft, Tally

_HEADER = re.compile(r"(FAIL|ERROR|UNEXPECTED SUCCESS): (\S+)(?: \(([^\s()]+)\))?(.*)")
_RAN = re.compile(r"Ran (\d{1,12}) tests? in [\d.]+s$")
_VERDICT = re.compile(r"(?:OK|FAILED|NO TESTS RAN)(?: \((.*)\))?$")
_DOUBLE_RULE, _RULE = "=" * 70, "-" * 70


class _Traceback:
    def __init__(self, entry: Draft, tally: Tally) -> None:
        self.entry, self.places = entry, tally.places
        self.frames: deque[tuple[str, str]] = deque(maxlen=50)  # outermost first
        self.in_stack = False

    def read(self, line: str) -> None:
        if line.startswith("Doctest: "):
            # Given the bare name, unittest would call the documented function itself.
            self.entry.id = f"doctest of {line.removeprefix('Doctest: ')}"
        elif line.startswith("Traceback (most"):
            self.entry.cause, self.in_stack = [], True
            self.frames.clear()
        elif self.in_stack and line.startswith("  "):
            if (frame := PYTHON_FRAME.match(line)) and (path := self.places.own(frame[1])):
                self.frames.append((path, frame[2]))
        elif line not in (_RULE, _DOUBLE_RULE):
            self.in_stack = False
            self.entry.say(line)

    def close(self) -> None:
        self.entry.path = self.frames[0][0] if self.frames else None
        for frame in reversed(self.frames):
            self.entry.frame(*frame)


def unittest(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    ran = None
    for line in _read_failures(lines, tally):
        if total := _RAN.match(line):
            ran = int(total[1])
        elif ran is not None and (verdict := _VERDICT.match(line)):
            _sum_up(ran, verdict[1] or "", tally)
            ran = None
        else:
            yield line


def _read_failures(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    traceback: _Traceback | None = None
    previous = ""
    for line in lines:
        # Unexpected successes share one rule.
        may_start = previous == _DOUBLE_RULE or (traceback and line.startswith("UNEXPECTED"))
        header = _HEADER.match(line) if may_start else None
        previous = line
        if traceback and (header or _RAN.match(line)):
            traceback.close()
            traceback = None
        if header:
            traceback = _Traceback(_start(header, tally), tally)
        elif traceback:
            traceback.read(line)
        else:
            yield line


def _start(header: re.Match[str], tally: Tally) -> Draft:
    kind, method, owner, subtest = header.groups("")
    if "_FailedTest" in owner:
        return tally.trouble(f"import of {method}", "")
    if re.fullmatch(r"(?:setUp|tearDown)(?:Class|Module)", method):
        return tally.trouble(f"{method} of {owner}", "")
    # Before Python 3.11 the brackets hold only the class.
    name = owner if owner.endswith(f".{method}") else f"{owner}.{method}".lstrip(".")
    entry = Draft(name + without_addresses(subtest))
    if kind == "UNEXPECTED SUCCESS":
        entry.say("It passed, but is marked as an expected failure.")
    return tally.add(entry)


def _sum_up(ran: int, details: str, tally: Tally) -> None:
    totals = {name: int(n) for name, n in re.findall(r"([a-z][a-z ]*)=(\d{1,12})", details)}
    skipped = totals.get("skipped", 0) + totals.get("expected failures", 0)
    tally.count(max(ran - skipped, 0), skipped)
    tally.state(sum(totals.get(n, 0) for n in ("failures", "errors", "unexpected successes")))
