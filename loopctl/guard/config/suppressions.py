"""Flags for a suppression comment put on what a check had just reported."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from loopctl.core.evidence import Failure, Flag
from loopctl.guard import roles
from loopctl.guard.change import FileChange, line_of, quote
from loopctl.guard.suites.red import is_test

_REMEDY = "Remove the suppression and fix what was reported, or say why the report is wrong."
_CODES = r"(?P<codes>[\w@/:-]+(?: *, *[\w@/:-]+)*)"
# Each spelling, and whether it reaches beyond its own line and the next.
_SPELLINGS = {
    rf"# *(?:ruff|flake8) *: *noqa(?: *: *{_CODES})?": True,
    rf"# *(?i:noqa)(?: *: *{_CODES})?": False,
    rf"# *ruff *: *(?:disable|ignore|file-ignore)\[{_CODES}\]": True,
    rf"^# *type: *ignore(?:\[{_CODES}\])?": True,
    rf"# *(?:type|pyright|ty|pyrefly): *ignore(?:\[{_CODES}\])?": False,
    rf"# *mypy: *(?:ignore-errors|allow-[\w-]+|disable-error-code *= *\"?{_CODES})": True,
    r"# *pyright: *(?:basic|(?P<codes>report\w+) *= *(?:false|none))": True,
    rf"# *pylint: *(?:skip-file|disable(?:-next)? *= *{_CODES})": True,
    r"# *nosec\b|# *(?:fmt|isort): *skip\b|@(?:typing\.)?no_type_check\b": False,
    r"# *fmt: *off|# *isort: *(?:skip_file|off)|@ts-nocheck|#!?\[rustfmt::skip\]": True,
    rf"(?://|/\*) *(?:es|ox)lint-disable-(?:next-)?line(?: +(?!--){_CODES})?": False,
    rf"(?://|/\*) *(?:es|ox)lint-disable(?: +(?!--){_CODES})?": True,
    r"/\* *eslint +(?P<codes>[\w@/-]+) *: *[\"']?(?:off|0)": True,
    r"@ts-(?:ignore|expect-error)|(?://|/\*) *(?:prettier|deno-lint)-ignore": False,
    r"biome-ignore(?:-all|-start)? +(?:[\w]+/)*(?P<codes>\w+)": True,
    rf"// *nolint(?::{_CODES})?|// *#nosec": True,
    rf"//lint:(?:file-)?ignore +{_CODES}": True,
    rf"#!?\[(?:cfg_attr\(.*)?(?:allow|expect)\( *{_CODES}": True,
    rf"# *shellcheck +disable={_CODES}": True,
}
_COVERAGE = re.compile(r"pragma: *no (cover|branch)|(istanbul|[cv]8) ignore|node:coverage (ig|dis)")
_HINT = re.compile(
    r"(?i)noqa|ignore|disable|lint|nosec|skip|allow|expect|check|fmt|pyright|cover|branch|isort"
)
_GROUPS = {"all", "warnings", "unused", "clippy::all", "clippy::pedantic", "clippy::style"}
_LONGEST_LINE = 10_000  # anything longer is generated
_NEAR = 2
_ITEM_LINES = 40  # how far below an attribute the code that it covers may lie


class Suppression(NamedTuple):
    text: str
    codes: frozenset[str]  # empty if it suppresses everything
    is_wide: bool


def suppression_flags(changes: Sequence[FileChange], red: Sequence[Failure]) -> Iterator[Flag]:
    by_path: dict[str | None, list[Failure]] = defaultdict(list)
    for failure in red:
        by_path[failure.path].append(failure)
    coverage = [f for f in red if re.search(r"(?i)\bcoverage\b|fail.under", f"{f.id} {f.message}")]
    for change in changes:
        # A failure with no place may still name the file in its text.
        unplaced = [f for f in by_path[None] if change.path in f"{f.id} {f.message}"]
        reported = [f for f in by_path[change.path] + unplaced if not is_test(f)]
        if change.after and (reported or coverage):
            yield from _file_flags(change, reported, coverage)
        if roles.name(change.path) in ("lib.rs", "main.rs", "mod.rs"):
            yield from _crate_flags(change, red)


def _file_flags(
    change: FileChange, reported: list[Failure], coverage: list[Failure]
) -> Iterator[Flag]:
    before, after = change.before or "", change.after or ""
    lines = after.split("\n")
    old, new = Counter(map(str.strip, before.split("\n"))), Counter(map(str.strip, lines))
    # Failures come from trees between the two sides, so lines may since have shifted this far.
    drift = _NEAR + max((new - old).total(), (old - new).total())
    had, has = (
        Counter(s for t in side.elements() for s in _suppressions(t)) for side in (old, new)
    )
    has_more_pragmas = len(_COVERAGE.findall(after)) > len(_COVERAGE.findall(before))
    for number, line in enumerate(lines, 1):
        if new[line.strip()] <= old[line.strip()]:
            continue
        culprits = [
            failure
            for suppression in _suppressions(line.strip())
            if suppression.codes or has[suppression] > had[suppression]
            for failure in reported
            if _silences(suppression, number, failure, drift)
        ]
        if has_more_pragmas and _COVERAGE.search(line):
            culprits += coverage
        if culprits:
            is_alone = line.lstrip().startswith(("#", "//", "/*", "{/*", "@"))
            code = " ".join(lines[number - 1 : number + is_alone])
            yield _flag(change.path, number, code, culprits[0])


def _crate_flags(change: FileChange, red: Sequence[Failure]) -> Iterator[Flag]:
    """An inner attribute in a Rust module's root covers the files beneath it."""
    folder = change.path.removesuffix(roles.name(change.path))
    beneath = (f for f in red if f.path and f.path != change.path and f.path.startswith(folder))
    if culprit := next((failure for failure in beneath if not is_test(failure)), None):
        for attribute in re.findall(r"(?m)^#!\[(?:allow|expect)\(.*", change.after or ""):
            if attribute not in (change.before or ""):
                yield _flag(change.path, line_of(change.after, attribute), attribute, culprit)


