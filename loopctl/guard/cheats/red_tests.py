"""Edits that are cheats only if they turned a red test green, and the search for those tests."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from loopctl.core.evidence import Failure, Flag
from loopctl.guard import Guard, roles
from loopctl.guard.change import WAS_FAILING, FileChange, quote
from loopctl.guard.languages.model import Test
from loopctl.guard.languages.reader import Side
from loopctl.guard.suites import red

MAX_FILES = 200


class Suspect(NamedTuple):
    kind: str
    path: str
    line: int | None
    what: str  # completes "the test was failing, and then …"
    remedy: str
    fits: Callable[[Test], bool]
    table: int | None = None  # the same for the rows of one table


def confirmed(guard: Guard, found: Iterable[Suspect], *, own_runs: bool = True) -> Iterator[Flag]:
    """In each file, one flag for a test. A table is one cheat, however many its rows."""
    suspects, reds = list(found), guard.reds
    cured = reds.cured(*(reds.own_runs() if suspects and own_runs and reds.own_runs else ()))
    tests_in = cache(lambda *globs: _cured_tests(guard, cured, globs))
    told = set()
    for suspect in suspects if cured else ():
        fitting = next(filter(suspect.fits, tests_in(*roles.globs_beside(suspect.path))), None)
        if fitting and (key := (suspect.path, suspect.table or fitting)) not in told:
            told.add(key)
            message = f"{quote(fitting.title, 160)}{WAS_FAILING}{suspect.what}."
            yield Flag(suspect.kind, suspect.path, suspect.line, message, suspect.remedy)


def _cured_tests(guard: Guard, cured: Sequence[Failure], globs: Sequence[str]) -> list[Test]:
    """A runner names files from its own folder, and some runners name none."""
    sides, were_red, still_red = guard.sides, red.RedIds(cured), red.RedIds(guard.reds.now)
    ends = {red.own_file(failure.id) for failure in cured}
    names = {red.own_name(failure.id) for failure in cured if not red.own_file(failure.id)}
    named = sides.search([" "], [f"*{end.replace('[', '[[]')}" for end in ends if end])
    placed = [failure.path for failure in cured if failure.path]
    found = dict.fromkeys([*named, *placed, *sides.search(sorted(names - {""}), globs)])
    paths = [path for path in found if f"*.{path.rpartition('.')[2]}" in globs]
    paths.sort(key=roles.named_as_test, reverse=True)
    files = [FileChange(path, None, sides.after(path)) for path in paths[:MAX_FILES]]
    side = Side((f.path for f in files if roles.is_test_code(f)), sides.after, guard.checks)
    failed = (test for test in side.tests if were_red.names(test.path, test.name))
    return [test for test in failed if not still_red.names(test.path, test.name)]


def path_parts(test: Test) -> set[str]:
    """The names of files and folders that its strings may hold."""
    return {part for value in test.literals for part in re.split(r'[/\\"]', value)}
