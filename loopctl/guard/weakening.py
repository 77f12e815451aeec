"""Compares one test with what became of it."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

from loopctl.guard import tokens as tk
from loopctl.guard.change import quote
from loopctl.guard.languages import syntax
from loopctl.guard.languages.model import Assertion, Mark, Test
from loopctl.guard.side import Side

T = TypeVar("T")

_LOOSENING = {"not", "!", "or", "||", "approx", "+", "-", "*", "/", "abs", "round", "if", "?"}
_OUTPUT = {"print", "pprint", "log", "debug", "info", "warn", "Log", "Logf", "Println", "Printf"}


class Weakening(NamedTuple):
    kind: str
    test: Test
    line: int | None
    what: str  # completes a sentence whose subject is the test, or several tests


class Surroundings(NamedTuple):
    """What the rest of the change offers to explain a loss."""

    before: Side
    after: Side
    arrived: Counter[tk.Tokens]  # live assertions and table rows that are new where they stand
    vanished: Callable[[], set[str]]
    deleted: Callable[[], set[str]]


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
    if any(mark.always for mark in old):
        return []
    added = without(new, old, lambda mark: tk.bare(mark.condition))
    added = [mark for mark in added if tk.truth(mark.condition) is not False]

    def alternatives(marks: Sequence[Mark]) -> int:
        return sum(1 + sum(token in tk.OR for token in mark.condition) for mark in marks)

    if strict or alternatives(new) > alternatives(old):
        return added
    return [mark for mark in added if mark.always]


class Comparison:
    def __init__(self, old: Test, new: Test, around: Surroundings, was_red: bool) -> None:
        self.old, self.new, self.around, self.was_red = old, new, around, was_red
        self.had = live(around.before.assertions(old))
        self.has = live(around.after.assertions(new))
        self.lost = without(self.had, self.has, claim)
        self.gained = without(self.has, self.had, claim)

    def weakenings(self) -> list[Weakening]:
        """The most telling kind of weakening, so that one edit is flagged once."""
        kinds = (self._marked, self._muted, self._removed, self._loosened, self._rewritten)
        return next((found for kind in kinds if (found := list(kind()))), [])

    def _weakening(self, kind: str, line: int, what: str) -> Weakening:
        return Weakening(kind, self.new, line, what)

    def _marked(self) -> Iterator[Weakening]:
        before, after = self.around.before.marks(self.old), self.around.after.marks(self.new)
        plain = {row.key for row in self.old.body.rows if not row.mark}
        on_rows = [row.mark for row in self.new.body.rows if row.mark and row.key in plain]
        for mark in (*new_marks(before, after, strict=self.was_red), *on_rows):
            yield self._weakening("skipped", mark.line, f"silenced by {quote(mark.text)}")

    def _muted(self) -> Iterator[Weakening]:
        dead_before = [a for a in self.around.before.assertions(self.old) if a.dead]
        dead_now = [a for a in self.around.after.assertions(self.new) if a.dead]
        if self.lost and len(dead_now) > len(dead_before):
            for assertion in without(dead_now, dead_before, claim)[:1]:
                what = f"weakened: {quote(assertion.text)} {assertion.dead}"
                yield self._weakening("assertion", assertion.line, what)
            return
        hedges = {"return": "now follows an early return"}
        if self.was_red:
            hedges["condition"] = "now runs only under a condition"
        for hedge, how in hedges.items():
            had, has = ([a for a in side if a.hedge != hedge] for side in (self.had, self.has))
            freed = set(map(claim, without(had, has, claim)))
            hedged = [a for a in self.has if a.hedge == hedge and claim(a) in freed]
            if hedged and len(self.has) - len(has) > len(self.had) - len(had):
                what = f"weakened: {quote(hedged[0].text)} {how}"
                yield self._weakening("assertion", hedged[0].line, what)

    def _removed(self) -> Iterator[Weakening]:
        lost = [assertion for assertion in self.lost if not self._is_explained(assertion)]
        if len(lost) > self._replacements:
            if not self.has and not self.new.subtests:
                yield self._weakening("emptied", self.new.line, "left with no assertion")
            else:
                kept = {word for assertion in self.gained for word in claim(assertion)}
                lost.sort(key=lambda a: len(kept.intersection(claim(a))) / len(claim(a)))
                shown = quote("; ".join(a.text for a in lost[: len(lost) - self._replacements]))
                yield self._weakening("assertion", self.new.line, f"weakened: {shown} is gone")
        elif not self.had and self._is_hollow(self.new) and not self._is_hollow(self.old):
            yield self._weakening("emptied", self.new.line, "emptied")
        elif len(self.new.body.rows) < len(self.old.body.rows):
            rows = without(self.old.body.rows, self.new.body.rows, lambda row: row.key)
            rows = [
                r for r in rows if not (r.mark or self._is_elsewhere(r.key) or self._holds(r.key))
            ]
            if len(rows) > len(without(self.new.body.rows, self.old.body.rows, lambda r: r.key)):
                shown = quote(", ".join(row.text for row in rows))
                yield self._weakening("deleted", self.new.line, f"cut: the case {shown} is gone")

    def _loosened(self) -> Iterator[Weakening]:
        exact = {tk.bare(a.claim.operands[0]): a for a in self.lost if a.claim.relation == "=="}
        for assertion in self.gained:
            old = exact.get(assertion.claim.present_subject or ())
            if (
                old
                and claim(old)[-1] not in ("True", "true")
                and len(self.gained) <= len(self.lost)
            ):
                what = f"weakened: {quote(old.text)} became {quote(assertion.text)}"
                yield self._weakening("assertion", assertion.line, what)

    def _rewritten(self) -> Iterator[Weakening]:
        """In a test that was red, any change to what is expected."""
        if not self.was_red:
            return
        if changed := self._changed_assertion():
            old, new = changed
            what = f"failing, and then {quote(old.text)} became {quote(new.text)}"
            yield self._weakening("expectation", new.line, what)
        elif values := self._changed_values():
            came = [w for w in self._words_now - self._words_then if tk.is_value(w)]
            shown = [
                quote(", ".join(w.removeprefix(tk.STRING) for w in ws)) for ws in (values, came)
            ]
            fate = f"became {shown[1]}" if came else "was dropped"
            yield self._weakening(
                "expectation", self.new.line, f"failing, and then {shown[0]} {fate}"
            )

    def _changed_assertion(self) -> tuple[Assertion, Assertion] | None:
        def shape(assertion: Assertion) -> tk.Tokens:
            return tuple("" if tk.is_value(token) else token for token in claim(assertion))

        if not self.lost or not self.gained:
            return None
        by_shape = {shape(assertion): assertion for assertion in self.gained}
        reached = (self.new, *self.around.after.helpers(self.new))
        relations = {a.claim.relation for t in reached[1:] for a in live(t.body.assertions)}
        relations |= {assertion.claim.relation for assertion in self.gained}
        is_opaque = any(
            a.helper and not self.around.after.helper(self.new, a.helper) for a in self.gained
        )
        spare = _LOOSENING.intersection(self._words_now - self._words_then)
        for old in self.lost:
            if shape(old) in by_shape:
                return old, by_shape[shape(old)]
            differs = not (old.claim.relation in relations or old.helper or is_opaque)
            if differs or any(map(self._is_dropped, claim(old)[1:])):
                return old, self.gained[0]
        return next(((self.lost[0], a) for a in self.gained if spare.intersection(claim(a))), None)

    def _changed_values(self) -> list[str]:
        """Values that fed the assertions, from tables, variables and constants, and are gone."""
        old, before = self.old, self.around.before
        named = {word for assertion in self.had for word in claim(assertion)}
        feeding = [word for row in old.body.rows for word in row.key]
        for target, value in reversed(old.body.bindings):
            if named.intersection(syntax.tokens(target)):
                feeding += syntax.tokens(value)
        header = syntax.tokens(*old.header)
        for word in dict.fromkeys((*old.body.tokens, *header)):
            if word in old.suite.constants:
                feeding += before.constant(old, word)
        feeding += (word for a in self.lost for word in claim(a))
        feeding += (w for h in before.helpers(old) for a in h.body.assertions for w in claim(a))
        if any(assertion.looped for assertion in self.had):
            feeding += old.body.tokens
        elif not old.body.rows:
            feeding += header
        return [w for w in dict.fromkeys(feeding) if tk.is_value(w) and self._is_dropped(w)]

    def _is_dropped(self, word: str) -> bool:
        if not (tk.is_name(word) or tk.is_value(word) or word in ("<", ">", "<=", ">=")):
            return False
        if tk.is_name(word) and not self._words_now[word]:  # a rename is no new expectation
            return word not in self._locals and word not in self.around.vanished()
        return self._words_now[word] < (1 if self._is_folded else self._words_then[word])

    def _is_explained(self, lost: Assertion) -> bool:
        key = claim(lost)
        if self._is_elsewhere(key):
            return True
        is_error_check = key in (("==", "err", "nil"), ("fail",))
        if is_error_check and self.has and not self.was_red:
            # It goes with the call that it guarded, unless that call's error is now discarded.
            return self._words_now["_"] <= self._words_then["_"] and key != ("fail",)
        return bool(self.gained or self._delegates) and self._holds(key[1:])

    def _is_elsewhere(self, key: tk.Tokens) -> bool:
        if self.around.arrived[key] > 0:
            return True
        return not self.was_red and not self.around.deleted().isdisjoint(key)

    def _holds(self, key: tk.Tokens) -> bool:
        """Whether a lost assertion's values are now in a table, a helper or a wider assertion."""
        wanted = [word for word in key if tk.is_value(word)] or [w for w in key if tk.is_name(w)]
        return all(word in self._new_homes for word in wanted)

    @cached_property
    def _new_homes(self) -> set[str]:
        if self._is_folded:
            kept = without(self.has, self.gained, claim)
            return set(self._words_now - Counter(word for a in kept for word in claim(a)))
        homes = {
            word for assertion in (*self.gained, *self._delegates) for word in claim(assertion)
        }
        for target, value in self.new.body.bindings:
            if homes.intersection(syntax.tokens(target)):
                homes.update(syntax.tokens(value))
        return homes

    @cached_property
    def _is_folded(self) -> bool:
        """Whether a new table, loop or helper may stand for several of the old assertions."""
        tabled = self.new.header and self._words_now - self._words_then and self.gained
        has_table = bool(self.new.body.rows) or any(
            word in ("parametrize", "each", "for", "forEach") for word in self.new.body.tokens
        )
        is_new_table = len(self.new.body.rows) > len(self.old.body.rows) or not self.old.body.rows
        if is_new_table and (has_table or tabled and self.new.suite.dialect.separator == " > "):
            return bool(self.gained)
        return any(a.looped or a.helper for a in self.gained) and not any(
            a.looped or a.helper for a in self.lost
        )

    @cached_property
    def _delegates(self) -> list[Assertion]:
        """New calls that may assert in a file which the guard was not given."""
        known = self.old.body.words
        return [
            call
            for call in live(self.new.body.calls)
            if call.helper not in known and call.helper not in _OUTPUT and call.claim.operands
            if not self.around.after.helper(self.new, call.helper)
        ]

    @cached_property
    def _replacements(self) -> int:
        """How many assertions the gains are worth, beyond those that already explain a loss."""
        after = self.around.after
        known = {helper.name for helper in self.around.before.helpers(self.old)}
        fresh = [helper for helper in after.helpers(self.new) if helper.name not in known]
        in_helpers = sum(len(live(helper.body.assertions)) for helper in fresh)
        direct = [
            a for a in self.gained if not (a.helper and after.helper(self.new, a.helper) in fresh)
        ]
        absorbed = [
            a for a in self.lost if not self._is_elsewhere(claim(a)) and self._is_explained(a)
        ]
        return max(len(direct) + in_helpers - len(absorbed), 0)

    @cached_property
    def _locals(self) -> set[str]:
        bound = (target for target, _ in self.old.body.bindings)
        return {*syntax.tokens(*bound, *self.old.header), *self.old.suite.helpers, "self"}

    @cached_property
    def _words_then(self) -> Counter[str]:
        return self.around.before.words(self.old)

    @cached_property
    def _words_now(self) -> Counter[str]:
        return self.around.after.words(self.new)

    @staticmethod
    def _is_hollow(test: Test) -> bool:
        filler = {"pass", "return", "assert", "Ok", "done"}
        return not test.subtests and filler.issuperset(filter(tk.is_name, test.fingerprint))
