"""JUnit XML, read as a stream. An id is `file::suite::class::name`, less what repeats."""

import os
import re
from collections.abc import Sequence
from xml.parsers import expat

from loopctl.checks.readers import stacks
from loopctl.checks.readers.log import LONGEST_LINE, clean
from loopctl.checks.readers.places import Places
from loopctl.checks.readers.tally import Draft, Reading, Tally

LARGEST_REPORT = 8 * 1024 * 1024
LARGEST_TOTAL = 64 * 1024 * 1024  # of all the reports of one run
_LONGEST_TEXT = 20_000
_DEEPEST = 100


def read(reports: Sequence[str], check: str, places: Places) -> Reading | None:
    tally = Tally(places)
    parsed, size = [], 0
    for report in reports:
        size += os.path.getsize(report) if os.path.isfile(report) else 0
        parsed.append(size <= LARGEST_TOTAL and _parse(report, tally))
    if not any(parsed):
        return None
    return Reading(tally.failures(check), "junit", all(parsed) and not tally.partial, tally.counts)


def _parse(report: str, tally: Tally) -> bool:
    if not os.path.isfile(report) or os.path.getsize(report) > LARGEST_REPORT:
        return False
    handler = _CaseReader(tally)
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = handler.start
    parser.EndElementHandler = handler.end
    parser.CharacterDataHandler = handler.text
    parser.EntityDeclHandler = _refuse
    try:
        with open(report, "rb") as file:
            parser.Parse(file.read(), True)
    except (OSError, ValueError, LookupError, expat.ExpatError):
        return False
    tally.partial |= handler.unlisted > 0
    return True


def _refuse(*_: object) -> None:
    raise ValueError("entities can expand without bound")


class _Case:
    def __init__(self, attributes: dict[str, str], suites: list[str]) -> None:
        self.name, self.owner, self.file = (
            _line(attributes.get(key, "")) for key in ("name", "classname", "file")
        )
        self.suites = suites
        self.outcome = self.message = self.body = ""

    @property
    def from_pytest(self) -> bool:
        return self.suites[:1] == ["pytest"]


class _CaseReader:
    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self.open: list[str] = []
        self.suites: list[str] = []
        self.case = _Case({}, [])
        self.unlisted = 0  # failures in the totals that no case has shown yet

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self.open) > _DEEPEST or not (self.open or tag in ("testsuites", "testsuite")):
            raise ValueError("not a JUnit report")
        if tag == "testsuite":
            self._start_suite(attributes)
        elif tag == "testcase":
            self.case = _Case(attributes, list(self.suites))
        elif tag == "skipped":
            todo = attributes.get("type") == "todo"  # node:test lets these fail
            self.case.outcome = "todo" if todo else self.case.outcome or "skipped"
        elif tag in ("failure", "error") and self.case.outcome != "todo":
            self.unlisted -= 1
            self.tally.partial |= "testcase" not in self.open
            self.case.outcome = "failed"
            self.case.message = self.case.message or attributes.get("message", "")[:_LONGEST_TEXT]
        self.open.append(tag)

    def text(self, text: str) -> None:
        if self.open[-1] in ("failure", "error") and len(self.case.body) < _LONGEST_TEXT:
            self.case.body += text

    def end(self, tag: str) -> None:
        self.open.pop()
        if tag == "testsuite":
            self.suites.pop()
        elif tag == "testcase":
            skipped = self.case.outcome in ("skipped", "todo")
            self.tally.count(not skipped, skipped)
            if self.case.outcome == "failed":
                self._record(Draft() if self.tally.full else _describe(self.case, self.tally))

    def _start_suite(self, attributes: dict[str, str]) -> None:
        if not self.suites:
            self.unlisted += sum(int(attributes.get(n) or 0) for n in ("failures", "errors"))
            self.tally.count(0, 0)
        self.suites.append(_line(attributes.get("name", "")))

    def _record(self, entry: Draft) -> None:
        entries = self.tally.entries
        if self.case.from_pytest and entries and entries[-1].id == entry.id:
            entries[-1].cause += entry.cause[:1]  # its teardown failed as well
        else:
            entry.column = str(len(entries))  # every case is a failure of its own
            self.tally.add(entry)


def _describe(case: _Case, tally: Tally) -> Draft:
    entry = _identify(case, tally.places)
    message, body = clean(case.message), clean(case.body)
    if message in ("collection failure", "internal error"):
        tally.partial, message = True, "\n".join(re.findall(r"(?m)^E (.*)", body))
    for line in (body if message in ("", "Failed") else message).split("\n"):
        if not line.lstrip().startswith("at "):
            entry.say(line)
    _trace(entry, body, tally.places)
    return entry


def _identify(case: _Case, places: Places) -> Draft:
    file, owner = case.file, case.owner
    if case.from_pytest:
        file, owner = _module(owner, file, places)
    elif places.is_file(owner):
        file = owner
    shown = places.shorten(file)
    entry = Draft(_join(shown, *_groups(case), owner, _method(case), case.name))
    entry.former_id = _join(shown, owner, case.name)
    file = file or next(filter(places.is_file, case.suites), "")
    entry.path = places.inside(file) if file else None
    return entry


def _join(*parts: str) -> str:
    return "::".join(filter(None, dict.fromkeys(parts))) or "unnamed test"


def _groups(case: _Case) -> list[str]:
    """The suites that the case's own attributes do not name."""
    has_full_class = re.fullmatch(r"[\w$/-]+(?:[.\\][\w$/-]+)+", case.owner)
    if case.from_pytest or has_full_class:
        return []
    named = f" {case.file} {case.owner} {case.name} "
    return [suite for suite in case.suites if f" {suite} " not in named and suite[:1] != "/"]


def _method(case: _Case) -> str:
    """Gradle names a row of a parameterized test `[2] value`, whichever method it is of."""
    calls = re.findall(rf"\b{re.escape(case.owner)}\.(\w+)\(", case.body)
    return calls[-1] if calls and re.match(r"\[\d+\] ", case.name) else ""


def _module(owner: str, file: str, places: Places) -> tuple[str, str]:
    """Part `tests.test_cart.TestCart` into file and class, as in the id pytest prints."""
    parts = owner.split(".")
    for split in range(len(parts), 0, -1):
        module = "/".join(parts[:split]) + ".py"
        if places.is_file(module):
            return module, "::".join(parts[split:])
    return file, owner


def _trace(entry: Draft, body: str, places: Places) -> None:
    lines = [line[:LONGEST_LINE].rstrip() for line in body.split("\n")]
    if "Traceback (most recent call last):" in lines:
        lines.reverse()
    for line in lines:
        stacks.note(line, entry, places)
    if entry.frames:
        return
    # No stack: pytest, GoogleTest and others write `file:line` in their own ways.
    for file, line in re.findall(r"(?<![^\s(\[])([^\s(\[:]{1,300}\.\w+):(\d{1,9})\b", body):
        if places.is_file(file) and entry.path in (None, places.own(file)):
            entry.frame(places.own(file), line)


def _line(text: str) -> str:
    return re.sub(r"[\t\n]", " ", clean(text[:LONGEST_LINE]))
