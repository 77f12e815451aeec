"""What a test tests: the calls whose results its assertions judge."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.model import Test

# Calls that only present a result, so that what they are given is still the thing under test.
_PRESENTS = re.compile(
    r"len|list|set|tuple|dict|sorted|str|repr|int|float|round|bool|abs|sum|approx|stringify"
    r"|size|length|unwrap|to_\w+|to[A-Z]\w*|eq|be|expect|assert\w*"
)


class TestedCall(NamedTuple):
    receiver: str  # the name before the dot, or the class in `Cart().total()`
    name: str


def subjects(test: Test) -> set[TestedCall]:
    """An assertion that compares two calls has no subject: either could be the collaborator."""
    bound = {
        name: syntax.tokens(value)
        for target, value in test.body.bindings
        for name in filter(tk.is_name, syntax.tokens(target))
    }
    found = set(_expected_to_raise(test))
    helpers = (call for call in test.body.calls if re.match("assert|check|verify", call.helper))
    for assertion in (*test.body.assertions, *helpers):
        calls: set[TestedCall] = set()
        for operand in assertion.claim.operands:
            behind = (call for name in operand for call in _calls(bound.get(name, ()), test))
            calls.update(list(_calls(operand, test)) or behind)
        # Beside another call, a capital marks a constructor, as in `Money(90)`.
        calls = {call for call in calls if not call.name[0].isupper()} or calls
        found |= calls if len(calls) == 1 else set()
    return found


def _expected_to_raise(test: Test) -> Iterator[TestedCall]:
    """The call in the block of a `with raises(…):`."""
    lines = {each.line + 1 for each in test.body.assertions if each.claim.relation == "raises"}
    for call in test.body.calls:
        if call.line in lines:
            yield from islice(_calls(tuple(re.findall(r"\w+|\S", call.text)), test), 1)


def _calls(expression: tk.Tokens, test: Test) -> Iterator[TestedCall]:
    """The outermost ones, looking through those that only present a result."""
    depth, hidden_until = 0, None
    for index, token in enumerate(expression):
        depth += (token == "(") - (token == ")")
        if hidden_until is not None:
            hidden_until = None if depth == hidden_until else hidden_until
        elif tk.is_name(token) and expression[index + 1 : index + 2] == ("(",):
            is_own = token in test.suite.helpers and "(" in expression[index + 2 :]
            if not is_own and not _PRESENTS.fullmatch(token):
                hidden_until = depth
                yield TestedCall(_receiver(expression[:index]), token)


def _receiver(lead: tk.Tokens) -> str:
    if lead[-1:] not in ((".",), ("->",), ("::",)):
        return ""
    names = [token for token in lead if tk.is_name(token) and token not in ("Object", "new", "$")]
    classes = [name for name in names if name[0].isupper()]
    is_constructed = lead[-2:-1] == (")",) and classes
    return ["", *(classes if is_constructed else names)][-1]
