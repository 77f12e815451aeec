"""Finds what became of each test. Every step is a look-up, never a comparison of all pairs."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.model import Test

_ALIKE = 0.5  # the share of their features that two tests need in common to be one test
_LESS_ALIKE = 0.25  # enough if their names are alike too, or they stand in the same place
_RAREST = 8  # how many of a test's features are looked up, so that the work stays bounded
_CANDIDATES = 8  # how many tests it is then compared with


class Pairing(NamedTuple):
    pairs: list[tuple[Test, Test]]
    gone: list[Test]
    added: list[Test]


class TestIndex:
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
    index = TestIndex((test, _features(test)) for test in pairing.added)
    names = TestIndex((test, _name_words(test)) for test in pairing.added)
    scored = []
    for old in pairing.gone:
        own, words = _features(old), _name_words(old)
        for new in dict.fromkeys(index.candidates(own) + names.candidates(words)):
            score = _likeness(own, index.features[new])
            is_namesake = _likeness(words, names.features[new]) >= _ALIKE
            if score >= (_LESS_ALIKE if is_namesake else _ALIKE):
                scored.append((score, old, new))
    return _with(pairing, _best_first(scored))


def _best_first(scored: list[tuple[float, Test, Test]]) -> list[tuple[Test, Test]]:
    found, taken = [], set[Test]()
    for _, old, new in sorted(scored, key=lambda entry: -entry[0]):
        if old not in taken and new not in taken:
            found.append((old, new))
            taken |= {old, new}
    return found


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
