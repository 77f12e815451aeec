"""pytest. The short summary has the ids, and the sections above it have places and causes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from loopctl.checks.readers.ids import without_addresses
from loopctl.checks.readers.log import above, matches, split, without
from loopctl.checks.readers.places import PYTHON_FRAME, Places
from loopctl.checks.readers.tally import MOST_FAILURES, Draft, Tally, numbers

_HEADING = re.compile(r"={3,} (.+) ={3,}$")
_OUTCOME = r"\d+ (?:x?passed|x?failed|skipped|deselected|errors?|warnings?)"
_TOTALS = re.compile(rf"(?:=+ )?({_OUTCOME}(?:, \d+ [a-z ]+)*|no tests ran) in [\d.]+(?:s| sec)")
_TITLE = r"_+ (?!_ )(?:ERROR (collecting|at \w+ of) )?(.+) _+$"
_CAPTURED = r"-{3,} .+ -{3,}$"  # what the test printed follows
_ROW = r" ?([\[(].*?[\])])(?= [^:()\[\]'\"]+::)"
_SUMMARY = rf"(FAILED|ERROR|SUBFAIL(?:ED)?)(?:{_ROW})? (\S.*)"
_NO_FAILURE = r"(?:PASSED|SKIPPED|XFAIL|XPASS|RERUN|SUB[A-Z]+)\b"
_VERBOSE = (
    r"(\S+\.\w+::.+) (?:FAILED|ERROR)(?: +\[[ \d%/]+\])?$|\[gw\d+\].*? (?:FAILED|ERROR) (\S+::.+)"
)
_FRAME = r"([^\s:][^:]*\.\w+):(\d{1,9}):(?: (.*))?$"
_EARLY_END = r"!{3,} .+ !{3,}$|INTERNALERROR>|.{0,200}Fatal Python error: "
_COVERAGE = r"FAIL Required test coverage|ERROR: Coverage failure"
_FAILING = ("ERRORS", "FAILURES")
_SHORT_SUMMARY = "short test summary info"


def pytest(lines: list[str], tally: Tally) -> Iterator[str]:
    under: dict[str, list[str]] = defaultdict(list)  # one session's lines, by heading
    heading, inner = "", 0  # the sessions that a test ran and printed
    for line in lines:
        totals = _TOTALS.match(line)
        if "= test session starts =" in line and heading in (*_FAILING, "PASSES"):
            inner += 1
        elif inner:
            inner -= bool(totals)
        elif totals:
            _Session(under, tally).sum_up(numbers(totals[1]))
            heading, under = "", defaultdict(list)
        else:
            heading = found[1] if (found := _HEADING.match(line)) else heading
            under[heading].append(line)
            if heading not in (*_FAILING, "PASSES", _SHORT_SUMMARY):
                yield line
    last = _Session(under, tally)
    if last.entries or last.tracebacks or heading == "test session starts":
        last.add_unlisted(MOST_FAILURES)
        tally.partial = True  # it broke off before its totals


class _Traceback(NamedTuple):
    kind: str | None  # of an error
    title: str
    lines: list[str]

    def frames(self, places: Places) -> list[re.Match[str]]:
        """The project's own, outermost first."""
        found = (
            PYTHON_FRAME.match(line.removeprefix("E")) or re.match(_FRAME, line)
            for line in self.lines
        )
        return [frame for frame in found if frame and places.own(frame[1])]

    def cause(self) -> list[str]:
        """Of chained exceptions, the last is the one that escaped."""
        runs = groupby(self.lines, lambda line: line.startswith("E  ") or line == "E")
        if errors := [list(run) for is_error, run in runs if is_error]:
            return [line[1:] for line in errors[-1]]
        text, native = split(r"Traceback \(most", self.lines)  # --tb=native
        text = without("    ", native[-1][1]) if native else text
        return without(f"$|{_FRAME}|{PYTHON_FRAME.pattern}", text)

    def guessed_id(self, places: Places) -> str:
        """For a run with no short summary."""
        if self.kind == "collecting":
            return self.title
        name = re.sub(r"^[^\[ ]+", lambda dotted: dotted[0].replace(".", "::"), self.title)
        name = without_addresses(name) if " " in name else name  # a subtest's row
        return f"{frames[0][1]}::{name}" if (frames := self.frames(places)) else name


