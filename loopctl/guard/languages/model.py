"""Tests as the guard sees them, whatever their language."""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

from tree_sitter import Node

from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.calls import Claim
from loopctl.guard.languages.pack import Pack
from loopctl.guard.languages.tokens import Tokens

ONLY: Tokens = ("only",)  # the condition of a mark that silences every test but its own

_HELPER_DEPTH = 3
_ASSERTING_NAME = re.compile(
    r"(?i)_*(assert(?!ion)|check(?!_(call|output)|out)|verify|expect|ensure)"
)
# Words that leave a test as empty as it was.
_FILLER = re.compile(
    r"return|pass|assert|do|end|done|await|Ok|Unit|TODO|SUCCEED|(Completed)?Task|run(Test|Blocking)"
)


class Assertion(NamedTuple):
    claim: Claim
    text: str
    line: int
    dead: str = ""  # why it cannot fail
    hedge: str = ""  # what may keep it from running: "return" or "condition"
    looped: bool = False
    helper: str = ""  # the function that it calls to do the asserting

    @property
    def key(self) -> Tokens:
        return self.claim.key


class Mark(NamedTuple):
    """Something that keeps a test from running, or from failing."""

    text: str
    line: int
    condition: Tokens = ()  # empty if it always applies
    file: str = ""  # for code that silences other tests: the one file that holds them, if known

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
    bindings: list[tuple[Tokens, Tokens]] = field(default_factory=list)  # target, value
    looped_over: Tokens = ()

    @cached_property
    def words(self) -> Counter[str]:
        return Counter(token for token in self.tokens if tk.is_name(token) or tk.is_value(token))

    @cached_property
    def bound(self) -> Counter[str]:
        """How often each variable is given a value."""
        return Counter(token for target, _ in self.bindings for token in target)

    def values_of(self, names: Container[str]) -> list[str]:
        """The tokens of all that these variables are given."""
        given = (value for target, value in self.bindings if any(t in names for t in target))
        return [token for value in given for token in value]

    @cached_property
    def messages(self) -> set[str]:
        """Words that only explain a failure, and so are no part of what is tested."""
        claimed = set(words_of(self.assertions + self.calls))
        said = " ".join(a.text for a in self.assertions)
        strings = (word for word in self.words if tk.is_string(word) and word not in claimed)
        return {word for word in strings if "%" in word or (word[1:] and word[1:] in said)}


