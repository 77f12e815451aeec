"""Python's unittest."""

import re
from collections import deque
from collections.abc import Iterator

from loopctl.checks.readers.stacks import PYTHON_FRAME
from loopctl.checks.readers.tally import Draft, Tally, stable

_HEADER = re.compile(r"(FAIL|ERROR|UNEXPECTED SUCCESS): (\S+)(?: \(([^\s()]+)\))?(.*)")
_RAN = re.compile(r"Ran (\d{1,12}) tests? in [\d.]+s$")
_VERDICT = re.compile(r"(?:OK|FAILED|NO TESTS RAN)(?: \((.*)\))?$")
_DOUBLE_RULE, _RULE = "=" * 70, "-" * 70


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    entry: Draft | None = None
    frames: deque[tuple[str, str]] = deque(maxlen=50)
    previous, ran, in_stack = "", None, False
    for line in lines:
        header = _HEADER.match(line) if previous == _DOUBLE_RULE or entry else None
        if header and previous != _DOUBLE_RULE and header[1] != "UNEXPECTED SUCCESS":
            header = None
        total = _RAN.match(line)
        previous = line
        if entry and (header or total):
            entry.path = frames[0][0] if frames else None
            for frame in reversed(frames):
                entry.frame(*frame)
            entry = None
        if header:
            entry, in_stack = tally.add(Draft(_name(header, tally))), False
            frames.clear()
            if header[1] == "UNEXPECTED SUCCESS":
                entry.say("It passed, but is marked as an expected failure.")
        elif total:
            ran = int(total[1])
        elif ran is not None and (verdict := _VERDICT.match(line)):
            _sum_up(ran, verdict[1] or "", tally)
            ran = None
        elif not entry:
            yield line
        elif line.startswith("Doctest: "):
            # Given the bare name, unittest would call the documented function itself.
            entry.id = f"doctest of {line.removeprefix('Doctest: ')}"
        elif line.startswith("Traceback (most"):
            entry.cause, in_stack = [], True
            frames.clear()
        elif in_stack and line.startswith("  "):
            if (at := PYTHON_FRAME.match(line)) and (path := tally.places.own(at[1])):
                frames.append((path, at[2]))
        elif line not in (_RULE, _DOUBLE_RULE):
            in_stack = False
            entry.say(line)


def _name(header: re.Match[str], tally: Tally) -> str:
    _, method, owner, subtest = header.groups("")
    if "_FailedTest" in owner:
        tally.partial = True
        return f"import of {method}"
    if re.fullmatch(r"(?:setUp|tearDown)(?:Class|Module)", method):
        tally.partial = True
        return f"{method} of {owner}"
    # Before Python 3.11 the brackets hold only the class.
    name = owner if owner.endswith(f".{method}") else f"{owner}.{method}".lstrip(".")
    return f"{name} {stable(subtest)}".rstrip()


def _sum_up(ran: int, details: str, tally: Tally) -> None:
    totals = {name: int(n) for name, n in re.findall(r"([a-z][a-z ]*)=(\d{1,12})", details)}
    skipped = totals.get("skipped", 0) + totals.get("expected failures", 0)
    tally.count(max(ran - skipped, 0), skipped)
    tally.state(sum(totals.get(n, 0) for n in ("failures", "errors", "unexpected successes")))
