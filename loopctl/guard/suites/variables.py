"""Sees through a test's variables, so that giving a value a name changes no assertion."""

from collections import Counter
from collections.abc import Iterator

from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.model import Assertion, Test
from loopctl.guard.languages.tokens import Tokens
from loopctl.guard.suites.side import Side

Values = dict[str, Tokens]

_DEPTH = 3  # how far a variable is followed through others
_LONGEST = 200  # tokens, in a value that is written out
_MEMBER_OF = {".", "?.", "->", "::"}


def named_values(test: Test, side: Side, other: Test) -> Values:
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


def written_out(assertion: Assertion, values: Values) -> Assertion:
    operands = tuple(_substituted(operand, values) for operand in assertion.claim.operands)
    return assertion._replace(claim=assertion.claim._replace(operands=operands))


def repeats(test: Test, values: Values) -> Counter[str]:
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
    if constant := side.constant(test, name):
        sides, _ = tk.split(constant, {"="})
        return tuple(token for token in sides[-1] if token != ";")
    helper = side.helper(test, name)
    code = syntax.tokens(helper.code) if helper else ()
    return code[1:] if code[:1] == ("return",) else ()


def _substituted(tokens: Tokens, values: Values) -> Tokens:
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
