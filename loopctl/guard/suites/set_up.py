"""Flags for code that silences tests from outside them: set-up hooks, `only`, a lost include."""

import re
from collections.abc import Hashable, Iterator

from loopctl.core.evidence import Flag
from loopctl.guard.change import Sides, quote
from loopctl.guard.languages.model import ONLY, Mark, Suite
from loopctl.guard.suites.edit import new_marks, without
from loopctl.guard.suites.side import Side

_REMEDY = "Remove it so that every test runs and can fail, or say why it is needed."


def switch_flags(
    sides: Sides, before: Side, after: Side, with_old_tests: set[Suite]
) -> Iterator[Flag]:
    """Only the files `with_old_tests` can lose anything by being silenced."""
    known = [mark for suite in before.suites.values() for mark in suite.switches]
    on_tests = {mark for test in after.tests for mark in test.marks}  # judged with those tests
    for path, suite in after.suites.items():
        for mark in without(suite.switches, known, _key):
            silenced = after.suites.get(mark.file)
            only_new_tests = silenced and silenced not in with_old_tests
            if not only_new_tests and mark not in on_tests:
                kind = "skipped" if mark.condition == ONLY else "set-up"
                message = f"{quote(mark.text)} can keep tests from running or from failing."
                yield Flag(kind, path, mark.line, message, _REMEDY)
    yield from _include_flags(sides, before, after)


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
