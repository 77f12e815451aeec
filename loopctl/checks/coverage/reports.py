"""Coverage files: LCOV, Cobertura, JaCoCo and Go's profiles."""

import io
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from xml.etree import ElementTree

from loopctl.checks.coverage.locator import Locator
from loopctl.checks.coverage.sources import Hits

MAX_REPORT_BYTES = 64 * 2**20
_LONGEST_BLOCK = 100_000  # lines
_UNKNOWN_FORMAT = "is not LCOV, Cobertura, JaCoCo or a Go profile"
_GO_BLOCK = re.compile(r"(.+):(\d+)\.\d+,(\d+)\.\d+ (\d+) (\d+)")

Count = tuple[str, int, bool]  # a file as the report names it, a line, and whether that ran
Locate = Callable[[str], str | None]  # from a name in a report to a path in the repository


class UnreadableReport(Exception):
    """Its text is a clause that follows the file's name."""


class CoverageFiles:
    """What some reports say of the changed files. A line ran if any of them says so."""

    def __init__(self, locator: Locator, paths: Sequence[str]) -> None:
        self.go_packages: set[str] = set()
        self._locator, self._paths = locator, paths
        self._names = {os.path.basename(path) for path in paths}
        self._lines: dict[str, dict[int, bool]] = {}

    @property
    def hits(self) -> dict[str, Hits]:
        return {
            path: Hits(frozenset(line for line in lines if lines[line]), frozenset(lines))
            for path, lines in self._lines.items()
        }

    def read(self, report: str) -> None:
        if os.path.getsize(report) > MAX_REPORT_BYTES:
            raise UnreadableReport(f"is larger than {MAX_REPORT_BYTES >> 20} MiB")
        paths: dict[str, str | None] = {}
        try:
            with open(report, "rb") as file:
                counts, locate = self._parse(file.read(), report)
            for name, line, ran in counts:
                if name not in paths:
                    paths[name] = self._changed_path(name.replace("\\", "/"), locate)
                if path := paths[name]:
                    lines = self._lines.setdefault(path, {})
                    lines[line] = ran or lines.get(line, False)
        except (ValueError, LookupError, ElementTree.ParseError):
            raise UnreadableReport("is malformed") from None

    def _parse(self, data: bytes, report: str) -> tuple[Iterable[Count], Locate]:
        locator, bases = self._locator, self._locator.bases(report)
        text = data.decode("utf-8-sig", errors="surrogateescape").strip()
        if text.startswith(("TN:", "SF:")):
            return _lcov(text), lambda name: locator.by_path(name, bases)
        if text.startswith("mode: "):
            self.go_packages |= {os.path.dirname(name) for name, _, _ in _go(text)}
            return _go(text), lambda name: locator.by_import(name, bases)
        if not text.startswith("<"):
            raise UnreadableReport(_UNKNOWN_FORMAT)
        xml = ElementTree.fromstring(data.lstrip())
        if xml.tag == "report":
            return _jacoco(xml), lambda name: locator.by_package(name, report)
        if xml.tag == "coverage" and xml.find("packages") is not None:
            roots = [source.text.strip() for source in xml.iter("source") if source.text]
            return _cobertura(xml), lambda name: locator.by_roots(name, roots, bases)
        raise UnreadableReport(_UNKNOWN_FORMAT)

    def _changed_path(self, name: str, locate: Locate) -> str | None:
        path = locate(name) if os.path.basename(name) in self._names else None
        return path if path in self._paths else None


def _lcov(text: str) -> Iterator[Count]:
    if not text.endswith("end_of_record"):
        raise ValueError("cut short")
    file = ""
    for row in io.StringIO(text):
        key, _, value = row.strip().partition(":")
        if key == "SF":
            file = value
        elif key == "DA":
            line, count = value.split(",")[:2]
            yield file, int(line), float(count) != 0


def _go(text: str) -> Iterator[Count]:
    for row in map(str.strip, io.StringIO(text)):
        if not row or row.startswith("mode: "):
            continue
        block = _GO_BLOCK.fullmatch(row)
        if not block or int(block[3]) - int(block[2]) > _LONGEST_BLOCK:
            raise ValueError("not a block")
        first, last, statements, count = map(int, block.groups()[1:])
        if statements:
            yield from ((block[1], line, count > 0) for line in range(first, last + 1))


def _jacoco(report: ElementTree.Element) -> Iterator[Count]:
    for package in report.iter("package"):
        for source in package.iter("sourcefile"):
            file = os.path.join(package.attrib["name"], source.attrib["name"])
            for line in source.iter("line"):
                # Each count of instructions, covered and missed, may be left out.
                covered, missed = int(line.get("ci", 0)), int(line.get("mi", 0))
                if covered or missed:
                    yield file, int(line.attrib["nr"]), covered > 0


def _cobertura(report: ElementTree.Element) -> Iterator[Count]:
    for owner in report.iter("class"):
        for line in owner.iterfind("lines/line"):
            file, hits = owner.attrib["filename"], float(line.attrib["hits"])
            yield file, int(line.attrib["number"]), hits > 0
