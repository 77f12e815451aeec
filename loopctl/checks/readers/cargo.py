"""Cargo: tests, compile errors, Clippy and rustfmt."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator

from loopctl.checks.readers.ids import stable
from loopctl.checks.readers.places import Places
from loopctl.checks.readers.tally import Draft, Tally, numbers

_FAILED = re.compile(r"test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. FAILED$")
_QUIETLY_FAILED = re.compile(r"(.+) --- FAILED$")
_OUTPUT = re.compile(r"---- (.+) stdout ----$")
_PANIC = re.compile(r"thread '(.+?)'(?: \(\d+\))? panicked at (?:('.*'), )?(.+?):(\d{1,9}):\d+:?$")
_DOCTEST = re.compile(r"(.+?) - (?:.* )?\(line (\d{1,9})\)")
_ERROR = re.compile(r"error(?:\[(E\d+)\])?: (.+)")
_ARROW = re.compile(r" *--> (.+):(\d{1,9}):(\d+)$")
_LABEL = re.compile(r" *\|[ |_-]*\^+[ ^-]* (\w.*)| *= help: (?!for further|to override)(.*)")
_UNFORMATTED = re.compile(r"Diff in (.+\.rs)(?::| at line )(\d{1,9}):$")
_TARGET = re.compile(r"error: test failed, to rerun pass `(?!--lib`)(.+)`$")
# Without --no-fail-fast, a failing binary is the last to run. Doctests come last anyway.
_RAN_ALL = re.compile(r"error: (?:\d+ targets? failed:|doctest failed, to rerun pass `--doc`)")


def cargo(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    return _read_errors(_read_tests(lines, tally), tally)


def _read_tests(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    failed: list[Draft] = []
    ran_all = False
    for line in lines:
        if re.match(r"running \d+ tests?$", line):
            failed = _Binary(tally).read(lines)
            continue
        if target := _TARGET.match(line):  # each test file may have a test of the same name
            for entry in failed:
                entry.id = f"{entry.id} ({target[1]})"
            failed = []
        ran_all |= bool(_RAN_ALL.match(line))
        yield line
    tally.partial |= not ran_all


class _Binary:
    """One test binary's output, up to its totals or its crash."""

    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self.outputs: dict[str, Draft] = defaultdict(Draft)
        self.failed: dict[str, None] = {}
        self.entry: Draft | None = None  # the test whose output this is
        self.last = Draft()  # explains a crash
        self.listing = False

    def read(self, lines: Iterator[str]) -> list[Draft]:
        for line in lines:
            if line.startswith("test result: "):
                self._sum_up(numbers(line))
                break
            if line.startswith("  process didn't exit successfully"):
                self._crash(line)
                break
            self.last.say(line)
            if not self._read_name(line):
                self._read_output(line)
        else:
            self.tally.partial = True
        return [self.tally.add(self._failure(name)) for name in self.failed]

    def _read_name(self, line: str) -> bool:
        named = _FAILED.match(line) or _QUIETLY_FAILED.match(line)
        if not named and not (self.listing and line.startswith("    ")):
            self.listing = line == "failures:"
            return False
        self.entry = None
        self.failed[named[1] if named else line.strip()] = None
        return True

    def _read_output(self, line: str) -> None:
        if output := _OUTPUT.match(line):
            self.entry = self.outputs[output[1]]
        elif panic := _PANIC.match(line):
            entry = self.entry = self.entry or self.outputs[panic[1]]
            entry.cause = []  # what the test printed before matters less
            entry.say(panic[2] or "")
            entry.path, entry.line = self._path(panic[3]), int(panic[4])
        elif self.listing or line.startswith(("stack backtrace:", "note: run with `RUST_BACK")):
            self.entry = None
        elif self.entry:
            self.entry.say(line)

    def _path(self, file: str) -> str | None:
        return self.tally.places.inside(_find(file, self.tally.places))

    def _sum_up(self, totals: dict[str, int]) -> None:
        ran = totals.get("passed", 0) + totals.get("failed", 0)
        self.tally.count(ran, totals.get("ignored", 0) + totals.get("filtered", 0))
        self.tally.state(totals.get("failed", 0))

    def _crash(self, line: str) -> None:
        binary = re.sub(r".*deps/([^\s`]+)-[0-9a-f]{16}.*", r"\1", line)
        crash = self.tally.trouble(f"crash of {stable(binary)}", line.rpartition("` ")[2])
        crash.cause[:0] = [text for text in self.last.cause[-5:] if text != "Caused by:"]

    def _failure(self, name: str) -> Draft:
        entry = self.outputs[name]
        entry.id = re.sub(r"(?: -)? \(line \d+\).*", "", name)
        if doctest := _DOCTEST.match(name):
            entry.path, entry.line = self._path(doctest[1]), int(doctest[2])
        return entry


def _read_errors(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    previous = ""
    entry: Draft | None = None
    unformatted = set()
    for line in lines:
        if (arrow := _ARROW.match(line)) and (error := _ERROR.match(previous)):
            text = " ".join(filter(None, error.groups()))
            entry = tally.diagnostic(_find(arrow[1], tally.places), arrow[2], arrow[3], text)
            tally.partial = True
        elif entry and line:
            if label := _LABEL.match(line):
                entry.say(label[1] or label[2])
        elif (diff := _UNFORMATTED.match(line)) and diff[1] not in unformatted and not tally.full:
            unformatted.add(diff[1])
            tally.diagnostic(diff[1], diff[2], None, "rustfmt would reformat this file")
        else:
            entry = None
            yield line
        previous = line


def _find(file: str, places: Places) -> str:
    """Cargo prints paths from the workspace's root, which may be above the check's folder."""
    return os.path.join(places.above(file) or "", file)
