"""Finds where code picks a result by matching constants: branches, arms and rows of tables.

Grammars name these nodes much alike, so one pattern for each kind serves them all.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from tree_sitter import Node

from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.syntax import parts
from loopctl.guard.languages.tokens import Tokens

_OTHER_BRANCH = re.compile(r"elif_clause|conditional(_expression)?|ternary_expression")
_ARM = re.compile(
    r"case_(clause|statement)|(switch|expression)_case|(match|switch_expression)_arm|when(_entry)?"
    r"|switch_(rule|section|block_statement_group)|match_conditional_expression"
)
_ENTRY = re.compile(r"pair|keyed_element|array_element_initializer|infix_expression")
_LIST = re.compile(r"(tuple|array)(_expression)?|list|initializer_(list|expression)")
_ADDS_ROW = re.compile(r"[\w.$>:-]*\b(put|set|insert|entry|Add|of)\([^\n]*")
_GIVEN = re.compile(r"argument_list|(value_)?arguments|infix_expression")
_EQUALS = re.compile(r"===?|in|is|(?i:\w*equal\w*|eql?\??)")
_IS_AMONG = re.compile(
    r"in|(?i:includes?\??|contains\w*|has|in_array|matches|(starts?|ends?)_?with\??|has\w+fix)"
)
# Names that only wrap a constant.
_WRAPPERS = re.compile(
    r"new|list|tuple|dict|set|frozenset|array|vec|(list|set|map|array)Of|of|asList|from|into|std"
    r"|to_string|to_owned|resolve|freeze|string|int\d*|float\d*|byte|map|as|const|case|[A-Z][a-z]\w*"
)


class Lookup(NamedTuple):
    """Gives `answer` for input that matches all of `keys`."""

    node: Node
    keys: Tokens
    answer: Tokens | None  # None if it is worked out
    is_row: bool = False
    is_shared: bool = False  # other inputs get the same answer


class Lookups:
    """Those of one file."""

    def __init__(self, root: Node) -> None:
        self._root = root

    def branches(self, node: Node) -> list[Lookup]:
        """One for each way to meet the node's condition, if it has one."""
        is_branch = syntax.kind(node) == "branch" and not node.type.startswith("unless")
        if not is_branch and not _OTHER_BRANCH.fullmatch(node.type):
            return []
        condition, then = syntax.branch(node)
        ways = list(self._ways(tk.unwrap(syntax.tokens(condition))))
        is_shared = len(ways) > 1
        return [Lookup(node, keys, self.answer(then), False, is_shared) for keys in ways if keys]

    def table(self, holder: Node) -> list[Lookup]:
        """The rows among a node's children. The old ones show what the table is for."""
        return [row for child in parts(holder) if (row := self._row(child, holder))]

    def answer(self, code: Node | None) -> Tokens | None:
        """The constant that this code returns or assigns at once."""
        while code and syntax.kind(code) == "block" and parts(code):
            first, *rest = parts(code)
            is_docstring = rest and syntax.text(first).startswith(('"""', "'''"))
            code = rest[0] if is_docstring else first
        tokens = syntax.tokens(code)
        tokens = tokens[tokens[:1] in (("return",), ("yield",)) :]
        return self._constant(tk.split(tokens, {"=", "=>"})[0][-1])

    def _row(self, node: Node, holder: Node) -> Lookup | None:
        """An arm, an entry of a map, a pair in a list, or a call such as `table.put(100, 90)`."""
        is_call = _ADDS_ROW.fullmatch(syntax.text(node))
        if is_call or node.type == "value_argument":
            inside = (each for each in syntax.walk(node) if _GIVEN.fullmatch(each.type))
            node = next(inside, node)
        inner = parts(node)
        if _ARM.fullmatch(node.type) and len(inner) > 1:
            return self._arm(node, inner)
        is_listed = _LIST.fullmatch(node.type) and _LIST.fullmatch(holder.type)
        is_pair = len(inner) == 2 and (is_call or is_listed)
        if not is_pair and not (_ENTRY.fullmatch(node.type) and len(inner) > 1):
            return None
        keys = self._constant(syntax.tokens(inner[0]))
        return Lookup(node, keys, self.answer(inner[-1]), is_row=True) if keys else None

    def _arm(self, node: Node, inner: list[Node]) -> Lookup | None:
        labels = [part for part in inner[:-1] if part.type == inner[0].type]
        pattern = syntax.tokens(*labels)
        is_list = len(labels) > 1 or bool(tk.split(pattern, {","})[1])
        # In Python, `case 100, 10:` is one input.
        is_shared = "|" in pattern or (is_list and node.type != "case_clause")
        above = node.prev_named_sibling
        falls_through = bool(above and above.type == node.type and len(parts(above)) == 1)
        keys = self._constant(pattern)
        answer = self.answer(inner[len(labels)])
        return Lookup(node, keys, answer, True, is_shared or falls_through) if keys else None

    def _ways(self, condition: Tokens) -> Iterator[Tokens]:
        """For each way to meet a condition, the constants that its input must equal."""
        for way in tk.split(condition, tk.OR)[0]:
            tests = [tk.unwrap(test) for test in tk.split(tk.unwrap(way), tk.AND)[0]]
            tests = [test for test in tests if _is_match(test)]
            keys = tuple(key for test in tests for key in self._literals(test))
            if len(tests) == 1 and any(map(_IS_AMONG.fullmatch, tests[0])):
                yield from ((key,) for key in keys)
            else:
                yield keys

    def _constant(self, tokens: Tokens) -> Tokens | None:
        """The literals of an expression, if it holds nothing else."""
        unlabelled = (word for word, after in pairwise((*tokens, "")) if after not in (":", "="))
        names = filter(tk.is_name, unlabelled)
        if all(name in self._constants or _WRAPPERS.fullmatch(name) for name in names):
            return self._literals(tokens) or None
        return None

    def _literals(self, tokens: Tokens) -> Tokens:
        """Its own and its constants', less those that say where to look, as in `row["id"]`."""
        found: list[str] = []
        for owner, before, token in zip(("", "", *tokens), ("", *tokens), tokens, strict=False):
            is_index = before == "[" and owner not in ("", "vec") and tk.is_name(owner)
            if not (is_index or before == "%" or (before == "(" and owner.startswith("get"))):
                found += self._constants.get(token, (token,))
        return tk.literals(found)

    @cached_property
    def _constants(self) -> dict[str, Tokens]:
        """The values of the upper-case names that hold only literals."""
        found = {}
        for match, node in syntax.search(self._root, r"\b[A-Z][A-Z_\d]+(?=(: *\S+)? *:?=[^=>])"):
            value = tk.split(syntax.tokens(node.parent), {"=", ":="})[0][-1]
            if tk.is_literal(value):
                found[match[0]] = value
        return found


def _is_match(test: Tokens) -> bool:
    differs = test[:1] == ("!",) or not {"not", "not in", *tk.UNEQUAL}.isdisjoint(test)
    return not differs and any(_EQUALS.fullmatch(w) or _IS_AMONG.fullmatch(w) for w in test)
