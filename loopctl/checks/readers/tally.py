"""Where a reader records what it found."""

import os
import re
from typing import NamedTuple

from loopctl.core.evidence import Counts, Failure

MOST_FAILURES = 1000
_HEAD, _TAIL = 5, 3  # lines kept of a long cause
_WIDTH = 240
LONGEST_MESSAGE = 800

_VOLATILE = (
    (r"\b0x[0-9a-fA-F]{6,}", "0x…"),
    (r"(?<![\w.])(?:/private)?(?:/tmp|/var/tmp|/var/folders)/[^\s'\"`:,)]+", "<tmp>"),
    (r"\b(lines?|column) \d+", r"\1 N"),
    (r"(\.[A-Za-z]{1,6})(?::\d+(?::\d+)?|\(\d+,\d+\))", r"\1"),
)


class Reading(NamedTuple):
    failures: tuple[Failure, ...]
    tool: str | None  # several are joined by "+"; None for the fallback
    complete: bool  # the runner finished, and `failures` is all that went wrong
    counts: Counts | None
    masked: tuple[Failure, ...] = ()  # what a test runner reported, though the exit code was 0
    no_tests: bool = False  # a test runner ran, and no test did
    cached: bool = False  # a task runner replayed all of its results


def stable(text: str) -> str:
    """`text` without the line numbers, addresses and temporary paths that vary between runs."""
    for pattern, replacement in _VOLATILE:
        text = re.sub(pattern, replacement, text)
    return " ".join(text.split())


def numbers(totals: str) -> dict[str, int]:
    """Turn "3 failed, 1 passed" into {"failed": 3, "passed": 1}."""
    return {word: int(n) for n, word in re.findall(r"\b(\d{1,12}) ([a-z]+)", totals)}


class Places(NamedTuple):
    root: str
    cwd: str

    def inside(self, path: str) -> str | None:
        """A path that a tool printed, from the repository root; None if it lies elsewhere."""
        full = os.path.join(self.cwd, path.removeprefix("file://"))
        for resolve in (os.path.normpath, os.path.realpath):
            relative = os.path.relpath(resolve(full), resolve(self.root))
            if relative.partition("/")[0] != "..":
                return relative
        return None

    def own(self, path: str) -> str | None:
        """Like `inside`, but None for a runtime's or a dependency's file too."""
        foreign = re.search(r"node_modules/|-packages/|venv/|^node:|^<|^internal/process", path)
        return None if foreign else self.inside(path)

    def shorten(self, text: str) -> str:
        return text if self.root == "/" else text.replace(self.root.rstrip("/") + "/", "")


class Draft:
    """A failure that is still being read."""

    def __init__(self, id: str = "", path: str | None = None, line: int | None = None) -> None:
        self.id = id
        self.path = path
        self.line = line
        self.column = ""
        self.cause: list[str] = []
        self.origin = ""  # where it was raised, if not at `path`

    def say(self, text: str) -> None:
        """Add a line to the cause. A long cause keeps its start and its end."""
        if text := " ".join(text.split()):
            self.cause.append(text if len(text) <= _WIDTH else text[:_WIDTH] + "…")
        if len(self.cause) > _HEAD + 1 + _TAIL:
            self.cause[_HEAD : _HEAD + 2] = ["…"]

    def frame(self, path: str | None, line: str) -> None:
        """Note a stack frame, innermost first. The place is the first one in the test's file."""
        if not path or self.line:
            return
        if self.path in (None, path):
            self.path, self.line = path, int(line)
        elif not self.origin:
            self.origin = f"{path}:{line}"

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
        self.partial = False  # it stopped early, or something else went wrong as well

    @property
    def full(self) -> bool:
        return len(self.entries) >= MOST_FAILURES

    def add(self, entry: Draft) -> Draft:
        if self.full:
            self.partial = True
        else:
            self.entries.append(entry)
        return entry

    def diagnostic(self, file: str, line: str, column: str | None, text: str) -> Draft:
        """Add a linter's or compiler's error. These have no ids, so file and text make one."""
        if self.full:
            return self.add(Draft())
        path = self.places.inside(file)
        name = f"{path or stable(file)}: {stable(self.places.shorten(text))[:_WIDTH]}"
        entry = Draft(name, path, int(line))
        entry.column = column or ""
        entry.say(text)
        return self.add(entry)

    def trouble(self, id: str, text: str) -> Draft:
        """Add an error that kept the tool from judging everything."""
        self.partial = True
        entry = self.add(Draft(id))
        entry.say(text)
        return entry

    def merge_repeats(self) -> None:
        """Keep the first entry of each id, wherever the others were raised."""
        first: dict[str, Draft] = {}
        for entry in self.entries:
            first.setdefault(entry.id, entry)
        self.entries = list(first.values())

    def state(self, failures: int) -> None:
        self.stated = (self.stated or 0) + failures

    def count(self, ran: int, skipped: int) -> None:
        before = self.counts or Counts(0, 0)
        self.counts = Counts(before.ran + ran, before.skipped + skipped)

    def accounts_for(self, failures: int) -> bool:
        return not self.partial and self.stated == failures

    def failures(self, check: str) -> tuple[Failure, ...]:
        """One id in one place is one failure. In further places it is numbered."""
        places: dict[str, set[object]] = {}
        failures = []
        for entry in self.entries:
            seen = places.setdefault(entry.id, set())
            if (place := (entry.path, entry.line, entry.column)) not in seen:
                seen.add(place)
                name = entry.id if len(seen) == 1 else f"{entry.id} #{len(seen)}"
                message = self.places.shorten(entry.message)
                failures.append(Failure(check, name, message, entry.path, entry.line))
        return tuple(failures)
