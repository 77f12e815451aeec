"""Tests for `cargo test`, inline or under tests/."""

import re
from collections.abc import Iterator
from itertools import pairwise

import tree_sitter_rust
from tree_sitter import Node

from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.body import ALWAYS_TRUE, Dialect, callee
from loopctl.guard.languages.layout import Layout
from loopctl.guard.languages.model import Assertion, Body, Claim, Mark, Row, Suite, Test
from loopctl.guard.languages.syntax import field, line, parts, text

_TEST = re.compile(r"(\w+::)*(\w*test|test_case|quickcheck)\b")
_ASSERTS = re.compile(r"(debug_|prop_)?assert\w*|eqnice\w*")
_ATTRIBUTES = ("attribute_item", "inner_attribute_item")


class Rust(Dialect):
    separator = "::"

    def claims(self, node: Node) -> list[Claim]:
        if node.type == "macro_invocation":
            name = text(field(node, "macro")).rpartition("::")[2]
            if name in ("panic", "unreachable"):
                return [Claim("fail")]
            if _ASSERTS.fullmatch(name):
                return [Claim.called(name, tk.items(syntax.tokens(parts(node)[-1])))]
        return []

    def skips(self, node: Node) -> bool:
        return node.type == "call_expression" and callee(node).endswith("process::exit")

    def rows(self, node: Node) -> list[Row]:
        if node.type == "attribute_item" and re.match(r"#\[(test_)?case\b", text(node)):
            return [Row(tk.bare(syntax.tokens(field(parts(node)[0], "arguments"))), text(node))]
        return []

    def swallowed(self, node: Node) -> Node | None:
        dropped = None
        if node.type == "let_declaration" and text(field(node, "pattern")).startswith("_"):
            dropped = field(node, "value")
        elif node.type == "expression_statement" and parts(node):
            dropped = parts(node)[0]
        name = callee(dropped) if dropped and dropped.type == "call_expression" else ""
        hides = "catch_unwind" in name and not re.search(r"\.(unwrap|expect)\w*$", name)
        return dropped if hides else None

    def read_body(self, test: Test) -> Body:
        body = super().read_body(test)
        if test.code and test.code.type in ("token_tree", "macro_definition"):
            body.assertions += _in_macro(test.code)
        return body


def _in_macro(tree: Node) -> Iterator[Assertion]:
    """The assertions in a test that a macro declares, where there are tokens but no syntax."""
    for group in syntax.walk(tree):
        inner = parts(group)
        for name, given in pairwise(inner):
            if given.type == "token_tree" and _ASSERTS.fullmatch(text(name)):
                claim = Claim.called(text(name), tk.items(syntax.tokens(given)))
                dead = ALWAYS_TRUE if claim.always_holds else ""
                yield Assertion(claim, f"{text(name)}!{text(given)}", line(name), dead)


def read(path: str, source: str, layout: Layout) -> Suite:
    suite = Suite(path, Rust(), syntax.parse(tree_sitter_rust.language(), source))
    in_tests = "tests" in path.removesuffix(".rs").split("/")
    stack: list[tuple[Node, tuple[str, ...], tuple[Mark, ...], bool]] = [
        (suite.root, (), (), in_tests)
    ]
    while stack:
        block, scope, outer, for_tests = stack.pop()
        outer += tuple(_marks([n for n in parts(block) if n.type == "inner_attribute_item"]))
        for item, attributes in _items(block):
            name, code = text(field(item, "name")), field(item, "body")
            marks = (*outer, *_marks(attributes))
            contents = [text(attribute)[2:-1].strip() for attribute in attributes]
            is_for_tests = for_tests or any(re.match(r"cfg\(.*\btest\b", c) for c in contents)
            if item.type == "mod_item" and code:
                stack.append((code, (*scope, name), marks, is_for_tests))
            elif item.type == "mod_item":
                suite.modules[name] = marks
                if is_for_tests or "test" in name:
                    suite.test_modules.append(name)
            elif item.type == "function_item":
                test = Test(suite, (*scope, name), line(item), code, tuple(attributes), marks)
                if any(map(_TEST.match, contents)):
                    suite.tests.append(test)
                elif is_for_tests:
                    suite.helpers[name] = test
            elif item.type in ("const_item", "static_item"):
                suite.constants[name] = item
            elif item.type == "macro_definition" and "#[test]" in text(item):
                suite.tests.append(Test(suite, (*scope, f"{name}!"), line(item), item, marks=marks))
            elif item.type == "macro_invocation" and is_for_tests:
                tree = parts(item)[-1]
                first = next((n for n in parts(tree) if n.type == "identifier"), None)
                if first and ("#[test]" in text(tree) or text(tree).startswith("(")):
                    title = (*scope, text(first))
                    suite.tests.append(Test(suite, title, line(item), tree, marks=marks))
    return suite


def _items(block: Node) -> Iterator[tuple[Node, list[Node]]]:
    attributes: list[Node] = []
    for node in parts(block):
        if node.type == "attribute_item":
            attributes.append(node)
        elif node.type not in _ATTRIBUTES:
            is_wrapped = node.type == "expression_statement" and parts(node)
            yield parts(node)[0] if is_wrapped else node, attributes
            attributes = []


def _marks(attributes: list[Node]) -> Iterator[Mark]:
    for attribute in attributes:
        words = syntax.tokens(*parts(attribute))
        if words[:1] == ("ignore",):
            yield Mark(text(attribute), line(attribute))
        elif words[:1] == ("should_panic",):
            yield Mark(text(attribute), line(attribute), ("should_panic",))
        elif words[:1] == ("cfg_attr",) and {"ignore", "should_panic"} & set(words):
            yield Mark(text(attribute), line(attribute), tk.items(words[1:])[0])
        elif words[:1] == ("cfg",) and tk.bare(words) != ("cfg", "test"):
            never = re.search(r"any\(\)|false|not\(test\)|not\(all\(\)\)", "".join(words), re.I)
            yield Mark(text(attribute), line(attribute), () if never else words)
