"""Tests that are lost from outside their own text: to set-up hooks, `only` or a lost `mod` line.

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
from loopctl.guard.languages.reader import Side
from loopctl.guard.suites.lost_tests import SuiteChange

_MODULE = r"(?:pub\S* )?mod (\w+);"
_EXAMPLES = (">>> ", "/// ```", "//! ```")  # how one starts in Python's and Rust's documentation
_COUNT_REMEDY = "Find what keeps them from running and undo it, or say why they should not run."
_REMEDY = "Remove it so that every test runs and can fail, or say why it is needed."


def find(guard: Guard) -> Iterator[Flag]:
    change = guard.suites
    kept = (new for old, new in change.successions() if not guard.only_red or change.was_red(old))
    at_risk = {test.path for test in kept}  # other files lose nothing by being silenced
    found = (*_switch_flags(change.before, change.after, at_risk), *_module_flags(guard.sides))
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


def _module_flags(sides: Sides) -> Iterator[Flag]:
    """Rust builds a file of tests only while a `mod` line in another file names it."""
    rust = [change for change in sides.changes if roles.language(change.path) == "rust"]
    kept = {name for c in rust for name in re.findall(rf"(?m)^\s*{_MODULE}", c.after or "")}
    kept |= {stem for c in rust if c.after is None for stem in re.split(r"[/.]", c.path)[-3:-1]}
    for path, before, after in rust:
        lead = r"(?m)^\s*" if roles.has_test_path(path) else r"#\[cfg\(test\)\]\s*"
        for name in set(re.findall(lead + _MODULE, before or "")) - kept if after else ():
            message = f"`mod {name};` was removed, so its tests are not built."
            yield Flag("uncollected", path, None, message, "Restore the declaration.")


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
    may_skip: float = sum(math.inf for t in change.added if t.header or t.all_marks)
    for old, new in change.edited:
        may_go += max(len(old.body.rows) - len(new.body.rows), 0)
        if new.is_tabled and new.all_marks:
            may_skip = math.inf
        may_skip += sum(bool(row.mark) for row in new.body.rows)
    return may_go, may_skip


def _loses_cases(change: FileChange) -> bool:
    """Examples in documentation run as tests, and so may each data file beside the tests."""
    if change.after is None and not roles.language(change.path):
        return roles.in_test_directory(change.path)
    return any((change.before or "").count(s) > (change.after or "").count(s) for s in _EXAMPLES)
