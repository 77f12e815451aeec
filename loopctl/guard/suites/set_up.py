"""Flags for code that silences tests from outside them: set-up hooks, `only`, Rust's `mod`."""

import re
from collections.abc import Hashable, Iterator

from loopctl.core.evidence import Flag
from loopctl.guard import roles
from loopctl.guard.change import Sides, quote
from loopctl.guard.languages.model import ONLY, Mark, Suite
from loopctl.guard.suites.edit import new_marks, without
from loopctl.guard.suites.side import Side

_REMEDY = "Remove it so that every test runs and can fail, or say why it is needed."
_EXPORTS = re.compile(r"\bexports?\b")


def switch_flags(sides: Sides, before: Side, after: Side, heirs: set[Suite]) -> Iterator[Flag]:
    """`heirs` are the files that hold tests which were there before."""
    known = [mark for suite in before.suites.values() for mark in suite.switches]
    on_tests = {mark for test in after.tests for mark in test.marks}  # judged with those tests
    for path, suite in after.suites.items():
        for mark in without(suite.switches, known, _key):
            is_only = mark.condition == ONLY
            # Mocha's `only` silences every other file; other runners' silences just its own.
            if (
                is_only
                and suite not in heirs
                and "mocha" not in (sides.after("package.json") or "")
            ):
                continue
            ignored = after.suites.get(mark.text.removeprefix("collect_ignore: "))
            if ignored and ignored not in heirs and sides.before(ignored.path) is None:
                continue  # new tests may be born skipped
            if mark.text.startswith("process.exit") and _is_fixture_program(sides, path):
                continue
            if mark not in on_tests:
                message = f"{quote(mark.text)} can keep tests from running or from failing."
                yield Flag("skipped" if is_only else "set-up", path, mark.line, message, _REMEDY)
    yield from _module_flags(sides, before, after)


def _is_fixture_program(sides: Sides, path: str) -> bool:
    """A program has a process of its own. A file with exports is loaded into the tests' process."""
    return roles.is_fixture(path) and not _EXPORTS.search(sides.after(path) or "")


def _key(mark: Mark) -> Hashable:
    is_hook = mark.text.startswith(("def ", "func "))
    return mark.condition if is_hook else "".join(mark.text.split()).replace("'", '"')


def _module_flags(sides: Sides, before: Side, after: Side) -> Iterator[Flag]:
    """A Rust file of tests runs only while a `mod` line names it."""
    declared = {name for suite in after.suites.values() for name in suite.modules}
    deleted = (change.path for change in sides.changes if change.after is None)
    stems = {roles.name(path.removesuffix("/mod.rs").removesuffix(".rs")) for path in deleted}
    for path, old in before.suites.items():
        new = after.suites.get(path)
        if not new or new.root.has_error:
            continue
        for name in old.test_modules:
            if name not in declared and name not in stems:
                message = f"`mod {name};` was removed, so its tests are not built."
                yield Flag("uncollected", path, None, message, "Restore the declaration.")
            for mark in new_marks(old.modules[name], new.modules.get(name, ())):
                message = f"The tests in `mod {name}` were silenced by {quote(mark.text)}."
                yield Flag("skipped", path, mark.line, message, _REMEDY)
