"""Reads a test's body: what it asserts, and what stands in the way."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tree_sitter import Node

from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.model import Assertion, Body, Claim, Mark, Row, Test
from loopctl.guard.languages.syntax import field, parts, text
from loopctl.guard.languages.tokens import Tokens

ALWAYS_TRUE = "is always true"
UNREACHABLE = "can no longer be reached"
SWALLOWED = "has its failure swallowed"

BLOCKS = {"block", "statement_block", "statement_list", "program", "module"}
CONDITIONALS = {"if_statement", "if_expression"}
CALLS = {"call", "call_expression"}
_LOOPS = {"for_statement", "for_in_statement", "for_expression", "while_statement"}
_EXITS = {"return", "continue", "break"}
_BINDINGS = {
    **dict.fromkeys(("assignment", "assignment_expression"), ("left", "right")),
    **dict.fromkeys(("short_var_declaration", "assignment_statement"), ("left", "right")),
    **dict.fromkeys(("variable_declarator", "var_spec", "const_spec"), ("name", "value")),
    "let_declaration": ("pattern", "value"),
}


class Context(NamedTuple):
    dead: str = ""
    hedge: str = ""
    looped: bool = False
    condition: Tokens = ()  # of the nearest `if`


class Dialect(ABC):
    """What one language's tests look like from the inside."""

    separator: str  # between the parts of a test's name
    header_is_table = False

    @abstractmethod
    def claims(self, node: Node) -> list[Claim]:
        """What this node asserts."""

    @abstractmethod
    def skips(self, node: Node) -> bool:
        """Whether running this node ends the test without a failure."""

    @abstractmethod
    def rows(self, node: Node) -> list[Row]:
        """The cases, if this node is a table of them."""

    def swallowed(self, node: Node) -> Node | None:
        """The child whose failure this node would hide."""
        return None

    def read_body(self, test: Test) -> Body:
        body = Body(syntax.tokens(*test.header, test.code, without=test.subtests))
        for header in test.header:
            body.rows += (row for node in syntax.walk(header) for row in self.rows(node))
        stack = [(test.code, Context())] if test.code else []
        while stack:
            node, context = stack.pop()
            if node.id in test.subtests:
                continue
            self._note(node, context, body)
            if _is_never_called(node, body):
                context = context._replace(dead=UNREACHABLE)
            stack += reversed(list(self._children(node, context)))
        return body

    def asserts(self, root: Node) -> bool:
        return any(self.claims(node) for node in syntax.walk(root))

    def _note(self, node: Node, context: Context, body: Body) -> None:
        def assertion(claim: Claim, helper: str = "") -> Assertion:
            dead = context.dead or (ALWAYS_TRUE if not helper and claim.always_holds else "")
            shown = text(node).split("{\n")[0] if node.type in CONDITIONALS else text(node)
            where = syntax.line(node)
            return Assertion(claim, shown, where, dead, context.hedge, context.looped, helper)

        if claims := self.claims(node):
            body.assertions += map(assertion, claims)
        elif self.skips(node):
            if not context.dead:
                body.marks.append(Mark(text(node), syntax.line(node), self.when(node, context)))
        elif (call := statement_call(node)) and not (self.claims(call) or self.skips(call)):
            name = re.split(r"\.|::", callee(call))[-1].removesuffix("!")
            body.calls.append(assertion(Claim(name, tuple(arguments(call))), name))
        elif node.type in _BINDINGS:
            target, value = (field(node, name) for name in _BINDINGS[node.type])
            if target and value:
                body.bindings.append((target, value))
        elif node.type in _LOOPS:
            body.looped_over += filter(None, [_loop_source(node)])
        else:
            body.rows += self.rows(node)

    def when(self, skip: Node, context: Context) -> Tokens:
        """The condition under which a skip applies."""
        return context.condition

    def _children(self, node: Node, context: Context) -> Iterator[tuple[Node, Context]]:
        if node.type in BLOCKS:
            for child in parts(node):
                yield child, context
                if _is_exit(child):
                    context = context._replace(dead=UNREACHABLE)
                elif (branch := _conditional(child)) and self._leaves_quietly(branch):
                    certain = tk.truth(syntax.tokens(field(branch, "condition")))
                    dead = UNREACHABLE if certain else context.dead
                    context = context._replace(dead=dead, hedge="return")
        elif node.type in CONDITIONALS:
            condition = syntax.tokens(field(node, "condition"))
            value = tk.truth(condition)
            inside = context._replace(hedge=context.hedge or "condition", condition=condition)
            for child in parts(node):
                is_then = child == field(node, "consequence")
                if not is_then and child not in node.children_by_field_name("alternative"):
                    yield child, context
                elif value is not None and value != is_then:
                    yield child, inside._replace(dead=UNREACHABLE)
                else:
                    yield child, inside
        else:
            if node.type in _LOOPS:
                over = syntax.tokens(_loop_source(node))
                is_empty = over in (("[", "]"), ("(", ")")) or tk.truth(over) is False
                dead = UNREACHABLE if is_empty else context.dead
                context = context._replace(looped=True, dead=dead)
            hidden = self.swallowed(node)
            for child in parts(node):
                yield child, context._replace(dead=SWALLOWED) if child == hidden else context

    def _leaves_quietly(self, branch: Node) -> bool:
        then = field(branch, "consequence")
        while then and then.type in BLOCKS and len(parts(then)) == 1:
            then = parts(then)[0]
        statements = parts(then) if then and then.type in BLOCKS else [then] if then else []
        if not statements or not _is_exit(statements[-1]):
            return False
        returned = tk.bare(syntax.tokens(statements[-1]))[1:]
        return returned in ((), ("None",), ("Ok",), ("done",)) and not self.asserts(branch)


def callee(call: Node) -> str:
    return "".join(text(field(call, "function")).split())


def arguments(call: Node) -> list[Tokens]:
    return tk.items(syntax.tokens(field(call, "arguments")))


def statement_call(node: Node) -> Node | None:
    """The call, if this is a statement that makes one and drops its result."""
    if node.type != "expression_statement":
        return None
    inner = parts(node)[:1]
    while inner and inner[0].type in ("await", "await_expression", "try_expression"):
        inner = parts(inner[0])[:1]
    return inner[0] if inner and inner[0].type in CALLS else None


def table(cases: Iterable[Node]) -> list[Row]:
    return [Row(tk.bare(syntax.tokens(case)), text(case)) for case in cases]


def _is_never_called(node: Node, body: Body) -> bool:
    if node.type not in ("function_definition", "function_declaration"):
        return False
    if body.words[text(field(node, "name"))] > 1 or not (block := node.parent):
        return False
    # A decorated function or a method is called by others.
    return block.type in BLOCKS and not (block.parent and block.parent.type == "class_definition")


def _loop_source(loop: Node) -> Node | None:
    clause = next((child for child in parts(loop) if child.type == "range_clause"), loop)
    return field(clause, "right") or field(clause, "value") or field(clause, "condition")


def _conditional(statement: Node) -> Node | None:
    inner = parts(statement)[:1] if statement.type == "expression_statement" else [statement]
    return inner[0] if inner and inner[0].type in CONDITIONALS else None


def _is_exit(statement: Node) -> bool:
    inner = parts(statement)[:1] if statement.type == "expression_statement" else [statement]
    return bool(inner) and inner[0].type.partition("_")[0] in _EXITS
