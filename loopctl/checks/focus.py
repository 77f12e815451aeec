"""Reruns only a check's failing tests, through its `focus` template."""
# ruff: noqa: RUF001

import os
import re
import shlex
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from loopctl.checks.execute import Shell
from loopctl.checks.readers import Reading, read_log
from loopctl.checks.readers.ids import stable, without_row
from loopctl.core.evidence import Failure, Result
from loopctl.core.policy import Check

PLACEHOLDERS = ("{ids}", "{files}", "{pattern}", "{packages}")
MOST_TESTS = 100
_LONGEST_COMMAND = 30_000  # characters; Linux allows one argument 128 KiB


def _escape(name: str) -> str:
    """For the regular expressions of JavaScript, Go, Ruby, PHP and CMake alike."""
    return re.sub(r"[\\^$.*+?()\[\]{}|]", r"\\\g<0>", name)


def _titles(names: list[str]) -> str:
    # Runners print a separator between suite and test, but match on names joined by a space.
    escaped = (_escape(name.replace(" \\> ", " > ")) for name in names)
    return "^ ?({})$".format("|".join(re.sub(r" ([>›])(?= )", r"( \1)?", e) for e in escaped))


def _any_of(names: list[str]) -> str:
    return "|".join(map(_escape, names))


def _minitest(names: list[str]) -> str:
    return "/^({})$/".format(_any_of(names).replace("#test_", "#test_([0-9]+_)?"))


def _phpunit(names: list[str]) -> str:
    return f"/^({_any_of(names)})\\b/"


def _surefire(names: list[str]) -> str:
    return ",".join(f"{name}*" for name in names)  # with their nested classes


def _dotnet(names: list[str]) -> str:
    return "|".join(f"FullyQualifiedName~{name}" for name in names)


class _Runner(NamedTuple):
    """How to select a runner's tests. The templates take `file`, `line` and the id's groups."""

    test: str  # the id of a single test, unlike that of a build error or a file that did not load
    id: str = ""  # a word of {ids}
    pattern: Callable[[list[str]], str] = _titles  # {pattern}, from the ids' `name` groups


_NUMBER = r"(?: #\d+)?"  # of a namesake
_RUNNERS = {
    "pytest": _Runner(r"(?P<id>[^:]+::(?P<name>.+))", "{id}"),
    "unittest": _Runner(r"(?P<name>\w+(?:\.\w+)+)(?: [\[(].*)?", "{name}"),
    "jest": _Runner(r"(?P<id>.+? › (?P<name>.+))", "{id}"),
    "vitest": _Runner(r"(?P<id>[^:]+? > (?P<name>.+))", "{id}"),
    "mocha": _Runner(r'(?!.*" hook\b)(?:[^:]+?\.[cm]?[jt]sx? > )?(?P<name>.+)'),
    "playwright": _Runner(r".+ › (?P<name>.+)", "{file}:{line}"),
    "rspec": _Runner(r"[^:]+? > (?P<name>.+)", "{file}:{line}", _any_of),
    "minitest": _Runner(r"(?P<name>.+?#test_.*)", pattern=_minitest),
    "phpunit": _Runner(r"(?P<name>[\w\\]+::\w+).*", pattern=_phpunit),
    "surefire": _Runner(r"(?P<name>[\w.]+)[\w$]*#.+", pattern=_surefire),
    "gradle": _Runner(r"(?P<name>[\w.]+) > .+", "--tests={name}*"),
    "ctest": _Runner(r"(?P<name>.+?)(?: > .+)?", pattern=lambda names: f"^({_any_of(names)})$"),
    "gtest": _Runner(r"(?P<name>\S+\.\S+)", pattern=":".join),
    "dotnet": _Runner(rf"(?:.+? > )?(?P<name>[\w.+]+)(?: ?\(.*)?{_NUMBER}", pattern=_dotnet),
    "go": _Runner(r"(?P<id>(?P<package>[^\s:]+)::(?P<name>\w+))(?:/.*)?", "{id}"),
    "cargo": _Runner(rf"(?P<name>[\w:#]+)(?: \(-.+\))?{_NUMBER}", "{name}"),
}
_PLACEHOLDER = "|".join(map(re.escape, PLACEHOLDERS))
# A placeholder, bare or in quotes of its own; else an escape or a quoted string, taken whole.
_PIECE = re.compile(rf"""(?<!\$)(['"]?)({_PLACEHOLDER})\1|\\.|'[^']*'|"(?:\\.|[^"\\])*\"""")


