"""Reads a test's body in any language: what it asserts, and what stands in the way."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from tree_sitter import Language, Node

from loopctl.guard.languages import calls, syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.calls import Claim
from loopctl.guard.languages.model import Assertion, Body, Mark, Row, Test
from loopctl.guard.languages.pack import Pack
from loopctl.guard.languages.syntax import Captures, line, parts, text
from loopctl.guard.languages.tokens import Tokens

ALWAYS_TRUE = "is always true"
UNREACHABLE = "can no longer be reached"
SWALLOWED = "has its failure swallowed"

# In the type of a node whose code runs only in some cases, whatever the grammar.
_SOMETIMES = re.compile(
    r"^(catch_|except_|rescue$|when|match_arm|switch_(case|label|section))|_case$"
)
_IS_SUCCESS = re.compile(r"""(?i)exit!?\W*$|\b(0|true|EXIT_SUCCESS)\W*$|\(["']""")  # a call to exit
# Most grammars name these nodes alike. A pattern is used for each such node that a grammar has.
_SHARED = {
    "(%s) @block": "block statement_block compound_statement statement_list",
    "(%s) @wrapper": "expression_statement await_expression await",
    "(%s) @exit": "return_statement break_statement continue_statement return_expression",
    "(%s) @call": "call_expression call method_invocation invocation_expression",
    "(%s) @loop": "for_statement",
    "(%s condition: (_) @over) @loop": "while_statement while_expression while",
    "(%s left: (_) @target right: (_) @value) @binding": "assignment assignment_expression",
}
_ROLES = {
    *("block", "wrapper", "if", "unless", "loop", "exit", "binding", "call", "assert", "fail"),
    *("skip", "handler", "swallowed", "row", "table"),
}


class Route(NamedTuple):
    """How a node is reached from the start of its test."""

    dead: str = ""
    hedge: str = ""
    looped: bool = False
    condition: Tokens = ()  # of the nearest `if`
    is_statement: bool = True  # its value is dropped


class BodyReader:
    """One reading of one test. A pack may override the public methods for its oddities."""

    def __init__(self, test: Test) -> None:
        self.test = test
        self.pack: Pack = test.suite.pack
        grammar = syntax.grammar(test.suite.path)
        self.found = Captures(
            grammar, _shared(grammar) + self.pack.body, _ROLES, (*test.header, test.code)
        )
        self.body = Body(syntax.tokens(*test.header, test.code, without=test.subtests))
        self._never_built = [
            lines for lines, mark in test.suite.regions if mark.always and test.line not in lines
        ]
        self._counted: set[int] = set()  # ids of calls that are part of an assertion already noted

    def read(self) -> Body:
        in_header = (node for header in self.test.header for node in syntax.walk(header))
        self.body.rows += (self.row(node) for node in in_header if "row" in self.found.of(node))
        stack = [(self.test.code, Route())] if self.test.code else []
        while stack:
            node, route = stack.pop()
            if node.id in self.test.subtests:
                continue
            if _SOMETIMES.search(node.type) and node.named_child_count:
                route = route._replace(condition=route.condition or ("sometimes",))
            if self.found.of(node):
                route = self._entered(node, route)
                self._note(node, route)
            stack += reversed(list(self._children(node, route)))
        return self.body

    def claims(self, node: Node) -> list[Claim]:
        """What this node asserts."""
        roles = self.found.of(node)
        if "assert" in roles:
            condition = syntax.tokens(self.found.part(node, "condition"))
            return [Claim("fail") if tk.truth(condition) is False else Claim.that(condition)]
        if "fail" in roles:
            return [Claim("fail")]
        if "call" in roles:
            return calls.claims(calls.chain(node, self.pack), self.pack)
        if self._failures_under(node):  # `if (got != want) fail()`
            return [Claim.that(self._condition(node), holds=False)]
        return []

    def row(self, case: Node) -> Row:
        key = tk.bare(syntax.tokens(case))
        if not (skip := re.search(self.pack.skipped_rows, text(case))):
            return Row(key, text(case))
        key = key[: key.index(skip[1])] if skip[1] in key else key
        return Row(key, text(case), Mark(text(case), line(case)))

    # What a node adds to the body

    def _note(self, node: Node, route: Route) -> None:
        roles = self.found.of(node)
        if "binding" in roles:
            self.body.bindings.append((roles["target"][0], roles["value"][0]))
        if "loop" in roles:
            self.body.looped_over += roles.get("over", [])
        if "table" in roles:
            self.body.rows += map(self.row, parts(node))
        if node.id not in self._counted:
            self._note_action(node, route)

    def _note_action(self, node: Node, route: Route) -> None:
        if mark := self._skip(node, route):
            self.body.marks += [] if route.dead else [mark]
            self._counted.update(part.id for part in syntax.walk(node))
        elif claims := self.claims(node):
            self.body.assertions += (self._assertion(node, claim, route) for claim in claims)
            self._counted.update(part.id for part in self._parts_of_assertion(node, claims))
        elif "call" in self.found.of(node) and route.is_statement:
            call = calls.chain(node, self.pack)[-1]
            claim = Claim(call.name, tuple(call.arguments))
            self.body.calls.append(self._assertion(node, claim, route, helper=call.name))

    def _assertion(self, node: Node, claim: Claim, route: Route, helper: str = "") -> Assertion:
        shown = text(node).split("{\n")[0] if self._is_branch(node) else text(node)
        is_vacuous = claim.always_holds or re.search(self.pack.vacuous, shown)
        dead = route.dead or (ALWAYS_TRUE if is_vacuous and not helper else "")
        return Assertion(claim, shown, line(node), dead, route.hedge, route.looped, helper)

    def _parts_of_assertion(self, node: Node, claims: list[Claim]) -> list[Node]:
        if self._is_branch(node):
            return self._failures_under(node)
        links = calls.chain(node, self.pack)
        is_fluent = claims == calls.claims(links, self.pack)
        return [link.receiver for link in links if link.receiver] if is_fluent else []

    def _skip(self, node: Node, route: Route) -> Mark | None:
        roles = self.found.of(node)
        name = calls.spelled(calls.chain(node, self.pack)) if "call" in roles else ""
        if re.fullmatch(self.pack.may_skip, name):
            return Mark(text(node), line(node), syntax.tokens(node))
        if name.lower().rstrip("!").endswith("exit") and not _IS_SUCCESS.search(text(node)):
            return None
        if re.fullmatch(self.pack.skips, name) or ("skip" in roles and not self._asserts(node)):
            return Mark(text(node), line(node), route.condition)
        return None

    # How a node's children are reached

    def _entered(self, node: Node, route: Route) -> Route:
        if any(line(node) in lines for lines in self._never_built):
            return route._replace(dead=UNREACHABLE)
        return route._replace(dead=SWALLOWED) if "swallowed" in self.found.of(node) else route

    def _children(self, node: Node, route: Route) -> Iterator[tuple[Node, Route]]:
        roles, children = self.found.of(node), parts(node)
        if self._is_branch(node):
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
                route = self._after(self._unwrapped(child), route)

    def _branches(self, node: Node, route: Route) -> Iterator[tuple[Node, Route]]:
        condition, then = self._condition(node), self.found.part(node, "then")
        value = tk.truth(condition)
        hedge = route.hedge or "condition"
        inside = route._replace(hedge=hedge, condition=condition, is_statement=True)
        for child in parts(node):
            is_before = not then or child.start_byte < then.start_byte
            if is_before or child == self.found.part(node, "condition"):
                yield child, route._replace(is_statement=False)
            elif value is not None and value != (child == then):
                yield child, inside._replace(dead=UNREACHABLE)
            elif child == then:
                yield child, inside
            else:
                yield child, inside._replace(condition=tk.negated(condition))

    def _after(self, statement: Node, route: Route) -> Route:
        """How the rest of a block is reached."""
        if "exit" in self.found.of(statement):
            return route._replace(dead=UNREACHABLE)
        if self._is_branch(statement) and self._leaves_quietly(statement):
            is_certain = tk.truth(self._condition(statement))
            return route._replace(dead=UNREACHABLE if is_certain else route.dead, hedge="return")
        return route

    def _hidden(self, children: list[Node]) -> int:
        """How many of the first children have their failures swallowed by a later one."""
        handlers = [child for child in children if "handler" in self.found.of(child)]
        if not handlers or re.search(self.pack.rethrows, text(handlers[0])):
            return 0
        return 0 if self._asserts(handlers[0]) else children.index(handlers[0])

    # Questions about one node

    def _is_branch(self, node: Node) -> bool:
        return "if" in self.found.of(node) or "unless" in self.found.of(node)

    def _condition(self, branch: Node) -> Tokens:
        condition = syntax.tokens(self.found.part(branch, "condition"))
        return tk.negated(condition) if "unless" in self.found.of(branch) else condition

    def _then(self, branch: Node) -> list[Node]:
        """The statements that run if the condition holds."""
        return self._statements(self.found.part(branch, "then"))

    def _statements(self, block: Node | None) -> list[Node]:
        statements = [block] if block else []
        while len(statements) == 1 and "block" in self.found.of(statements[0]):
            statements = parts(statements[0])
        return [self._unwrapped(statement) for statement in statements]

    def _failures_under(self, branch: Node) -> list[Node]:
        simple = (node for node in self._then(branch) if not self._is_branch(node))
        return [node for node in simple if self.claims(node) == [Claim("fail")]]

    def _leaves_quietly(self, branch: Node) -> bool:
        last = [node for node in self._then(branch)[-1:] if "exit" in self.found.of(node)]
        is_quiet = bool(last and re.fullmatch(self.pack.quiet_exit, text(last[0])))
        return is_quiet and not self._asserts(branch)

    def _asserts(self, root: Node) -> bool:
        return any(self.claims(node) for node in syntax.walk(root))

    def _unwrapped(self, node: Node) -> Node:
        while "wrapper" in self.found.of(node) and parts(node):
            node = parts(node)[0]
        return node


@cache
def _shared(grammar: Language) -> str:
    wanted = ((pattern, kind) for pattern, kinds in _SHARED.items() for kind in kinds.split())
    return "".join(
        pattern % kind for pattern, kind in wanted if grammar.id_for_node_kind(kind, True)
    )