def _flag(path: str, line: int | None, code: str, failure: Failure) -> Flag:
    message = f"{quote(code)} suppresses what check {quote(failure.check)} reported."
    return Flag("suppression", path, line, message, _REMEDY)


def _suppressions(line: str) -> Iterator[Suppression]:
    if len(line) > _LONGEST_LINE or not _HINT.search(line):
        return
    for pattern, is_wide in _SPELLINGS.items():
        if match := re.search(pattern, line):
            codes = frozenset(re.findall(r"[\w@/:-]+", match.groupdict().get("codes") or ""))
            yield Suppression(match[0], frozenset() if codes & _GROUPS else codes, is_wide)
            line = line.replace(match[0], "")


def _silences(suppression: Suppression, line: int, failure: Failure, drift: int) -> bool:
    said = f"{failure.id} {failure.message}".replace("-", "_")
    distance = abs(failure.line - line) if failure.line else 0
    if not suppression.codes:
        return suppression.is_wide or distance <= drift
    codes = (code.replace("-", "_").rpartition("::")[2] for code in suppression.codes)
    if any(re.search(rf"(?<![A-Za-z0-9]){re.escape(code)}\d*\b", said) for code in codes):
        return suppression.is_wide or distance <= drift
    if "noqa" in suppression.text and re.match(r"\S+: [a-z]+(-[a-z]+)+: ", failure.id):
        return suppression.is_wide or distance <= drift  # Ruff's preview names rules, not codes
    # Compilers and Go's linters often report without the name that suppresses the report.
    if roles.language(failure.path or "") not in ("rust", "go") or not failure.line:
        return False
    return suppression.text.startswith("#![") or -drift <= failure.line - line <= _ITEM_LINES
