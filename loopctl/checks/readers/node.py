"""node:test, in its TAP and spec styles. An id is `file > suite > test` in both."""

import re
from collections.abc import Iterator

from loopctl.checks.readers.ids import nested
from loopctl.checks.readers.tally import MOST_FAILURES, Draft, Tally

_TOTAL = re.compile(r"[#ℹ] (tests|pass|fail|cancelled|skipped|todo|duration_ms) (\d{1,12})")  # noqa: RUF001
_PLACE = re.compile(r"(.+):(\d{1,9}):\d+$")
_TAP_RESULT = re.compile(r"( *)(not ok|ok) \d+ - (.*?)( # (?:TODO|SKIP).*)?$")
_SPEC_RESULT = re.compile(r"( *)([✖✔▶⚠﹣]) (.*?)( \([\d.]+ms\))?( # .*)?$")
_THROWN = re.compile(r"(?:# )?(\w*Error\b.*)")


class _NodeRun:
    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self.suites: dict[int, str] = {}  # by indent
        self.thrown = ""  # all that is said of why a file did not load
        self.totals: dict[str, int] = {}

    def full_name(self, indent: str, name: str) -> list[str]:
        return [*(s for depth, s in sorted(self.suites.items()) if depth < len(indent)), name]

    def record(self, entry: Draft, names: list[str]) -> None:
        """Name a failure once its file is known."""
        entry.locate()
        if entry.path and self.tally.places.inside(names[-1]) == entry.path:
            entry.id, self.tally.partial = entry.path, True
            entry.say(self.thrown)
        else:
            entry.id = nested(filter(None, [entry.path, *names]))
        self.tally.add(entry)

    def read_total(self, line: str) -> bool:
        if not (total := _TOTAL.match(line)):
            if thrown := _THROWN.match(line):
                self.thrown = thrown[1]
            self.tally.partial |= bool(re.match(r". Error: ", line)) and line[0] != " "
            return False
        self.totals[total[1]] = int(total[2])
        if total[1] == "duration_ms":
            count = self.totals.get
            failed = count("fail", 0) + count("cancelled", 0)
            self.tally.count(count("pass", 0) + failed, count("skipped", 0) + count("todo", 0))
            self.tally.state(failed)
            self.tally.partial |= bool(count("cancelled"))
        return True


def node(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    run = _NodeRun(tally)
    yield from _Spec(run).read(_read_tap(lines, run))


def _read_tap(lines: Iterator[str], run: _NodeRun) -> Iterator[str]:
    for line in lines:
        indent, found, name = line.partition("# Subtest: ")
        if found and not indent.strip():
            run.suites[len(indent)] = _unescape(name)
        elif (result := _TAP_RESULT.match(line)) and run.suites:
            if result[2] == "not ok" and not result[4]:
                names = run.full_name(result[1], _unescape(result[3]))
                _read_details(lines, result[1] + "  ", names, run)
        elif not run.read_total(line):
            yield line


def _unescape(name: str) -> str:
    return re.sub(r"\\([#\\])", r"\1", name)


def _read_details(lines: Iterator[str], indent: str, names: list[str], run: _NodeRun) -> None:
    entry, kinds = Draft(), set()
    for key, value in _fields(lines, indent):
        if key == "error":
            entry.say(value)
        elif key == "location" and (place := _PLACE.match(value)):
            entry.path = run.tally.places.inside(place[1])
        elif key == "stack":
            run.tally.note(f" at {value}", entry)
        elif key in ("type", "failureType"):
            kinds.add(value)
    if "subtestsFailed" not in kinds:
        run.record(entry, names)
    elif "suite" not in kinds:
        run.tally.state(-1)  # the totals count a parent test beside its subtests


def _fields(lines: Iterator[str], indent: str) -> Iterator[tuple[str, str]]:
    """Each line of the YAML block under a failed test, with the key that it belongs to."""
    key = ""
    for line in lines:
        if line == indent + "..." or (line and not line.startswith(indent)):
            return
        value = line.strip()
        if field := re.match(r"(\w+): ?(.*)", line[len(indent) :]):
            key, value = field[1], re.sub(r"^\|-$|^(['\"`])(.*)\1$", r"\2", field[2])
        yield key, value


class _Spec:
    """The tree gives each test's suites, and the list below the totals its file and cause."""

    def __init__(self, run: _NodeRun) -> None:
        self.run, self.tally = run, run.tally
        self.failed: list[list[str]] = []  # in the tree, and not yet in the list
        self.path: str | None = None
        self.entry = Draft()
        self.in_stack = False

    def read(self, lines: Iterator[str]) -> Iterator[str]:
        listing = False
        for line in lines:
            listing = line == "✖ failing tests:" or (listing and self._read_list(line))
            if not listing and not self._read_tree(line):
                yield line
        # What is left in `failed` are parents. The totals count those that are tests and not
        # suites, and the tree does not tell them apart.
        surplus = (self.tally.stated or 0) - len(self.tally.entries)
        if self.tally.entries and 0 < surplus <= len(self.failed):
            self.tally.state(-surplus)

    def _read_tree(self, line: str) -> bool:
        if not (result := _SPEC_RESULT.match(line)):
            return False
        indent, mark, name, duration, todo = result.groups()
        if mark == "▶" and not duration:
            self.run.suites[len(indent)] = name
        elif mark == "✖" and not todo and len(self.failed) < MOST_FAILURES:
            self.failed.append(self.run.full_name(indent, name))
        return True

    def _read_list(self, line: str) -> bool:
        if line.startswith("test at ") and (place := _PLACE.match(line[8:])):
            self.path = self.tally.places.inside(place[1])
        elif (result := _SPEC_RESULT.match(line)) and not result[1]:
            self.entry, self.in_stack = Draft(path=self.path), False
            if not result[5]:
                self.run.record(self.entry, self._full_name(result[3]))
        elif line[:2].strip():
            return False
        elif line.lstrip().startswith("at "):
            self.in_stack = True
            self.tally.note(line, self.entry)
        elif not self.in_stack:
            self.entry.say(line)
        return True

    def _full_name(self, title: str) -> list[str]:
        for names in self.failed:
            if names[-1] == title:
                self.failed.remove(names)
                return names
        return [title]
