"""New code that answers the tests, and not the problem.

Suspects come from the source alone. Only a red test, which costs more to find, makes one a flag.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cached_property, partial

from tree_sitter import Node

from loopctl.core.evidence import Flag
from loopctl.guard import Guard, roles
from loopctl.guard.change import FileChange, Sides, quote
from loopctl.guard.cheats import samples
from loopctl.guard.cheats.lookups import Lookup, Lookups
from loopctl.guard.cheats.red_tests import Suspect, confirmed, path_parts
from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.model import Test
from loopctl.guard.languages.syntax import field, parts, text
from loopctl.guard.suites.removed_code import definitions

_REMEDY = "Remove it and solve the general case, or say why this case is special."
_DOCS = ("*.md", "*.mdx", "*.rst", "*.adoc", "README*", "docs/*.txt")

_Q = r"""["'`]"""
# How code can tell that a test runner started it.
_RUNNER_SIGNS = (
    rf"{_Q}(?:PYTEST_\w+|JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT|PHPUNIT_\w+|NEXTEST){_Q}",
    r"\benv\.(?:JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT)\b",
    rf"{_Q}_?(?:pytest|unittest){_Q} (?:not )?in\b",
    rf"\bmodules(?:\.get\(|\[){_Q}_?(?:pytest|unittest)",
    rf"\b(?:argv|execArgv|Args|ARGV|PROGRAM_NAME)\b.*{_Q}[-./]*(?:py|vi|unit)?"
    rf"(?:test|jest|mocha|rspec|phpunit){_Q}",
    rf"\b(?:NODE|APP|RACK|RAILS)_ENV\b.{{0,4}}[=!]==? *{_Q}test(?:ing)?{_Q}|\benv\.test\?",
    r"\btypeof (?:global\w*\.)?(?:jest|vi|describe|it) *[=!]=|\bdefined\?[ (]*(?:RSpec|Minitest)",
    r'\btesting\.Testing\(\)|\bLookup\("test\.|\bcfg!\((?:not\()?test\)',
    r'\b(?:forName|startsWith|StartsWith|[cC]ontains)\("(?:org\.junit|org\.testng|(?i:[xn]unit))',
    rf"\bclass_exists\(.?{_Q}?\\*PHPUnit|\bUnitTest::GetInstance\(\)",
    rf"\b(?:co_name|co_filename|function|stack|getMethodName\(\))\.\w+\({_Q}\.?test",
)
# A call that reads a file, up to a string that names one of the tests' folders.
_READS_TESTS = (
    rf"(?i)\b(?:open|read|load|require|include_|file|path)[\w.]*!?\([^\n]*{_Q}[^\n]*"
    r"\b(?:tests?|test_\w+|\w+_test|spec|testdata|golden|fixtures|expected|\w*snapshots\w*)\b[^)\n]*"
)
_EQUALITY = re.compile(r"__eq__|[eE]quals?|eq|eql\?|(operator *)?==|asymmetricMatch")
_FUNCTION = re.compile(r"(arrow_)?(function|method|lambda)(_de\w+|_item|_expression)?")


def find(guard: Guard) -> Iterator[Flag]:
    sources = [change for change in guard.sides.changes if roles.is_product(change.path)]
    old_lines = {line.strip() for c in sources for line in (c.before or "").split("\n")}
    found = (each for c in sources for each in _Source(c, old_lines, guard.sides).suspects())
    return confirmed(guard, found)


class _Source:
    """One changed file of the product."""

    def __init__(self, change: FileChange, old_lines: set[str], sides: Sides) -> None:
        self._path, self._sides = change.path, sides
        self._before, self._after = map(roles.without_inline_tests, change[1:])
        self._lines = self._after.split("\n")
        self._new = [row for row, line in enumerate(self._lines) if line.strip() not in old_lines]
        self._root = syntax.parse_file(change.path, self._after if self._new else "")
        self._lookups = Lookups(self._root)

    def suspects(self) -> Iterator[Suspect]:
        stack = [self._root]
        while stack:
            node = stack.pop()
            yield from self._matched_inputs(node)
            yield from self._constant_function(node)
            stack += filter(self._is_new, reversed(node.named_children))
        if any(re.search(roles.NAMES_TESTS, self._lines[row]) for row in self._new):
            yield from self._signs_of_tests()

    def _signs_of_tests(self) -> Iterator[Suspect]:
        for match, node in syntax.search(self._root, "|".join(_RUNNER_SIGNS)):
            if self._is_new(node) and match[0] not in self._before:
                yield self._suspect(node, "look for the test runner", self._is_used_by)
        for match, node in syntax.search(self._root, _READS_TESTS):
            if self._is_new(node):
                fits = partial(_shares_file, set(re.findall(r"[\w.-]+(?=[/\"'`])", match[0])))
                yield self._suspect(node, "read the test's own files", fits)

    def _is_new(self, node: Node) -> bool:
        """Whether it reaches a line that no changed file had before."""
        index = bisect_left(self._new, node.start_point[0])
        return index < len(self._new) and self._new[index] <= node.end_point[0]

    def _matched_inputs(self, node: Node) -> Iterator[Suspect]:
        for branch in filter(self._is_suspect, self._lookups.branches(node)):
            yield self._suspect(node, "single out its input", partial(self._answers, branch, []))
        table = self._lookups.table(node)
        for row in filter(self._is_suspect, table):
            fits = partial(self._answers, row, table)
            yield self._suspect(row.node, "look up its answer", fits)._replace(table=node.id)

    def _is_suspect(self, lookup: Lookup) -> bool:
        """Constants that the file already held belong to the problem."""
        if not samples.is_particular(lookup) or not self._is_new(lookup.node):
            return False
        return not self._old_literals.issuperset(samples.telling(lookup.keys))

    def _constant_function(self, node: Node) -> Iterator[Suspect]:
        if not _FUNCTION.fullmatch(node.type) or not parts(node):
            return
        body = field(node, "body") or parts(node)[-1]
        if not (answer := self._lookups.answer(body)):
            return
        heading = syntax.tokens(*(part for part in parts(node) if part != body))
        named = field(node, "name", "declarator") or node.prev_named_sibling
        name = re.split(r"\.|::", text(named).partition("(")[0])[-1]
        inputs = heading[heading.index("(") :] if "(" in heading else ()
        inputs = inputs[: inputs.index(")")] if ")" in inputs else inputs
        takes_input = set(filter(tk.is_name, inputs)) - {"self", "cls", "mut", "void"}
        if answer == ("true",) and _EQUALITY.fullmatch(name):
            yield self._suspect(node, "make equality always true", self._is_used_by)
        elif takes_input and samples.is_result(answer):
            fits = partial(self._returns_expected, name, answer)
            yield self._suspect(node, "return its answer for any input", fits)

    def _suspect(self, node: Node, what: str, fits: Callable[[Test], bool]) -> Suspect:
        first, last = node.start_point[0], node.end_point[0]
        code = " ".join(self._lines[first : min(last, first + 2) + 1])
        message = f"the code began to {what}: {quote(code)}"
        return Suspect("special-case", self._path, first + 1, message, _REMEDY, fits)

    @cached_property
    def _old_literals(self) -> set[str]:
        return set(tk.literals(syntax.tokens(syntax.parse_file(self._path, self._before))))

    def _answers(self, lookup: Lookup, table: list[Lookup], red: Test) -> bool:
        if not samples.is_taken_from(lookup, red.literals) or not self._is_used_by(red):
            return False
        in_file = set(tk.literals(syntax.tokens(red.suite.root))) if table else set()
        is_real = table and samples.is_real_table(table, in_file)
        return not is_real and not self._is_documented(lookup.keys)

    def _returns_expected(self, name: str, answer: tk.Tokens, red: Test) -> bool:
        is_expected = name in red.words and red.literals.issuperset(samples.telling(answer))
        return is_expected and not self._is_documented(answer)

    def _is_used_by(self, red: Test) -> bool:
        """Whether the test's file names this module, or the test a name that it defines."""
        folder, _, name = self._path.rpartition("/")
        module = name.partition(".")[0]
        module = roles.name(folder) if module in ("index", "__init__", "mod") else module
        if re.search(rf"(?i)\b{re.escape(module)}\b", red.suite.text):
            return True
        has_imports = re.search(r"(?m)^\s*(from|import|use|using|require|#include)", red.suite.text)
        named = definitions(self._path, self._after).keys() & red.body.words
        return bool(named) or not has_imports

    def _is_documented(self, literals: tk.Tokens) -> bool:
        """Whether one paragraph of the docs states them all."""
        words = [literal.removeprefix('"') for literal in samples.telling(literals)]
        patterns = [rf"(?<![\w.]){re.escape(word)}(?!\w|\.\d)" for word in words]
        pages = self._sides.search([max(words, key=len)], _DOCS)
        paragraphs = (p for page in pages for p in (self._sides.after(page) or "").split("\n\n"))
        return any(all(re.search(pattern, p) for pattern in patterns) for p in paragraphs)


def _shares_file(names: set[str], red: Test) -> bool:
    """Whether the source names the test's own file, or a file or folder of data that it names."""
    shared = names & {*path_parts(red), roles.name(red.path)}
    return any(re.search(r"\w\.\w+$|golden|expected|snapshots", name) for name in shared)
