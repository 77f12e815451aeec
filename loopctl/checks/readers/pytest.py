"""pytest. The short summary has the ids, and the sections above it have places and causes."""

import re
from collections import deque
from collections.abc import Iterator

from loopctl.checks.readers.ids import without_addresses
from loopctl.checks.readers.places import PYTHON_FRAME
from loopctl.checks.readers.tally import MOST_FAILURES, Draft, Tally, numbers

_HEADING = re.compile(r"={3,} (.+) ={3,}$")
_TITLE = re.compile(r"_+ (?!_ )(?:ERROR (collecting|at \w+ of) )?(.+) _+$")
_OUTCOME = r"\d+ (?:x?passed|x?failed|skipped|deselected|errors?|warnings?)"
_TOTALS = re.compile(rf"(?:=+ )?({_OUTCOME}(?:, \d+ [a-z ]+)*|no tests ran) in [\d.]+(?:s| sec)")
_ROW = r" ?([\[(].*?[\])])(?= [^:()\[\]'\"]+::)"
_SUMMARY = re.compile(rf"(FAILED|ERROR|SUBFAIL(?:ED)?)(?:{_ROW})? (\S.*)")
_VERBOSE = re.compile(
    r"(\S+\.\w+::.+) (?:FAILED|ERROR)(?: +\[[ \d%/]+\])?$|\[gw\d+\].*? (?:FAILED|ERROR) (\S+::.+)"
)
_FRAME = re.compile(r"([^\s:][^:]*\.\w+):(\d{1,9}):(?: (.*))?$")
_EARLY_END = re.compile(r"!{3,} .+ !{3,}$|INTERNALERROR>|.{0,200}Fatal Python error: ")
_COVERAGE = re.compile(r"(?:FAIL Required test coverage|ERROR: Coverage failure)")
_FAILING = ("ERRORS", "FAILURES")
_SHORT_SUMMARY = "short test summary info"


class _Section:
    """One traceback."""

    def __init__(self, kind: str | None, title: str) -> None:
        self.kind, self.title = kind, title
        self.first_file = ""
        self.frames: deque[tuple[str, str]] = deque(maxlen=12)  # the project's, outermost first
        self.error, self.text = Draft(), Draft()
        self.in_error = self.native = False

    def read(self, line: str, tally: Tally) -> None:
        is_error = line.startswith("E  ") or line == "E"
        if is_error:
            if not self.in_error:
                self.error = Draft()  # of chained exceptions, the last is the one that escaped
            self.error.say(line[1:])
        self.in_error = is_error
        if frame := PYTHON_FRAME.match(line.removeprefix("E")) or _FRAME.match(line):
            if path := tally.places.own(frame[1]):
                self.first_file = self.first_file or frame[1]
                self.frames.append((path, frame[2]))
        elif line.startswith("Traceback (most"):  # --tb=native
            self.text, self.native = Draft(), True
        elif not (self.native and line.startswith("    ")):
            self.text.say(line)

    @property
    def guessed_id(self) -> str:
        """For a run with no short summary."""
        if self.kind == "collecting":
            return self.title
        name = re.sub(r"^[^\[ ]+", lambda dotted: dotted[0].replace(".", "::"), self.title)
        name = without_addresses(name) if " " in name else name  # a subtest's row
        return f"{self.first_file}::{name}" if self.first_file else name


