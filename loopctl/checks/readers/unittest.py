"""Python's unittest. An id is `module.Class.method`, with a subtest's parameters."""

import re
from collections.abc import Iterator

from loopctl.checks.readers.ids import without_addresses
from loopctl.checks.readers.places import PYTHON_FRAME
from loopctl.checks.readers.tally import Draft, Tally

_HEADER = re.compile(r"(FAIL|ERROR|UNEXPECTED SUCCESS): (\S+)(?: \(([^\s()]+)\))?(.*)")
_RAN = re.compile(r"Ran (\d{1,12}) tests? in [\d.]+s$")
_VERDICT = re.compile(r"(?:OK|FAILED|NO TESTS RAN)(?: \((.*)\))?$")
_DOUBLE_RULE, _RULE = "=" * 70, "-" * 70


def unittest(lines: list[str], tally: Tally) -> Iterator[str]:
    entry: Draft | None = None
    previous, ran, in_stack = "", None, False
    for line in lines:
        # Unexpected successes share one rule.
        may_start = previous == _DOUBLE_RULE or (entry and line.startswith("UNEXPECTED"))
        previous = line
        if may_start and (header := _HEADER.match(line)):
            entry, in_stack = _start(header, tally), False
        elif total := _RAN.match(line):
            entry, ran = None, int(total[1])
        elif ran is not None and (verdict := _VERDICT.match(line)):
            _sum_up(ran, verdict[1] or "", tally)
            ran = None
        elif not entry:
            yield line
        elif line.startswith("Doctest: "):
            # Given the bare name, unittest would call the documented function itself.
            entry.id = f"doctest of {line.removeprefix('Doctest: ')}"
        elif line.startswith("Traceback (most"):
            entry.cause, entry.frames, entry.path, in_stack = [], [], None, True
        elif in_stack and line.startswith("  "):
            if (frame := PYTHON_FRAME.match(line)) and (path := tally.places.own(frame[1])):
                entry.path = entry.path or path
                entry.frames.insert(0, (path, int(frame[2])))
        elif line not in (_RULE, _DOUBLE_RULE):
            in_stack = False
            entry.say(line)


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
