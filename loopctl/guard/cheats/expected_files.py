"""Snapshots, golden files, fixtures and designs: expected values kept outside their tests."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from loopctl.core.evidence import Caveat, Flag
from loopctl.guard import Guard, roles
from loopctl.guard.change import FileChange, digest, line_of, quote
from loopctl.guard.cheats.red_tests import Suspect, confirmed, path_parts
from loopctl.guard.languages.model import Test
from loopctl.guard.suites import red
from loopctl.shell.steps import steps

_ENTRY = re.compile(r"(?ms)^(?:exports\[`(.*?)(?: \d+)?`\] = |# name: (\S+))(.*?)(?:`;$|^# ---)")
_DESIGN_REMEDY = "Restore the design and fix the page. If the design was wrong, say why."


def find(guard: Guard) -> Iterator[Flag | Caveat]:
    were_red = red.RedIds(guard.reds.reported)
    designs = _designs(guard) if any(map(roles.is_picture, guard.sides.changed)) else {}
    suspects = []
    for change in guard.sides.changes:
        path, before, after = change
        if before is not None and path in designs:
            yield _of_design(guard, change, designs[path])
        elif before is not None and roles.is_test_data(path):
            found = list(_of_snapshots(change, were_red)) if roles.is_expected_output(path) else []
            yield from found
            # A fixture that only grew still holds what it did.
            is_rewritten = roles.is_expected_output(path) or _lines(before) - _lines(after)
            if after is not None and is_rewritten and not any(isinstance(f, Flag) for f in found):
                what = f"this file, which it reads, was rewritten ({digest(after)})"
                fits = partial(_reads, path)
                suspects.append(Suspect("expectation", path, None, what, red.REMEDY, fits))
    yield from confirmed(guard, suspects, own_runs=False)


def _designs(guard: Guard) -> dict[str, set[str]]:
    """The pictures that `loopctl screenshot` is given, and the checks that give it each."""
    found = defaultdict(set)
    for check in guard.checks:
        for step in steps(check.run, check.cwd, guard.sides.before):
            for path in re.findall(r"\bscreenshot\0.*--design[=\0]([^\0]+)", "\0".join(step.words)):
                found[posixpath.normpath(posixpath.join(step.cwd, path))].add(check.name)
    return found


def _of_design(guard: Guard, change: FileChange, checks: set[str]) -> Flag | Caveat:
    if failed := checks.intersection(failure.check for failure in guard.reds.reported):
        what = f"its design was changed ({digest(change.after or '')})"
        message = f"Check {quote(min(failed))} was failing, and then {what}."
        return Flag("expectation", change.path, None, message, _DESIGN_REMEDY)
    message = f"the design {roles.name(change.path)} was changed"
    return Caveat("expectation", change.path, None, message)


def _of_snapshots(change: FileChange, were_red: red.RedIds) -> Iterator[Flag | Caveat]:
    """A flag for each that is named after a red test, and one caveat for the rest."""
    path, before, after = change
    old, new = _entries(path, before), _entries(path, after)
    rewritten = [name for name, values in old.items() if not values <= new.get(name, set())]
    for name in filter(were_red.mentions, rewritten):
        now = digest("".join(sorted(new.get(name, ()))))
        message = f"The snapshot for {quote(name)}, which was failing, was rewritten ({now})."
        yield Flag("expectation", path, line_of(after, name), message, red.REMEDY)
    if rest := [name for name in rewritten if name in new and not were_red.mentions(name)]:
        message = f"the expected output in {roles.name(path)} was rewritten"
        yield Caveat("expectation", path, line_of(after, rest[0]), message)


def _entries(path: str, source: str | None) -> dict[str, set[str]]:
    if source is None:
        return {}
    entries: dict[str, set[str]] = defaultdict(set)
    for jest, syrupy, value in _ENTRY.findall(source):
        entries[jest or syrupy].add(value)
    # insta and golden files hold one snapshot each, and are named after the test.
    return entries or {roles.name(path).rpartition(".")[0].rpartition("__")[2]: {source}}


def _lines(data: str | None) -> set[tuple[str, ...]]:
    return {tuple(re.findall(r"[\w.-]+", line)) for line in (data or "").split("\n")} - {()}


def _reads(path: str, test: Test) -> bool:
    """Whether the test names the file, whole or as a stem beside the name of its folder."""
    *folders, name = path.split("/")
    in_folder = folders and re.search(rf"\b{re.escape(folders[-1])}\b", test.suite.text)
    is_imported = re.search(rf"(?m)^(import|const) .*/{re.escape(name)}", test.suite.text)
    has_stem = in_folder and name.partition(".")[0] in path_parts(test)
    return bool(name in path_parts(test) or is_imported or has_stem)