class _Run:
    """One pytest session."""

    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self.heading = ""
        self.sections: list[_Section] = []
        self.section: _Section | None = None
        self.one_liners: list[tuple[str | None, str, str]] = []  # from --tb=line
        self.verbose: dict[str, None] = {}
        self.entries: dict[str, Draft] = {}
        self.open: Draft | None = None  # takes the summary's further lines
        self.failed: set[str] = set()  # the ids that the summary lists as other than errors
        self.listed = 0
        self.repeats = 0  # of those, a test's errors beside its failure, and parents of subtests

    def read(self, line: str) -> None:
        if heading := _HEADING.match(line):
            self.heading, self.section = heading[1], None
        elif _EARLY_END.match(line):
            self.tally.partial, self.open = True, None
        elif _COVERAGE.match(line):
            self.tally.missed_coverage(line)
        elif self.heading in _FAILING:
            self._read_traceback(line)
        elif self.heading == _SHORT_SUMMARY:
            self._read_summary(line)
        elif "::" in line and len(self.verbose) < MOST_FAILURES and (test := _VERBOSE.match(line)):
            self.verbose[test[1] or test[2]] = None

    def _read_traceback(self, line: str) -> None:
        if title := _TITLE.match(line):
            self.section = None
            if len(self.sections) < MOST_FAILURES:
                self.section = _Section(title[1], title[2])
                self.sections.append(self.section)
        elif re.match(r"-{3,} .+ -{3,}$", line):  # what the test printed follows
            self.section = None
        elif self.section:
            self.section.read(line, self.tally)
        elif len(self.one_liners) < MOST_FAILURES and (frame := _FRAME.match(line)):
            place = (self.tally.places.own(frame[1]), frame[2], (frame[3] or "")[:200])
            self.one_liners.append(place)

    def _read_summary(self, line: str) -> None:
        if summary := _SUMMARY.match(line):
            self.open = None
            if self.tally.full:
                self.tally.partial = True
            else:
                self._record(*self._split(summary[3]), kind=summary[1], row=summary[2] or "")
        elif re.match(r"(?:PASSED|SKIPPED|XFAIL|XPASS|RERUN|SUB[A-Z]+)\b", line):
            self.open = None
        elif self.open:
            self.open.say(line)

    def _split(self, text: str) -> tuple[str, str]:
        """Part an id from its cause, though a parameter may hold " - " too."""
        ends = [dash.start() for dash in re.finditer(" - ", text)] + [len(text)]
        whole = [e for e in ends if "[" not in text[:e].partition("::")[2] or text[e - 1] == "]"]
        titles = {section.title for section in self.sections} if len(whole) > 1 else ()
        end = next((e for e in whole if _title(text[:e]) in titles), (whole or ends)[0])
        return text[:end], text[end + 3 :]

    def _record(self, id: str, cause: str, kind: str = "", row: str = "") -> None:
        title, found = _title(id), None
        for section in self.sections:
            own = section.title.removeprefix("[doctest] ")
            if kind and (kind == "ERROR") != bool(section.kind):
                continue
            if own.startswith(f"{title} {row}") if kind.startswith("SUB") else own == title:
                self.sections.remove(found := section)
                row = own[len(title) + 1 :]  # the plugin's summary may not name it
                break
        id = f"{id} {without_addresses(row)}" if row else id
        self._describe(self._entry(id, kind == "ERROR"), cause, found)

    def _describe(self, entry: Draft, cause: str, section: _Section | None) -> None:
        if section:
            for line in section.error.cause or section.text.cause or [cause]:
                entry.say(line)
            for frame in reversed(section.frames):
                entry.frame(*frame)
            return
        entry.say(cause)
        self.open = entry
        start = cause[:200].removesuffix("...")
        if place := next((p for p in self.one_liners if start and p[2].startswith(start)), None):
            self.one_liners.remove(place)
            entry.frame(*place[:2])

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

    def finish(self, totals: dict[str, int] | None) -> None:
        """`totals` is None if the run broke off before them."""

        def total(*outcomes: str) -> int:
            return sum((totals or {}).get(outcome, 0) for outcome in outcomes)

        failed = total("failed", "error", "errors")
        self._add_unlisted(failed if totals else MOST_FAILURES)
        if not self.entries:
            self._add_nameless()
        for entry in self.entries.values():
            if re.fullmatch(r"contains \d+ failed subtests?", entry.message) and self.listed > 1:
                self.tally.entries = [each for each in self.tally.entries if each is not entry]
                self.repeats += 1
            elif "::" not in entry.id:  # a file that could not be collected
                self.tally.partial = True
        self.tally.partial |= totals is None
        if totals is not None:
            ran = total("passed", "failed", "xpassed")
            self.tally.count(ran, total("skipped", "deselected", "xfailed"))
            self.tally.state(failed - self.repeats)

    def _add_unlisted(self, failed: int) -> None:
        """Add the failures that `-r` left out of the summary."""
        for id in self.verbose:
            if id not in self.entries:
                self._record(id, "")
        for section in self.sections:
            if self.listed < failed:
                self._describe(self._entry(section.guessed_id, bool(section.kind)), "", section)

    def _add_nameless(self) -> None:
        for path, line, cause in self.one_liners:
            if path:
                self.tally.diagnostic(f"{self.tally.places.root}/{path}", line, None, cause)
                self.tally.partial = True


def _title(id: str) -> str:
    name, bracket, parameters = (id.partition("::")[2] or id).partition("[")
    return name.replace("::", ".") + bracket + parameters


def pytest(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    run = _Run(tally)
    inner = 0  # sessions that a test ran and printed
    for line in lines:
        if "= test session starts =" in line and run.heading in (*_FAILING, "PASSES"):
            inner += 1
        elif totals := _TOTALS.match(line):
            if inner:
                inner -= 1
            else:
                run.finish(numbers(totals[1]))
                run = _Run(tally)
        elif not inner:
            run.read(line)
            if run.heading not in (*_FAILING, "PASSES", _SHORT_SUMMARY):
                yield line
    if run.entries or run.sections or run.verbose or run.heading == "test session starts":
        run.finish(None)
