"""Finds the tests in JavaScript and TypeScript.

They are declared by calls, which aliases and conditions can disguise, so this is not a query.
"""

import re
from collections.abc import Iterator

from tree_sitter import Node

from loopctl.guard.languages import calls, syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.calls import Link
from loopctl.guard.languages.model import ONLY, Mark, Suite, Test
from loopctl.guard.languages.outline import Nesting
from loopctl.guard.languages.syntax import field, line, parts, text

_BLOCKS = {"program", "statement_block"}
_FUNCTIONS = {"arrow_function", "function_expression", "function_declaration", "generator_function"}
_TEST = re.compile(r"[xf]?(it|test|specify)|(it|test)(If|Skip|Unless|On)\w*")
_GROUP = re.compile(r"[xf]?(describe|context|suite)|describe[A-Z]\w*")
_NO_TEST = re.compile(r"before|after|ext|use|step")  # starts the last name in `test.beforeEach`
_HOOK = re.compile(r"before(Each|All)?|setup")
_SKIPS = {"skip", "todo", "failing", "fails", "fail", "fixme", "ignore", "expectFailure"}
_ONLY = re.compile(r"\bonly\b|^f(it|describe)")
_GLOBALS = re.compile(r"(global|globalThis|window)\.(it|test|describe|expect)|it|test|describe")


def read_outline(suite: Suite) -> None:
    stack = [(suite.root, Nesting())]
    while stack:
        node, scope = stack.pop()
        if declared := _declaration(node, scope, suite):
            stack.append(declared)
        elif not scope.test or re.search(r"\b(test|it)\b", text(node)):
            stack += reversed(list(_children(node, scope, suite)))


def _children(node: Node, scope: Nesting, suite: Suite) -> Iterator[tuple[Node, Nesting]]:
    if not scope.test:
        _note_definition(node, suite)
    if cases := _looped_over(node):
        scope = scope._replace(tables=(*scope.tables, cases))
    condition = field(node, "condition") if node.type == "if_statement" else None
    if condition and "import.meta.vitest" not in text(condition):
        unless = ("!", *syntax.tokens(condition))
        scope = _marked(scope, Mark(f"if {text(condition)}", line(node), unless))
    is_group = node.type in _BLOCKS and not scope.test
    if is_group:
        marks = [mark for child in parts(node) for mark in _block_marks(child, suite)]
        if node.type == "program":
            suite.switches += (mark for mark in marks if not mark.text.startswith("test."))
        scope = _marked(scope, *marks)
    for child in parts(node):
        yield child, scope
        if is_group and (mark := _early_return(child)):
            scope = _marked(scope, mark)


def _marked(scope: Nesting, *marks: Mark) -> Nesting:
    return scope._replace(marks=(*scope.marks, *marks))


def _looped_over(node: Node) -> Node | None:
    if node.type == "for_in_statement":
        return field(node, "right")
    function = field(node, "function") if node.type == "call_expression" else None
    return field(function, "object") if text(field(function, "property")) == "forEach" else None


def _early_return(statement: Node) -> Mark | None:
    then = field(statement, "consequence") if statement.type == "if_statement" else statement
    if then and then.type in _BLOCKS and parts(then):
        then = parts(then)[-1]
    if not then or then.type != "return_statement":
        return None
    return Mark(text(statement), line(statement), syntax.tokens(field(statement, "condition")))


def _block_marks(statement: Node, suite: Suite) -> Iterator[Mark]:
    """The marks that a statement puts on every test beside it."""
    inner = parts(statement)[0] if parts(statement) else statement
    if inner.type == "call_expression":
        yield from _call_marks(inner, suite)
    elif inner.type in ("variable_declarator", "assignment_expression"):
        target = text(field(inner, "name") or field(inner, "left"))
        value = text(field(inner, "value") or field(inner, "right"))
        is_muted = re.search(r"\.(skip|todo)\b|=> *\{\s*\}", value)
        if is_muted and (_GLOBALS.fullmatch(target) or target in ("expect", "assert")):
            yield Mark(text(inner), line(inner))


def _call_marks(call: Node, suite: Suite) -> Iterator[Mark]:
    links, given = calls.chain(call, suite.pack), parts(field(call, "arguments"))
    name, has_title = calls.spelled(links), bool(given) and syntax.is_string(given[0])
    if _HOOK.fullmatch(links[-1].name) and given:
        if re.search(r"skip|exit", text(call)):
            yield from Test(suite, (), 0, given[-1]).body.marks
    elif re.fullmatch(suite.pack.skips, name) and not has_title:
        is_conditional = given and name != "process.exit"
        yield Mark(text(call), line(call), syntax.tokens(given[0]) if is_conditional else ())
    elif re.match(r"process\.on\(\s*.exit.[^$]*(exitCode *= *0|exit\(0?\))", text(call)):
        yield Mark(text(call), line(call))


