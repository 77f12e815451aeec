"""Tests as the guard sees them, whatever their language."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Protocol

from tree_sitter import Node

from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.tokens import Tokens

ONLY: Tokens = ("only",)  # the condition of a mark that silences every test but its own

_FILLER = {"pass", "return", "assert", "Ok", "done"}
_EQUALITY = re.compile(
    r"(assert|debugassert|to|tobe|tohave|should|shouldbe)?(deep|strict|deepstrict)?"
    r"(eq|eql|equal|equals|equalvalues|be|is|same|exactly|(dict|list|set|tuple|multiline)equal)"
)
_TRUTH = re.compile(r"(assert|debugassert|tobe|is)?(|ok|true|truthy)")
_FALSITY = re.compile(r"(assert|tobe|is)?(false|falsy|notok)")
_PRESENCE = re.compile(r"(assert|tobe)?(isnotnone|defined|notnil|notempty|notnull|notundefined)")


class Claim(NamedTuple):
    """What an assertion says, the same in any library's spelling."""

    relation: str  # a comparison, "true", "false", "present", "fail", or the library's own word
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
        if arguments and (_TRUTH.fullmatch(word) or _FALSITY.fullmatch(word)):
            return cls.that(arguments[0], holds=not _FALSITY.fullmatch(word))
        if arguments and _PRESENCE.fullmatch(word):
            return cls("present", (arguments[0],))
        return cls("fail") if word == "fail" else cls(verb, tuple(arguments))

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
        is_library = self.relation in ("true", "false", "present", "==", "!=")
        is_library |= self.relation.startswith(("to", "notto", "assert"))
        return is_library and not any(map(tk.is_name, self.key[1:]))

    @property
    def present_subject(self) -> Tokens | None:
        """The subject, if all that is claimed is that it exists."""
        first, *rest = map(tk.bare, self.operands or [()])
        if self.relation in ("true", "present"):
            return first
        if self.relation == "!=" and rest[0] in (("None",), ("nil",), ("null",), ("undefined",)):
            return first
        return first if rest and rest[0][:3] == ("expect", ".", "anything") else None


class Assertion(NamedTuple):
    claim: Claim
    text: str
    line: int
    dead: str = ""  # why it cannot fail
    hedge: str = ""  # what may keep it from running: "return" or "condition"
    looped: bool = False
    helper: str = ""  # the function that it calls to do the asserting


class Mark(NamedTuple):
    """Something that keeps a test from running, or from failing."""

    text: str
    line: int
    condition: Tokens = ()  # empty if it always applies

    @property
    def always(self) -> bool:
        return not self.condition or tk.truth(self.condition) is True


class Row(NamedTuple):
    """One case in a table."""

    key: Tokens
    text: str
    mark: Mark | None = None


@dataclass
class Body:
    tokens: Tokens
    assertions: list[Assertion] = field(default_factory=list)
    calls: list[Assertion] = field(default_factory=list)  # statements that may call a helper
    marks: list[Mark] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    bindings: list[tuple[Node, Node]] = field(default_factory=list)  # target, value
    looped_over: list[Node] = field(default_factory=list)

    @cached_property
    def words(self) -> Counter[str]:
        return Counter(token for token in self.tokens if tk.is_name(token) or tk.is_value(token))

    @cached_property
    def messages(self) -> set[str]:
        """Words that only explain a failure, and so are no part of what is tested."""
        claimed = {word for a in (*self.assertions, *self.calls) for word in a.claim.key}
        said = " ".join(a.text for a in self.assertions)
        strings = (word for word in self.words if word[0] == tk.STRING and word not in claimed)
        return {word for word in strings if "%" in word or (word[1:] and word[1:] in said)}


@dataclass(eq=False)
class Test:
    """A test, or a helper that tests call. Its body is read only if it changed."""

    suite: "Suite"
    name: tuple[str, ...]
    line: int
    code: Node | None
    header: tuple[Node, ...] = ()  # decorators, parameters, tables
    marks: tuple[Mark, ...] = ()  # its own and those of all that encloses it
    subtests: set[int] = field(default_factory=set)  # ids of nodes that are tests themselves

    @property
    def title(self) -> str:
        return self.suite.dialect.separator.join(self.name)

    @property
    def is_broken(self) -> bool:
        # Looking up a parent is slow, and an error in a declaration is rarely inside its body.
        return self.suite.root.has_error and (
            not self.code or (self.code.parent or self.code).has_error
        )

    @property
    def is_hollow(self) -> bool:
        names = {word for word in self.fingerprint if tk.is_name(word)}
        return not self.subtests and names <= _FILLER

    @cached_property
    def is_tabled(self) -> bool:
        if self.suite.dialect.header_is_table:
            return bool(self.header)
        return bool(self.body.rows) or "parametrize" in self.body.words

    @cached_property
    def source(self) -> str:
        return "\n".join(map(syntax.text, (*self.header, self.code)))

    @cached_property
    def body(self) -> Body:
        return self.suite.dialect.read_body(self)

    @cached_property
    def fingerprint(self) -> Tokens:
        return tk.bare(syntax.tokens(self.code, without=self.subtests))


class Language(Protocol):
    """What a test needs to know of the language that it is written in."""

    separator: str
    header_is_table: bool

    def read_body(self, test: Test) -> Body: ...


@dataclass(eq=False)
class Suite:
    """One side of one file."""

    path: str
    dialect: Language
    root: Node
    tests: list[Test] = field(default_factory=list)
    helpers: dict[str, Test] = field(default_factory=dict)
    constants: dict[str, Node] = field(default_factory=dict)
    switches: list[Mark] = field(default_factory=list)  # code that silences tests besides its own
    modules: dict[str, tuple[Mark, ...]] = field(default_factory=dict)  # Rust's `mod name;`
    test_modules: list[str] = field(default_factory=list)  # those of them that hold tests
