"""Finds the test that took in a lost one, as rows of a table or as further steps."""

from collections.abc import Sequence
from functools import cache, cached_property

from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.model import Suite, Test
from loopctl.guard.suites.edit import claim, live
from loopctl.guard.suites.pairing import TestIndex
from loopctl.guard.suites.side import Side

_HELD = 0.8  # the share of the lost test's values that it must hold; all, if that test was red
_GAINED = 0.3  # the share of them that must be new to it


class Merges:
    def __init__(
        self, before: Side, after: Side, pairs: Sequence[tuple[Test, Test]], added: Sequence[Test]
    ) -> None:
        self._before, self._after, self._pairs, self._added = before, after, pairs, added
        self._words = cache(lambda test: set(after.words(test)))

    def successor(self, old: Test, was_red: bool) -> Test | None:
        words = set(old.body.words) - old.body.messages
        names = {word for word in words if tk.is_name(word)}
        values = words - names or names
        subjects = names & {word for a in self._before.assertions(old) for word in claim(a)}
        for new in self._gains.candidates(values):
            held = self._words(new)
            holds_values = len(values & held) >= len(values) * (1 if was_red else _HELD)
            gained_values = len(values & self._gains.features[new]) >= len(values) * _GAINED
            tests_the_same = len(names & held) >= len(names) / 2 or subjects <= held
            still_asserts = _asserts(self._after, new) or not _asserts(self._before, old)
            if holds_values and gained_values and tests_the_same and still_asserts:
                return new
        return None

    @cached_property
    def _gains(self) -> TestIndex:
        """The words that each test has gained, from its tables and helpers too."""
        gains = [(new, self._after.words(new)) for new in self._added]
        for old, new in self._pairs:
            is_edited = old.source != new.source
            if is_edited and old.name != new.name:  # renamed, as it now stands for several
                gains.append((new, self._after.words(new)))
            elif is_edited or self._names_edited_constant(new):
                gains.append((new, self._after.words(new) - self._before.words(old)))
        return TestIndex(gains)

    def _names_edited_constant(self, test: Test) -> bool:
        edited = self._edited_constants.get(test.suite)
        return bool(edited and edited.intersection(test.body.words))

    @cached_property
    def _edited_constants(self) -> dict[Suite, set[str]]:
        return {
            suite: {
                name
                for name, node in suite.constants.items()
                if syntax.text(node) != syntax.text(old.constants.get(name))
            }
            for path, suite in self._after.suites.items()
            if (old := self._before.suites.get(path))
        }


def _asserts(side: Side, test: Test) -> bool:
    return bool(live(side.assertions(test)) or side.weight(test))
