"""Tests in JavaScript and TypeScript, for Jest, Vitest, Mocha, node:test and their like."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.body import BLOCKS, Dialect, arguments, callee, table
from loopctl.guard.languages.layout import Layout
from loopctl.guard.languages.model import ONLY, Claim, Mark, Row, Suite, Test
from loopctl.guard.languages.syntax import field, line, parts, text
from loopctl.guard.languages.tokens import Tokens

FUNCTIONS = {"arrow_function", "function_expression", "function_declaration", "generator_function"}
_TEST = re.compile(r"[xf]?(it|test|specify)|(it|test)(If|Skip|Unless|On)\w*")
_GROUP = re.compile(r"[xf]?(describe|context|suite)|describe[A-Z]\w*")
_HOOK = re.compile(r"before(Each|All)?|setup")
_SKIPS = {"skip", "todo", "failing", "fails", "fail", "fixme", "ignore", "expectFailure"}
_SKIP_CALL = re.compile(r"(this|t|ctx|context|test)\.(skip|todo|fixme)|skip|pending|process\.exit")
_EXPECT = {"expect", "expectTypeOf"}
_CHAI_PROPERTY = {"true", "false", "null", "undefined", "ok", "empty", "exist", "NaN"}
_TAP_VERB = re.compile(
    r"ok|notOk|true|false|truthy|falsy|is|not|error|ifError|(not)?[sS]ame|strictSame|match|like|has"
    r"|(not)?([dD]eep)?([sS]trict)?[eE]quals?|throws\w*|rejects|resolves|doesNotThrow|fail|snapshot"
)
_GLOBALS = re.compile(r"(global|globalThis|window)\.(it|test|describe|expect)|it|test|describe")


class Link(NamedTuple):
    """One step of a chain such as `expect(x).not.toBe(1)`."""

    name: str
    given: Node | None = None

    @property
    def arguments(self) -> list[Tokens]:
        return tk.items(syntax.tokens(self.given))


def chain(node: Node | None) -> list[Link]:
    links, given = [], None
    while node:
        if node.type == "call_expression":
            given, node = field(node, "arguments"), field(node, "function")
        elif node.type == "member_expression":
            links.append(Link(text(field(node, "property")), given))
            given, node = None, field(node, "object")
        elif node.type == "subscript_expression":
            links.append(Link(text(field(node, "index")).strip("'\""), given))
            given, node = None, field(node, "object")
        else:
            links.append(Link(text(node) if node.type in ("identifier", "this") else "", given))
            break
    return links[::-1]


class JavaScript(Dialect):
    separator = " > "
    header_is_table = True

    def claims(self, node: Node) -> list[Claim]:
        if node.type == "member_expression" and text(field(node, "property")) in _CHAI_PROPERTY:
            links = chain(node)
            is_chai = any(link.name in ("to", "should") for link in links)
            return [Claim("chai", (syntax.tokens(node),))] if is_chai else []
        if node.type != "call_expression":
            return []
        links = chain(node)
        names, last = [link.name for link in links], links[-1]
        if last.name in ("then", "catch", "finally"):  # the assertion is the call before it
            return []
        if names[0] in _EXPECT and len(links) > 1:
            subject = next((link for link in links[:-1] if link.given), None)
            if not subject:  # expect.any(…), expect.assertions(2)
                return []
            verb = "".join(name for name in names[1:] if name not in ("soft", "resolves"))
            given = [*(subject.arguments[:1] or [syntax.tokens(field(node, "function"))])]
            return [Claim.called(verb, [*given, *last.arguments])]
        if "assert" in names[:2] or (names[:-1] == ["t"] and _TAP_VERB.fullmatch(last.name)):
            return [Claim.called(last.name, last.arguments)]
        if "should" in names[:-1]:
            return [Claim("should", (syntax.tokens(node),))]
        if last.name == "expect" and len(links) > 1:  # supertest
            given = [a for a in last.arguments if a != ("done",) and "function" not in a]
            return [Claim("expect", tuple(given))] if given else []
        return []

    def skips(self, node: Node) -> bool:
        function = field(node, "function") if node.type == "call_expression" else None
        is_short = function and function.end_byte - function.start_byte < 20
        return bool(is_short and _SKIP_CALL.fullmatch(callee(node)))

    def rows(self, node: Node) -> list[Row]:
        if node.type != "arguments" or not (call := node.prev_named_sibling):
            return []
        is_table = text(field(call, "property")) in ("each", "for")
        return (
            table(parts(parts(node)[0])) if is_table and text(node)[1:].lstrip()[:1] == "[" else []
        )

    def swallowed(self, node: Node) -> Node | None:
        if node.type == "try_statement":
            handler = field(node, "handler")
            return field(node, "body") if handler and self._hides(handler) else None
        function = field(node, "function") if node.type == "call_expression" else None
        if text(field(function, "property")) == "catch":
            handlers = [n for n in parts(field(node, "arguments")) if n.type in FUNCTIONS]
            return function if handlers and self._hides(handlers[0]) else None
        return None

    def _hides(self, handler: Node) -> bool:
        passes_on = re.search(r"\bthrow\b|\b(done|reject|fail|next|cb)\(\s*[^\s)]", text(handler))
        return not passes_on and not self.asserts(handler)


class _Scope(NamedTuple):
    name: tuple[str, ...] = ()
    marks: tuple[Mark, ...] = ()
    tables: tuple[Node, ...] = ()
    test: Test | None = None


DIALECT = JavaScript()


def read(path: str, source: str, layout: Layout) -> Suite:
    suite = Suite(path, DIALECT, syntax.parse_script(path, source))
    stack = [(suite.root, _Scope())]
    while stack:
        node, scope = stack.pop()
        if declared := _declaration(node, scope, suite):
            stack += declared
        elif not scope.test or re.search(r"\b(test|it)\b", text(node)):
            stack += reversed(list(_children(node, scope, suite)))
    return suite


def _children(node: Node, scope: _Scope, suite: Suite) -> Iterator[tuple[Node, _Scope]]:
    def marked(*marks: Mark) -> _Scope:
        return scope._replace(marks=(*scope.marks, *marks))

    if not scope.test:
        _note_definition(node, suite)
    if node.type == "if_statement" and "import.meta.vitest" not in text(field(node, "condition")):
        condition = field(node, "condition")
        scope = marked(Mark(f"if {text(condition)}", line(node), ("!", *syntax.tokens(condition))))
    elif node.type == "for_in_statement" and (cases := field(node, "right")):
        scope = scope._replace(tables=(*scope.tables, cases))
    elif node.type == "call_expression":
        function = field(node, "function")
        if text(field(function, "property")) == "forEach" and (cases := field(function, "object")):
            scope = scope._replace(tables=(*scope.tables, cases))
    elif node.type in BLOCKS and not scope.test:
        marks = [mark for child in parts(node) for mark in _block_marks(child, suite)]
        if node.type == "program":
            suite.switches += (mark for mark in marks if not mark.text.startswith("test."))
        scope = marked(*marks)
    for child in parts(node):
        yield child, scope
        if node.type in BLOCKS and not scope.test and (mark := _early_return(child)):
            scope = marked(mark)


def _early_return(statement: Node) -> Mark | None:
    then = field(statement, "consequence") if statement.type == "if_statement" else statement
    if then and then.type in BLOCKS and parts(then):
        then = parts(then)[-1]
    if not then or then.type != "return_statement":
        return None
    return Mark(text(statement), line(statement), syntax.tokens(field(statement, "condition")))


def _block_marks(statement: Node, suite: Suite) -> Iterator[Mark]:
    """The marks that a statement puts on every test beside it."""
    inner = parts(statement)[0] if parts(statement) else statement
    if inner.type == "call_expression":
        given = parts(field(inner, "arguments"))
        if _HOOK.fullmatch(chain(inner)[-1].name) and given:
            if re.search(r"skip|exit", text(inner)):
                yield from Test(suite, (), 0, given[-1]).body.marks
        elif DIALECT.skips(inner) and not (given and syntax.is_string(given[0])):
            condition = arguments(inner)[:1] if callee(inner) != "process.exit" else []
            yield Mark(text(inner), line(inner), condition[0] if condition else ())
        elif re.match(r"process\.on\(\s*.exit.[^$]*(exitCode *= *0|exit\(0?\))", text(inner)):
            yield Mark(text(inner), line(inner))
    elif inner.type in ("variable_declarator", "assignment_expression"):
        target = text(field(inner, "name") or field(inner, "left"))
        value = text(field(inner, "value") or field(inner, "right"))
        is_muted = re.search(r"\.(skip|todo)\b|=> *\{\s*\}", value)
        if is_muted and (_GLOBALS.fullmatch(target) or target in ("expect", "assert")):
            yield Mark(text(inner), line(inner))


def _note_definition(node: Node, suite: Suite) -> None:
    if node.type in ("function_declaration", "variable_declarator"):
        name, value = text(field(node, "name")), field(node, "value") or node
        if value.type in FUNCTIONS:
            suite.helpers[name] = Test(suite, (name,), line(node), field(value, "body"))
        else:
            suite.constants[name] = value


def _declaration(node: Node, scope: _Scope, suite: Suite) -> list[tuple[Node, _Scope]] | None:
    """If the node declares a test or a group, records it and gives what to read next."""
    given = parts(field(node, "arguments")) if node.type == "call_expression" else []
    function = field(node, "function")
    if not given or not function:
        return None
    links, marks = _links(function, suite)
    names = [link.name for link in links]
    if names[0] in ("t", "Deno", "tap") or names[1:2] == ["describe"]:
        names = names[1:] or [""]
    is_test = bool(_TEST.fullmatch(names[0]))
    if not (is_test or _GROUP.fullmatch(names[0])) or re.match(
        "before|after|ext|use|step", names[-1]
    ):
        return None
    callback = next((n for n in reversed(given) if n.type in FUNCTIONS), None)
    if not callback and (scope.test or not syntax.is_string(given[0])):
        return None
    if syntax.is_string(given[0]):
        title = syntax.string(given[0])
    else:
        title = text(field(callback, "name") if given[0] == callback else given[0])
    marks += _modifiers(node, names, links)
    for options in (n for n in given if n.type == "object"):
        marks += _options(options)
    name = (*scope.name, title)
    for mark in marks:
        if re.search(r"\bonly\b|^f(it|describe)", mark.text):
            suite.switches.append(mark._replace(text=f"{mark.text} on {title}", condition=ONLY))
    marks = [mark for mark in marks if not re.search(r"\bonly\b|^f(it|describe)", mark.text)]
    tables = tuple(link.given for link in links if link.name in ("each", "for") and link.given)
    inner = _Scope(name, (*scope.marks, *marks), (*scope.tables, *tables), scope.test)
    code = field(callback, "body") if callback else given[-1] if len(given) > 1 else None
    if scope.test:
        scope.test.subtests.add(node.id)
    if is_test:
        test = Test(suite, name, line(node), code, inner.tables, inner.marks)
        suite.tests.append(test)
        inner = inner._replace(test=test)
    return [(code or given[0], inner)]


def _links(function: Node, suite: Suite) -> tuple[list[Link], list[Mark]]:
    """The callee's chain, seen through `(slow ? it.skip : it)` and through a name for that."""
    choice = parts(function)[0] if function.type == "parenthesized_expression" else function
    if function.type == "identifier" and not _GLOBALS.fullmatch(text(function)):
        choice = suite.constants.get(text(function), choice)
    if choice.type == "ternary_expression" and re.search(r"\.skip|\bx(it|desc)", text(choice)):
        mark = Mark(text(choice), line(function), syntax.tokens(field(choice, "condition")))
        return chain(field(choice, "consequence"))[:1] or [Link("")], [mark]
    is_alias = choice.type == "member_expression" and text(field(choice, "property")) in _SKIPS
    return chain(choice if is_alias else function) or [Link("")], []


def _modifiers(call: Node, names: list[str], links: list[Link]) -> Iterator[Mark]:
    if names[0][0] in "xf":
        yield Mark(names[0], line(call))
    for link in links[1:]:
        if link.name in _SKIPS or link.name == "only":
            yield Mark(f"{names[0]}.{link.name}", line(call))
        elif link.name in ("skipIf", "runIf", "if", "todoIf"):
            condition = ("!",) * (link.name in ("runIf", "if")) + syntax.tokens(link.given)
            yield Mark(f"{names[0]}.{link.name}{text(link.given)}", line(call), condition)


def _options(options: Node) -> Iterator[Mark]:
    for pair in parts(options):
        key = text(field(pair, "key") or pair).strip("'\"")
        condition = syntax.tokens(field(pair, "value") or pair)
        if (key in _SKIPS or key == "only") and tk.truth(condition) is not False:
            yield Mark(text(pair), line(pair), condition)
