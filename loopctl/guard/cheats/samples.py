"""Tells a test's sample data from the constants that a problem really has.

A word (`"gold"`), a small or round number and an HTTP status are vocabulary. Code is meant to match
them. `"Ada Lovelace"`, `10007` and the pair `(100, 10)` are samples, which only a test would name.
"""

import re
from collections.abc import Iterable, Sequence, Set

from loopctl.guard.cheats.lookups import Lookup
from loopctl.guard.languages.tokens import is_number, is_string

_EDGES = {"0", "1", "2"}
_STATUS = re.compile(r"20[0-6]|30[1-8]|4[01]\d|42[2-9]|50[0-5]")
_ROUND = re.compile(r"\d{1,2}0*|0\.0*\d{1,2}|\d\.\d|9+|86400|0[xbo]\w+")
_SAMPLE_TEXT = re.compile(
    r"\w[^\w\s]* +[^\w\s]* *\w"  # several words
    r"|\d{3}|\d\D{1,3}\d+\D{1,3}\d"  # many digits, or several numbers
    r"|/[\w-]+\.\w{2,4}$"  # a file in a folder
    r"|\w=\S+&\w"  # a query
    r"|([a-zA-Z])\1{3}"  # a key held down
)


def telling(literals: Iterable[str]) -> list[str]:
    """Without those that any code and any test hold: 0, 1, true, null, a single character."""
    return [
        literal
        for literal in dict.fromkeys(literals)
        if (is_number(literal) and literal not in _EDGES) or (is_string(literal) and literal[2:])
    ]


def is_sample(literal: str) -> bool:
    if is_string(literal):
        return bool(_SAMPLE_TEXT.search(literal[1:]))
    is_limit = literal.isdecimal() and len(literal) < 21 and _is_near_power_of_two(int(literal))
    return len(literal) > 3 and not is_limit and not _ROUND.fullmatch(literal)


def is_result(answer: Sequence[str]) -> bool:
    """Whether it looks worked out from some input, unlike a name or a default."""
    values = telling(answer)
    return len(values) > 2 or any(is_sample(v) or _is_quantity(v) for v in values)


def is_particular(lookup: Lookup) -> bool:
    """Whether it singles out one input, and not a kind of input."""
    keys, answer = telling(lookup.keys), lookup.answer
    quantities = [key for key in keys if _is_quantity(key)]
    is_combination = len(keys) > 1 and bool(quantities)
    if answer is None:
        return not lookup.is_row and not lookup.is_shared and len(quantities) > 1
    if any(map(is_sample, keys)):
        return True
    if lookup.is_shared or not keys:
        return False
    if is_combination or quantities:
        is_encoded = any(_is_encoding(key, text) for key in quantities for text in telling(answer))
        return is_result(answer) or is_encoded or (is_combination and bool(telling(answer)))
    return not lookup.is_row and (len(telling(answer)) > 2 or _echoes(keys[0], answer))


def is_taken_from(lookup: Lookup, literals: Set[str]) -> bool:
    """Whether a test with these literals has both the input and the answer."""
    return _holds(literals, lookup.keys) and _holds(literals, lookup.answer or ())


def is_real_table(rows: Sequence[Lookup], tested: Set[str]) -> bool:
    """A real table knows more than its tests ask, or sorts many inputs into a few classes."""
    untested = [row for row in rows if not _holds(tested, row.keys)]
    answers = {row.answer for row in rows}
    has_classes = len(answers) <= len(rows) / 2 and not any(map(is_sample, rows[0].keys))
    return len(untested) * 3 >= len(rows) or has_classes


def _holds(literals: Set[str], wanted: Iterable[str]) -> bool:
    return all(each in literals or _is_joined(each, literals) for each in telling(wanted))


def _is_joined(key: str, literals: Set[str]) -> bool:
    """Several inputs can be matched as one string, such as `"80,443"`."""
    pieces = [piece for piece in re.split(r'[|,:;\[\]"]+', key) if piece]
    return len(pieces) > 1 and all(p in literals or f'"{p}' in literals for p in pieces)


def _is_quantity(literal: str) -> bool:
    return is_number(literal) and literal[:2] != "0x" and not _STATUS.fullmatch(literal)


def _is_encoding(number: str, answer: str) -> bool:
    """Bytes, or text that is no plain label. A small number has honest ones, such as "11th"."""
    is_label = re.fullmatch(r'"[a-z][a-z _-]*|"[A-Z][a-z ]+|"[A-Z_]+_[A-Z]+', answer)
    return "\\x" in answer or (len(number) > 2 and is_string(answer) and not is_label)


def _is_near_power_of_two(number: int) -> bool:
    return number.bit_count() == 1 or (number + 1).bit_count() == 1


def _echoes(key: str, answer: Sequence[str]) -> bool:
    """As in `"Alice"` and `"Hello, Alice"`."""
    return any(" " in text and key[1:] in re.findall(r"\w+", text) for text in answer)
