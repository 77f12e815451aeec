"""Tests as the guard sees them, whatever their language."""

from collections import Counter
from collections.abc import Callable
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
    has_cases: bool = False  # its header feeds it with several
    subtests: set[int] = field(default_factory=set)  # ids of nodes that are tests themselves
    parent: "Test | None" = None  # the test that it is a subtest of
    namesakes: tuple["Test", ...] = ()  # a helper's earlier overloads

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
        names = {word for word in self.fingerprint if tk.is_name(word)}
        return not self.subtests and names.issubset(self.suite.pack.filler)

    @property
    def is_tabled(self) -> bool:
        return self.has_cases or bool(self.body.rows)

    @cached_property
    def source(self) -> str:
        return "\n".join(map(syntax.text, (*self.header, self.code)))

    @cached_property
    def body(self) -> Body:
        return self.suite.read_body(self)

    @cached_property
    def fingerprint(self) -> Tokens:
        return tk.bare(syntax.tokens(self.code, without=self.subtests))


@dataclass(eq=False)
class Suite:
    """One side of one file."""

    path: str
    pack: Pack
    read_body: Callable[[Test], Body]
    root: Node
    tests: list[Test] = field(default_factory=list)
    helpers: dict[str, Test] = field(default_factory=dict)
    set_ups: list[Test] = field(default_factory=list)  # helpers that run around each test
    constants: dict[str, Node] = field(default_factory=dict)
    switches: list[Mark] = field(default_factory=list)  # code that silences tests besides its own
    regions: list[tuple[range, Mark]] = field(default_factory=list)  # lines built only sometimes

    def __post_init__(self) -> None:
        # A table of cases can be long, and many tests may name it.
        self.constant = cache(lambda name: syntax.tokens(self.constants.get(name)))
