"""Where a reader records what it found."""

import re
from typing import NamedTuple

from loopctl.checks.readers.ids import masked, numbered, stable
from loopctl.checks.readers.places import Places
from loopctl.core.evidence import Counts, Failure

MOST_FAILURES = 1000
_HEAD, _TAIL = 5, 3  # lines kept of a long cause
_WIDTH = 240
_GAP = "…"
_CHANGED = re.compile(r"[-+](?![-+]{2})")  # a line of a diff, and not a rule or a file's heading
LONGEST_MESSAGE = 800
_MOST_FRAMES = 30
TEST_FILE = re.compile(r"(?i:(?:^|[/_.-])(?:test|spec)s?[/_.-])|[a-z\d](?:Tests?|Spec|IT)\.")

# What the tools call each kind of total.
_ALL = ("total", "test", "example", "run", "tests run")
_PASSED = ("passed", "passing", "flaky", "succeeded")
_FAILED = ("failed", "failing", "failure", "error", "offense", "issue")
_SKIPPED = ("skipped", "skip", "pending", "todo", "incomplete", "ignored", "filtered")


class Reading(NamedTuple):
    failures: tuple[Failure, ...]
    tool: str | None  # several are joined by "+"; None for the fallback
    complete: bool  # the runner finished, and `failures` is all that went wrong
    counts: Counts | None
    masked: tuple[Failure, ...] = ()  # what a test runner reported, though the exit code was 0
    no_tests: bool = False  # a test runner ran, and no test did
    cached: bool = False  # a task runner replayed all of its results


def numbers(totals: str) -> dict[str, int]:
    """Turn "3 failed, 1 passed" into {"failed": 3, "passed": 1}."""
    return {word: int(n) for n, word in re.findall(r"\b(\d{1,12}) ([a-z]+)", totals)}


def _context_line(lines: list[str]) -> int | None:
    """One that a diff can spare, from the middle if it can be. The first and the last stay."""
    head = min(_HEAD, len(lines) - 1)
    order = (
        *range(head, len(lines) - _TAIL),
        *range(head - 1, 0, -1),
        *range(head, len(lines) - 1),
    )
    return next((n for n in order if lines[n] != _GAP and not _CHANGED.match(lines[n])), None)


def _leave_out(lines: list[str], index: int) -> None:
    """One mark stands for all the neighbours that are left out."""
    start = index - (lines[index - 1] == _GAP)
    end = index + 1 + (lines[index + 1] == _GAP)
    lines[start:end] = [_GAP]


class Draft:
    """A failure that is still being read."""

    def __init__(self, id: str = "", path: str | None = None, line: int | None = None) -> None:
        self.id = id
        self.path = path
        self.line = line
        self.column = ""
        self.cause: list[str] = []
        self.origin = ""  # where it was raised, if not at `path`
        self.frames: list[tuple[str, int]] = []  # the project's own, innermost first

    def say(self, *lines: str) -> None:
        """Add to the cause. A long cause keeps its start, its end and a diff's changes."""
        for line in lines:
            if text := " ".join(line.split()):
                self.cause.append(text if len(text) <= _WIDTH else text[:_WIDTH] + "…")
            while len(self.cause) > _HEAD + 1 + _TAIL:
                middle = _HEAD + (self.cause[_HEAD] == _GAP)
                _leave_out(self.cause, _context_line(self.cause) or middle)

    def frame(self, path: str | None, line: str) -> None:
        """Note a stack frame, innermost first. A long stack keeps its start and its last frame."""
        if path:
            self.frames[_MOST_FRAMES:] = [(path, int(line))]

    def locate(self) -> None:
        """Take the place from the stack: the innermost frame in the test's own file."""
        if not self.frames:
            return
        files = [path for path, _ in self.frames]
        self.path = self.path or next(filter(TEST_FILE.search, reversed(files)), files[0])
        self.line = self.line or next((n for path, n in self.frames if path == self.path), None)
        innermost = self.frames[0]
        self.origin = "" if innermost[0] == self.path else f"{innermost[0]}:{innermost[1]}"

    @property
    def message(self) -> str:
        cause = "\n".join(self.cause) or "It failed and printed no cause."
        if len(cause) > LONGEST_MESSAGE:
            cause = cause[:LONGEST_MESSAGE] + "…"
        return f"{cause}\nraised at {self.origin}" if self.origin else cause


