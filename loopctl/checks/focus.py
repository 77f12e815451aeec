"""Fill in a check's `focus` template, so that only some of its tests run."""
# ruff: noqa: RUF001

import os
import re
import shlex
from collections.abc import Callable, Sequence
from typing import NamedTuple

from loopctl.core.evidence import Failure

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
    # For a whole test file. These templates take `file`, `module` and `stem`.
    file_id: str = ""
    file_name: str = ""  # for {pattern}, where a file holds the class of its name


_NUMBER = r"(?: #\d+)?"  # of a namesake
_RUNNERS = {
    "pytest": _Runner(r"(?P<id>[^:]+::(?P<name>.+))", "{id}", file_id="{file}"),
    "unittest": _Runner(r"(?P<name>\w+(?:\.\w+)+)(?: [\[(].*)?", "{name}", file_id="{module}"),
    "jest": _Runner(r"(?P<id>.+? › (?P<name>.+))", "{id}"),
    "vitest": _Runner(r"(?P<id>[^:]+? > (?P<name>.+))", "{id}"),
    "mocha": _Runner(r'(?!.*" hook\b)(?:[^:]+?\.[cm]?[jt]sx? > )?(?P<name>.+)'),
    "playwright": _Runner(r".+ › (?P<name>.+)", "{file}:{line}", file_id="{file}"),
    "rspec": _Runner(r"[^:]+? > (?P<name>.+)", "{file}:{line}", _any_of, file_id="{file}"),
    "minitest": _Runner(r"(?P<name>.+?#test_.*)", pattern=_minitest),
    "phpunit": _Runner(r"(?P<name>[\w\\]+::\w+).*", pattern=_phpunit, file_id="{file}"),
    "surefire": _Runner(r"(?P<name>[\w.]+)[\w$]*#.+", pattern=_surefire, file_name="{stem}"),
    "gradle": _Runner(r"(?P<name>[\w.]+) > .+", "--tests={name}*", file_id="--tests={stem}*"),
    "ctest": _Runner(r"(?P<name>.+?)(?: > .+)?", pattern=lambda names: f"^({_any_of(names)})$"),
    "gtest": _Runner(r"(?P<name>\S+\.\S+)", pattern=":".join),
    "dotnet": _Runner(rf"(?:.+? > )?(?P<name>[\w.+]+)(?: ?\(.*)?{_NUMBER}", pattern=_dotnet),
    "go": _Runner(r"(?P<id>(?P<package>[^\s:]+)::(?P<name>\w+))(?:/.*)?", "{id}"),
    "cargo": _Runner(rf"(?P<name>[\w:#]+)(?: \(-.+\))?{_NUMBER}", "{name}"),
}
_PLACEHOLDER = "|".join(map(re.escape, PLACEHOLDERS))
# A placeholder, bare or in quotes of its own; else an escape or a quoted string, taken whole.
_PIECE = re.compile(rf"""(?<!\$)(['"]?)({_PLACEHOLDER})\1|\\.|'[^']*'|"(?:\\.|[^"\\])*\"""")


def command(
    template: str, tool: str | None, failures: Sequence[Failure], *, cwd: str = "."
) -> str | None:
    """The command to run in the check's `cwd`, or None if these failures cannot be singled out."""
    runner = _RUNNERS.get(tool or "")
    if not runner or not 0 < len(failures) <= MOST_TESTS:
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


def for_files(template: str, tool: str | None, files: Sequence[str], *, cwd: str) -> str | None:
    """The command that runs these test files whole, or None if the template cannot name them.

    `files` start at the repository root, and `cwd` is the check's.
    """
    runner = _RUNNERS.get(tool or "", _Runner(""))
    tests = [_file(_from(cwd, file)) for file in files]
    if not 0 < len(tests) <= MOST_TESTS or any(test["file"].startswith("../") for test in tests):
        return None
    values = {
        "{ids}": _each(runner.file_id, tests),
        "{files}": _each("{file}", tests) if tool != "go" else "",
        "{pattern}": ".",
        "{packages}": _each("{folder}", tests) if tool == "go" else "",
    }
    if runner.file_name:
        names = [runner.file_name.format_map(test) for test in tests]
        return _fill(template, values | {"{pattern}": shlex.quote(runner.pattern(names))})
    narrows = any(name in template for name in ("{ids}", "{files}", "{packages}"))
    return _fill(template, values) if narrows else None


def _test(runner: _Runner, failure: Failure, cwd: str) -> dict[str, str]:
    """What is known of a failed test. Empty if the failure is not one test's."""
    if not (id := re.fullmatch(runner.test, failure.id)):
        return {}
    test = id.groupdict("")
    if failure.path:
        test["file"] = _from(cwd, failure.path)
    if failure.line:
        test["line"] = str(failure.line)
    return test


def _file(path: str) -> dict[str, str]:
    bare = os.path.splitext(path)[0]
    folder = os.path.join(".", os.path.dirname(path))
    module, stem = bare.replace("/", "."), os.path.basename(bare)
    return {"file": path, "folder": folder, "module": module, "stem": stem}


def _from(cwd: str, path: str) -> str:
    return os.path.relpath(f"/{path}", f"/{cwd}")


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
