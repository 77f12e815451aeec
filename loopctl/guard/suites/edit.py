"""One test before and after a change, and the differences between the two."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.model import Assertion, Mark, Test
from loopctl.guard.suites.removed_code import Removed
from loopctl.guard.suites.side import Side
from loopctl.guard.suites.variables import named_values, repeats, written_out

T = TypeVar("T")


class Weakening(NamedTuple):
    kind: str
    test: Test
    line: int | None
    what: str  # completes "the test was …", or "these tests were …"


class Surroundings(NamedTuple):
    """What the rest of the change offers to explain a loss."""

    before: Side
    after: Side
    arrived: set[tk.Tokens]  # live assertions and table rows that are new where they stand
    removed: Removed


class Edit:
    def __init__(self, old: Test, new: Test, around: Surroundings, was_red: bool) -> None:
        self.old, self.new, self.around, self.was_red = old, new, around, was_red
        self.had = live(around.before.assertions(old))
        self._named_then = named_values(old, around.before, new)
        self._named_now = named_values(new, around.after, old)
        self.has = self._in_old_terms(live(around.after.assertions(new)))
        self.lost = without(self.had, self.has, claim)
        self.gained = without(self.has, self.had, claim)

    @cached_property
    def words_then(self) -> Counter[str]:
        return self.around.before.words(self.old)

    @cached_property
    def words_now(self) -> Counter[str]:
        return self.around.after.words(self.new) + repeats(self.new, self._named_now)

    @cached_property
    def is_folded(self) -> bool:
        """Whether a new table, loop or helper may stand for several of the old assertions."""
        if self.new.is_tabled and not self.old.is_tabled:
            return bool(self.gained)
        gained, lost = (any(a.looped or a.helper for a in s) for s in (self.gained, self.lost))
        return gained and not lost

    def _in_old_terms(self, assertions: list[Assertion]) -> list[Assertion]:
        """The new assertions, as they would be if no value had gained or lost a name."""
        lost = without(self.had, assertions, claim)
        old_claims = {claim(written_out(a, self._named_then)): a.claim for a in lost}
        literals = {name: value for name, value in self._named_now.items() if tk.is_literal(value)}
        return [
            assertion._replace(claim=old_claim)
            if (old_claim := old_claims.get(claim(written_out(assertion, self._named_now))))
            else written_out(assertion, literals)
            for assertion in assertions
        ]


def without(items: Iterable[T], others: Iterable[T], key: Callable[[T], Hashable]) -> list[T]:
    """The items that have no counterpart among the others."""
    available = Counter(map(key, others))
    left = []
    for item in items:
        available[key(item)] -= 1
        if available[key(item)] < 0:
            left.append(item)
    return left


def claim(assertion: Assertion) -> tk.Tokens:
    return assertion.claim.key


def live(assertions: Iterable[Assertion]) -> list[Assertion]:
    return [assertion for assertion in assertions if not assertion.dead]


def new_marks(old: Sequence[Mark], new: Sequence[Mark], strict: bool = False) -> list[Mark]:
    """Marks that silence more than before. A condition may be reworded, but not widened."""

    def alternatives(marks: Sequence[Mark]) -> int:
        return sum(1 + sum(token in tk.OR for token in mark.condition) for mark in marks)

    if any(mark.always for mark in old):
        return []
    old, new = ([m for m in marks if tk.truth(m.condition) is not False] for marks in (old, new))
    added = without(new, old, lambda mark: tk.bare(mark.condition))
    if strict or alternatives(new) > alternatives(old):
        return added
    return [mark for mark in added if mark.always]
