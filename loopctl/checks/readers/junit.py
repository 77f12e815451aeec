"""JUnit XML. An id is `file::suite::class::name`, less what repeats."""

import os
import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, ParseError, parse

from loopctl.checks.readers.log import LONGEST_LINE, clean, lines_of, without
from loopctl.checks.readers.places import Places
from loopctl.checks.readers.tally import Draft, Reading, Tally

LARGEST_REPORT = 8 * 1024 * 1024
_LONGEST_TEXT = 20_000
_NOT_RUN = ("disabled", "notrun")  # CTest's and GoogleTest's words
_FAILURES = ("failure", "error")


def read_junit(reports: Sequence[str], *, check: str, root: str, cwd: str) -> Reading | None:
    """Read the files as one report. None if none of them can be read."""
    tally = Tally(Places(root, cwd))
    parsed = [_read_report(report, tally) for report in reports]
    if not any(parsed):
        return None
    return Reading(tally.failures(check), "junit", all(parsed) and not tally.partial, tally.counts)


def _read_report(report: str, tally: Tally) -> bool:
    try:
        if os.path.getsize(report) > LARGEST_REPORT:
            return False
        root = parse(report).getroot()
        for suite in [root] if root.tag == "testsuite" else root.findall("testsuite"):
            _read_suite(suite, [], tally)
        for case in root.findall("testcase") if root.tag == "testsuites" else ():
            _read_case(case, root, [], tally)
    except (OSError, ValueError, LookupError, ParseError):
        return False
    return root.tag in ("testsuite", "testsuites")


def _read_suite(suite: Element, outer: list[str], tally: Tally) -> int:
    """Gives how many failures it lists."""
    names = [*outer, _line(suite.get("name"))]
    tally.count(0, 0)
    listed = sum(_read_case(case, suite, names, tally) for case in suite.findall("testcase"))
    listed += sum(_read_suite(inner, names, tally) for inner in suite.findall("testsuite"))
    own = _output(suite, _FAILURES)
    if own or (not outer and listed < sum(int(suite.get(f"{kind}s") or 0) for kind in _FAILURES)):
        tally.partial = True  # it failed outside its cases
        if said := own or _output(suite):
            _explain(tally.add(Draft(names[-1] or "unnamed suite")), "", said, tally)
    return listed


def _read_case(case: Element, suite: Element, suites: list[str], tally: Tally) -> int:
    is_todo = case.find("*[@type='todo']") is not None  # node:test lets these fail
    failures = [child for child in case if child.tag in _FAILURES and not is_todo]
    skipped = not failures and (bool(case.findall("skipped")) or case.get("status") in _NOT_RUN)
    tally.count(not skipped, skipped)
    # pytest lists a test's subtests so. Elsewhere they are one test's assertions.
    rows = case.findall("failure") if suites[:1] == ["pytest"] else []
    for failure in rows or failures[:1]:
        message, body = failure.get("message", ""), failure.text or ""
        entry = _identify(case, suites, body, tally.places)
        entry.column = str(len(tally.entries))  # every case is a failure of its own
        if message.startswith("failed on teardown") and entry.id in (e.id for e in tally.entries):
            tally.entries[-1].say(message)  # pytest lists the test a second time
        else:
            _explain(tally.add(entry), message, body or _output(case) or _output(suite), tally)
    return len(failures)


def _output(element: Element, tags: Sequence[str] = ("system-err", "system-out")) -> str:
    found = (child for tag in tags for child in element.findall(tag))
    return "\n".join(child.text or child.get("message", "") for child in found).strip()


def _explain(entry: Draft, message: str, body: str, tally: Tally) -> None:
    message, body = clean(message[:_LONGEST_TEXT]), clean(body[:_LONGEST_TEXT])
    if message in ("collection failure", "internal error"):
        tally.partial, message = True, "\n".join(re.findall(r"(?m)^E (.*)", body))
    cause = body if message in ("", "Failed") else message
    entry.say(*without(r"\s*at ", cause.split("\n")))
    lines = lines_of(body)
    for line in reversed(lines) if "Traceback (most recent call last):" in lines else lines:
        tally.note(line, entry)
    if entry.frames:
        return
    # No stack: pytest, GoogleTest and others write `file:line` in their own ways.
    for file, line in re.findall(r"(?<![^\s(\[])([^\s(\[:]{1,300}\.\w+):(\d{1,9})\b", body):
        if tally.places.is_file(file) and entry.path in (None, tally.places.own(file)):
            entry.frame(tally.places.own(file), line)


def _identify(case: Element, suites: list[str], body: str, places: Places) -> Draft:
    file, owner, name = (_line(case.get(key)) for key in ("file", "classname", "name"))
    named = f" {file} {owner} {name} "
    groups = [suite for suite in suites if f" {suite} " not in named and suite[:1] != "/"]
    if suites[:1] == ["pytest"] or re.fullmatch(r"[\w$/-]+(?:[.\\][\w$/-]+)+", owner):
        groups = []  # a class's full name says it all
    # Gradle names a row of a parameterized test `[2] value`, whichever method it is of.
    is_row = re.match(r"\[\d+\] ", name)
    calls = re.findall(rf"\b{re.escape(owner)}\.(\w+)\(", body) if is_row else []
    if suites[:1] == ["pytest"]:
        file, owner = _module(owner, file, places)
    elif places.is_file(owner):
        file = owner
    parts = dict.fromkeys((places.shorten(file), *groups, owner, *calls[-1:], name))
    file = file or next(filter(places.is_file, suites), "")
    id = "::".join(filter(None, parts)) or "unnamed test"
    return Draft(id, places.inside(file) if file else None)


def _module(owner: str, file: str, places: Places) -> tuple[str, str]:
    """Part `tests.test_cart.TestCart` into file and class, as in the id pytest prints."""
    parts = owner.split(".")
    for split in range(len(parts), 0, -1):
        module = "/".join(parts[:split]) + ".py"
        if places.is_file(module):
            return module, "::".join(parts[split:])
    return file, owner


def _line(text: str | None) -> str:
    return re.sub(r"[\t\n]", " ", clean((text or "")[:LONGEST_LINE]))
