"""What a project leaves out of its own coverage, by its settings and by comments."""

import configparser
import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from loopctl.checks.coverage.statements import Statement

# In the order in which coverage.py tries them, each with the start of its headings.
_SETTINGS_FILES = {
    ".coveragerc": "",
    ".coveragerc.toml": "",
    "setup.cfg": "coverage:",
    "tox.ini": "coverage:",
    "pyproject.toml": "coverage:",
}
_PATTERNS = ("exclude_lines", "exclude_also")
_ALWAYS = (r"(?i)#\s*pragma[:\s]?\s*no\s*cover", r"if (\w+\.)?TYPE_CHECKING:", "LCOV_EXCL_LINE")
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
        for name, prefix in _SETTINGS_FILES.items():
            with suppress(OSError, ValueError, AttributeError, TypeError, configparser.Error):
                if found := _read(os.path.join(root, folder, name), prefix):
                    return folder, found
    return "", {}


def _read(file: str, prefix: str) -> CoverageSettings:
    with open(file, encoding="utf-8-sig") as opened:
        text = opened.read()
    return _parse(text, file.endswith(".toml"), prefix) if not prefix or "coverage" in text else {}


@lru_cache(maxsize=16)  # most changed files share their settings
def _parse(text: str, is_toml: bool, prefix: str) -> CoverageSettings:
    sections: list[Mapping[str, Any]]
    if is_toml:
        data = tomllib.loads(text)
        tables = data.get("tool", {}).get("coverage", {} if prefix else data)
        sections = [tables.get(name, {}) for name in ("run", "report")]
    else:
        ini = configparser.ConfigParser(interpolation=None)
        ini.read_string(text)
        sections = [ini[name] for name in (f"{prefix}run", f"{prefix}report") if name in ini]
    settings: dict[str, list[str]] = {}
    for key, value in (item for section in sections for item in section.items()):
        if isinstance(value, str):
            value = re.split(r"\n" if key in _PATTERNS else r"[\n,]", value)
        values = value if isinstance(value, list) else []
        settings.setdefault(key, []).extend(filter(None, map(str.strip, values)))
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
    for pattern in (*_ALWAYS, *own, f"(?s){_SPANS}"):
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
