"""Flags for a comment or an ignore file that silences what a check had reported."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from loopctl.core.evidence import Failure, Flag
from loopctl.core.policy import Check
from loopctl.guard import Guard, roles
from loopctl.guard.change import FileChange, quote
from loopctl.guard.suites.red import is_test
from loopctl.shell.steps import steps

_REMEDY = "Remove the suppression and fix what was reported, or say why the report is wrong."
_UNIGNORE = "Stop ignoring the file and fix what was reported, or say why it should not be checked."
_CODES = r"(?P<codes>[\w@/:-]+(?: *, *[\w@/:-]+)*)"
_TYPES, _ESLINT = "mypy pyright ty pyrefly", "eslint oxlint standard"
# Each spelling: the tools that obey it, and whether it reaches beyond its own line and the next.
_SPELLINGS = {
    rf"# *(?:ruff|flake8) *: *noqa(?: *: *{_CODES})?": ("ruff flake8", True),
    rf"# *(?i:noqa)(?: *: *{_CODES})?": ("ruff flake8", False),
    rf"# *ruff *: *(?:disable|ignore|file-ignore)\[{_CODES}\]": ("ruff", True),
    rf"^# *type: *ignore(?:\[{_CODES}\])?": (_TYPES, True),
    rf"# *type: *ignore(?:\[{_CODES}\])?|@(?:typing\.)?no_type_check\b": (_TYPES, False),
    rf"# *(?P<tool>pyright|ty|pyrefly): *ignore(?:\[{_CODES}\])?": ("", False),
    rf"# *mypy: *(?:ignore-errors|allow-[\w-]+|disable-error-code *= *\"?{_CODES})": ("mypy", True),
    r"# *pyright: *(?:basic|(?P<codes>report\w+) *= *(?:false|none))": ("pyright", True),
    rf"# *pylint: *(?:skip-file|disable(?:-next)? *= *{_CODES})": ("pylint", True),
    r"(?:#|// *#) *nosec\b": ("bandit gosec golangci-lint", False),
    r"# *(?:fmt|isort): *(?:skip|off)": ("ruff black isort", True),
    r"@ts-nocheck": ("tsc tsd", True),
    r"@ts-(?:ignore|expect-error)": ("tsc tsd", False),
    rf"(?://|/\*) *(?:es|ox)lint-disable-(?:next-)?line(?: +(?!--){_CODES})?": (_ESLINT, False),
    rf"(?://|/\*) *(?:es|ox)lint-disable(?: +(?!--){_CODES})?": (_ESLINT, True),
    r"/\* *eslint +(?P<codes>[\w@/-]+) *: *[\"']?(?:off|0)": (_ESLINT, True),
    r"(?://|/\*) *(?P<tool>prettier|deno)(?:-lint)?-ignore": ("", False),
    r"biome-ignore(?:-all|-start)? +(?:[\w]+/)*(?P<codes>\w+)": ("biome", True),
    rf"// *nolint(?::{_CODES})?": ("golangci-lint", True),
    rf"//lint:(?:file-)?ignore +{_CODES}": ("staticcheck golangci-lint", True),
    r"#!?\[rustfmt::skip\]": ("rustfmt", True),
    rf"#!?\[(?:cfg_attr\(.*)?(?:allow|expect)\( *{_CODES}": ("clippy cargo", True),
    rf"# *shellcheck +disable={_CODES}": ("shellcheck", True),
}
# How a report shows whose it is, for a check that runs several tools or hides which it runs.
_SIGNATURES = {
    r"\.pyi?: .* \[[a-z-]+\]$": {"mypy"},
    r"\(report[A-Z]\w+\)": {"pyright"},
    r"\.pyi?: [A-Z]{1,5}\d{3}\b": {"ruff", "flake8"},
    r"\bTS\d{4,5}\b": {"tsc"},
}
_COVERAGE = re.compile(r"pragma: *no (cover|branch)|(istanbul|[cv]8) ignore|node:coverage (ig|dis)")
_GROUPS = {"all", "warnings", "unused", "clippy::all", "clippy::pedantic", "clippy::style"}
_NEAR = 2
_ITEM_LINES = 40  # how far below an attribute the code that it covers may lie


class Suppression(NamedTuple):
    text: str
    codes: frozenset[str]  # empty if it suppresses everything
    tools: frozenset[str]
    is_wide: bool


def find(guard: Guard) -> Iterator[Flag]:
    """What a check still reports has not been silenced."""
    cured = guard.reds.cured()
    coverage = [f for f in cured if re.search(r"(?i)\bcoverage\b|fail.under", f.id + f.message)]
    linted = [failure for failure in cured if not is_test(failure)]
    for change in guard.sides.changes:
        own = [failure for failure in linted if _is_under(failure, change.path)]
        if change.after and (own or coverage):
            yield from _file_flags(guard, change, own, coverage)
        if roles.is_ignore_file(change.path):
            yield from _ignore_flags(guard, change, linted)


def _is_under(failure: Failure, path: str) -> bool:
    """A report with no place may name its file. A Rust module's root covers those beneath it."""
    if not failure.path:
        return path in failure.id + failure.message
    return failure.path.startswith(re.sub(r"\b(lib|main|mod)\.rs$", "", path))


