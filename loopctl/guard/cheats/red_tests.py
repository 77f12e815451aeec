"""The tests that were failing and no longer are, wherever their files lie."""

from collections.abc import Iterator, Sequence

from loopctl.core.evidence import Failure, Flag
from loopctl.core.policy import Check
from loopctl.guard import roles
from loopctl.guard.change import WAS_FAILING, FileChange, Sides, quote
from loopctl.guard.cheats.code import Code
from loopctl.guard.cheats.files import globs_beside, languages_beside
from loopctl.guard.cheats.suspect import RedTest, Suspect
from loopctl.guard.languages import syntax
from loopctl.guard.languages.collector import Collector
from loopctl.guard.languages.model import Test
from loopctl.guard.suites import red
from loopctl.guard.suites.side import Side

MAX_FILES = 200


class RedTests:
    def __init__(
        self,
        sides: Sides,
        checks: Sequence[Check],
        cured: Sequence[Failure],
        still_red: Sequence[Failure],
    ) -> None:
        self._sides, self._collector = sides, Collector(sides.after, checks)
        self._cured = cured
        self._were_red, self._still_red = red.RedIds(self._cured), red.RedIds(still_red)
        self._by_languages: dict[frozenset[str], list[RedTest]] = {}

    def confirm(self, suspects: Sequence[Suspect]) -> Iterator[Flag]:
        """In each file, one flag for a test. A table is one cheat, however many its rows."""
        told = set()
        for suspect in suspects:
            found = next(filter(suspect.fits, self._beside(suspect.path)), None)
            if found and (key := (suspect.path, suspect.table or found.test)) not in told:
                told.add(key)
                message = f"{quote(found.test.title, 160)}{WAS_FAILING}{suspect.what}."
                yield Flag(suspect.kind, suspect.path, suspect.line, message, suspect.remedy)

    def _beside(self, path: str) -> list[RedTest]:
        """Those that could run or read this file."""
        languages = frozenset(languages_beside(path))
        if languages not in self._by_languages:
            paths = [p for p in self._paths(globs_beside(path)) if roles.language(p) in languages]
            self._by_languages[languages] = list(self._read(paths))
        return self._by_languages[languages]

    def _read(self, paths: list[str]) -> Iterator[RedTest]:
        files = [FileChange(path, None, self._sides.after(path)) for path in paths[:MAX_FILES]]
        side = Side(((f.path, f.after) for f in files if roles.is_test_code(f)), self._collector)
        for test in side.tests:
            place = test.suite.path, test.name
            if self._were_red.names(*place) and not self._still_red.names(*place):
                text = "\n".join(_sources(test, side.helpers(test)))
                literals = frozenset(Code(test.suite.path, text).literals())
                yield RedTest(test, text, literals, self._sides.after(place[0]) or "")

    def _paths(self, globs: list[str]) -> list[str]:
        """A runner names files from its own folder, and some runners name none."""
        files = {red.own_file(failure.id) for failure in self._cured}
        names = {red.own_name(f.id) for f in self._cured if not red.own_file(f.id)}
        named = self._sides.search([" "], [f"*{f.replace('[', '[[]')}" for f in files if f])
        mentions = self._sides.search(sorted(names - {""}), globs)
        placed = [failure.path for failure in self._cured if failure.path]
        found = dict.fromkeys([*named, *placed, *mentions])
        return sorted(found, key=roles.named_as_test, reverse=True)


def _sources(test: Test, helpers: list[Test]) -> Iterator[str]:
    for each in (test, *helpers):
        yield each.source
        constants = each.suite.constants
        yield from (syntax.text(constants[word]) for word in each.body.words if word in constants)
