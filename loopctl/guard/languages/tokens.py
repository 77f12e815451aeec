"""Code as a flat run of tokens, in which layout, comments and the style of quotes do not show.

Macros have no syntax tree, so expressions are judged in this form in every language. The few words
that matter here mean the same wherever they occur, so all languages share them.
"""

import re
from collections.abc import Container, Iterable

Tokens = tuple[str, ...]

STRING = '"'  # starts each string's token
NULL = {"None", "nil", "null", "NULL", "nullptr", "undefined"}
_TRUE = {"True", "true", "TRUE"}
_FALSE = {"False", "false", "FALSE", "0", STRING, *NULL}
_LENGTHS = {"len", "length", "size", "count"}
_KEYWORDS = {"not", "and", "or", "is", "in", "is not", "not in"}
_OPEN, _CLOSE = {"(", "[", "{"}, {")", "]", "}"}
_LAYOUT = {"(", ")", ",", ";"}
EQUAL = {"==", "===", "is"}
UNEQUAL = {"!=", "!==", "is not"}
COMPARISONS = {*EQUAL, *UNEQUAL, "<=", ">=", "<", ">", "in", "not in"}
_DECIMAL = re.compile(r'"?(\d+(?:\.\d+)?)(?:[lfdmnu]{1,3}|[iuf]\d+|[iu]size)?')
OR, AND = {"or", "||"}, {"and", "&&"}


def is_string(token: str) -> bool:
    return token[0] == STRING


def is_number(token: str) -> bool:
    return token[0].isdigit()


def is_value(token: str) -> bool:
    return is_string(token) or is_number(token) or token in _TRUE or token in _FALSE


def is_name(token: str) -> bool:
    return (token[0].isalpha() or token[0] in "_$") and not (is_value(token) or token in _KEYWORDS)


def is_literal(tokens: Tokens) -> bool:
    """Whether no name has a say in it. Some grammars do not show a string's `$name`."""
    return not any(is_name(token) or "$" in token for token in tokens)


def literals(tokens: Iterable[str]) -> Tokens:
    """The values among them. A number is the same in quotes, or with a suffix or trailing zeros."""
    found = []
    for token in filter(is_value, tokens):
        if number := _DECIMAL.fullmatch(token):
            token = number[1].rstrip("0").rstrip(".") if "." in token else number[1]
        found.append(token if is_string(token) else token.lower())
    return tuple(found)


def negated(condition: Tokens) -> Tokens:
    return ("!", "(", *condition, ")")


def bare(tokens: Iterable[str]) -> Tokens:
    """Without the punctuation that formatters add and remove."""
    return tuple(token for token in tokens if token not in _LAYOUT)


def split(tokens: Tokens, separators: Container[str]) -> tuple[list[Tokens], list[str]]:
    """The parts between the separators that stand outside all brackets, and those separators."""
    parts, found, start, depth = [], [], 0, 0
    for index, token in enumerate(tokens):
        depth += (token in _OPEN) - (token in _CLOSE)
        if not depth and token in separators:
            parts.append(tokens[start:index])
            found.append(token)
            start = index + 1
    return [*parts, tokens[start:]], found


def items(bracketed: Tokens) -> list[Tokens]:
    """The items of an argument list."""
    return [part for part in split(bracketed[1:-1], {","})[0] if part]


def unwrap(tokens: Tokens) -> Tokens:
    """Without the parentheses that enclose the whole."""
    while tokens[:1] == ("(",):
        depth = 0
        for token in tokens[:-1]:
            depth += (token in _OPEN) - (token in _CLOSE)
            if not depth:
                return tokens
        tokens = tokens[1:-1]
    return tokens


def truth(tokens: Tokens, depth: int = 20) -> bool | None:
    """A condition's value, if the code under test has no say in it."""
    tokens = unwrap(tokens)
    if not tokens or not depth:
        return None
    for operators, decisive in ((OR, True), (AND, False)):
        parts, _ = split(tokens, operators)
        if len(parts) > 1:
            values = [truth(part, depth - 1) for part in parts]  # one may settle the whole
            return decisive if decisive in values else None if None in values else not decisive
    if tokens[0] in ("not", "!"):
        value = truth(tokens[1:], depth - 1)
        return None if value is None else not value
    if len(tokens) == 1:
        return tokens[0] not in _FALSE if is_value(tokens[0]) else None
    parts, found = split(tokens, COMPARISONS)
    return compare(parts[0], found[0], parts[1]) if len(found) == 1 else None


def compare(left: Tokens, operator: str, right: Tokens) -> bool | None:
    is_same = unwrap(left) == unwrap(right)  # with its parentheses, since `f()` is not `f`
    left, right = bare(left), bare(right)
    if is_same and operator not in ("in", "not in"):
        return operator in EQUAL or operator in ("<=", ">=")
    is_length = len(left) > 1 and not _LENGTHS.isdisjoint((left[0], left[-1].lower()))
    if is_length and right == ("0",) and operator in (">=", "<") and "-" not in left:
        return operator == ">="
    return None
