"""Reads a test's body in any language: what it asserts, and what stands in the way."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tree_sitter import Node

from loopctl.guard.languages import calls, syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.calls import Claim
from loopctl.guard.languages.model import Assertion, Body, Mark, Row, Test
from loopctl.guard.languages.syntax import Captures, field, kind, line, parts, text
from loopctl.guard.languages.tokens import Tokens

ALWAYS_TRUE = "is always true"
UNREACHABLE = "can no longer be reached"
SWALLOWED = "has its failure swallowed"

# In the type of a node whose code runs only in some cases, whatever the grammar.
_SOMETIMES = re.compile(
    r"^(catch_|except_|rescue$|when|match_arm|switch_(case|label|section))|_case$"
)
_IS_SUCCESS = re.compile(r"""(?i)exit!?\W*$|\b(0|true|EXIT_SUCCESS)\W*$|\(["']""")  # a call to exit


class Route(NamedTuple):
    """How a node is reached from the start of its test."""

    dead: str = ""
    hedge: str = ""
    looped: bool = False
    condition: Tokens = ()  # of the nearest `if`
    is_statement: bool = True  # its value is dropped


class BodyReader:
    """One reading of one test."""

    def __init__(self, test: Test, claims_of_call: Callable[[Node], list[Claim]]) -> None:
        self.test, self.pack, self._claims_of_call = test, test.suite.pack, claims_of_call
        self.found = Captures(test.path, self.pack.body, test.parts)
        self.body = Body(syntax.tokens(*test.parts, without=test.subtests))
        self._never_built = [
            lines for lines, mark in test.suite.regions if mark.always and test.line not in lines
        ]
        self._counted: set[int] = set()  # ids of calls that are part of an assertion already noted

    def read(self) -> Body:
        in_header = (node for header in self.test.header for node in syntax.walk(header))
        self.body.rows += (self._row(node) for node in in_header if "row" in self.found.of(node))
        stack = [(self.test.code, Route())] if self.test.code else []
        while stack:
            node, route = stack.pop()
            if node.id in self.test.subtests:
                continue
            if _SOMETIMES.search(node.type) and node.named_child_count:
                route = route._replace(condition=route.condition or ("sometimes",))
            if roles := self._roles(node):
                if any(line(node) in lines for lines in self._never_built):
                    route = route._replace(dead=UNREACHABLE)
                elif "swallowed" in roles:
                    route = route._replace(dead=SWALLOWED)
                self._note(node, route)
            stack += reversed(list(self._children(node, route)))
        return self.body

    def _claims(self, node: Node) -> list[Claim]:
        """What this node asserts."""
        roles = self._roles(node)
        if "assert" in roles:
            condition = syntax.tokens(self.found.part(node, "condition"))
            return [Claim("fail") if tk.truth(condition) is False else Claim.that(condition)]
        if "fail" in roles:
            return [Claim("fail")]
        if "call" in roles:
            return self._claims_of_call(node)
        if "branch" in roles and self._failures_under(node):  # `if (got != want) fail()`
            return [Claim.that(_condition(node), holds=False)]
        return []

    def _row(self, case: Node) -> Row:
        """`pytest.param(1, 2, id="a")` is the case `(1, 2)`."""
        is_wrapped = text(field(case, "function")).endswith("param")
        given = parts(field(case, "arguments")) if is_wrapped else [case]
        key = tk.bare(syntax.tokens(*(node for node in given if node.type != "keyword_argument")))
        if not (skip := re.search(self.pack.skipped_rows, text(case))):
            return Row(key, text(case))
        key = key[: key.index(skip[1])] if skip[1] in key else key
        return Row(key, text(case), Mark(text(case), line(case)))

    # What a node adds to the body

    def _note(self, node: Node, route: Route) -> None:
        roles = self._roles(node)
        if "binding" in roles:
            captured = self.found.part(node, "target"), self.found.part(node, "value")
            target, value = map(syntax.tokens, captured if all(captured) else syntax.binding(node))
            if value:
                self.body.bindings.append((target, value))
        if "loop" in roles:
            over = field(node, "condition" if "while" in node.type else "right", "value")
            self.body.looped_over += syntax.tokens(self.found.part(node, "over") or over)
        if "table" in roles:
            self.body.rows += map(self._row, parts(node))
        if node.id not in self._counted:
            self._note_action(node, route)

    def _note_action(self, node: Node, route: Route) -> None:
        if mark := self._skip(node, route):
            self.body.marks += [] if route.dead else [mark]
            self._counted.update(part.id for part in syntax.walk(node))
        elif claims := self._claims(node):
            self.body.assertions += (self._assertion(node, claim, route) for claim in claims)
            self._counted.update(part.id for part in self._parts_of_assertion(node, claims))
        elif "call" in self._roles(node) and route.is_statement:
            call = calls.chain(node)[-1]
            claim = Claim(call.name, tuple(call.arguments))
            self.body.calls.append(self._assertion(node, claim, route, helper=call.name))

    def _assertion(self, node: Node, claim: Claim, route: Route, helper: str = "") -> Assertion:
        shown = text(node).split("{\n")[0] if kind(node) == "branch" else text(node)
        is_vacuous = claim.always_holds or re.search(self.pack.vacuous, shown)
        dead = route.dead or (ALWAYS_TRUE if is_vacuous and not helper else "")
        return Assertion(claim, shown, line(node), dead, route.hedge, route.looped, helper)

    def _parts_of_assertion(self, node: Node, claims: list[Claim]) -> list[Node]:
        if kind(node) == "branch":
            return self._failures_under(node)
        links = calls.chain(node)
        is_fluent = claims == calls.claims(links, self.pack)
        return [link.receiver for link in links if link.receiver] if is_fluent else []

    def _skip(self, node: Node, route: Route) -> Mark | None:
        roles = self._roles(node)
        name = calls.spelled(calls.chain(node)) if "call" in roles else ""
        if re.fullmatch(self.pack.may_skip, name):
            return Mark(text(node), line(node), syntax.tokens(node))
        if name.lower().rstrip("!").endswith("exit") and not _IS_SUCCESS.search(text(node)):
            return None
        if re.fullmatch(self.pack.skips, name) or ("skip" in roles and not self._asserts(node)):
            return Mark(text(node), line(node), route.condition)
        return None

    # How a node's children are reached

    def _children(self, node: Node, route: Route) -> Iterator[tuple[Node, Route]]:
        roles, children = self._roles(node), parts(node)
        if kind(node) == "branch":
            yield from self._branches(node, route)
            return
        if "loop" in roles:
            route = route._replace(looped=True)
        if "wrapper" not in roles and route.is_statement != ("block" in roles):
            route = route._replace(is_statement="block" in roles)
        hidden = self._hidden(children)
        for index, child in enumerate(children):
            yield child, route._replace(dead=SWALLOWED) if index < hidden else route
            if "block" in roles:
                route = self._after(_unwrapped(child), route)

    def _branches(self, node: Node, route: Route) -> Iterator[tuple[Node, Route]]:
        asked, then = syntax.branch(node)
        condition = _condition(node)
        value = tk.truth(condition)
        hedge = route.hedge or "condition"
        inside = route._replace(hedge=hedge, condition=condition, is_statement=True)
        for child in parts(node):
            if not then or child.start_byte < then.start_byte or child == asked:
                yield child, route._replace(is_statement=False)
            elif value is not None and value != (child == then):
                yield child, inside._replace(dead=UNREACHABLE)
            elif child == then:
                yield child, inside
            else:
                yield child, inside._replace(condition=tk.negated(condition))

    def _after(self, statement: Node, route: Route) -> Route:
        """How the rest of a block is reached."""
        if kind(statement) == "exit":
            return route._replace(dead=UNREACHABLE)
        if kind(statement) == "branch" and self._leaves_quietly(statement):
            is_certain = tk.truth(_condition(statement))
            return route._replace(dead=UNREACHABLE if is_certain else route.dead, hedge="return")
        return route

    def _hidden(self, children: list[Node]) -> int:
        """How many of the first children have their failures swallowed by a later one."""
        handlers = [child for child in children if "handler" in self.found.of(child)]
        code = ("text" if tk.is_string(token) else token for token in syntax.tokens(*handlers[:1]))
        if not handlers or re.search(rf"\b({self.pack.rethrows})\b", " ".join(code)):
            return 0
        return 0 if self._asserts(handlers[0]) else children.index(handlers[0])

    # Questions about one node

    def _roles(self, node: Node) -> set[str]:
        return {kind(node), *self.found.of(node)} - {""}

    def _failures_under(self, branch: Node) -> list[Node]:
        simple = (node for node in _then(branch) if kind(node) != "branch")
        return [node for node in simple if self._claims(node) == [Claim("fail")]]

    def _leaves_quietly(self, branch: Node) -> bool:
        last = [node for node in _then(branch)[-1:] if kind(node) == "exit"]
        is_quiet = bool(last and re.fullmatch(self.pack.quiet_exit, text(last[0])))
        return is_quiet and not self._asserts(branch)

    def _asserts(self, root: Node) -> bool:
        return any(self._claims(node) for node in syntax.walk(root))


def _condition(branch: Node) -> Tokens:
    condition = syntax.tokens(syntax.branch(branch)[0])
    return tk.negated(condition) if branch.type.startswith("unless") else condition


def _then(branch: Node) -> list[Node]:
    """The statements that run if the condition holds."""
    _, then = syntax.branch(branch)
    statements = [then] if then else []
    while len(statements) == 1 and kind(statements[0]) == "block":
        statements = parts(statements[0])
    return list(map(_unwrapped, statements))


def _unwrapped(node: Node) -> Node:
    while kind(node) == "wrapper" and parts(node):
        node = parts(node)[0]
    return node
