"""Coverage files: LCOV, Cobertura, JaCoCo and Go's profiles."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from loopctl.checks.coverage.sight import Hits

MAX_REPORT_BYTES = 64 * 2**20
_LONGEST_BLOCK = 100_000  # lines
_UNKNOWN_FORMAT = "is not LCOV, Cobertura, JaCoCo or a Go profile"
_GO_BLOCK = re.compile(r"(.+):(\d+)\.\d+,(\d+)\.\d+ (\d+) (\d+)")


class UnreadableReport(Exception):
    """Its text is a clause that follows the file's name."""


class Count(NamedTuple):
    file: str  # as the report names it
    line: int
    ran: bool


class CoverageFiles:
    """What some reports say of the changed files. A line ran if any of them says so."""

    def __init__(self, root: str, cwd: str, paths: Sequence[str]) -> None:
        self.go_packages: set[str] = set()
        self._root, self._cwd, self._paths = root, cwd, paths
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
        # LCOV's names start from the project that wrote it, as in web/coverage/lcov.info.
        bases = [os.path.dirname(os.path.dirname(report)), self._cwd, self._root]
        bases = bases if bases[0].startswith(self._cwd) else bases[1:]
        places: dict[str, str | None] = {}
        try:
            with open(report, "rb") as file:
                for name, line, ran in self._counts(file.read(), bases):
                    if name not in places:
                        places[name] = self._changed_path(name, bases)
                    if path := places[name]:
                        lines = self._lines.setdefault(path, {})
                        lines[line] = ran or lines.get(line, False)
        except (ValueError, LookupError, ElementTree.ParseError):
            raise UnreadableReport("is malformed") from None

    def _counts(self, data: bytes, bases: list[str]) -> Iterator[Count]:
        text = data.decode("utf-8-sig", errors="surrogateescape").strip()
        if text.startswith("<"):
            yield from _xml(data, bases)
        elif text.startswith("mode: "):
            for count in _go(text):
                self.go_packages.add(os.path.dirname(count.file))
                yield count
        elif text.startswith(("TN:", "SF:")):
            yield from _lcov(text)
        else:
            raise UnreadableReport(_UNKNOWN_FORMAT)

    def _changed_path(self, name: str, bases: Sequence[str]) -> str | None:
        name = name.replace("\\", "/")
        if os.path.basename(name) not in self._names:
            return None
        # A container's directory or a Go module's name may come before the path.
        parts = name.split("/")
        for tail in ("/".join(parts[start:]) for start in range(len(parts))):
            for base in bases:
                if os.path.isfile(file := os.path.join(base, tail)):
                    path = os.path.relpath(os.path.realpath(file), self._root)
                    return path if path in self._paths else None
        # JaCoCo leaves out the directory of the sources.
        longer = [path for path in self._paths if path.endswith(f"/{name}")]
        return longer[0] if len(longer) == 1 else None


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
            yield Count(file, int(line), float(count) != 0)


def _go(text: str) -> Iterator[Count]:
    for row in map(str.strip, io.StringIO(text)):
        if not row or row.startswith("mode: "):
            continue
        block = _GO_BLOCK.fullmatch(row)
        if not block or int(block[3]) - int(block[2]) > _LONGEST_BLOCK:
            raise ValueError("not a block")
        first, last, statements, count = map(int, block.groups()[1:])
        if statements:
            yield from (Count(block[1], line, count > 0) for line in range(first, last + 1))


def _xml(data: bytes, bases: list[str]) -> Iterator[Count]:
    """Cobertura names the directories of its sources, which join `bases`."""
    if b"<!ENTITY" in data:
        raise ValueError("entities can expand without bound")
    report = ElementTree.fromstring(data.lstrip())
    if report.tag == "report":
        for package in report.iter("package"):
            for source in package.iter("sourcefile"):
                file = os.path.join(package.attrib["name"], source.attrib["name"])
                for line in source.iter("line"):
                    yield Count(file, int(line.attrib["nr"]), int(line.attrib["ci"]) > 0)
    elif report.tag == "coverage" and report.find("packages") is not None:
        sources = (source.text.strip() for source in report.iter("source") if source.text)
        bases[:0] = [os.path.join(bases[-2], source) for source in sources]
        for owner in report.iter("class"):
            for line in owner.iterfind("lines/line"):
                file, hits = owner.attrib["filename"], float(line.attrib["hits"])
                yield Count(file, int(line.attrib["number"]), hits > 0)
    else:
        raise UnreadableReport(_UNKNOWN_FORMAT)
