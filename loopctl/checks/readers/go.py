"""go test, build and vet. An id is `package::Test/subtest`."""

import os
import re
from collections.abc import Iterator

from loopctl.checks.readers.tally import MOST_FAILURES, Draft, Places, Tally

_RESULT = re.compile(r"(?:.*?)--- (FAIL|PASS|SKIP): (\S+) \([\d.]+s\)$")
_SWITCH = re.compile(r"=== (?:RUN|CONT|NAME|PAUSE) +(\S+)")
_PACKAGE = re.compile(r"(FAIL|ok  )\t(\S+)(.*)")
_LOGGED = re.compile(r" +([^\s:]+\.go):(\d{1,9}): ?(.*)")
_FRAME = re.compile(r"\t(/.+\.go):(\d{1,9})")
_DIAGNOSTIC = re.compile(r"(?:vet: )?([^\s:]+\.go):(\d{1,9}):(\d+): (.+)")


class _Package:
    """One test binary's output. Its name comes last."""

    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self.running: dict[str, Draft] = {}  # with -v, a test's output comes before its result
        self.failed: dict[str, Draft] = {}
        self.files: dict[str, tuple[str, str]] = {}  # where each test last logged
        self.current: Draft | None = None
        self.crash: Draft | None = None
        self.ended = False  # the binary printed its own verdict

    def read(self, line: str) -> bool:
        """Whether the line was this package's."""
        if switch := _SWITCH.match(line):
            if len(self.running) < MOST_FAILURES:
                self.running.setdefault(switch[1], Draft(switch[1]))
            self.current = self.running.get(switch[1])
        elif "--- " in line and (result := _RESULT.match(line)):
            self._conclude(*result.groups())
        elif line == "FAIL":
            self.ended = True
        elif line.startswith(("panic: ", "fatal error: ")) and not self.crash:
            # A test that panics is reported just before its panic; a timeout names no test.
            blamed = self.current if self.current and self.current.id in self.failed else None
            self.crash = blamed if blamed and "[recovered" in line else Draft()
            self.crash.say(line)
        elif self.crash:
            if (frame := _FRAME.match(line)) and not self.crash.line:
                self.crash.frame(self.tally.places.own(frame[1]), frame[2])
            elif line.startswith(("\t\tTest", "\trunning tests")):
                self.crash.say(line)
        elif self.current and (line.startswith("    ") or self.current.id.startswith("Example")):
            if logged := _LOGGED.match(line):
                self.files[self.current.id] = (logged[1], logged[2])
            self.current.say(logged[3] if logged else line)
        else:
            return False
        return True

    def _conclude(self, outcome: str, name: str) -> None:
        entry = self.running.pop(name, None)
        if entry:  # without -v only failures are listed, which is no total
            self.tally.count(outcome != "SKIP", outcome == "SKIP")
        self.current = None
        if outcome != "FAIL":
            self.files.pop(name, None)
        elif len(self.failed) < MOST_FAILURES:
            self.current = self.failed.setdefault(name, entry or Draft(name))
        else:
            self.tally.partial = True

    def finish(self, package: str, verdict: str) -> None:
        """`verdict` is the package's last line, if it failed."""
        tally = self.tally
        folder = _folder(package, tally.places) if self.files else None
        parents = {name.rpartition("/")[0] for name in self.failed}
        own = [e for name, e in self.failed.items() if verdict and (e.cause or name not in parents)]
        for entry in own:
            if entry.id in self.files and folder and not entry.line:
                name, line = self.files[entry.id]
                if os.path.isfile(file := os.path.join(folder, name)):  # not another package's
                    entry.frame(tally.places.inside(file), line)
            entry.id = f"{package}::{entry.id}"
            tally.add(entry)
        tally.state(len(own))
        if self.crash and not self.crash.id and verdict:
            self.crash.id = package
            tally.add(self.crash)
        elif verdict and not own and not (verdict.endswith(" failed]") and tally.entries):
            tally.trouble(package, verdict)
        tally.partial |= bool(verdict) and not (self.ended and own and not self.crash)


def _folder(package: str, places: Places) -> str | None:
    """Go prints only a test file's name, so find its folder from the module's."""
    folder = places.cwd
    while not os.path.isfile(f"{folder}/go.mod"):
        if folder in (places.root, "/"):
            return None
        folder = os.path.dirname(folder)
    with open(f"{folder}/go.mod", encoding="utf-8-sig", errors="replace") as file:
        module = re.search(r'^module\s+"?([^\s"]+)', file.read(65536), re.MULTILINE)
    if module and f"{package}/".startswith(f"{module[1]}/"):
        return folder + package.removeprefix(module[1])
    return None


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    package = _Package(tally)
    for line in lines:
        if end := _PACKAGE.match(line):
            package.finish(end[2], line if end[1] == "FAIL" else "")
            package = _Package(tally)
        elif not package.running and (error := _DIAGNOSTIC.match(line)):
            tally.diagnostic(error[1], error[2], error[3], error[4])
            tally.partial = True
        elif not package.read(line):
            yield line
    if package.failed:  # it was killed, or the binary was run by hand
        package.finish(".", "FAIL")
        tally.partial = True
