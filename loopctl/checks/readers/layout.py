"""The reader for every tool whose report is a list of failures and a line of totals."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from loopctl.checks.readers.ids import stable
from loopctl.checks.readers.tally import Draft, Tally

# Pieces for a layout's patterns.
FILE = r"(?P<file>\S.*?)"
LINE = r"(?P<line>\d{1,9})"
COLUMN = r"(?P<column>\d+)"
_NEVER = "(?!)"

# What the tools call each kind of total.
_ALL = ("total", "test", "example", "run", "tests run")
_PASSED = ("passed", "passing", "flaky", "succeeded")
_FAILED = ("failed", "failing", "failure", "error", "offense", "issue")
_SKIPPED = ("skipped", "skip", "pending", "todo", "incomplete")


class Layout(NamedTuple):
    """Regular expressions, each matched at the start of a line."""

    # The first line of a failure. It has the group `name` for a test, `text` for a linter's or
    # compiler's error, `warning`, or `trouble` for an error outside any test.
    # It may have `file`, `line` and `column`.
    starts: tuple[str, ...]
    totals: str = _NEVER  # its text says "3 failed" or "Failed: 3", or its group is that number
    id: str = "{name}"  # of a test, from the groups of `starts` and `heading`
    heading: str = _NEVER  # its groups hold for the failures below it
    opens: str = ""  # if set, failures start only between this line and `closes`
    closes: str = _NEVER
    body: str = _NEVER  # a further line of the failure: a stack frame, or part of the cause
    noise: str = _NEVER  # what to cut from such a line
    partial: str = _NEVER  # the run stopped early, or something else went wrong as well
    finished: str = ""  # if set, a run without this line stopped early
    nothing: str = _NEVER  # it found no tests
    uncounted: str = _NEVER  # tests ran, and no totals will follow if they passed
    coverage: str = _NEVER  # it missed a threshold
    strict: str = _NEVER  # the warnings fail the run; its group is the id
    # Files of settings, and what makes it stop at a first failure without saying so.
    settings: tuple[str, ...] = ()
    fail_fast: str = _NEVER
    before: Callable[[Iterator[str]], Iterator[str]] = iter  # puts a failure's start on one line
    after: Callable[[Tally], None] = lambda _: None

    def __call__(self, lines: Iterator[str], tally: Tally) -> Iterator[str]:
        reader = _LayoutReader(self, tally)
        for line in self.before(lines):
            if not reader.read(line):
                yield line
        tally.partial |= not reader.finished
        if tally.entries:
            settings = "\n".join(map(tally.places.read, self.settings))
            tally.partial |= bool(re.search(self.fail_fast, settings, re.MULTILINE))
        for entry in tally.entries:
            entry.locate()
        self.after(tally)


class _LayoutReader:
    def __init__(self, layout: Layout, tally: Tally) -> None:
        self.layout, self.tally = layout, tally
        self.heading: dict[str, str] = {}
        # Most lines are none of this tool's business, and one match says so.
        marks = (layout.totals, layout.heading, layout.opens, layout.closes, *layout.starts)
        endings = (layout.partial, layout.finished, layout.nothing, layout.uncounted)
        either = "|".join(filter(None, (*marks, *endings, layout.coverage, layout.strict)))
        self.matters = re.compile(re.sub(r"\(\?P<\w+>", "(?:", either))
        self.listing = not layout.opens
        self.finished = not layout.finished
        self.entry: Draft | None = None
        self.in_stack = False
        self.warnings = Draft()

    def read(self, line: str) -> bool:
        """Whether the line was this tool's."""
        if not self.entry and not self.matters.match(line):
            return False
        layout = self.layout
        self._note_ending(line)
        is_divider = self._read_divider(line)
        starts = (re.match(start, line) for start in layout.starts)
        if totals := re.match(layout.totals, line):
            self.entry = None
            _sum_up(f"{totals[n]} failed" if (n := totals.lastindex) else totals[0], self.tally)
        elif is_divider:
            self.entry = None
            return False  # other tools print such lines too
        elif self.listing and (start := next(filter(None, starts), None)):
            self.entry, self.in_stack = self._start(self.heading | _groups(start)), False
        elif not (self.entry and self._describe(self.entry, line)):
            self.entry = None
            return False
        return True

    def _note_ending(self, line: str) -> None:
        self.tally.partial |= bool(re.match(self.layout.partial, line))
        self.finished = self.finished or bool(re.match(self.layout.finished, line))
        if re.match(self.layout.nothing, line):
            self.tally.count(0, 0)
        self.tally.uncounted |= bool(re.match(self.layout.uncounted, line))
        if re.match(self.layout.coverage, line):
            self.tally.missed_coverage(line)
        if strict := re.match(self.layout.strict, line):
            self.tally.trouble(strict[1], "Warnings count as errors.").cause += self.warnings.cause

    def _read_divider(self, line: str) -> bool:
        layout = self.layout
        heading = re.match(layout.heading, line)
        opens, closes = re.match(layout.opens or _NEVER, line), re.match(layout.closes, line)
        if heading:
            self.heading = _groups(heading)
        if opens or closes:
            self.listing = bool(opens)
        return bool(heading or opens or closes)

    def _start(self, groups: dict[str, str]) -> Draft:
        tally, file, line = self.tally, groups.get("file", ""), groups.get("line")
        if "text" in groups:
            return tally.diagnostic(file, line, groups.get("column"), groups["text"])
        if "warning" in groups:
            self.warnings.say(f"{file}:{line}: {groups['warning']}")
            return self.warnings
        if "trouble" in groups:
            return tally.trouble(stable(tally.places.shorten(groups["trouble"])), groups["trouble"])
        path = tally.places.inside(file) if file and not tally.full else None
        name = self.layout.id.format_map(defaultdict(str, groups)).lstrip() or "unnamed test"
        return tally.add(Draft(name, path, int(line) if line else None))

    def _describe(self, entry: Draft, line: str) -> bool:
        """Whether the line belongs to the failure."""
        if not re.match(self.layout.body, line):
            return False
        text = re.sub(self.layout.noise, "", line)
        if self.tally.note(text, entry):
            self.in_stack = True
        elif line.startswith("Caused by"):
            self.in_stack = False
            entry.say(text)
        elif self.in_stack and line[:1].strip():  # something else has begun to print
            return False
        else:
            entry.say(text)
        return True


def _groups(match: re.Match[str]) -> dict[str, str]:
    return {name: text for name, text in match.groupdict().items() if text is not None}


def _sum_up(text: str, tally: Tally) -> None:
    pairs = re.findall(r"([a-z][a-z ]*): +(\d{1,12})\b(?! [a-z])", text.lower())
    pairs += [(word, n) for n, word in re.findall(r"\b(\d{1,12}) ([a-z]+)", text.lower())]

    def amount(kind: tuple[str, ...]) -> int:
        return sum(int(n) for word, n in pairs if word.removesuffix("s") in kind)

    failed, skipped = amount(_FAILED), amount(_SKIPPED)
    tally.count(max(amount(_ALL) - skipped, amount(_PASSED) + failed), skipped)
    tally.state(failed)
