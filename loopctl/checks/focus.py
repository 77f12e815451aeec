"""Reruns only a check's failing tests, through its `focus` template."""
# ruff: noqa: RUF001

import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress

from loopctl.checks.execute import Shell
from loopctl.checks.readers.ids import stable
from loopctl.core.errors import LoopctlError
from loopctl.core.evidence import Failure, Result, without_row
from loopctl.core.policy import Check
from loopctl.shell import tools

MOST_TESTS = 100
_LONGEST_COMMAND = 30_000  # characters; Linux allows one argument 128 KiB

_PLACEHOLDER = r"\{(?:ids|files|pattern|packages)\}"
# A placeholder, bare or in quotes of its own; else an escape or a quoted string, taken whole.
_PIECE = re.compile(rf"""(?<!\$)(['"]?)({_PLACEHOLDER})\1|\\.|'[^']*'|"(?:\\.|[^"\\])*\"""")


def fails_alike(shell: Shell, check: Check, red: Result) -> Result | None:
    """The result of running these failing tests alone, if each fails just as it did."""
    if not (script := command(check.focus or "", red.tool, red.failures, cwd=check.cwd)):
        return None
    done = shell.run(script, check)
    if done.how != "exited" or not done.code:
        return None
    found = shell.read(check, done.log, done.code).failures
    if not is_among(red.failures, found):
        return None
    failures = tuple(failure for failure in found if is_among([failure], red.failures))
    again = Result(check.name, "failed", failures, "focused", tool=red.tool)
    return again._replace(seconds=done.seconds, log=done.log, pictures=done.pictures)


def is_among(failures: Sequence[Failure], others: Sequence[Failure]) -> bool:
    """Whether each is one of the others, with the same cause."""
    causes = {other.id: stable(other.message) for other in others}
    return all(causes.get(failure.id) == stable(failure.message) for failure in failures)


def can_pass_alone(shell: Shell, check: Check, red: Result) -> bool:
    """Whether they do on the base. Some tests pass only after others, and so always fail alone."""
    from loopctl.checks import copy

    script = command(check.focus or "", red.tool, red.failures, cwd=check.cwd)
    if not script or not shell.change:
        return False
    alone = check._replace(run=script)
    with suppress(LoopctlError), copy.runner(shell, shell.change[0], alone) as run:
        result = run()
        too_few = result.counts and result.counts.ran < len(red.failures)
        return result.status == "passed" and not too_few
    return False


def command(
    template: str, tool: str | None, failures: Sequence[Failure], *, cwd: str = "."
) -> str | None:
    """The command to run in the check's `cwd`, or None if these failures cannot be singled out."""
    row = tools.named(tool or "")
    runner = row.ids if row else None
    if not template or not runner or not 0 < len(failures) <= MOST_TESTS:
        return None
    tests = [_test(runner, failure, cwd) for failure in failures]
    if not all(tests):
        return None
    names = dict.fromkeys(name for test in tests for name in _spellings(test["name"]))
    values = {
        "{ids}": _each(runner.word, tests),
        "{files}": _each("{file}", tests),
        "{pattern}": shlex.quote(_pattern(runner, list(names))),
        "{packages}": _each("{package}", tests),
    }
    return _fill(template, values)


def _pattern(runner: tools.Ids, names: list[str]) -> str:
    if runner.listed:
        return "".join(map(runner.listed.format, names))[:-1]
    return runner.regex.format("|".join(map(_escape, names)))


def _escape(name: str) -> str:
    """For the regular expressions of JavaScript, Go, Ruby, PHP and CMake alike."""
    escaped = re.sub(r"[\\^$.*+?()\[\]{}|]", r"\\\g<0>", name.replace(" \\> ", " > "))
    # Runners print a separator between suite and test, but match on names joined by a space.
    escaped = re.sub(r" ([>›])(?= )", r"( \1)?", escaped)
    return escaped.replace("#test_", "#test_([0-9]+_)?")  # minitest numbers its specs


def _test(runner: tools.Ids, failure: Failure, cwd: str) -> dict[str, str]:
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
    return name, re.sub(r" #\d+$", "", name)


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
