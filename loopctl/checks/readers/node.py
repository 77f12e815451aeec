"""node:test, in its TAP and spec styles. An id is `file > suite > test` in both."""

import re
from collections.abc import Iterator

from loopctl.checks.readers.stacks import script_frame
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
        if entry.path and self.tally.places.inside(names[-1]) == entry.path:
            entry.id, self.tally.partial = entry.path, True
            entry.say(self.thrown)
        else:
            entry.id = " > ".join(filter(None, [entry.path, *names]))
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


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    run = _NodeRun(tally)
    yield from _read_spec(_read_tap(lines, run), run)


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
    """Read the YAML block under a failed test."""
    entry, key, kinds = Draft(), "", set()
    for line in lines:
        if line == indent + "..." or (line and not line.startswith(indent)):
            break
        value = line.strip()
        if field := re.match(r"(\w+): ?(.*)", line[len(indent) :]):
            key, value = field[1], re.sub(r"^\|-$|^(['\"`])(.*)\1$", r"\2", field[2])
        if key == "error":
            entry.say(value)
        elif key == "location" and (place := _PLACE.match(value)):
            entry.path = run.tally.places.inside(place[1])
        elif key == "stack":
            script_frame(value, entry, run.tally.places)
        elif field and key in ("type", "failureType"):
            kinds.add(value)
    if "subtestsFailed" not in kinds:
        run.record(entry, names)
    elif "suite" not in kinds:
        run.tally.state(-1)  # the totals count a parent test beside its subtests


def _read_spec(lines: Iterator[str], run: _NodeRun) -> Iterator[str]:
    """The tree gives each test's suites, and the list below the totals its file and cause."""
    failed: list[list[str]] = []
    entry: Draft | None = None
    listing = in_cause = False
    path = None
    for line in lines:
        result = _SPEC_RESULT.match(line)
        if line == "✖ failing tests:":
            listing = True
        elif not listing:
            if not result:
                yield line
            elif result[2] == "▶" and not result[4]:
                run.suites[len(result[1])] = result[3]
            elif result[2] == "✖" and not result[5] and len(failed) < MOST_FAILURES:
                failed.append(run.full_name(result[1], result[3]))
        elif line.startswith("test at ") and (place := _PLACE.match(line[8:])):
            path = run.tally.places.inside(place[1])
        elif result and not result[1]:
            entry, in_cause = Draft(path=path), True
            if not result[5]:
                names = next((n for n in failed if n[-1] == result[3]), None)
                if names:
                    failed.remove(names)
                run.record(entry, names or [result[3]])
        elif line[:2].strip():
            listing = False
            yield line
        elif entry and line.lstrip().startswith("at "):
            in_cause = False
            script_frame(line.lstrip()[3:], entry, run.tally.places)
        elif entry and in_cause:
            entry.say(line)
    # What is left in `failed` are parents. The totals count those that are tests and not suites,
    # and the tree does not tell them apart.
    surplus = (run.tally.stated or 0) - len(run.tally.entries)
    if run.tally.entries and 0 < surplus <= len(failed):
        run.tally.state(-surplus)
