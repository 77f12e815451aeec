"""JUnit XML. An id is `file::suite::class::name`, less what repeats."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from junitparser import (
    Attr,
    Error,
    Failure,
    JUnitXml,
    JUnitXmlError,
    SystemErr,
    SystemOut,
    TestCase,
    TestSuite,
)
from junitparser.junitparser import Element

from loopctl.checks.readers.log import LONGEST_LINE, clean
from loopctl.checks.readers.places import Places
from loopctl.checks.readers.tally import Draft, Reading, Tally

LARGEST_REPORT = 8 * 1024 * 1024
_LONGEST_TEXT = 20_000
_NOT_RUN = ("disabled", "notrun")  # CTest's and GoogleTest's words


class _Case(TestCase):
    file, status = Attr(), Attr()


class _Suite(TestSuite):
    failures, errors = Attr(), Attr()  # as written; the library would recount a missing one


def read(reports: Sequence[str], check: str, places: Places) -> Reading | None:
    tally = Tally(places)
    parsed = [_parse(report, tally) for report in reports]
    if not any(parsed):
        return None
    return Reading(tally.failures(check), "junit", all(parsed) and not tally.partial, tally.counts)


def _parse(report: str, tally: Tally) -> bool:
    with suppress(OSError, ValueError, LookupError, SyntaxError, JUnitXmlError):
        if os.path.getsize(report) <= LARGEST_REPORT:
            _read_suite(JUnitXml.fromfile(report), [], tally)
            return True
    return False


def _read_suite(suite: Element, names: list[str], tally: Tally) -> int:
    """Gives how many failures it lists."""
    listed = sum(_read_case(case, suite, names, tally) for case in _children(suite, _Case))
    for inner in _children(suite, _Suite):
        tally.count(0, 0)
        found = _read_suite(inner, [*names, _line(inner.name)], tally)
        own = _output(inner, (Failure, Error))
        if own or (not names and found < int(inner.failures or 0) + int(inner.errors or 0)):
            tally.partial = True  # it failed outside its cases
            if said := own or _output(inner):
                _explain(tally.add(Draft(_line(inner.name) or "unnamed suite")), "", said, tally)
        listed += found
    return listed


def _read_case(case: _Case, suite: Element, suites: list[str], tally: Tally) -> int:
    failures = [result for result in case.result if isinstance(result, Failure | Error)]
    if any(result.type == "todo" for result in case.result):  # node:test lets these fail
        failures = []
    skipped = not failures and (case.is_skipped or case.status in _NOT_RUN)
    tally.count(not skipped, skipped)
    # pytest lists a test's subtests so. Elsewhere they are one test's assertions.
    rows = _children(case, Failure) if suites[:1] == ["pytest"] else []
    for failure in rows or failures[:1]:
        message, body = failure.message or "", failure.text or ""
        entry = _identify(case, suites, body, tally.places)
        entry.column = str(len(tally.entries))  # every case is a failure of its own
        if message.startswith("failed on teardown") and entry.id in (e.id for e in tally.entries):
            tally.entries[-1].say(message)  # pytest lists the test a second time
        else:
            _explain(tally.add(entry), message, body or _output(case) or _output(suite), tally)
    return len(failures)


def _children(element: Any, *kinds: type[Element]) -> list[Any]:
    return [child for kind in kinds for child in element.iterchildren(kind)]


def _output(element: Element, kinds: Sequence[type[Element]] = (SystemErr, SystemOut)) -> str:
    found = _children(element, *kinds)
    return "\n".join(child.text or getattr(child, "message", "") or "" for child in found).strip()


def _explain(entry: Draft, message: str, body: str, tally: Tally) -> None:
    message, body = clean(message[:_LONGEST_TEXT]), clean(body[:_LONGEST_TEXT])
    if message in ("collection failure", "internal error"):
        tally.partial, message = True, "\n".join(re.findall(r"(?m)^E (.*)", body))
    for line in (body if message in ("", "Failed") else message).split("\n"):
        if not line.lstrip().startswith("at "):
            entry.say(line)
    lines = [line[:LONGEST_LINE].rstrip() for line in body.split("\n")]
    for line in reversed(lines) if "Traceback (most recent call last):" in lines else lines:
        tally.note(line, entry)
    if entry.frames:
        return
    # No stack: pytest, GoogleTest and others write `file:line` in their own ways.
    for file, line in re.findall(r"(?<![^\s(\[])([^\s(\[:]{1,300}\.\w+):(\d{1,9})\b", body):
        if tally.places.is_file(file) and entry.path in (None, tally.places.own(file)):
            entry.frame(tally.places.own(file), line)


def _identify(case: _Case, suites: list[str], body: str, places: Places) -> Draft:
    file, owner, name = map(_line, (case.file, case.classname, case.name))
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