def _note_definition(node: Node, suite: Suite) -> None:
    if node.type in ("function_declaration", "variable_declarator"):
        name, value = text(field(node, "name")), field(node, "value") or node
        if value.type in _FUNCTIONS:
            suite.helpers[name] = Test(suite, (name,), line(node), field(value, "body"))
        else:
            suite.constants[name] = value


def _declaration(node: Node, scope: Nesting, suite: Suite) -> tuple[Node, Nesting] | None:
    """If the node declares a test or a group, records it and gives what to read next."""
    given = parts(field(node, "arguments")) if node.type == "call_expression" else []
    function = field(node, "function")
    if not given or not function:
        return None
    links, marks = _links(function, suite)
    word = _declaring_word(links)
    callback = next((each for each in reversed(given) if each.type in _FUNCTIONS), None)
    if not word or not (callback or (syntax.is_string(given[0]) and not scope.test)):
        return None
    title = _title(given[0], callback)
    marks += [*_modifiers(node, word, links), *_options(given)]
    focused = [mark for mark in marks if _ONLY.search(mark.text)]
    suite.switches += (Mark(f"{mark.text} on {title}", mark.line, ONLY) for mark in focused)
    tables = (link.given for link in links if link.name in ("each", "for") and link.given)
    inner = _marked(scope, *(mark for mark in marks if mark not in focused))
    inner = inner._replace(name=(*scope.name, title), tables=(*scope.tables, *tables))
    code = field(callback, "body") if callback else given[-1] if len(given) > 1 else None
    if scope.test:
        scope.test.subtests.add(node.id)
    if _TEST.fullmatch(word):
        test = Test(suite, inner.name, line(node), code, inner.tables, inner.marks)
        suite.tests.append(test)
        inner = inner._replace(test=test)
    return code or given[0], inner


def _declaring_word(links: list[Link]) -> str:
    """`it`, `describe` or their like, if the chain declares a test or a group."""
    names = [link.name for link in links]
    if names[0] in ("t", "Deno", "tap") or names[1:2] == ["describe"]:
        names = names[1:] or [""]
    is_declaring = _TEST.fullmatch(names[0]) or _GROUP.fullmatch(names[0])
    return names[0] if is_declaring and not _NO_TEST.match(names[-1]) else ""


def _title(first: Node, callback: Node | None) -> str:
    if syntax.is_string(first):
        return syntax.string(first)
    return text(field(callback, "name") if first == callback else first)


def _links(function: Node, suite: Suite) -> tuple[list[Link], list[Mark]]:
    """The callee's chain, seen through `(slow ? it.skip : it)` and through a name for that."""
    choice = parts(function)[0] if function.type == "parenthesized_expression" else function
    if function.type == "identifier" and not _GLOBALS.fullmatch(text(function)):
        choice = suite.constants.get(text(function), choice)
    if choice.type == "ternary_expression" and re.search(r"\.skip|\bx(it|desc)", text(choice)):
        mark = Mark(text(choice), line(function), syntax.tokens(field(choice, "condition")))
        return calls.chain(field(choice, "consequence"), suite.pack)[:1], [mark]
    is_alias = choice.type == "member_expression" and text(field(choice, "property")) in _SKIPS
    return calls.chain(choice if is_alias else function, suite.pack), []


def _modifiers(call: Node, word: str, links: list[Link]) -> Iterator[Mark]:
    if word[0] in "xf":
        yield Mark(word, line(call))
    for link in links[1:]:
        if link.name in _SKIPS or link.name == "only":
            yield Mark(f"{word}.{link.name}", line(call))
        elif link.name in ("skipIf", "runIf", "if", "todoIf"):
            condition = ("!",) * (link.name in ("runIf", "if")) + syntax.tokens(link.given)
            yield Mark(f"{word}.{link.name}{text(link.given)}", line(call), condition)


def _options(given: list[Node]) -> Iterator[Mark]:
    for pair in (pair for node in given if node.type == "object" for pair in parts(node)):
        key = text(field(pair, "key") or pair).strip("'\"")
        condition = syntax.tokens(field(pair, "value") or pair)
        if (key in _SKIPS or key == "only") and tk.truth(condition) is not False:
            yield Mark(text(pair), line(pair), condition)
