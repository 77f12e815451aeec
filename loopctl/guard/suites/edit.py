"""One test before and after a change, and the differences between the two."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from loopctl.guard.change import without
from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.model import Assertion, Mark, Test
from loopctl.guard.languages.tokens import Tokens
from loopctl.guard.suites.removed_code import Removed
from loopctl.guard.suites.side import Side

NamedValues = dict[str, Tokens]

_DEPTH = 3  # how far a variable is followed through others
_LONGEST = 200  # tokens, in a value that is written out
_MEMBER_OF = {".", "?.", "->", "::"}


class Weakening(NamedTuple):
    kind: str
    test: Test
    line: int | None
    what: str  # completes "the test was …", or "these tests were …"


class Surroundings(NamedTuple):
    """What the rest of the change offers to explain a loss."""

    before: Side
    after: Side
    arrived: set[Tokens]  # live assertions and table rows that are new where they stand
    removed: Removed


class Edit:
    def __init__(self, old: Test, new: Test, around: Surroundings, was_red: bool) -> None:
        self.old, self.new, self.around, self.was_red = old, new, around, was_red
        self.had = live(around.before.assertions(old))
        self._named_then = _named_values(old, around.before, new)
        self._named_now = _named_values(new, around.after, old)
        self.has = self._in_old_terms(live(around.after.assertions(new)))
        self.lost = without(self.had, self.has, claim)
        self.gained = without(self.has, self.had, claim)

    @cached_property
    def words_then(self) -> Counter[str]:
        return self.around.before.words(self.old)

    @cached_property
    def words_now(self) -> Counter[str]:
        return self.around.after.words(self.new) + _repeats(self.new, self._named_now)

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
        old_claims = {claim(_written_out(a, self._named_then)): a.claim for a in lost}
        literals = {name: value for name, value in self._named_now.items() if tk.is_literal(value)}
        return [
            assertion._replace(claim=old_claim)
            if (old_claim := old_claims.get(claim(_written_out(assertion, self._named_now))))
            else _written_out(assertion, literals)
            for assertion in assertions
        ]


def claim(assertion: Assertion) -> Tokens:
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


# Giving a value a name changes no assertion, so variables are seen through.


def _named_values(test: Test, side: Side, other: Test) -> NamedValues:
    """The values that this version of a test has names for, and the other version has not."""
    bound = list(_bindings(test))
    times = Counter(name for name, _ in bound)
    values = {name: _outer_value(test, side, name) for name in test.body.words}
    values |= {name: value if times[name] == 1 else () for name, value in bound}
    shared = {name for name, _ in _bindings(other)}
    shared |= {word for word in other.body.words if word not in times}
    return {
        n: value for n, value in values.items() if n not in shared and 0 < len(value) < _LONGEST
    }


def _written_out(assertion: Assertion, values: NamedValues) -> Assertion:
    operands = tuple(_substituted(operand, values) for operand in assertion.claim.operands)
    return assertion._replace(claim=assertion.claim._replace(operands=operands))


def _repeats(test: Test, values: NamedValues) -> Counter[str]:
    """The words that a test would hold more often, if it had no names for these values."""
    bound = {name for name, _ in _bindings(test)}
    found = Counter[str]()
    for name, value in values.items():
        uses = test.body.words[name] - (name in bound)
        found.update(_substituted(value, values) * (uses - 1))
    return found


def _bindings(test: Test) -> Iterator[tuple[str, Tokens]]:
    for target, value in test.body.bindings:
        names, values = (tk.split(syntax.tokens(node), {","})[0] for node in (target, value))
        if len(names) == 1:
            values = [syntax.tokens(value)]
        for index, name in enumerate(names):
            if len(name) == 1:
                yield name[0], values[index] if len(values) == len(names) else ()


def _outer_value(test: Test, side: Side, name: str) -> Tokens:
    """That of a constant, or of a fixture that only returns one."""
    if constant := test.suite.constant(name):
        sides, _ = tk.split(constant, {"="})
        return tuple(token for token in sides[-1] if token != ";")
    helper = side.helper(test, name)
    code = syntax.tokens(helper.code) if helper else ()
    return code[1:] if code[:1] == ("return",) else ()


def _substituted(tokens: Tokens, values: NamedValues) -> Tokens:
    for _ in range(_DEPTH):
        if len(tokens) > _LONGEST or values.keys().isdisjoint(tokens):
            break
        around = zip(("", *tokens), tokens, (*tokens[1:], ""), strict=False)
        tokens = tuple(
            part
            for before, token, after in around
            for part in (
                (token,) if before in _MEMBER_OF or after == "=" else values.get(token, (token,))
            )
        )
    return tokens