@dataclass(eq=False)
class Test:
    """A test, or a helper that tests call. Its body is read only if it changed."""

    suite: "Suite"
    name: tuple[str, ...]
    line: int
    code: Node | None
    header: tuple[Node, ...] = ()  # decorators, parameters, tables
    marks: tuple[Mark, ...] = ()  # on it, and on all that encloses it
    has_cases: bool = False  # its header feeds it with several
    subtests: set[int] = field(default_factory=set)  # ids of nodes that are tests themselves
    parent: "Test | None" = None  # the test that it is a subtest of
    namesakes: tuple["Test", ...] = ()  # a helper's earlier overloads

    @property
    def path(self) -> str:
        return self.suite.path

    @property
    def title(self) -> str:
        return self.suite.pack.separator.join(self.name)

    @property
    def is_broken(self) -> bool:
        # Looking up a parent is slow, and an error in a declaration is rarely inside its body.
        return self.suite.root.has_error and (
            not self.code or (self.code.parent or self.code).has_error
        )

    @property
    def is_hollow(self) -> bool:
        names = filter(tk.is_name, self.fingerprint)
        return not self.subtests and all(map(_FILLER.fullmatch, names))

    @property
    def is_tabled(self) -> bool:
        return self.has_cases or bool(self.body.rows)

    @property
    def parts(self) -> tuple[Node, ...]:
        return (*self.header, self.code) if self.code else self.header

    @cached_property
    def source(self) -> str:
        return "\n".join(map(syntax.text, self.parts))

    @cached_property
    def body(self) -> Body:
        return self.suite.read_body(self)

    @cached_property
    def fingerprint(self) -> Tokens:
        return tk.bare(syntax.tokens(self.code, without=self.subtests))

    # The rest follows it into the helpers and constants that the changed files define.

    def helper(self, name: str) -> "Test | None":
        found = self.suite.helpers.get(name) or self.suite.shared_helpers.get(name)
        return None if found is self else found

    @cached_property
    def helpers(self) -> list["Test"]:
        """The helpers and fixtures that it reaches."""
        found, edge = {self: None}, [self]
        for _ in range(_HELPER_DEPTH):
            named = (user.helper(word) for user in edge for word in user.body.words)
            overloads = (each for one in named if one for each in (one, *one.namesakes))
            edge = [helper for helper in dict.fromkeys(overloads) if helper not in found]
            found |= dict.fromkeys(edge)
        return list(found)[1:]

    @cached_property
    def assertions(self) -> list[Assertion]:
        """Its own, and its calls to helpers that assert."""
        return [*self.body.assertions, *filter(self._asserts, self.body.calls)]

    @cached_property
    def live(self) -> list[Assertion]:
        """The assertions that can fail."""
        return [assertion for assertion in self.assertions if not assertion.dead]

    @cached_property
    def reaches_assertion(self) -> bool:
        """Whether one can fail in it or in a helper, if only in a fixture."""
        reached = (self, *self.namesakes, *self.helpers)
        return any(not assertion.dead for each in reached for assertion in each.body.assertions)

    @property
    def can_fail(self) -> bool:
        return bool(self.live) or self.reaches_assertion

    @cached_property
    def all_marks(self) -> list[Mark]:
        in_code = (mark for each in (self, *self.helpers) for mark in each.body.marks)
        return list(dict.fromkeys([*self.marks, *in_code]))

    @cached_property
    def words(self) -> Counter[str]:
        """Every token of it, of its helpers, and of the constants that they name."""
        found = Counter[str]()
        for each in (self, *self.helpers):
            found.update(each.body.tokens)
            for word in each.body.words:
                found.update(each.suite.constant(word))
        return found

    @cached_property
    def literals(self) -> set[str]:
        return set(tk.literals(self.words))

    def _asserts(self, call: Assertion) -> bool:
        helper, pack = self.helper(call.helper), self.suite.pack
        if helper and helper.reaches_assertion:
            return True
        lacks_verb = re.fullmatch(pack.subjects, call.helper) and len(call.claim.operands) < 2
        is_aside = re.fullmatch(pack.asides, call.helper)
        if lacks_verb or is_aside or not _ASSERTING_NAME.match(call.helper):
            return False
        if not helper or any(_ASSERTING_NAME.match(inner.helper) for inner in helper.body.calls):
            return True
        can_fail = any(word in helper.body.words for word in self.suite.pack.failing)
        return can_fail and not helper.body.assertions


@dataclass(eq=False)
class Suite:
    """One side of one file."""

    path: str
    pack: Pack
    read_body: Callable[[Test], Body]
    root: Node
    tests: list[Test] = field(default_factory=list)
    helpers: dict[str, Test] = field(default_factory=dict)
    shared_helpers: dict[str, Test] = field(default_factory=dict)  # of all the changed files
    set_ups: list[Test] = field(default_factory=list)  # helpers that run around each test
    constants: dict[str, Node] = field(default_factory=dict)
    switches: list[Mark] = field(default_factory=list)  # code that silences tests besides its own
    regions: list[tuple[range, Mark]] = field(default_factory=list)  # lines built only sometimes

    def __post_init__(self) -> None:
        self.text = syntax.text(self.root)
        # A table of cases can be long, and many tests may name it.
        self.constant = cache(lambda name: syntax.tokens(self.constants.get(name)))


def words_of(items: Iterable[Assertion | Row]) -> list[str]:
    return [word for item in items for word in item.key]
