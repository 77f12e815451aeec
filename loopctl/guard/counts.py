"""Compares the runner's own totals, which show what no reading of the source can."""

from loopctl.core.evidence import Counts, Flag
from loopctl.core.policy import POLICY_FILE, Check
from loopctl.guard import roles
from loopctl.guard.change import Sides

_REMEDY = "Find what keeps them from running and undo it, or say why they should not run."


def unexplained(check: Check, before: Counts, after: Counts, sides: Sides) -> list[Flag]:
    fewer, skipped = before.ran - after.ran, after.skipped - before.skipped
    may_merge = may_skip = False
    if any(roles.is_test_code(change) for change in sides.changes):
        may_merge, may_skip = _explanations(check, sides)
    if skipped > 0 and not may_skip:
        message = f"{check.name} skipped {after.skipped} tests, up from {before.skipped}."
    elif fewer > 0 and not may_merge and not _lost_examples(sides):
        message = f"{check.name} ran {after.ran} tests, down from {before.ran}."
    else:
        return []
    return [Flag("count", POLICY_FILE, None, message, _REMEDY)]


def _explanations(check: Check, sides: Sides) -> tuple[bool, bool]:
    """Whether the changed tests could account for fewer that ran, and for more that were skipped.

    The caller has already found no weakening in them, so a test that is gone was merged, or left
    with its code.
    """
    from loopctl.guard.suites import SuiteChange

    change = SuiteChange(sides, [check], ())
    edited = [(old.body, new.body) for old, new in change.edited]
    may_merge = bool(change.gone) or any(len(new.rows) < len(old.rows) for old, new in edited)
    fresh = [*change.added, *(new for _, new in change.edited)]
    may_skip = any(change.after.marks(t) or any(row.mark for row in t.body.rows) for t in fresh)
    # A new test can be skipped by set-up that the change does not show.
    return may_merge, may_skip or bool(change.added)


def _lost_examples(sides: Sides) -> bool:
    """Examples in documentation run as tests, and leave with the code that they describe."""
    return any(
        (change.before or "").count(sign) > (change.after or "").count(sign)
        for change in sides.changes
        for sign in (">>> ", "/// ```", "//! ```")
    )
