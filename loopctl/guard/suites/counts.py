"""Compares the runner's own totals, which show what no reading of the source can."""

import math

from loopctl.core.evidence import Counts, Flag
from loopctl.core.policy import POLICY_FILE, Check
from loopctl.guard import roles
from loopctl.guard.change import FileChange, Sides, quote
from loopctl.guard.language_table import LANGUAGES

_REMEDY = "Find what keeps them from running and undo it, or say why they should not run."


def unexplained(check: Check, before: Counts, after: Counts, sides: Sides) -> list[Flag]:
    may_go, may_skip = _allowances(check, sides)
    if after.skipped - before.skipped > may_skip:
        what = f"skipped {after.skipped} of its tests, up from {before.skipped}"
    elif before.ran - after.ran > may_go and not any(map(_loses_cases, sides.changes)):
        what = f"ran {after.ran} of its tests, down from {before.ran}"
    else:
        return []
    return [Flag("count", POLICY_FILE, None, f"Check {quote(check.name)} {what}.", _REMEDY)]


def _allowances(check: Check, sides: Sides) -> tuple[float, float]:
    """How many fewer tests may run, and how many more be skipped, given the changed tests.

    The caller found no weakening in them, so a test that is gone was merged or left with its code.
    A test with parameters or subtests may count as any number, and a fixture may skip it unseen.
    """
    if not any(map(roles.is_test_code, sides.changes)):
        return 0, 0
    from loopctl.guard.suites.lost_tests import SuiteChange

    change = SuiteChange(sides, [check], ())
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
    signs = (sign for files in LANGUAGES.values() for sign in files.example_signs)
    return any((change.before or "").count(s) > (change.after or "").count(s) for s in signs)
