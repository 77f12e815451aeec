"""What an assertion says, the same in any library's spelling."""

import re
from typing import NamedTuple

from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.tokens import Tokens

# Verbs are compared in lower case, with only their letters.
_START = r"((debug)?assert|expect|require|check|(to|should|must)(be|have)?|is|are)?"
_EQUALITY = re.compile(
    _START + r"(deep|strict|deepstrict|str|array|content|dict|list|set|tuple|multiline)?"
    r"(eq|eql|equal|equals|equalvalues|be|is|same|exactly)(to|as)?"
)
_RELATIONS = {
    "true": re.compile(_START + r"(|ok|true|truthy|that)"),
    "false": re.compile(_START + r"(false|falsy|falsey|notok|not)|refute"),
    "present": re.compile(
        _START + r"(defined|(is)?not(be)?(none|nil|null|undefined|empty)(value)?)"
        r"|(refute|wontbe|(notto|tonot)be)nil"
    ),
    "raises": re.compile(_START + r"(raises(regex)?|throws?|failswith|exception|raiseerror)"),
    "fail": re.compile(r"fail|flunk|addfailure"),
}
# A verb that starts so is a library's own. Any other may be a helper that runs the code under test.
_LIBRARY_VERBS = ("to", "notto", "assert", "Assert", "ASSERT", "EXPECT", "is")


class Claim(NamedTuple):
    relation: str  # "==", "!=", one of the relations above, or the library's own word
    operands: tuple[Tokens, ...] = ()

    @classmethod
    def that(cls, condition: Tokens, holds: bool = True) -> "Claim":
        condition = tk.unwrap(condition)
        sides, found = tk.split(condition, tk.COMPARISONS | tk.OR | tk.AND)
        if len(found) == 1 and found[0] in tk.EQUAL | tk.UNEQUAL and condition[0] != "not":
            return cls("==" if (found[0] in tk.EQUAL) == holds else "!=", tuple(sides))
        return cls("true" if holds else "false", (condition,))

    @classmethod
    def called(cls, verb: str, arguments: list[Tokens]) -> "Claim":
        """From a call such as `assertEqual(a, b, message)`. The message is left out."""
        word = re.sub(r"[^a-z]", "", verb.lower())
        if len(arguments) >= 2 and _EQUALITY.fullmatch(word):
            return cls("==", tuple(arguments[:2]))
        relation = next((name for name, words in _RELATIONS.items() if words.fullmatch(word)), verb)
        if relation == "fail":
            return cls("fail")
        if relation in ("true", "false") and arguments:
            return cls.that(arguments[0], holds=relation == "true")
        return cls(relation, tuple(arguments[:1] if relation == "present" else arguments))

    @property
    def key(self) -> Tokens:
        operands = tk.bare(token for operand in self.operands for token in operand)
        return (f"@{self.relation}", *operands)  # marked so as to be neither a name nor a value

    @property
    def always_holds(self) -> bool:
        if not self.operands:
            return False
        if self.relation in ("true", "false"):
            value = tk.truth(self.operands[0])
            if value is not None:
                return value == (self.relation == "true")
        if self.relation == "==" and tk.compare(self.operands[0], "==", self.operands[1]):
            return True
        is_known = self.relation in ("true", "false", "present", "==", "!=")
        is_library = is_known or self.relation.startswith(_LIBRARY_VERBS)
        return is_library and tk.is_literal(self.key[1:])

    @property
    def present_subject(self) -> Tokens | None:
        """The subject, if all that is claimed is that it exists."""
        first, *rest = map(tk.bare, self.operands or [()])
        is_not_null = self.relation == "!=" and len(rest[0]) == 1 and rest[0][0] in tk.NULL
        is_anything = bool(rest) and rest[0][-1:] == ("anything",)
        return first if self.relation in ("true", "present") or is_not_null or is_anything else None