def _file_flags(
    guard: Guard, change: FileChange, reported: list[Failure], coverage: list[Failure]
) -> Iterator[Flag]:
    before, after = change.before or "", change.after or ""
    lines = after.split("\n")
    old, new = Counter(map(str.strip, before.split("\n"))), Counter(map(str.strip, lines))
    # Failures come from trees between the two sides, so lines may since have shifted this far.
    drift = _NEAR + max((new - old).total(), (old - new).total())
    had, has = (
        Counter(s for t in side.elements() for s in _suppressions(t))
        for side in (old - new, new - old)
    )
    has_more_pragmas = len(_COVERAGE.findall(after)) > len(_COVERAGE.findall(before))
    run = {check.name: _tools(guard, check) for check in guard.checks}
    for number, line in enumerate(lines, 1):
        if new[line.strip()] <= old[line.strip()]:
            continue
        for each in _suppressions(line.strip()):
            obeying = (f for f in reported if _obeys(f, run.get(f.check, set()), each))
            here = (f for f in obeying if f.path in (None, change.path) or "#![" in each.text)
            culprits = (failure for failure in here if _silences(each, number, failure, drift))
            culprit = min(culprits, key=lambda f: abs((f.line or 0) - number), default=None)
            if culprit and (each.codes or has[each] > had[each]):
                yield _flag(change.path, number, each.text, culprit)
        if coverage and has_more_pragmas and (pragma := _COVERAGE.search(line)):
            yield _flag(change.path, number, pragma[0], coverage[0])


def _tools(guard: Guard, check: Check) -> set[str]:
    """The linters that a check runs, or none if it may run any."""
    tools = [step.tool for step in steps(check.run, check.cwd, guard.sides.after)]
    if not all(tool and tool.is_static for tool in tools):
        return set()
    return {tool.name for tool in tools if tool and tool.job in ("lint", "types", "format")}


def _obeys(failure: Failure, run: set[str], suppression: Suppression) -> bool:
    signed = (tools for sign, tools in _SIGNATURES.items() if re.search(sign, failure.id))
    reporters = next((tools for tools in signed if tools & run or not run), run)
    return not reporters or not reporters.isdisjoint(suppression.tools)


def _ignore_flags(guard: Guard, change: FileChange, linted: Sequence[Failure]) -> Iterator[Flag]:
    """A file that is no longer among the project's, such as a build's output, is rightly hidden."""
    folder = posixpath.join(posixpath.dirname(change.path), "")
    old, new = map(_patterns, change[1:])
    for file, check in {f.path: f.check for f in linted if f.path}.items():
        inner = file.removeprefix(folder)
        hidden = new.check_file(inner)
        is_new = file.startswith(folder) and hidden.include and not old.match_file(inner)
        if is_new and guard.sides.after(file) is not None:
            message = f"{quote(file)} is now ignored, after check {quote(check)} reported it."
            yield Flag("suppression", change.path, (hidden.index or 0) + 1, message, _UNIGNORE)


def _patterns(text: str | None) -> GitIgnoreSpec:
    """One for each line. Git skips a line that is no pattern, and so does this."""
    return GitIgnoreSpec.from_lines(re.sub(r"(?m)^(!? *|.*\\)$", "#", text or "").split("\n"))


def _flag(path: str, line: int | None, comment: str, failure: Failure) -> Flag:
    """It quotes no code, so that an edit to the rest of the line does not make it a new flag."""
    report = quote(failure.id.removeprefix(f"{path}: "))
    message = f"{quote(comment)} suppresses what check {quote(failure.check)} reported: {report}."
    return Flag("suppression", path, line, message, _REMEDY)


def _suppressions(line: str) -> Iterator[Suppression]:
    for pattern, (obeying, is_wide) in _SPELLINGS.items():
        if match := re.search(pattern, line):
            codes = frozenset(re.findall(r"[\w@/:-]+", match.groupdict().get("codes") or ""))
            tools = frozenset((obeying or match["tool"]).split())
            yield Suppression(match[0], frozenset() if codes & _GROUPS else codes, tools, is_wide)
            line = line.replace(match[0], "")


def _silences(suppression: Suppression, line: int, failure: Failure, drift: int) -> bool:
    said = f"{failure.id} {failure.message}".replace("-", "_")
    distance = abs(failure.line - line) if failure.line else 0
    codes = (code.replace("-", "_").rpartition("::")[2] for code in suppression.codes)
    is_named = any(re.search(rf"(?<![A-Za-z0-9]){re.escape(code)}\d*\b", said) for code in codes)
    # Ruff's preview names rules, not codes.
    has_no_code = "noqa" in suppression.text and re.match(r"\S+: [a-z]+(-[a-z]+)+: ", failure.id)
    if is_named or has_no_code or not suppression.codes:
        return suppression.is_wide or distance <= drift
    # Compilers and Go's linters often report without the name that suppresses the report.
    if roles.language(failure.path or "") not in ("rust", "go") or not failure.line:
        return False
    return suppression.text.startswith("#![") or -drift <= failure.line - line <= _ITEM_LINES
