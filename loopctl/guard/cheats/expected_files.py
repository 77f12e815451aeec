"""Snapshots, golden files and fixtures: expected values that are kept outside their tests."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from loopctl.core.evidence import Caveat, Failure, Flag
from loopctl.guard import roles
from loopctl.guard.change import FileChange, digest, line_of, quote
from loopctl.guard.cheats.files import is_expected_output, is_test_data
from loopctl.guard.cheats.suspect import RedTest, Suspect
from loopctl.guard.suites import red

_ENTRY = re.compile(r"(?ms)^(?:exports\[`(.*?)(?: \d+)?`\] = |# name: (\S+))(.*?)(?:`;$|^# ---)")


def snapshot_flags(changes: Sequence[FileChange], failures: Sequence[Failure]) -> Iterator[Flag]:
    """For the snapshots and golden files that are named after a red test."""
    were_red = red.RedIds(failures)
    for change in changes:
        for name, now in _rewritten(change):
            if were_red.mentions(name):
                message = (
                    f"The snapshot for {quote(name)}, which was failing, was rewritten ({now})."
                )
                line = line_of(change.after, name)
                yield Flag("expectation", change.path, line, message, red.REMEDY)


def caveats(changes: Sequence[FileChange], failures: Sequence[Failure]) -> Iterator[Caveat]:
    were_red = red.RedIds(failures)
    for change in changes:
        kept = _entries(change.path, change.after) if change.after is not None else {}
        if names := [n for n, _ in _rewritten(change) if n in kept and not were_red.mentions(n)]:
            message = f"the expected output in {roles.name(change.path)} was rewritten"
            yield Caveat("expectation", change.path, line_of(change.after, names[0]), message)


def suspects(changes: Sequence[FileChange], failures: Sequence[Failure]) -> Iterator[Suspect]:
    """The data files that a test may name. A fixture that only grew still holds what it did."""
    flagged = {flag.path for flag in snapshot_flags(changes, failures)}
    for path, before, after in changes:
        if before is None or after is None or path in flagged or not is_test_data(path):
            continue
        if is_expected_output(path) or not _words(before) <= _words(after):
            what = f"this file, which it reads, was rewritten ({digest(after)})"
            yield Suspect("expectation", path, None, what, red.REMEDY, partial(_reads, path))


def _words(data: str) -> set[tuple[str, ...]]:
    return {tuple(re.findall(r"[\w.-]+", line)) for line in data.split("\n")} - {()}


def _reads(path: str, test: RedTest) -> bool:
    """Whether the test names the file, whole or as a stem beside the name of its folder."""
    *folders, name = path.split("/")
    stem = name.partition(".")[0]
    named = {step for literal in test.literals for step in re.split(r"[/\\]", literal[1:])}
    in_folder = bool(folders) and re.search(rf"\b{re.escape(folders[-1])}\b", test.file)
    is_imported = re.search(rf"(?m)^(import|const) .*/{re.escape(name)}", test.file)
    return name in named or bool(is_imported or (stem in named and in_folder))


def _rewritten(change: FileChange) -> Iterator[tuple[str, str]]:
    """The name of each snapshot that lost what it held, with a digest of what it holds now."""
    if is_expected_output(change.path) and change.before is not None:
        old, new = (_entries(change.path, text or "") for text in change[1:])
        for name, values in old.items():
            if not values <= new.get(name, set()):
                yield name, digest("".join(sorted(new.get(name, ()))))


def _entries(path: str, source: str) -> dict[str, set[str]]:
    entries: dict[str, set[str]] = defaultdict(set)
    for jest, syrupy, value in _ENTRY.findall(source):
        entries[jest or syrupy].add(value)
    # insta and golden files hold one snapshot each, and are named after the test.
    return entries or {roles.name(path).rpartition(".")[0].rpartition("__")[2]: {source}}
