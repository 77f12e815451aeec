"""The reader for every tool whose report is a list of failures and a line of totals."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from loopctl.checks.readers.ids import stable
from loopctl.checks.readers.log import matches, split
from loopctl.checks.readers.tally import Draft, Tally

# Pieces for a layout's patterns.
FILE = r"(?P<file>\S.*?)"
LINE = r"(?P<line>\d{1,9})"
COLUMN = r"(?P<column>\d+)"
_NEVER = "(?!)"


class Layout(NamedTuple):
    """Regular expressions, each matched at the start of a line."""

    # The first line of a failure. It has the group `name` for a test, `text` for a linter's or
    # compiler's error, `warning`, or `trouble` for an error outside any test.
    # It may have `file`, `line` and `column`.
    starts: tuple[str, ...]
    totals: str = _NEVER  # its text says "3 failed" or "Failed: 3", or its group is that number
    id: str = "{name}"  # of a test, from the groups of `starts` and `heading`
    heading: str = _NEVER  # its groups hold for the failures below it
    opens: str = _NEVER  # if set, failures start only between this line and `closes`
    closes: str = _NEVER
    body: str = _NEVER  # a further line of the failure: a stack frame, or part of the cause
    noise: str = _NEVER  # what to cut from such a line
    partial: str = _NEVER  # the run stopped early, or something else went wrong as well
    nothing: str = _NEVER  # it found no tests
    uncounted: str = _NEVER  # tests ran, and no totals will follow if they passed
    coverage: str = _NEVER  # it missed a threshold
    strict: str = _NEVER  # the warnings fail the run; its group is the id
    # Files of settings, and what makes it stop at a first failure without saying so.
    settings: tuple[str, ...] = ()
    fail_fast: str = _NEVER
    before: Callable[[list[str]], Iterator[str]] = iter  # puts a failure's start on one line
    after: Callable[[Tally], None] = lambda _: None

    def __call__(self, lines: list[str], tally: Tally) -> list[str]:
        lines, warnings = list(self.before(lines)), Draft()
        rest = list(self._read_failures(lines, tally, warnings))
        for strict in matches(self.strict, lines):
            tally.trouble(strict[1], "Warnings count as errors.").cause += warnings.cause
        self._read_ending(lines, tally)
        for entry in tally.entries:
            entry.locate()
        self.after(tally)
        return rest

    def _read_failures(self, lines: list[str], tally: Tally, warnings: Draft) -> Iterator[str]:
        marks = (self.totals, self.heading, self.opens, self.closes, *self.starts)
        head, sections = split(re.sub(r"\(\?P<\w+>", "(?:", "|".join(marks)), lines)
        yield from head
        context: dict[str, str] = {}
        is_listing = self.opens == _NEVER
        for mark, below in sections:
            totals, heading, opens, closes, *starts = (re.match(m, mark.string) for m in marks)
            if heading:
                context = _groups(heading)
            if opens or closes:
                is_listing = bool(opens)
            if totals:
                tally.sum_up(f"{totals[n]} failed" if (n := totals.lastindex) else totals[0])
            elif heading or opens or closes or not is_listing:
                yield mark.string  # other tools print such lines too
            else:
                entry = self._start(context | _groups(next(filter(None, starts))), tally, warnings)
                below = self._describe(entry, below, tally)
            yield from below

    def _start(self, groups: dict[str, str], tally: Tally, warnings: Draft) -> Draft:
        file, line = groups.get("file", ""), groups.get("line")
        if "text" in groups:
            return tally.diagnostic(file, line, groups.get("column"), groups["text"])
        if "warning" in groups:
            warnings.say(f"{file}:{line}: {groups['warning']}")
            return warnings
        if "trouble" in groups:
            return tally.trouble(stable(tally.places.shorten(groups["trouble"])), groups["trouble"])
        path = tally.places.inside(file) if file and not tally.full else None
        name = self.id.format_map(defaultdict(str, groups)).lstrip() or "unnamed test"
        return tally.add(Draft(name, path, int(line) if line else None))

    def _describe(self, entry: Draft, lines: list[str], tally: Tally) -> list[str]:
        """Gives the lines that follow the failure's own."""
        in_stack = False
        for at, line in enumerate(lines):
            if not re.match(self.body, line):
                return lines[at:]
            text = re.sub(self.noise, "", line)
            if tally.note(text, entry):
                in_stack = True
                continue
            if line.startswith("Caused by"):
                in_stack = False
            elif in_stack and line[:1].strip():  # something else has begun to print
                return lines[at:]
            entry.say(text)
        return []

    def _read_ending(self, lines: list[str], tally: Tally) -> None:
        settings = "\n".join(map(tally.places.read, self.settings)) if tally.entries else ""
        fails_fast = re.search(self.fail_fast, settings, re.MULTILINE)
        if fails_fast or matches(self.partial, lines):
            tally.partial = True
        if matches(self.nothing, lines):
            tally.count(0, 0)
        if matches(self.uncounted, lines):
            tally.uncounted = True
        for missed in matches(self.coverage, lines):
            tally.missed_coverage(missed.string)


def _groups(match: re.Match[str]) -> dict[str, str]:
    return {name: text for name, text in match.groupdict().items() if text is not None}