def fails_alike(shell: Shell, check: Check, red: Result) -> Result | None:
    """The result of running these failing tests alone, if each fails just as it did."""
    if not (script := command(check.focus or "", red.tool, red.failures, cwd=check.cwd)):
        return None
    done = shell.run(script, check)
    if done.how != "exited" or not done.code:
        return None
    again = red._replace(how="focused", seconds=done.seconds, log=done.log, pictures=done.pictures)
    found = _read(shell, check, done.log, done.code).failures
    if not is_among(red.failures, found):
        return None
    ids = {failure.id for failure in red.failures}
    return again._replace(failures=tuple(f for f in found if f.id in ids), counts=None)


def is_among(failures: Sequence[Failure], others: Sequence[Failure]) -> bool:
    """Whether each is one of the others, with the same cause."""
    causes = {other.id: stable(other.message) for other in others}
    return all(causes.get(failure.id) == stable(failure.message) for failure in failures)


def can_pass_alone(shell: Shell, check: Check, red: Result) -> bool:
    """Whether they do on the base. Some tests pass only after others, and so always fail alone."""
    from loopctl import sandbox

    script = command(check.focus or "", red.tool, red.failures, cwd=check.cwd)
    if not script or not shell.change:
        return False
    env = {k: v for k, v in shell.environment(check).items() if k not in ("HOME", "TMPDIR")}
    limits = sandbox.Limits(seconds=min(check.timeout, shell.deadline - time.monotonic()))
    log = shell.new_log(check)
    with suppress(sandbox.Unavailable), sandbox.Sandbox(shell.repo) as box:
        ran = box.run(script, shell.change[0], env=env, cwd=check.cwd, limits=limits, log=log)
        reading = _read(shell, check, log, ran.code)
        too_few = reading.no_tests or (reading.counts and reading.counts.ran < len(red.failures))
        return not (ran.code or too_few or reading.masked)
    return False


def _read(shell: Shell, check: Check, log: str, code: int) -> Reading:
    root, cwd = shell.repo.root, shell.directory(check)
    return read_log(log, check=check.name, root=root, cwd=cwd, failed=code != 0)


def command(
    template: str, tool: str | None, failures: Sequence[Failure], *, cwd: str = "."
) -> str | None:
    """The command to run in the check's `cwd`, or None if these failures cannot be singled out."""
    runner = _RUNNERS.get(tool or "")
    if not template or not runner or not 0 < len(failures) <= MOST_TESTS:
        return None
    tests = [_test(runner, failure, cwd) for failure in failures]
    if not all(tests):
        return None
    names = dict.fromkeys(name for test in tests for name in _spellings(test["name"]))
    values = {
        "{ids}": _each(runner.id, tests),
        "{files}": _each("{file}", tests),
        "{pattern}": shlex.quote(runner.pattern(list(names))),
        "{packages}": _each("{package}", tests),
    }
    return _fill(template, values)


def _test(runner: _Runner, failure: Failure, cwd: str) -> dict[str, str]:
    """What is known of a failed test. Empty if the failure is not one test's."""
    if not (id := re.fullmatch(runner.test, without_row(failure.id))):
        return {}
    test = id.groupdict("")
    if failure.path:
        test["file"] = os.path.relpath(f"/{failure.path}", f"/{cwd}")
    if failure.line:
        test["line"] = str(failure.line)
    return test


def _spellings(name: str) -> tuple[str, str]:
    """A closing ` #2` may be part of the title, or the number of a namesake."""
    return name, re.sub(rf"{_NUMBER}$", "", name)


def _each(template: str, tests: list[dict[str, str]]) -> str:
    """A word for each test, or nothing if one of them lacks what `template` takes."""
    needed = set(re.findall(r"{(\w+)}", template))
    if not template or not all(needed <= test.keys() for test in tests):
        return ""
    words = (template.format_map(test) for test in tests)
    return shlex.join(dict.fromkeys(words if template[0] == "-" else map(_disarm, words)))


def _fill(template: str, values: dict[str, str]) -> str | None:
    for piece in _PIECE.finditer(template):
        # Inside a longer quoted string, our quotes would protect nothing.
        quoted = not piece[2] and re.search(rf"(?<!\$)(?:{_PLACEHOLDER})", piece[0])
        if quoted or (piece[2] and not values[piece[2]]):
            return None
    filled = _PIECE.sub(lambda piece: values.get(piece[2], piece[0]), template)
    return filled if len(filled) <= _LONGEST_COMMAND else None


def _disarm(word: str) -> str:
    """Only a path can start like an option or like pytest's `@file`."""
    return f"./{word}" if word.startswith(("-", "@")) else word
