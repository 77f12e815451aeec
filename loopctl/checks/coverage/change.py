"""The changed code between two trees, less what the project leaves out of its own coverage."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from loopctl.checks.coverage import statements
from loopctl.checks.coverage.sources import Hits, is_code, is_generated
from loopctl.checks.coverage.statements import Statement
from loopctl.core.coverage import FileRun
from loopctl.shell import disk
from loopctl.shell.taskfiles import upwards
from loopctl.system import documents
from loopctl.workspace import trees
from loopctl.workspace.repo import Repo

MAX_SOURCE_BYTES = 2**20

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


class ChangedFile(NamedTuple):
    statements: list[Statement]
    written: set[int]  # the positions of those that count as changed code

    def run(self, hits: Hits) -> FileRun:
        ran, unrun, apart = set(), [], []
        follows_unchanged = False
        for at, (_, lines, executable, *_) in enumerate(self.statements):
            if not executable or (hits.listed is not None and hits.listed.isdisjoint(lines)):
                continue
            if at in self.written:
                if hits.ran.isdisjoint(lines):
                    unrun.append(lines)
                else:
                    ran.add(lines[0])
                if follows_unchanged:
                    apart.append(lines[0])
            follows_unchanged = at not in self.written
        return FileRun(tuple(sorted(ran)), tuple(unrun), hits.loaded, tuple(apart))


@lru_cache(maxsize=4)  # each check asks about the same change
def read(
    repo: Repo, base: str, tree: str, suffixes: frozenset[str]
) -> dict[str, ChangedFile | str]:
    """Each changed file with one of these endings, or the reason why it cannot be read."""
    changes = [c for c in trees.changes(repo, base, tree) if c.path.endswith(tuple(suffixes))]
    changes = [change for change in changes if is_code(change.path)]
    blobs = trees.read(repo, (side for c in changes for side in (c.old, c.new)), MAX_SOURCE_BYTES)
    found: dict[str, ChangedFile | str] = {}
    old, new, texts = {}, {}, {}
    for path, before, after in changes:
        if before and before.oid in blobs:
            old[path] = statements.parse(path, blobs[before.oid]) or []
        if not after:
            continue
        if after.oid not in blobs or blobs[after.oid].startswith(trees.NOT_STORED):
            found[path] = f"the file is larger than {MAX_SOURCE_BYTES >> 20} MiB"
        elif (parsed := statements.parse(path, blobs[after.oid])) is None:
            found[path] = "loopctl cannot parse the file"
        else:
            new[path], texts[path] = parsed, blobs[after.oid]
    for path, written in statements.written(old, new).items():
        if written:
            written -= _left_out(repo.root, path, texts[path], new[path])
        found[path] = ChangedFile(new[path], written)
    return found


def _left_out(root: str, path: str, source: bytes, parsed: Sequence[Statement]) -> set[int]:
    """The positions of the statements that do not count."""
    folder, settings = _settings_for(root, path)
    # `source` and `include` are not read: a list that is out of date would silently hide new code.
    inner = os.path.relpath(path, folder)
    if is_generated(source) or any(_omits(pattern, inner) for pattern in settings.get("omit", ())):
        return set(range(len(parsed)))
    lines = _excluded(settings, source.decode(errors="replace"), parsed)
    return {at for at, each in enumerate(parsed) if lines.intersection(each.lines[:1])}


def _settings_for(root: str, path: str) -> tuple[str, CoverageSettings]:
    """coverage.py's settings that lie nearest above a Python file, and their directory."""
    for folder in upwards(os.path.dirname(path)) if path.endswith(".py") else ():
        for name in _SETTINGS_FILES:
            if found := _parse(name, disk.reader(root)(os.path.join(folder, name))):
                return folder, found
    return ".", {}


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


def _omits(pattern: str, path: str) -> bool:
    pattern = pattern.removeprefix("./").replace("**/", "*").replace("/**", "/*")
    return any(fnmatchcase(name, pattern) for name in (path, f"/{path}", os.path.basename(path)))


def _excluded(settings: CoverageSettings, text: str, parsed: Sequence[Statement]) -> set[int]:
    """The lines that are left out. A mark on a statement's own lines covers all that it holds."""
    marked = set(_marked(settings, text.replace("\r\n", "\n")))
    starts = sorted(each.lines[0] for each in parsed if each.lines)
    for comment in re.finditer(_NEXT, text):
        line = text.count("\n", 0, comment.start()) + 1
        marked.update(range(line + 1, line + 1 + int(comment[1] or 0)))
        marked.add(next((start for start in starts if start >= line), line))
    found = set(marked)
    for at, statement in enumerate(parsed):
        if marked.intersection(statement.lines):
            found.update(range(statement.lines[0], _end_of_clause(parsed, at) + 1))
    return found


def _marked(settings: CoverageSettings, text: str) -> Iterator[int]:
    own = (pattern for key in _PATTERNS for pattern in settings.get(key, ()))
    for pattern in (*_ALWAYS, _COMPILED, *own, f"(?s){_SPANS}"):
        with suppress(re.error):
            for match in re.finditer(pattern, text, re.MULTILINE):
                first = text.count("\n", 0, match.start()) + 1
                yield from range(first, first + match[0].rstrip().count("\n") + 1)


def _end_of_clause(parsed: Sequence[Statement], at: int) -> int:
    """A mark on `if` or `try` does not reach its `else` or `except`."""
    statement = parsed[at]
    for inner in parsed[at + 1 :]:
        if inner.lines and inner.lines[0] > statement.last:
            break
        is_clause = re.match(r"else:|elif.*:$|except.*:$|finally:", inner.text)
        if is_clause and inner.opens == statement.lines[0]:
            return inner.lines[0] - 1
    return statement.last
