"""What a project leaves out of its own coverage, by its settings and by comments."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache

from loopctl.checks.coverage.statements import Statement
from loopctl.shell import disk
from loopctl.system import documents

# In the order in which coverage.py tries them.
_SETTINGS_FILES = (".coveragerc", ".coveragerc.toml", "setup.cfg", "tox.ini", "pyproject.toml")
_PATTERNS = ("exclude_lines", "exclude_also")
_ALWAYS = (r"(?i)#\s*pragma[:\s]?\s*no\s*cover", r"if (\w+\.)?TYPE_CHECKING:", "LCOV_EXCL_LINE")
_COMPILED = r"^ *@(\w+\.)*(n?jit|(gu)?vectorize|cfunc)\b"  # Numba and Triton run no Python lines
_SCRIPT_TOOLS = r"(?:istanbul|[cv]8|node:coverage) "
# Comments that exclude the statement after them, and those that exclude all up to their partner.
_NEXT = rf"{_SCRIPT_TOOLS}ignore (?:next|if|else)(?: (\d{{1,4}}))?"
_SPANS = (
    rf"{_SCRIPT_TOOLS}(?:ignore start|disable).*?(?:{_SCRIPT_TOOLS}(?:ignore stop|enable)|\Z)"
    rf"|\A.*?{_SCRIPT_TOOLS}ignore file.*"
)

CoverageSettings = Mapping[str, list[str]]


def settings_for(root: str, path: str) -> tuple[str, CoverageSettings]:
    """coverage.py's settings that lie nearest above a Python file, and their directory."""
    folder = path
    while folder and path.endswith(".py"):
        folder = os.path.dirname(folder)
        for name in _SETTINGS_FILES:
            if found := _parse(name, disk.reader(root)(os.path.join(folder, name))):
                return folder, found
    return "", {}


@lru_cache(maxsize=16)  # most changed files share their settings
def _parse(name: str, text: str | None) -> CoverageSettings:
    document = documents.load(name, text)
    settings: dict[str, list[str]] = defaultdict(list)
    for section in ("run", "report"):
        title = section if "coveragerc" in name else f"coverage:{section}"
        table = documents.table(document, "tool", "coverage", section)
        table |= documents.table(document, title)
        for key, value in table.items():
            if isinstance(value, str):
                value = re.split(r"\n" if key in _PATTERNS else r"[\n,]", value)
            settings[key] += filter(None, (str(each).strip() for each in documents.listed(value)))
    return settings


def omits(folder: str, settings: CoverageSettings, path: str) -> bool:
    """Whether these settings, which lie in `folder`, leave the whole file out.

    `source` and `include` do not: a list that is out of date would hide new code without a word.
    """
    inner = os.path.relpath(path, folder or ".")

    def matches(pattern: str) -> bool:
        pattern = pattern.removeprefix("./").replace("**/", "*").replace("/**", "/*")
        names = (inner, f"/{inner}", os.path.basename(inner))
        return any(fnmatchcase(name, pattern) for name in names)

    return any(map(matches, settings.get("omit", ())))


def excluded(settings: CoverageSettings, text: str, statements: Sequence[Statement]) -> set[int]:
    """The lines that are left out. A mark on a statement's own lines covers all that it holds."""
    marked = set(_marked(settings, text.replace("\r\n", "\n")))
    starts = sorted(each.lines[0] for each in statements if each.lines)
    for comment in re.finditer(_NEXT, text):
        line = text.count("\n", 0, comment.start()) + 1
        marked.update(range(line + 1, line + 1 + int(comment[1] or 0)))
        marked.add(next((start for start in starts if start >= line), line))
    found = set(marked)
    for at, statement in enumerate(statements):
        if marked.intersection(statement.lines):
            found.update(range(statement.lines[0], _end_of_clause(statements, at) + 1))
    return found


def _marked(settings: CoverageSettings, text: str) -> Iterator[int]:
    own = (pattern for key in _PATTERNS for pattern in settings.get(key, ()))
    for pattern in (*_ALWAYS, _COMPILED, *own, f"(?s){_SPANS}"):
        with suppress(re.error):
            for match in re.finditer(pattern, text, re.MULTILINE):
                first = text.count("\n", 0, match.start()) + 1
                yield from range(first, first + match[0].rstrip().count("\n") + 1)


def _end_of_clause(statements: Sequence[Statement], at: int) -> int:
    """A mark on `if` or `try` does not reach its `else` or `except`."""
    statement = statements[at]
    for inner in statements[at + 1 :]:
        if inner.lines and inner.lines[0] > statement.last:
            break
        is_clause = re.match(r"else:|elif.*:$|except.*:$|finally:", inner.text)
        if is_clause and inner.opens == statement.lines[0]:
            return inner.lines[0] - 1
    return statement.last
