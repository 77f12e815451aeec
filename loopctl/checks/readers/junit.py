"""JUnit XML, read as a stream."""

import os
import re
from collections.abc import Sequence
from xml.parsers import expat

from loopctl.checks.readers.log import LONGEST_LINE, clean
from loopctl.checks.readers.tally import Draft, Places, Reading, Tally

LARGEST_REPORT = 8 * 1024 * 1024
_LONGEST_TEXT = 20_000
_DEEPEST = 100


def read(reports: Sequence[str], check: str, places: Places) -> Reading | None:
    handler = _CaseReader(Tally(places))
    parsed = [_parse(report, handler) for report in reports]
    if not any(parsed):
        return None
    tally = handler.tally
    failures = tally.failures(check)
    complete = all(parsed) and not tally.partial and (tally.stated or 0) <= handler.problems
    return Reading(failures, "junit", complete and len(failures) == handler.failed, tally.counts)


def _parse(report: str, handler: "_CaseReader") -> bool:
    handler.open.clear()
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = handler.start
    parser.EndElementHandler = handler.end
    parser.CharacterDataHandler = handler.text
    parser.EntityDeclHandler = _refuse
    try:
        if not os.path.isfile(report) or os.path.getsize(report) > LARGEST_REPORT:
            return False
        with open(report, "rb") as file:
            while chunk := file.read(1024 * 1024):
                parser.Parse(chunk)
        parser.Parse(b"", True)
    except (OSError, ValueError, LookupError, expat.ExpatError):
        return False
    return True


def _refuse(*_: object) -> None:
    raise ValueError("entities can expand without bound")


class _CaseReader:
    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self.open: list[str] = []
        self.pytest = False
        self.case: dict[str, str] = {}
        self.outcome = ""
        self.message = self.body = ""
        self.failed = self.problems = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self.open) > _DEEPEST or not (self.open or tag in ("testsuites", "testsuite")):
            raise ValueError("not a JUnit report")
        if tag == "testsuite" and "testsuite" not in self.open:
            self.pytest = attributes.get("name") == "pytest"
            self.tally.state(sum(int(attributes.get(n) or 0) for n in ("failures", "errors")))
            self.tally.count(0, 0)
        elif tag == "testcase":
            self.case = {name: _line(value) for name, value in attributes.items()}
            self.outcome = self.message = self.body = ""
        elif tag == "skipped":
            todo = attributes.get("type") == "todo"  # node:test lets these fail
            self.outcome = "todo" if todo else self.outcome or "skipped"
        elif tag in ("failure", "error") and self.outcome != "todo":
            self.problems += 1
            self.tally.partial |= "testcase" not in self.open
            self.outcome = "failed"
            self.message = self.message or attributes.get("message", "")[:_LONGEST_TEXT]
        self.open.append(tag)

    def text(self, text: str) -> None:
        if self.open[-1] in ("failure", "error") and len(self.body) < _LONGEST_TEXT:
            self.body += text

    def end(self, tag: str) -> None:
        self.open.pop()
        if tag == "testcase":
            skipped = self.outcome in ("skipped", "todo")
            self.tally.count(not skipped, skipped)
            if self.outcome == "failed":
                self._record(Draft() if self.tally.full else self._describe())

    def _record(self, entry: Draft) -> None:
        last = self.tally.entries[-1] if self.tally.entries else None
        if self.pytest and last and last.id == entry.id:  # its teardown failed as well
            last.cause += entry.cause[:1]
        else:
            self.failed += 1
            self.tally.add(entry)

    def _describe(self) -> Draft:
        owner, name = self.case.get("classname", ""), self.case.get("name", "")
        file = self.case.get("file", "")
        if self.pytest:
            file, owner = self._module(owner, file)
        elif os.path.isfile(os.path.join(self.tally.places.cwd, owner)):
            file = owner
        parts = dict.fromkeys((self.tally.places.shorten(file), owner, name))
        entry = Draft("::".join(filter(None, parts)) or "unnamed test")
        entry.path = self.tally.places.inside(file) if file else None

        message, body = clean(self.message), clean(self.body)
        if message in ("collection failure", "internal error"):
            self.tally.partial, message = True, "\n".join(re.findall(r"(?m)^E (.*)", body))
        for line in (body if message in ("", "Failed") else message).split("\n"):
            if not line.lstrip().startswith("at "):
                entry.say(line)
        if file and (place := re.search(re.escape(file) + r":(\d{1,9})", body)):
            entry.line = int(place[1])
        return entry

    def _module(self, owner: str, file: str) -> tuple[str, str]:
        """Part `tests.test_cart.TestCart` into file and class, as in the id pytest prints."""
        parts = owner.split(".")
        for split in range(len(parts), 0, -1):
            module = "/".join(parts[:split]) + ".py"
            if os.path.isfile(os.path.join(self.tally.places.cwd, module)):
                return module, "::".join(parts[split:])
        return file, owner


def _line(text: str) -> str:
    return re.sub(r"[\t\n]", " ", clean(text[:LONGEST_LINE]))
