"""Cargo: tests, compile errors, Clippy and rustfmt."""

import os
import re
from collections.abc import Iterator

from loopctl.checks.readers.tally import MOST_FAILURES, Draft, Places, Tally, numbers, stable

_FAILED = re.compile(r"test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. FAILED$")
_QUIETLY_FAILED = re.compile(r"(.+) --- FAILED$")
_OUTPUT = re.compile(r"---- (.+) stdout ----$")
_PANIC = re.compile(r"thread '(.+?)'(?: \(\d+\))? panicked at (?:('.*'), )?(.+?):(\d{1,9}):\d+:?$")
_DOCTEST = re.compile(r"(.+?) - (?:.* )?\(line (\d{1,9})\)")
_ERROR = re.compile(r"error(?:\[(E\d+)\])?: (.+)")
_ARROW = re.compile(r" *--> (.+):(\d{1,9}):(\d+)$")
_LABEL = re.compile(r" *\|[ |_-]*\^+[ ^-]* (\w.*)| *= help: (?!for further|to override)(.*)")
_UNFORMATTED = re.compile(r"Diff in (.+\.rs)(?::| at line )(\d{1,9}):$")
# Without --no-fail-fast, a failing binary is the last to run. Doctests come last anyway.
_RAN_ALL = re.compile(r"error: (?:\d+ targets? failed:|doctest failed, to rerun pass `--doc`)")


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    ran_all = False
    for line in _read_errors(_read_tests(lines, tally), tally):
        ran_all |= bool(_RAN_ALL.match(line))
        yield line
    tally.partial |= not ran_all


def _read_tests(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    for line in lines:
        if re.match(r"running \d+ tests?$", line):
            _read_binary(lines, tally)
        else:
            yield line


def _read_binary(lines: Iterator[str], tally: Tally) -> None:
    """Read one test binary's output, up to its totals or its crash."""
    tests: dict[str, Draft] = {}
    failed: dict[str, None] = {}
    entry: Draft | None = None
    last = Draft()  # explains a crash
    listing = False

    def test(name: str) -> Draft:
        return tests.setdefault(name, Draft()) if len(tests) < MOST_FAILURES else Draft()

    for line in lines:
        if line.startswith("test result: "):
            totals = numbers(line).get
            ran = totals("passed", 0) + totals("failed", 0)
            tally.count(ran, totals("ignored", 0) + totals("filtered", 0))
            tally.state(totals("failed", 0))
            break
        if line.startswith("  process didn't exit successfully"):
            binary = re.sub(r".*deps/([^\s`]+)-[0-9a-f]{16}.*", r"\1", line)
            crash = tally.trouble(f"crash of {stable(binary)}", line.rpartition("` ")[2])
            crash.cause[:0] = [text for text in last.cause[-5:] if text != "Caused by:"]
            break
        last.say(line)
        named = _FAILED.match(line) or _QUIETLY_FAILED.match(line)
        if named or (listing and line.startswith("    ")):
            entry = None
            if len(failed) < MOST_FAILURES:
                failed[named[1] if named else line.strip()] = None
            continue
        listing = line == "failures:"
        if output := _OUTPUT.match(line):
            entry = test(output[1])
        elif panic := _PANIC.match(line):
            entry = entry or test(panic[1])
            entry.cause = []  # what the test printed before matters less
            entry.say(panic[2] or "")
            entry.path, entry.line = _locate(panic[3], tally.places), int(panic[4])
        elif listing or line.startswith(("stack backtrace:", "note: run with `RUST_BACK")):
            entry = None
        elif entry:
            entry.say(line)
    else:
        tally.partial = True
    for name in failed:
        entry = tests.get(name) or Draft()
        entry.id = re.sub(r"(?: -)? \(line \d+\).*", "", name)
        if doctest := _DOCTEST.match(name):
            entry.path, entry.line = _locate(doctest[1], tally.places), int(doctest[2])
        tally.add(entry)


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
    folder = places.cwd
    while not os.path.exists(os.path.join(folder, file)):
        if folder in (places.root, "/"):
            return file
        folder = os.path.dirname(folder)
    return os.path.join(folder, file)


def _locate(file: str, places: Places) -> str | None:
    return places.inside(_find(file, places))
