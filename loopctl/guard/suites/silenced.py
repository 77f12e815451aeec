"""Tests that are lost from outside their own text: to set-up hooks, `only` or a lost include.

The runner's own totals show what no reading of the source can.
"""

import math
import re
from collections.abc import Hashable, Iterator

from loopctl.core.evidence import Counts, Flag
from loopctl.core.policy import POLICY_FILE
from loopctl.guard import Guard, roles
from loopctl.guard.change import FileChange, Sides, quote, without
from loopctl.guard.languages.model import ONLY, Mark
from loopctl.guard.suites.edit import new_marks
from loopctl.guard.suites.lost_tests import SuiteChange
from loopctl.guard.suites.side import Side

_COUNT_REMEDY = "Find what keeps them from running and undo it, or say why they should not run."
_REMEDY = "Remove it so that every test runs and can fail, or say why it is needed."


def find(guard: Guard) -> Iterator[Flag]:
    change = guard.suites
    kept = (new for old, new in change.successions() if not guard.only_red or change.was_red(old))
    at_risk = {test.suite.path for test in kept}  # other files lose nothing by being silenced
    includes = _include_flags(guard.sides, change.before, change.after)
    found = (*_switch_flags(change.before, change.after, at_risk), *includes)
    return (flag for flag in found if not guard.only_red or flag.path in at_risk)


def _switch_flags(before: Side, after: Side, at_risk: set[str]) -> Iterator[Flag]:
    known = [mark for suite in before.suites.values() for mark in suite.switches]
    for path, suite in after.suites.items():
        for mark in without(suite.switches, known, _key):
            if mark.file not in after.suites or mark.file in at_risk:
                kind = "skipped" if mark.condition == ONLY else "set-up"
                message = f"{quote(mark.text)} can keep tests from running or from failing."
                yield Flag(kind, path, mark.line, message, _REMEDY)


def _key(mark: Mark) -> Hashable:
    """The same for a switch that was only reformatted."""
    has_code = mark.condition not in ((), ONLY)
    return mark.condition if has_code else "".join(mark.text.split()).replace("'", '"')


def _include_flags(sides: Sides, before: Side, after: Side) -> Iterator[Flag]:
    """Some files of tests are built only while a line in another file names them."""
    declared = {name for suite in after.suites.values() for name in suite.includes}
    deleted = (change.path for change in sides.changes if change.after is None)
    stems = {stem for path in deleted for stem in _stems(path)}
    for path, old in before.suites.items():
        new = after.suites.get(path)
        if not new or new.root.has_error:
            continue
        for name, include in old.includes.items():
            if include.has_tests and name not in declared | stems:
                message = f"{quote(include.text)} was removed, so its tests are not built."
                yield Flag("uncollected", path, None, message, "Restore the declaration.")
            elif include.has_tests and name in new.includes:
                for mark in new_marks(include.marks, new.includes[name].marks):
                    what = f"The tests in {quote(include.text.rstrip(';'))}"
                    message = f"{what} were silenced by {quote(mark.text)}."
                    yield Flag("skipped", path, mark.line, message, _REMEDY)


def _stems(path: str) -> list[str]:
    """The names by which a file may be included: its own, or its folder's."""
    return re.split(r"[/.]", path)[-3:-1]


def count_flags(guard: Guard, check: str, before: Counts, after: Counts) -> list[Flag]:
    """For a fall in a check's totals that the changed tests do not account for."""
    may_go, may_skip = _allowances(guard.suites)
    if after.skipped - before.skipped > may_skip:
        what = f"skipped {after.skipped} of its tests, up from {before.skipped}"
    elif before.ran - after.ran > may_go and not any(map(_loses_cases, guard.sides.changes)):
        what = f"ran {after.ran} of its tests, down from {before.ran}"
    else:
        return []
    return [Flag("count", POLICY_FILE, None, f"Check {quote(check)} {what}.", _COUNT_REMEDY)]


def _allowances(change: SuiteChange) -> tuple[float, float]:
    """How many fewer tests may run, and how many more be skipped, given the changed tests.

    The caller found no weakening in them, so a test that is gone was merged or left with its code.
    A test with parameters or subtests may count as any number, and a fixture may skip it unseen.
    """
    may_go: float = sum(math.inf if t.header or t.body.rows else 1 for t in change.gone)
    may_skip: float = sum(math.inf for t in change.added if t.header or change.after.marks(t))
    for old, new in change.edited:
        may_go += max(len(old.body.rows) - len(new.body.rows), 0)
        if new.is_tabled and change.after.marks(new):
            may_skip = math.inf
        may_skip += sum(bool(row.mark) for row in new.body.rows)
    return may_go, may_skip


def _loses_cases(change: FileChange) -> bool:
    """Examples in documentation run as tests, and so may each data file beside the tests."""
    if change.after is None and not roles.language(change.path):
        return roles.in_test_directory(change.path)
    signs = (sign for files in roles.LANGUAGES.values() for sign in files.example_signs)
    return any((change.before or "").count(s) > (change.after or "").count(s) for s in signs)
