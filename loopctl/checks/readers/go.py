"""go test, build and vet. An id is `package::Test/subtest`."""

import os
import re
from collections.abc import Iterator

from loopctl.checks.readers.places import Places
from loopctl.checks.readers.tally import Draft, Tally

_RESULT = re.compile(r"(?:.*?)--- (FAIL|PASS|SKIP): (\S+) \([\d.]+s\)$")
_SWITCH = re.compile(r"=== (?:RUN|CONT|NAME|PAUSE) +(\S+)")
_PACKAGE = re.compile(r"(FAIL|ok  )\t(\S+)(.*)")
_LOGGED = re.compile(r" +([^\s:]+\.go):(\d{1,9}): ?(.*)")
_FRAME = re.compile(r"\t(/.+\.go):(\d{1,9})")
# golangci-lint's lines look the same, but end with a linter's name.
_DIAGNOSTIC = re.compile(r"(?:vet: )?([^\s:]+\.go):(\d{1,9}):(\d+): (?!.* \([a-z]\w+\)$)(.+)")


class _Package:
    """One test binary's output. Its name comes last."""

    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self.running: dict[str, Draft] = {}  # with -v, a test's output comes before its result
        self.failed: dict[str, Draft] = {}
        self.files: dict[str, tuple[str, str]] = {}  # where each test last logged
        self.current: Draft | None = None
        self.crash: Draft | None = None
        self.counted = False  # without -v only failures are listed, which is no total
        self.ended = False  # the binary printed its own verdict

    def read(self, line: str) -> bool:
        """Whether the line was this package's."""
        if switch := _SWITCH.match(line):
            self.current = self.running.setdefault(switch[1], Draft(switch[1]))
        elif "--- " in line and (result := _RESULT.match(line)):
            self._conclude(*result.groups())
        elif line == "FAIL":
            self.ended = True
        elif self.crash:
            if frame := _FRAME.match(line):
                self.crash.frame(self.tally.places.own(frame[1]), frame[2])
            elif line.startswith(("\t\tTest", "\trunning tests")):
                self.crash.say(line)
        elif line.startswith(("panic: ", "fatal error: ")):
            # A test that panics is reported just before its panic; a timeout names no test.
            blamed = self.current if self.current and self.current.id in self.failed else None
            self.crash = blamed if blamed and "[recovered" in line else Draft()
            self.crash.say(line)
        else:
            return self._read_output(line)
        return True

    def _read_output(self, line: str) -> bool:
        test = self.current
        if not test or not (line.startswith("    ") or test.id.startswith("Example")):
            return False
        if logged := _LOGGED.match(line):
            self.files[test.id] = (logged[1], logged[2])
        test.say(logged[3] if logged else line)
        return True

    def _conclude(self, outcome: str, name: str) -> None:
        entry = self.running.pop(name, None)
        if entry:
            self.counted = True
            self.tally.count(outcome != "SKIP", outcome == "SKIP")
        failed = outcome == "FAIL"
        self.current = self.failed.setdefault(name, entry or Draft(name)) if failed else None

    def finish(self, package: str, verdict: str) -> None:
        """`verdict` is the package's last line, if it failed."""
        tally = self.tally
        failed = self._own_failures() if verdict else []
        folder = _folder(package, tally.places) if failed else None
        for entry in failed:
            name, line = self.files.get(entry.id, ("", ""))
            # The file in which it logged may be another package's.
            if folder and not entry.frames and os.path.isfile(file := os.path.join(folder, name)):
                entry.frame(tally.places.inside(file), line)
            entry.id = f"{package}::{entry.id}"
            tally.add(entry)
        tally.state(len(failed))
        if verdict:
            self._explain(package, verdict, named=bool(failed))

    def _own_failures(self) -> list[Draft]:
        """A parent fails with its subtests. A subtest's name may hold slashes of its own."""
        parents = {
            name[: slash.start()] for name in self.failed for slash in re.finditer("/", name)
        }
        return [entry for name, entry in self.failed.items() if entry.cause or name not in parents]

    def _explain(self, package: str, verdict: str, named: bool) -> None:
        """Account for a failed package where its tests do not."""
        build_errors_shown = verdict.endswith(" failed]") and self.tally.entries
        if self.crash and not self.crash.id:
            self.crash.id = package
            self.tally.add(self.crash)
        elif not named and not build_errors_shown:
            self.tally.trouble(package, verdict)
        self.tally.partial |= not (self.ended and named and not self.crash)


def _folder(package: str, places: Places) -> str | None:
    """Go prints only a test file's name, so find its folder from the module's."""
    if not (folder := places.above("go.mod")):
        return None
    module = re.search(r'(?m)^module\s+"?([^\s"]+)', places.read(f"{folder}/go.mod"))
    if module and f"{package}/".startswith(f"{module[1]}/"):
        return folder + package.removeprefix(module[1])
    return None


def go(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    package = _Package(tally)
    for line in lines:
        if line.endswith(("\t[no test files]", " [no tests to run]")):
            tally.count(0, 0)
        if end := _PACKAGE.match(line):
            package.finish(end[2], line if end[1] == "FAIL" else "")
            tally.uncounted |= not package.counted and not line.endswith("[no tests to run]")
            package = _Package(tally)
        elif not package.running and (error := _DIAGNOSTIC.match(line)):
            tally.diagnostic(error[1], error[2], error[3], error[4])
            tally.partial = True
        elif not package.read(line):
            yield line
    if package.failed:  # it was killed, or the binary was run by hand
        package.finish(".", "FAIL")
        tally.partial = True
