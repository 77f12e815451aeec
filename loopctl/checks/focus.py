"""Fill in a check's `focus` template, so that only the tests that failed run again."""

import os
import re
import shlex
from collections.abc import Iterable, Sequence

from loopctl.core.evidence import Failure

PLACEHOLDERS = ("{ids}", "{files}", "{pattern}", "{packages}")
MOST_TESTS = 100
_LONGEST_COMMAND = 30_000  # characters; Linux allows one argument 128 KiB

# Ids of single tests, unlike those of files that did not load or of compile errors.
_TEST_IDS = {
    "pytest": r"(?P<id>[^:]+::(?P<name>.+))",
    "unittest": r"(?P<id>(?P<name>\w+(?:\.\w+)+))(?: [\[(].*)?",
    "jest": r"(?P<id>.+? › (?P<name>.+))",  # noqa: RUF001
    "vitest": r"(?P<id>[^:]+? > (?P<name>.+))",
    "go": r"(?P<id>(?P<package>[^\s:]+)::(?P<name>\w+))(?:/.*)?",
    "cargo": r"(?P<id>(?P<name>[\w:#]+))(?: #\d+)?",
}
_PLACEHOLDER = "|".join(map(re.escape, PLACEHOLDERS))
# A placeholder, bare or in quotes of its own; else an escape or a quoted string, taken whole.
_PIECE = re.compile(rf"""(?<!\$)(['"]?)({_PLACEHOLDER})\1|\\.|'[^']*'|"(?:\\.|[^"\\])*\"""")


def command(
    template: str, tool: str | None, failures: Sequence[Failure], *, cwd: str = "."
) -> str | None:
    """The command to run in the check's `cwd`, or None if these failures cannot be singled out."""
    if tool not in _TEST_IDS or not 0 < len(failures) <= MOST_TESTS:
        return None
    tests = [test for f in failures if (test := re.fullmatch(_TEST_IDS[tool], f.id))]
    if len(tests) < len(failures):
        return None
    files = [os.path.relpath(f"/{f.path}", f"/{cwd}") for f in failures if f.path]
    values = {
        "{ids}": _words(test["id"] for test in tests),
        "{files}": _words(files) if len(files) == len(failures) else "",
        "{pattern}": shlex.quote(_pattern(test["name"] for test in tests)),
        "{packages}": _words(test["package"] for test in tests) if tool == "go" else "",
    }
    return _fill(template, values)


def for_files(template: str, tool: str | None, files: Sequence[str], *, cwd: str) -> str | None:
    """The command that runs these test files whole, or None if the template cannot name them.

    `files` start at the repository root, and `cwd` is the check's.
    """
    paths = [os.path.relpath(f"/{file}", f"/{cwd}") for file in files]
    if not 0 < len(paths) <= MOST_TESTS or any(path.startswith("../") for path in paths):
        return None
    modules = (path.removesuffix(".py").replace("/", ".") for path in paths)
    folders = (os.path.join(".", os.path.dirname(path)) for path in paths)
    values = {
        "{ids}": _words({"pytest": paths, "unittest": modules}.get(tool or "", ())),
        "{files}": _words(paths) if tool != "go" else "",
        "{pattern}": ".",
        "{packages}": _words(folders) if tool == "go" else "",
    }
    narrows = any(name in template for name in ("{ids}", "{files}", "{packages}"))
    return _fill(template, values) if narrows else None


def _fill(template: str, values: dict[str, str]) -> str | None:
    for piece in _PIECE.finditer(template):
        # Inside a longer quoted string, our quotes would protect nothing.
        quoted = not piece[2] and re.search(rf"(?<!\$)(?:{_PLACEHOLDER})", piece[0])
        if quoted or (piece[2] and not values[piece[2]]):
            return None
    filled = _PIECE.sub(lambda piece: values.get(piece[2], piece[0]), template)
    return filled if len(filled) <= _LONGEST_COMMAND else None


def _words(values: Iterable[str]) -> str:
    """Only a path can start like an option or like pytest's `@file`, so `./` disarms it."""
    safe = (f"./{value}" if value.startswith(("-", "@")) else value for value in values)
    return shlex.join(dict.fromkeys(safe))


def _pattern(names: Iterable[str]) -> str:
    """A regular expression for JavaScript and Go alike."""
    escaped = (re.sub(r"[\\^$.*+?()\[\]{}|]", r"\\\g<0>", name) for name in dict.fromkeys(names))
    # Runners print a separator between suite and test, but match on names joined by a space.
    joined = (re.sub(r" ([>›]) ", r" (\1 )?", name) for name in escaped)  # noqa: RUF001
    return f"^ ?({'|'.join(joined)})$"
