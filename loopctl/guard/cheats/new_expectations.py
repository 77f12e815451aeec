"""Caveats for a test that was never red, and now expects something else.

Only a value or a comparison that took another's place counts, so a refactoring has none.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import zip_longest
from typing import NamedTuple

from loopctl.core.evidence import Caveat
from loopctl.guard.change import Sides, brief
from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.model import Assertion, Suite, Test
from loopctl.guard.suites.edit import Edit, Surroundings, claim, without
from loopctl.guard.suites.expectations import is_dropped, shape, spelled
from loopctl.guard.suites.lost_tests import SuiteChange
from loopctl.guard.suites.removed_code import Removed
from loopctl.guard.suites.side import Side

_OPPOSITES = ({"==", "!="}, {"true", "false"}, {"==", "nottoBe"}, {"==", "nottoEqual"})
_EXPECTED = re.compile(r"(?i)^want|expect")  # in a variable's name
_SHOWN = 30  # characters of a value


def caveats(sides: Sides, change: SuiteChange) -> Iterator[Caveat]:
    around = Surroundings(change.before, change.after, set(), Removed(sides.changes))
    revalued = cache(_revalued)
    for old, new in change.pairs:
        may_differ = old.source != new.source or any(
            n in new.source for n in revalued(old.suite, new.suite)
        )
        if not may_differ or new.is_broken or change.was_red(old):
            continue
        edit = Edit(old, new, around, was_red=False)
        if found := _other_result(edit) or _other_values(edit):
            line, what = found
            yield Caveat("expectation", new.suite.path, line, f"{brief(new.name[-1])} now {what}")


def _revalued(old: Suite, new: Suite) -> list[str]:
    """The constants that hold an expected value, and changed."""
    names = filter(_EXPECTED.search, old.constants.keys() & new.constants.keys())
    return [n for n in names if syntax.text(old.constants[n]) != syntax.text(new.constants[n])]


def _other_result(edit: Edit) -> tuple[int, str] | None:
    """An assertion about the same thing, which now says something else of it."""
    by_subject = {subject: new for new in edit.gained for subject in _subjects(new)}
    for old in edit.lost:
        subject = next((each for each in _subjects(old) if each in by_subject), None)
        if not subject:
            continue
        new = by_subject[subject]
        was, now = ([o for o in a.claim.operands if o != subject] for a in (old, new))
        if old.claim.relation != new.claim.relation:
            if {old.claim.relation, new.claim.relation} in _OPPOSITES:
                return new.line, f"asserts the opposite: {brief(new.text, 60)}"
        elif was and now and (swap := _swap(edit, was[0], now[0])):
            return new.line, f"expects {swap}"
    return None


def _other_values(edit: Edit) -> tuple[int, str] | None:
    """The same assertion, row or variable, with other values in it."""
    had, has = (
        _feeds(edit.around.before, edit.old, edit.lost),
        _feeds(edit.around.after, edit.new, edit.gained),
    )
    by_shape: dict[tk.Tokens, list[_Feed]] = {}
    for new in without(has, had, lambda feed: feed.key):
        by_shape.setdefault(shape(new.key), []).append(new)
    for old in without(had, has, lambda feed: feed.key):
        if not (alike := by_shape.get(shape(old.key))):
            continue
        new = alike.pop(0)
        if swap := _swap(edit, old.key, new.key):
            return new.line, f"{old.verb} {swap}"
    return None


class _Feed(NamedTuple):
    key: tk.Tokens
    line: int
    verb: str


def _feeds(side: Side, test: Test, assertions: Iterable[Assertion]) -> list[_Feed]:
    feeds = [_Feed(claim(a), a.line, "asserts with") for a in assertions]
    feeds += (_Feed(row.key, test.line, "has a case with") for row in test.body.rows)
    named = [(syntax.text(name), syntax.tokens(value)) for name, value in test.body.bindings]
    named += ((name, side.constant(test, name)) for name in test.body.words)
    expected = ((name, *value) for name, value in named if _EXPECTED.search(name) and value)
    return feeds + [_Feed(key, test.line, "expects") for key in expected]


def _subjects(assertion: Assertion) -> list[tk.Tokens]:
    return [operand for operand in assertion.claim.operands[:2] if any(map(tk.is_name, operand))]


def _swap(edit: Edit, old: tk.Tokens, new: tk.Tokens) -> str | None:
    """The values that changed, as in "110, not 90"."""
    was, now = ([word for word in side if tk.is_value(word)] for side in (old, new))
    lost, gained = without(was, now, str), without(now, was, str)
    if not lost and not gained and was != now and shape(old) == shape(new):
        lost, gained = was, now  # the same ones, in another order
    elif not any(is_dropped(edit, word) for word in lost) and shape(old) != shape(new):
        return None
    if not lost or not gained:
        return None
    if max(len(spelled(lost)), len(spelled(gained))) <= _SHOWN:
        return f"{spelled(gained)}, not {spelled(lost)}"
    # Long values often start alike, so the first of each is shown from where they part.
    pairs = enumerate(zip_longest(gained[0], lost[0]))
    same = next((index for index, (one, other) in pairs if one != other), 0)
    start = same - 8 if same > _SHOWN - 8 else 0
    return f"{_excerpt(gained[0], start)}, not {_excerpt(lost[0], start)}"


def _excerpt(value: str, start: int) -> str:
    lead = f"{tk.STRING}…" if value[0] == tk.STRING else "…"
    rest = (lead if start else "") + value[start:]
    return spelled([rest if len(rest) <= _SHOWN else f"{rest[:_SHOWN]}…"])