class _Session:
    def __init__(self, under: dict[str, list[str]], tally: Tally) -> None:
        self.tally = tally
        self.tracebacks: list[_Traceback] = []  # those that no entry has taken yet
        self.one_liners: list[re.Match[str]] = []  # from --tb=line
        self.entries: dict[str, Draft] = {}
        self.failed: set[str] = set()  # the ids that the summary lists as other than errors
        self.listed = 0
        self.repeats = 0  # of those, a test's errors beside its failure, and parents of subtests
        for lines in under.values():
            tally.partial |= bool(matches(_EARLY_END, lines))
            for missed in matches(_COVERAGE, lines):
                tally.missed_coverage(missed.string)
        for heading in _FAILING:
            untitled, sections = split(_TITLE, under.pop(heading, []))
            self.one_liners += matches(_FRAME, untitled)[:MOST_FAILURES]
            for title, below in sections[:MOST_FAILURES]:
                self.tracebacks.append(_Traceback(title[1], title[2], above(_CAPTURED, below)))
        for summary, below in split(_SUMMARY, under.pop(_SHORT_SUMMARY, []))[1][:MOST_FAILURES]:
            id, cause = self._split(summary[3])
            more = above(f"{_NO_FAILURE}|{_EARLY_END}", below)
            self._record(id, [cause, *more], kind=summary[1], row=summary[2] or "")
        progress = [line for lines in under.values() for line in lines if "::" in line]
        for test in matches(_VERBOSE, progress)[:MOST_FAILURES]:
            if (test[1] or test[2]) not in self.entries:
                self._record(test[1] or test[2], [""])

    def _split(self, text: str) -> tuple[str, str]:
        """Part an id from its cause, though a parameter may hold " - " too."""
        ends = [dash.start() for dash in re.finditer(" - ", text)] + [len(text)]
        whole = [e for e in ends if "[" not in text[:e].partition("::")[2] or text[e - 1] == "]"]
        titles = {traceback.title for traceback in self.tracebacks} if len(whole) > 1 else ()
        end = next((e for e in whole if _title(text[:e]) in titles), (whole or ends)[0])
        return text[:end], text[end + 3 :]

    def _record(self, id: str, cause: list[str], kind: str = "", row: str = "") -> None:
        title, found = _title(id), None
        for traceback in self.tracebacks:
            own = traceback.title.removeprefix("[doctest] ")
            if kind and (kind == "ERROR") != bool(traceback.kind):
                continue
            if own.startswith(f"{title} {row}") if kind.startswith("SUB") else own == title:
                self.tracebacks.remove(found := traceback)
                row = own[len(title) + 1 :]  # the plugin's summary may not name it
                break
        id = f"{id} {without_addresses(row)}" if row else id
        self._describe(self._entry(id, kind == "ERROR"), cause, found)

    def _describe(self, entry: Draft, cause: list[str], traceback: _Traceback | None) -> None:
        places, start = self.tally.places, cause[0][:200].removesuffix("...")
        if traceback:
            entry.say(*traceback.cause() or cause[:1])
            for frame in reversed(traceback.frames(places)[-12:]):
                entry.frame(places.own(frame[1]), frame[2])
            return
        entry.say(*cause)
        alike = (place for place in self.one_liners if (place[3] or "").startswith(start))
        if start and (place := next(alike, None)):
            self.one_liners.remove(place)
            entry.frame(places.own(place[1]), place[2])

    def _entry(self, id: str, is_error: bool) -> Draft:
        """A test may fail once and have errors too. A second failure is a namesake's."""
        self.listed += 1
        is_namesake = id in self.failed and not is_error
        self.failed.update([] if is_error else [id])
        if id in self.entries and not is_namesake:
            self.repeats += 1
        else:
            file, separator, _ = id.partition("::")
            path = self.tally.places.inside(file) if separator or "." in file else None
            self.entries[id] = self.tally.add(Draft(id, path))
        return self.entries[id]

    def sum_up(self, totals: dict[str, int]) -> None:
        def total(*outcomes: str) -> int:
            return sum(totals.get(outcome, 0) for outcome in outcomes)

        failed = total("failed", "error", "errors")
        self.add_unlisted(failed if totals else MOST_FAILURES)
        ran = total("passed", "failed", "xpassed")
        self.tally.count(ran, total("skipped", "deselected", "xfailed"))
        self.tally.state(failed - self.repeats)

    def add_unlisted(self, failed: int) -> None:
        """Add the failures that `-r` left out of the summary, up to this many in all."""
        tally = self.tally
        for traceback in self.tracebacks[: max(failed - self.listed, 0)]:
            entry = self._entry(traceback.guessed_id(tally.places), bool(traceback.kind))
            self._describe(entry, [""], traceback)
        for place in self.one_liners:
            if not self.entries and tally.places.own(place[1]):  # nothing names the tests
                tally.diagnostic(place[1], place[2], None, (place[3] or "")[:200])
                tally.partial = True
        for entry in self.entries.values():
            if re.fullmatch(r"contains \d+ failed subtests?", entry.message) and self.listed > 1:
                tally.entries = [each for each in tally.entries if each is not entry]
                self.repeats += 1
            elif "::" not in entry.id:  # a file that could not be collected
                tally.partial = True


def _title(id: str) -> str:
    name, bracket, parameters = (id.partition("::")[2] or id).partition("[")
    return name.replace("::", ".") + bracket + parameters
