"""go test, build and vet. An id is `package::Test/subtest`."""

import os
import re

from loopctl.checks.readers.log import above, matches, split, without
from loopctl.checks.readers.places import Places
from loopctl.checks.readers.tally import Draft, Tally

_PACKAGE = r"(FAIL|ok  )\t(\S+)"
_SWITCH = r"=== (?:RUN|CONT|NAME|PAUSE) +(\S+)"
_RESULT = r".*?--- (FAIL|PASS|SKIP): (\S+) \([\d.]+s\)$"
_LOGGED = r"^ +([^\s:]+\.go):(\d{1,9}): ?"
_CRASH = r"panic: |fatal error: "
# golangci-lint's lines look the same, but end with a linter's name.
_DIAGNOSTIC = r"(?:vet: )?([^\s:]+\.go):(\d{1,9}):(\d+): (?!.* \([a-z]\w+\)$)(.+)"


def go(lines: list[str], tally: Tally) -> list[str]:
    if any(line.endswith(("\t[no test files]", " [no tests to run]")) for line in lines):
        tally.count(0, 0)
    rest: list[str] = []
    output, ends = split(_PACKAGE, lines)
    for end, below in ends:  # a package's name comes after its output
        failed, others = _read_tests(output, tally)
        if end[1] == "FAIL":
            _record(end[2], end.string, failed, output, tally)
        else:
            tally.state(0)
        # Without -v only failures are listed, which is no total.
        is_counted = matches(_SWITCH, output) or end.string.endswith("[no tests to run]")
        tally.uncounted |= not is_counted
        rest += others
        output = below
    failed, others = _read_tests(output, tally)
    if failed:  # it was killed, or the binary was run by hand
        _record(".", "FAIL", failed, output, tally)
        tally.partial = True
    return rest + others


def _read_tests(lines: list[str], tally: Tally) -> tuple[dict[str, list[str]], list[str]]:
    """What each failed test printed, and the lines that are not Go's."""
    running: dict[str, list[str]] = {}  # with -v, a test's output comes before its result
    failed: dict[str, list[str]] = {}
    rest, sections = split(f"{_SWITCH}|{_RESULT}", lines)
    for mark, below in sections:
        started, outcome, name = mark.groups()
        if name in running:
            tally.count(outcome != "SKIP", outcome == "SKIP")
        printed = running.setdefault(started, []) if started else running.pop(name, [])
        if outcome == "FAIL":
            printed = failed.setdefault(name, printed)
        printed += below
        if not running:
            rest += without("    ", below)
    for error in matches(_DIAGNOSTIC, rest):
        tally.diagnostic(*error.groups())
        tally.partial = True
    return failed, without(_DIAGNOSTIC, rest)


def _record(
    package: str, verdict: str, failed: dict[str, list[str]], output: list[str], tally: Tally
) -> None:
    """`verdict` is the last line of a package that failed."""
    # A parent fails with its subtests. A subtest's name may hold slashes of its own.
    parents = {name[: slash.start()] for name in failed for slash in re.finditer("/", name)}
    entries = {name: _failure(package, name, failed[name], tally.places) for name in failed}
    own = [tally.add(each) for name, each in entries.items() if each.cause or name not in parents]
    tally.state(len(own))
    crash = output[len(above(_CRASH, output)) :]
    build_errors_shown = verdict.endswith(" failed]") and tally.entries
    is_blamed = any(_is_own_panic(printed) for printed in failed.values())
    if crash and not is_blamed:  # a timeout names no test
        _describe_crash(tally.add(Draft(package)), crash, tally.places)
    elif not own and not build_errors_shown:
        tally.trouble(package, verdict)
    tally.partial |= not own or bool(crash) or "FAIL" not in output  # the binary's own verdict


def _failure(package: str, name: str, printed: list[str], places: Places) -> Draft:
    entry = Draft(f"{package}::{name}")
    lines = above(f"{_CRASH}|FAIL$", printed)
    if not name.startswith("Example"):  # an example's output is not indented
        lines = [line for line in lines if line.startswith("    ")]
    entry.say(*(re.sub(_LOGGED, "", line) for line in lines))
    if _is_own_panic(printed):
        _describe_crash(entry, printed[len(above(_CRASH, printed)) :], places)
    logged = matches(_LOGGED, lines)
    if logged and not entry.frames and (folder := _folder(package, places)):
        file = os.path.join(folder, logged[-1][1])  # it may be another package's
        entry.frame(places.inside(file) if os.path.isfile(file) else None, logged[-1][2])
    return entry


def _is_own_panic(printed: list[str]) -> bool:
    """A test that panics is reported just before its panic."""
    return any("[recovered" in crash.string for crash in matches(_CRASH, printed)[:1])


def _describe_crash(entry: Draft, lines: list[str], places: Places) -> None:
    entry.say(lines[0], *(found.string for found in matches(r"\t\tTest|\trunning tests", lines)))
    for frame in matches(r"\t(/.+\.go):(\d{1,9})", lines):
        entry.frame(places.own(frame[1]), frame[2])


def _folder(package: str, places: Places) -> str | None:
    """Go prints only a test file's name, so find its folder from the module's."""
    if not (folder := places.above("go.mod")):
        return None
    module = re.search(r'(?m)^module\s+"?([^\s"]+)', places.read(f"{folder}/go.mod"))
    if module and f"{package}/".startswith(f"{module[1]}/"):
        return folder + package.removeprefix(module[1])
    return None
