"""One test before and after a change, and the differences between the two."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from loopctl.guard.change import without
from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.model import Assertion, Mark, Test
from loopctl.guard.languages.tokens import Tokens
from loopctl.guard.suites.removed_code import Removed

NamedValues = dict[str, Tokens]

_DEPTH = 3  # how far a variable is followed through others
_LONGEST = 200  # tokens, in a value that is written out
_MEMBER_OF = {".", "?.", "->", "::"}


class Weakening(NamedTuple):
    kind: str
    test: Test
    line: int | None
    what: str  # completes "the test was …", or "these tests were …"


class Edit:
    """`arrived` and `removed` are what the rest of the change offers to explain a loss."""

    def __init__(
        self, old: Test, new: Test, was_red: bool, arrived: set[Tokens], removed: Removed
    ) -> None:
        self.old, self.new, self.was_red = old, new, was_red
        self.arrived, self.removed = arrived, removed
        self._named_then, self._named_now = _named_values(old, new), _named_values(new, old)
        self.had, self.has = old.live, self._in_old_terms()
        self.lost, self.gained = without(self.had, self.has), without(self.has, self.had)

    @cached_property
    def words_now(self) -> Counter[str]:
        """The new test's words, as often as it would hold them if no value had gained a name."""
        body, words = self.new.body, self.new.words.copy()
        for name, value in self._named_now.items():
            uses = body.words[name] - (name in body.bound)
            words.update(_substituted(value, self._named_now) * (uses - 1))
        return words

    @cached_property
    def is_folded(self) -> bool:
        """Whether a new table, loop or helper may stand for several of the old assertions."""
        if self.new.is_tabled and not self.old.is_tabled:
            return bool(self.gained)
        gained, lost = (any(a.looped or a.helper for a in s) for s in (self.gained, self.lost))
        return gained and not lost

    def _in_old_terms(self) -> list[Assertion]:
        """The new assertions, as they would be if no value had gained or lost a name."""
        lost = without(self.old.live, self.new.live)
        old_claims = {_written_out(a, self._named_then).key: a.claim for a in lost}
        literals = {name: value for name, value in self._named_now.items() if tk.is_literal(value)}
        return [
            assertion._replace(claim=old_claim)
            if (old_claim := old_claims.get(_written_out(assertion, self._named_now).key))
            else _written_out(assertion, literals)
            for assertion in self.new.live
        ]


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


def _named_values(test: Test, other: Test) -> NamedValues:
    """The values that this version of a test has names for, and the other version has not."""
    outer = {n: _outer_value(test, n) for n in test.body.words if n not in other.body.words}
    values, shared = outer | _variables(test), _variables(other)
    return {n: v for n, v in values.items() if n not in shared and 0 < len(v) < _LONGEST}


def _variables(test: Test) -> NamedValues:
    """Empty for one that is given several values, or part of one."""
    found: NamedValues = {}
    for target, value in test.body.bindings:
        names = tk.split(target, {","})[0]
        values = tk.split(value, {","})[0] if len(names) > 1 else [value]
        for index, name in enumerate(names):
            if len(name) == 1:
                is_plain = len(values) == len(names) and name[0] not in found
                found[name[0]] = values[index] if is_plain else ()
    return found


def _outer_value(test: Test, name: str) -> Tokens:
    """That of a constant, or of a fixture that only returns one."""
    if constant := test.suite.constant(name):
        return tuple(token for token in tk.split(constant, {"="})[0][-1] if token != ";")
    helper = test.helper(name)
    code = syntax.tokens(helper.code) if helper else ()
    return code[1:] if code[:1] == ("return",) else ()


def _written_out(assertion: Assertion, values: NamedValues) -> Assertion:
    operands = tuple(_substituted(operand, values) for operand in assertion.claim.operands)
    return assertion._replace(claim=assertion.claim._replace(operands=operands))


def _substituted(tokens: Tokens, values: NamedValues) -> Tokens:
    for _ in range(_DEPTH):
        if len(tokens) > _LONGEST or values.keys().isdisjoint(tokens):
            break
        written: list[str] = []
        for before, token, after in zip(("", *tokens), tokens, (*tokens[1:], ""), strict=False):
            is_read = token in values and before not in _MEMBER_OF and after != "="
            written += values[token] if is_read else (token,)
        tokens = tuple(written)
    return tokens
