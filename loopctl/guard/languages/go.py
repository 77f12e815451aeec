"""Tests for `go test`, with testify."""

import re

import tree_sitter_go
from tree_sitter import Node

from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.body import Dialect, arguments, callee, statement_call, table
from loopctl.guard.languages.layout import Layout
from loopctl.guard.languages.model import Assertion, Body, Claim, Mark, Row, Suite, Test
from loopctl.guard.languages.syntax import field, line, parts, text

_TEST = re.compile(r"(Test|Fuzz)(?![a-z])\w*")
_HANDLE = r"(t|tt|tb|f|b|t\d|\w+\.T\(\)|\w+\.t)"
_FAILS = re.compile(_HANDLE + r"\.(Errorf?|Fatalf?|Fail|FailNow)")
_SKIPS = re.compile(_HANDLE + r"\.Skip(f|Now)?|os\.Exit|runtime\.Goexit")
_LIBRARY = re.compile(
    r"(assert|require|is|must|(s|suite)\.(Require|Assert)\(\))\.(?!New$)\w+"
    r"|(s|suite)\.(Equal\w*|Not\w+|True|False|Nil|NoError|Error\w*|Contains|Len|Empty)"
)
_PLATFORM = re.compile(
    r"_(windows|darwin|plan9|js|wasm|wasip1|android|ios|aix|solaris|\w+bsd|386|arm|s390x)_test\.go$"
)


class Go(Dialect):
    separator = "/"

    def claims(self, node: Node) -> list[Claim]:
        if node.type == "if_statement":
            statements = _statements(field(node, "consequence"))
            if any((c := statement_call(s)) and _FAILS.fullmatch(callee(c)) for s in statements):
                condition = syntax.tokens(field(node, "condition"))
                if condition[:5] == ("!", "reflect", ".", "DeepEqual", "("):
                    return [Claim.called("equal", tk.items(condition[4:]))]
                return [Claim.that(condition, holds=False)]
        elif node.type == "call_expression":
            name = callee(node)
            if _FAILS.fullmatch(name):
                return [Claim("fail")]
            if _LIBRARY.fullmatch(name):
                given = arguments(node)
                is_handle = given and re.fullmatch(_HANDLE, "".join(given[0]))
                verb = name.rpartition(".")[2].removesuffix("f")
                given = given[1:] if is_handle else given
                if verb == "NoError" and given:
                    return [Claim("==", (given[0], ("nil",)))]
                return [Claim.called(verb, given)]
        return []

    def skips(self, node: Node) -> bool:
        if node.type == "defer_statement":
            return "recover()" in text(node) and not self.asserts(node)
        return node.type == "call_expression" and bool(_SKIPS.fullmatch(callee(node)))

    def rows(self, node: Node) -> list[Row]:
        kind = text(field(node, "type")) if node.type == "composite_literal" else ""
        is_table = re.match(r"(\[\]|map\[\w+\])\*?(struct\b|\w*([tT]est|[cC]ase)\w*$)", kind)
        return table(parts(field(node, "body"))) if is_table else []

    def read_body(self, test: Test) -> Body:
        body = super().read_body(test)
        # A `t.Error` under an `if` is how that `if` asserts, not a second assertion.
        body.assertions = [
            assertion
            for previous, assertion in zip([None, *body.assertions], body.assertions, strict=False)
            if not (assertion.claim.relation == "fail" and previous and assertion.hedge)
        ]
        if test.name[0].startswith("Example") and (output := _output(test.code)):
            value = tk.STRING + " ".join(output.replace("//", "").split())
            body.tokens += (value,)
            body.assertions.append(Assertion(Claim("prints", ((value,),)), output, test.line))
        return body


def read(path: str, source: str, layout: Layout) -> Suite:
    suite = Suite(path, Go(), syntax.parse(tree_sitter_go.language(), source))
    marks = _constraints(path, source)
    for node in parts(suite.root):
        name, code = text(field(node, "name")), field(node, "body")
        if node.type in ("var_declaration", "const_declaration"):
            specs = (spec for spec in syntax.walk(node) if spec.type.endswith("_spec"))
            suite.constants |= {text(field(spec, "name")): spec for spec in specs}
        elif not code:
            continue
        elif name == "TestMain":
            if not re.search(r"\.Run\(\)|\(m\b|, m\)", text(code)) or "Exit(0)" in text(code):
                suite.switches.append(Mark(text(node), line(node), tk.bare(syntax.tokens(code))))
        elif _TEST.fullmatch(name) or (name.startswith("Example") and _output(code)):
            _add(Test(suite, (name,), line(node), code, marks=marks))
        else:
            suite.helpers[name] = Test(suite, (name,), line(node), code)
    return suite


def _add(root: Test) -> None:
    """Records a test and each subtest that has a fixed name."""
    stack = [root]
    while stack:
        test = stack.pop()
        test.suite.tests.append(test)
        if not test.code or ".Run(" not in test.source:
            continue
        found = []
        for node in syntax.walk(test.code, closed={"func_literal"}):
            given = parts(field(node, "arguments")) if node.type == "call_expression" else []
            is_subtest = len(given) == 2 and given[1].type == "func_literal"
            if is_subtest and callee(node).endswith(".Run") and syntax.is_string(given[0]):
                test.subtests.add(node.id)
                found.append((node, syntax.string(given[0]), field(given[1], "body")))
        returns = (s for s in _statements(test.code) if s.type == "return_statement")
        stops = [*test.body.marks, *(Mark("return", line(s)) for s in returns)] if found else []
        for node, name, code in found:
            marks = (*test.marks, *(mark for mark in stops if mark.line <= line(node)))
            stack.append(Test(test.suite, (*test.name, name), line(node), code, marks=marks))


def _constraints(path: str, source: str) -> tuple[Mark, ...]:
    head = re.split(r"(?m)^package ", source, maxsplit=1)[0]
    found = re.search(r"(?m)^//go:build (.+)", head) or re.search(r"(?m)^// \+build (.+)", head)
    marks = []
    if found:
        terms = tuple(re.findall(r"\w[\w.]*|&&|\|\||[!()]", found[1].replace("&&", "or")))
        where = head.count("\n", 0, found.start()) + 1
        marks.append(Mark(found[0], where, () if "ignore" in terms else ("build", *terms)))
    if platform := _PLATFORM.search(path):
        marks.append(Mark(platform[0], 1, (platform[1],)))
    return tuple(marks)


def _statements(block: Node | None) -> list[Node]:
    inner = parts(block)
    return parts(inner[0]) if inner and inner[0].type == "statement_list" else inner


def _output(code: Node | None) -> str:
    found = re.search(r"(?is)// *(unordered )?output:.*", text(code)[:-1])
    return found[0] if found else ""
