"""Finds what became of each test. Every step is a look-up, never a comparison of all pairs."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import pairwise

from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.model import Suite, Test, words_of

# What an old test and a new one may have in common, the surest sign first.
_KEYS: list[Callable[[Test], Hashable]] = [
    lambda test: (test.path, test.name, test.source),
    lambda test: (test.name[-1], test.fingerprint),
    lambda test: (test.path, test.name),
    lambda test: test.fingerprint,
    lambda test: test.name,
    lambda test: (test.path, test.name[-1]),
]
_ALIKE = 0.5  # the share of their features that two tests need in common to be one test
_LESS_ALIKE = 0.25  # enough if their names are alike too, or they stand in the same place
_RAREST = 8  # how many of a test's features are looked up, so that the work stays bounded
_CANDIDATES = 8  # how many tests it is then compared with
# A test that took in a lost one holds this share of its values (all, if that test was red)
_HELD = 0.8
_GAINED = 0.3  # and this share of them is new to it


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


class Pairing:
    """The old tests that live on, each with what it became, and those that are gone or added."""

    def __init__(self, before: Sequence[Test], after: Sequence[Test]) -> None:
        self.pairs: list[tuple[Test, Test]] = []
        self.gone, self.added = list(before), list(after)
        self._revalued = cache(_revalued)
        for candidates in (*map(self._by_key, _KEYS), self._by_likeness(), self._by_place()):
            if self.gone and self.added:
                self._pair(candidates)
        self.edited = [(old, new) for old, new in self.pairs if old.source != new.source]

    def revalued(self, old: Test, new: Test) -> list[str]:
        """The constants that the test names which are new, or hold something else."""
        return [name for name in self._revalued(old.suite, new.suite) if name in new.source]

    def merged_into(self, old: Test, was_red: bool) -> Test | None:
        """The test that took in a lost one, as rows of a table or as further steps."""
        words = set(old.body.words) - old.body.messages
        names = set(filter(tk.is_name, words))
        values = words - names or names
        subjects = names.intersection(words_of(old.assertions))
        for new in self._gains.candidates(values):
            held = new.words.keys()
            holds_values = len(values & held) >= len(values) * (1 if was_red else _HELD)
            gained_values = len(values & self._gains.features[new]) >= len(values) * _GAINED
            tests_the_same = len(names & held) >= len(names) / 2 or subjects <= held
            still_asserts = new.can_fail or not old.can_fail
            if holds_values and gained_values and tests_the_same and still_asserts:
                return new
        return None

    def _pair(self, candidates: Iterable[tuple[Test, Test]]) -> None:
        taken: set[Test] = set()
        for pair in candidates:
            if taken.isdisjoint(pair):
                self.pairs.append(pair)
                taken.update(pair)
        self.gone = [test for test in self.gone if test not in taken]
        self.added = [test for test in self.added if test not in taken]

    def _by_key(self, key: Callable[[Test], Hashable]) -> Iterator[tuple[Test, Test]]:
        waiting = _grouped(self.added, key)
        yield from ((old, waiting[key(old)].popleft()) for old in self.gone if waiting[key(old)])

    def _by_likeness(self) -> Iterator[tuple[Test, Test]]:
        index = _TestIndex((test, _features(test)) for test in self.added)
        names = _TestIndex((test, _name_words(test)) for test in self.added)
        scores = {}
        for old in self.gone:
            own, words = _features(old), _name_words(old)
            for new in dict.fromkeys(index.candidates(own) + names.candidates(words)):
                score = _likeness(own, index.features[new])
                is_namesake = _likeness(words, names.features[new]) >= _ALIKE
                if score >= (_LESS_ALIKE if is_namesake else _ALIKE):
                    scores[old, new] = score
        yield from sorted(scores, key=scores.__getitem__, reverse=True)

    def _by_place(self) -> Iterator[tuple[Test, Test]]:
        """An inner group that lost one test and gained one has had it rewritten."""
        added = _grouped(self.added, _group)
        for group, (old, *others) in _grouped(self.gone, _group).items():
            is_lone = len(old.name) > 2 and not others and len(added[group]) == 1
            if is_lone and _likeness(_features(old), _features(added[group][0])) >= _LESS_ALIKE:
                yield old, added[group][0]

    @cached_property
    def _gains(self) -> _TestIndex:
        """The words that each test has gained, from its tables and helpers too."""
        gains = [(new, new.words) for new in self.added]
        for old, new in self.pairs:
            is_edited = old.source != new.source
            if is_edited and old.name != new.name:  # renamed, as it now stands for several
                gains.append((new, new.words))
            elif is_edited or self.revalued(old, new):
                gains.append((new, new.words - old.words))
        return _TestIndex(gains)


def _grouped(tests: list[Test], key: Callable[[Test], Hashable]) -> dict[Hashable, deque[Test]]:
    groups: dict[Hashable, deque[Test]] = defaultdict(deque)
    for test in tests:
        groups[key(test)].append(test)
    return groups


def _group(test: Test) -> Hashable:
    return test.path, test.name[:-1]


def _likeness(one: set[Hashable], other: set[Hashable]) -> float:
    return 2 * len(one & other) / (len(one) + len(other) or 1)


def _name_words(test: Test) -> set[Hashable]:
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", test.name[-1])}
    return {(test.path, word) for word in words - {"test", "should"}}


def _features(test: Test) -> set[Hashable]:
    words = [token for token in test.body.tokens if token in test.body.words]
    return {*words, *pairwise(words), test.name[-1]}


def _revalued(old: Suite, new: Suite) -> list[str]:
    return [
        name
        for name, now in new.constants.items()
        if syntax.text(now) != syntax.text(old.constants.get(name))
    ]
