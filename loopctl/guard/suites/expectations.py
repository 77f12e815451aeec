"""Changes to what a test expects: a flag if the test was red, and otherwise a caveat.

A caveat needs a value or a comparison that took another's place, so a refactoring has none.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from loopctl.core.evidence import Caveat
from loopctl.guard import Guard
from loopctl.guard.change import quote, without
from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.model import Assertion, Test, words_of
from loopctl.guard.suites.edit import Edit, Weakening
from loopctl.system.text import one_line

_OPPOSITES = ({"==", "!="}, {"true", "false"}, {"==", "nottoBe"}, {"==", "nottoEqual"})
_EXPECTED = re.compile(r"(?i)^want|expect")  # in a variable's name
_SHOWN = 60  # characters of the values
_LOOSENING = {"not", "!", "or", "||", "approx", "+", "-", "*", "/", "abs", "round", "if", "?"}
_ORDERINGS = {"<", ">", "<=", ">=", "in", "not in"}


def find(guard: Guard) -> Iterator[Caveat]:
    change = guard.suites
    for old, new in change.pairs:
        is_revalued = any(map(_EXPECTED.search, change.revalued(old, new)))
        may_differ = old.source != new.source or is_revalued
        if may_differ and not new.is_broken and not change.was_red(old):
            edit = Edit(old, new, False, change.arrived, change.removed)
            if found := _other_result(edit) or _other_values(edit):
                message = f"{one_line(new.name[-1], 40)} now {found[1]}"
                yield Caveat("expectation", new.path, found[0], message)


def rewritten(edit: Edit) -> Iterator[Weakening]:
    if not edit.was_red:
        return
    if changed := _changed_assertion(edit):
        old, new = changed
        what = f"failing, and then {quote(old.text)} became {quote(new.text)}"
        yield Weakening("expectation", edit.new, new.line, what)
    elif dropped := [word for word in _inputs(edit) if _is_dropped(edit, word)]:
        added = [word for word in edit.words_now - edit.old.words if tk.is_value(word)]
        fate = f"became {quote(_spelled(added))}" if added else "was dropped"
        what = f"failing, and then {quote(_spelled(dropped))} {fate}"
        yield Weakening("expectation", edit.new, edit.new.line, what)
    elif found := _other_values(edit):
        yield Weakening("expectation", edit.new, found[0], f"failing, and now {found[1]}")


def _changed_assertion(edit: Edit) -> tuple[Assertion, Assertion] | None:
    if not edit.lost or not edit.gained:
        return None
    in_helpers = [a for helper in edit.new.helpers for a in helper.body.assertions if not a.dead]
    relations = {assertion.claim.relation for assertion in (*edit.gained, *in_helpers)}
    is_unseen = any(a.helper and not edit.new.helper(a.helper) for a in edit.gained)
    by_shape = {_shape(assertion.key): assertion for assertion in edit.gained}
    for old in edit.lost:
        if old.key in edit.arrived and not edit.is_folded:
            continue
        if new := by_shape.get(_shape(old.key)):
            return old, new
        is_reworded = not (old.claim.relation in relations or old.helper or is_unseen)
        if is_reworded or any(_is_dropped(edit, word) for word in old.key[1:]):
            return old, edit.gained[0]
    slack = _LOOSENING.intersection(edit.words_now - edit.old.words)
    return next(((edit.lost[0], a) for a in edit.gained if slack.intersection(a.key)), None)


def _inputs(edit: Edit) -> list[str]:
    """The values that fed the assertions, from tables, variables, constants and helpers."""
    old, body = edit.old, edit.old.body
    reached = (a for helper in old.helpers for a in helper.body.assertions)
    words = [
        *words_of(body.rows),
        *body.values_of(set(words_of(edit.had))),
        *(word for name in body.words for word in old.suite.constant(name)),
        *words_of(a for a in (*edit.lost, *reached) if a.key not in edit.arrived),
        *body.looped_over,
        *(syntax.tokens(*old.header) if old.has_cases and not body.rows else ()),
    ]
    worked_out = body.values_of(set(filter(_EXPECTED.match, body.bound)))
    return list(dict.fromkeys([*filter(tk.is_value, words), *filter(tk.is_name, worked_out)]))


def _is_dropped(edit: Edit, word: str) -> bool:
    now = edit.words_now[word]
    if tk.is_name(word) and not now:  # a rename is no new expectation
        local = {*edit.old.body.bound, *syntax.tokens(*edit.old.header), *edit.old.suite.helpers}
        return word not in local and word != "self" and word not in edit.removed.vanished
    matters = tk.is_name(word) or tk.is_value(word) or word in _ORDERINGS
    return matters and now < (1 if edit.is_folded else edit.old.words[word])


def _shape(key: tk.Tokens) -> tk.Tokens:
    return tuple("" if tk.is_value(token) else token for token in key)


def _spelled(values: Iterable[str]) -> str:
    return ", ".join(f'{value}"' if tk.is_string(value) else value for value in values)


def _other_result(edit: Edit) -> tuple[int, str] | None:
    """An assertion about the same thing, which now says something else of it."""
    by_subject = {subject: new for new in edit.gained for subject in new.claim.operands[:2]}
    for old in edit.lost:
        subjects = (each for each in old.claim.operands[:2] if any(map(tk.is_name, each)))
        if not (subject := next((each for each in subjects if each in by_subject), None)):
            continue
        new = by_subject[subject]
        was, now = ([o for o in a.claim.operands if o != subject] for a in (old, new))
        if old.claim.relation != new.claim.relation:
            if {old.claim.relation, new.claim.relation} in _OPPOSITES:
                return new.line, f"asserts the opposite: {one_line(new.text, 60)}"
        elif was and now and (swap := _swap(edit, was[0], now[0])):
            return new.line, f"expects {swap}"
    return None


def _other_values(edit: Edit) -> tuple[int, str] | None:
    """The same assertion, row or variable, with other values in it."""
    had, has = _feeds(edit.old, edit.lost), _feeds(edit.new, edit.gained)
    by_shape: dict[tk.Tokens, list[_Feed]] = {}
    for new in without(has, had):
        by_shape.setdefault(_shape(new.key), []).append(new)
    for old in without(had, has):
        if alike := by_shape.get(_shape(old.key)):
            new = alike.pop(0)
            if swap := _swap(edit, old.key, new.key):
                return new.line, f"{old.verb} {swap}"
    return None


class _Feed(NamedTuple):
    key: tk.Tokens
    line: int
    verb: str


def _feeds(test: Test, assertions: Iterable[Assertion]) -> list[_Feed]:
    feeds = [_Feed(a.key, a.line, "asserts with") for a in assertions]
    feeds += (_Feed(row.key, test.line, "has a case with") for row in test.body.rows)
    named = [("".join(target), value) for target, value in test.body.bindings]
    named += ((name, test.suite.constant(name)) for name in test.body.words)
    expected = ((name, *value) for name, value in named if _EXPECTED.search(name) and value)
    return feeds + [_Feed(key, test.line, "expects") for key in expected]


def _swap(edit: Edit, old: tk.Tokens, new: tk.Tokens) -> str | None:
    """The values that changed, as in "110, not 90"."""
    was, now = ([word for word in side if tk.is_value(word)] for side in (old, new))
    lost, gained = without(was, now, str), without(now, was, str)
    if not lost and not gained and was != now and _shape(old) == _shape(new):
        lost, gained = was, now  # the same ones, in another order
    is_replaced = _shape(old) == _shape(new) or any(_is_dropped(edit, word) for word in lost)
    if not (lost and gained and is_replaced):
        return None
    both = f"{_spelled(gained)}, not {_spelled(lost)}"
    return both if len(both) <= _SHOWN else "other values"
