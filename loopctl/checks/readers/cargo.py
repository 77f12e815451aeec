"""Cargo: tests, compile errors, Clippy and rustfmt."""

import os
import re
from collections import defaultdict

from loopctl.checks.readers.ids import stable
from loopctl.checks.readers.log import above, matches, split
from loopctl.checks.readers.places import Places
from loopctl.checks.readers.tally import Draft, Tally

_FAILED = r"test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. FAILED$|(.+) --- FAILED$"
_END_OF_BINARY = r"test result: |  process didn't exit successfully"
_END_OF_OUTPUT = rf"{_FAILED}|failures:$|stack backtrace:|note: run with `RUST_BACK"
_PANIC = r"thread '(.+?)'(?: \(\d+\))? panicked at (?:('.*'), )?(.+?):(\d{1,9}):\d+:?$"
_TARGET = r"error: test failed, to rerun pass `(?!--lib`)(.+)`$"
# Without --no-fail-fast, a failing binary is the last to run. Doctests come last anyway.
_RAN_ALL = r"error: (?:\d+ targets? failed:|doctest failed, to rerun pass `--doc`)"

_ERROR = r"error(?:\[(E\d+)\])?: (.+)"
_ARROW = r" *--> (.+):(\d{1,9}):(\d+)$"
_LABEL = r" *\|[ |_-]*\^+[ ^-]* (\w.*)| *= help: (?!for further|to override)(.*)"
_UNFORMATTED = r"Diff in (.+\.rs)(?::| at line )(\d{1,9}):$"


def cargo(lines: list[str], tally: Tally) -> list[str]:
    tally.partial |= not matches(_RAN_ALL, lines)
    rest, binaries = split(r"running \d+ tests?$", lines)
    for _, below in binaries:
        rest += _read_binary(below, tally)
    _read_errors(rest, tally)
    unformatted: dict[str, str] = {}
    for diff in matches(_UNFORMATTED, rest):
        unformatted.setdefault(diff[1], diff[2])
    for file, line in unformatted.items():
        tally.diagnostic(file, line, None, "rustfmt would reformat this file")
    return rest


def _read_binary(lines: list[str], tally: Tally) -> list[str]:
    """Gives what follows its totals or its crash."""
    output = above(_END_OF_BINARY, lines)
    end, *after = lines[len(output) :] or [""]
    if end.startswith("test result: "):
        tally.sum_up(end)
    elif end:
        binary = re.sub(r".*deps/([^\s`]+)-[0-9a-f]{16}.*", r"\1", end)
        last = [line for line in output if line and line != "Caused by:"][-4:]
        tally.trouble(f"crash of {stable(binary)}", *last, end.rpartition("` ")[2])
    else:
        tally.partial = True
    names = [failed[1] or failed[2] for failed in matches(_FAILED, output)]
    for _, listed in split("failures:$", output)[1]:
        names += map(str.strip, above("(?!    )", listed))
    causes, targets = _causes(output, tally.places), matches(_TARGET, after)
    for name in dict.fromkeys(names):
        entry = tally.add(causes[name])
        entry.id = re.sub(r"(?: -)? \(line \d+\).*", "", name)
        if targets:  # each test file may have a test of the same name
            entry.id += f" ({targets[0][1]})"
        if doctest := re.match(r"(.+?) - (?:.* )?\(line (\d{1,9})\)", name):
            entry.path = tally.places.inside(_find(doctest[1], tally.places))
            entry.line = int(doctest[2])
    return after


def _causes(lines: list[str], places: Places) -> dict[str, Draft]:
    """What each test printed, by its name. Under --nocapture only a panic names its test."""
    causes: dict[str, Draft] = defaultdict(Draft)
    entry: Draft | None = None
    for line in lines:
        if output := re.match(r"---- (.+) stdout ----$", line):
            entry = causes[output[1]]
        elif panic := re.match(_PANIC, line):
            entry = entry or causes[panic[1]]
            entry.cause = []  # what the test printed before matters less
            entry.say(panic[2] or "")
            entry.path, entry.line = places.inside(_find(panic[3], places)), int(panic[4])
        elif entry and not re.match(_END_OF_OUTPUT, line):
            entry.say(line)
        else:
            entry = None
    return causes


def _read_errors(lines: list[str], tally: Tally) -> None:
    for error, below in split(_ERROR, lines)[1]:
        if arrow := re.match(_ARROW, "".join(below[:1])):
            text = " ".join(filter(None, error.groups()))
            entry = tally.diagnostic(_find(arrow[1], tally.places), arrow[2], arrow[3], text)
            entry.say(*(label[1] or label[2] for label in matches(_LABEL, above("$", below))))
            tally.partial = True


def _find(file: str, places: Places) -> str:
    """Cargo prints paths from the workspace's root, which may be above the check's folder."""
    return os.path.join(places.above(file) or "", file)