class Tally:
    def __init__(self, places: Places) -> None:
        self.places = places
        self.entries: list[Draft] = []
        self.counts: Counts | None = None
        self.uncounted = False  # tests ran that `counts` leaves out
        self.stated: int | None = None  # the failures that the tool itself counted
        self.red_runs = 0  # how often it stated some
        self.repeats = False  # it prints one test several times, in different places
        self.partial = False  # it stopped early, or something else went wrong as well
        self._coverage = ""

    @property
    def full(self) -> bool:
        return len(self.entries) >= MOST_FAILURES

    def add(self, entry: Draft) -> Draft:
        if self.full:
            self.partial = True
        else:
            self.entries.append(entry)
        return entry

    def diagnostic(self, file: str, line: str | None, column: str | None, text: str) -> Draft:
        """Add a linter's or compiler's error. These have no ids, so file and text make one."""
        if self.full:
            return self.add(Draft())
        path = self.places.inside(file)
        name = f"{path or stable(file)}: {stable(self.places.shorten(text))[:_WIDTH]}"
        entry = Draft(name, path, int(line) if line else None)
        entry.column = column or ""
        entry.say(text)
        return self.add(entry)

    def trouble(self, id: str, *cause: str) -> Draft:
        """Add an error that kept the tool from judging everything."""
        self.partial = True
        entry = self.add(Draft(id))
        entry.say(*cause)
        return entry

    def note(self, line: str, entry: Draft) -> bool:
        """Whether `line` is a stack frame. If it is one of the project's own, `entry` keeps it."""
        if frame := self.places.frame(line):
            entry.frame(*frame)
        return bool(frame)

    def missed_coverage(self, line: str) -> None:
        """A focused run always misses the threshold, so it is a failure only if it stands alone."""
        self._coverage, self.partial = line, True

    def order_by_place(self) -> None:
        """For a runner that shuffles its tests, so that namesakes keep their numbers."""
        self.entries.sort(key=lambda entry: (entry.path or "", entry.line or 0))

    def state(self, failures: int) -> None:
        self.stated = (self.stated or 0) + failures
        self.red_runs += failures > 0

    def count(self, ran: int, skipped: int) -> None:
        before = self.counts or Counts(0, 0)
        self.counts = Counts(before.ran + ran, before.skipped + skipped)

    def sum_up(self, totals: str) -> None:
        """Take in a line that says "3 failed" or "Failed: 3"."""
        pairs = re.findall(r"([a-z][a-z ]*): +(\d{1,12})\b(?! [a-z])", totals.lower())
        pairs += numbers(totals.lower()).items()
        every, passed, failed, skipped = (
            sum(int(n) for word, n in pairs if word.removesuffix("s") in kind)
            for kind in (_ALL, _PASSED, _FAILED, _SKIPPED)
        )
        self.count(max(every - skipped, passed + failed), skipped)
        self.state(failed)

    def accounts_for(self, failures: int) -> bool:
        return not self.partial and self.stated == failures

    def failures(self, check: str) -> tuple[Failure, ...]:
        if self._coverage and not self.entries:
            self.trouble("coverage", self._coverage)
        for entry in self.entries:
            entry.locate()
        entries = self._distinct()
        ids = numbered(masked([entry.id for entry in entries]))
        messages = masked([self.places.shorten(entry.message) for entry in entries])
        return tuple(
            Failure(check, id, message, entry.path, entry.line)
            for entry, id, message in zip(entries, ids, messages, strict=True)
        )

    def _distinct(self) -> list[Draft]:
        """One entry for each failure. The tool's own total tells a namesake from a repeat."""
        if self.stated == len(self.entries) and self.red_runs == 1:
            return self.entries
        by_id: dict[str, Draft] = {}
        by_place: dict[object, Draft] = {}
        for entry in self.entries:
            by_id.setdefault(entry.id, entry)
            by_place.setdefault((entry.id, entry.path, entry.line, entry.column), entry)
        repeated = self.repeats and self.stated != len(by_place)
        return list(by_id.values() if repeated else by_place.values())
