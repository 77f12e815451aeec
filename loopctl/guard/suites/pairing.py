"""Finds what became of each test. Every step is a look-up, never a comparison of all pairs."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.model import Suite, Test
from loopctl.guard.suites.edit import claim, live
from loopctl.guard.suites.side import Side

_ALIKE = 0.5  # the share of their features that two tests need in common to be one test
_LESS_ALIKE = 0.25  # enough if their names are alike too, or they stand in the same place
_RAREST = 8  # how many of a test's features are looked up, so that the work stays bounded
_CANDIDATES = 8  # how many tests it is then compared with
# A test that took in a lost one holds this share of its values (all, if that test was red)
_HELD = 0.8
_GAINED = 0.3  # and this share of them is new to it


class Pairing(NamedTuple):
    pairs: list[tuple[Test, Test]]
    gone: list[Test]
    added: list[Test]


class _TestIndex:
    """The tests that are most likely to hold a set of features."""

    def __init__(self, features: Iterable[tuple[Test, Iterable[Hashable]]]) -> None:
        self.features = {test: set(own) for test, own in features}
        self._holders: dict[Hashable, list[Test]] = defaultdict(list)
        for test, own in self.features.items():
            for feature in own:
                self._holders[feature].append(test)

    def candidates(self, features: Iterable[Hashable]) -> list[Test]:
        held = [self._holders[f] for f in sorted(features, key=repr) if f in self._holders]
        votes: dict[Test, float] = defaultdict(float)
        for holders in sorted(held, key=len)[:_RAREST]:
            for test in holders[:_CANDIDATES]:
                votes[test] += 1 / len(holders)  # what many tests share says little about any
        return sorted(votes, key=votes.__getitem__, reverse=True)[:_CANDIDATES]


def pair(before: Sequence[Test], after: Sequence[Test]) -> Pairing:
    pairing = Pairing([], list(before), list(after))
    keys: list[Callable[[Test], Hashable]] = [
        lambda test: (test.suite.path, test.name, test.source),
        lambda test: (test.name[-1], test.fingerprint),
        lambda test: (test.suite.path, test.name),
        lambda test: test.fingerprint,
        lambda test: test.name,
        lambda test: (test.suite.path, test.name[-1]),
    ]
    for key in keys:
        pairing = _by_key(pairing, key)
    return _by_place(_by_likeness(pairing))


def _by_key(pairing: Pairing, key: Callable[[Test], Hashable]) -> Pairing:
    if not pairing.gone or not pairing.added:
        return pairing
    waiting: dict[Hashable, deque[Test]] = defaultdict(deque)
    for test in pairing.added:
        waiting[key(test)].append(test)
    found = [(old, waiting[key(old)].popleft()) for old in pairing.gone if waiting[key(old)]]
    return _with(pairing, found)


def _by_likeness(pairing: Pairing) -> Pairing:
    if not pairing.gone or not pairing.added:
        return pairing
    index = _TestIndex((test, _features(test)) for test in pairing.added)
    names = _TestIndex((test, _name_words(test)) for test in pairing.added)
    scored = []
    for old in pairing.gone:
        own, words = _features(old), _name_words(old)
        for new in dict.fromkeys(index.candidates(own) + names.candidates(words)):
            score = _likeness(own, index.features[new])
            is_namesake = _likeness(words, names.features[new]) >= _ALIKE
            if score >= (_LESS_ALIKE if is_namesake else _ALIKE):
                scored.append((score, old, new))
    found, taken = [], set[Test]()
    for _, old, new in sorted(scored, key=lambda entry: -entry[0]):
        if old not in taken and new not in taken:
            found.append((old, new))
            taken |= {old, new}
    return _with(pairing, found)


def _by_place(pairing: Pairing) -> Pairing:
    """An inner group that lost one test and gained one has had it rewritten."""
    groups: dict[Hashable, tuple[list[Test], list[Test]]] = defaultdict(lambda: ([], []))
    for side, tests in enumerate((pairing.gone, pairing.added)):
        for test in tests:
            if len(test.name) > 2:
                groups[test.suite.path, test.name[:-1]][side].append(test)
    lone = [(gone[0], added[0]) for gone, added in groups.values() if len(gone) == len(added) == 1]
    return _with(
        pairing, [(a, b) for a, b in lone if _likeness(*map(_features, (a, b))) >= _LESS_ALIKE]
    )


def _likeness(one: set[Hashable], other: set[Hashable]) -> float:
    return 2 * len(one & other) / (len(one) + len(other) or 1)


def _name_words(test: Test) -> set[Hashable]:
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", test.name[-1])}
    return {(test.suite.path, word) for word in words - {"test", "should"}}


def _features(test: Test) -> set[Hashable]:
    words = [token for token in test.body.tokens if tk.is_name(token) or tk.is_value(token)]
    return {*words, *pairwise(words), test.name[-1]}


def _with(pairing: Pairing, found: list[tuple[Test, Test]]) -> Pairing:
    taken = {test for both in found for test in both}
    gone, added = ([test for test in tests if test not in taken] for tests in pairing[1:])
    return Pairing(pairing.pairs + found, gone, added)


class Merges:
    """Finds the test that took in a lost one, as rows of a table or as further steps."""

    def __init__(self, before: Side, after: Side, pairing: Pairing) -> None:
        self._before, self._after, (self._pairs, _, self._added) = before, after, pairing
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
    def _gains(self) -> _TestIndex:
        """The words that each test has gained, from its tables and helpers too."""
        gains = [(new, self._after.words(new)) for new in self._added]
        changed = cache(revalued)
        for old, new in self._pairs:
            is_edited = old.source != new.source
            if is_edited and old.name != new.name:  # renamed, as it now stands for several
                gains.append((new, self._after.words(new)))
            elif is_edited or any(name in new.source for name in changed(old.suite, new.suite)):
                gains.append((new, self._after.words(new) - self._before.words(old)))
        return _TestIndex(gains)


def revalued(old: Suite, new: Suite) -> list[str]:
    """The constants that are new, or hold something else."""
    values = new.constants.items()
    return [
        name for name, now in values if syntax.text(now) != syntax.text(old.constants.get(name))
    ]


def _asserts(side: Side, test: Test) -> bool:
    return bool(live(side.assertions(test)) or side.weight(test))
