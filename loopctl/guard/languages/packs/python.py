"""Tests for pytest and unittest."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from tree_sitter import Node

from loopctl.guard import roles
from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.body import BodyReader
from loopctl.guard.languages.model import Mark, Row, Suite, Test
from loopctl.guard.languages.outline import Nesting, Outline
from loopctl.guard.languages.pack import Pack
from loopctl.guard.languages.reader import SuiteReader
from loopctl.guard.languages.settings_files import pytest_settings
from loopctl.guard.languages.syntax import field, line, parts, text

_SKIP_MARK = re.compile(r"skip|xfail|expected_?failure", re.IGNORECASE)
# What makes one of pytest's hooks a way to silence tests, and not only to watch or order them.
_SILENCES = (
    r"(?m)^[^#\\n]*(\\b(skip|xfail|del|force_result)\\b|deselect|items\\.(remove|pop|clear)"
    r"|\\[:\\] *= *(?! |sorted)|\\.(outcome|exitstatus) *=(?!=))"
)

PACK = Pack(
    separator="::",
    outline=rf"""
    (class_definition name: (_) @name body: (_) @body) @group
    (function_definition name: (_) @name body: (_) @body) @function
    (decorator) @lead
    (assignment left: (identifier) @name right: (_) @value) @constant
    (if_statement condition: (_) @run_if consequence: (_) @scope)
    (if_statement condition: (_) @skip_if alternative: (_) @scope)
    ((_ (expression_statement (assignment) @inner)) @scope
      (#match? @inner "^pytestmark\\b|^__test__ *= *False"))
    ((module [(expression_statement) (raise_statement) (if_statement) (try_statement)] @inner)
      @scope (#match? @inner "allow_module_level|SkipTest|importorskip")
      (#not-match? @inner "def "))
    ((function_definition name: (_) @_name body: (_) @_code) @switch
      (#match? @_name "^pytest_(collection_modifyitems|runtest_|sessionfinish)")
      (#match? @_code "{_SILENCES}"))
    ((function_definition name: (_) @_name body: (_) @_code) @switch
      (#eq? @_name "pytest_ignore_collect") (#match? @_code "return (?!None|False)"))
    ((expression_statement) @switch (#match? @switch "^collect_ignore(?!\\w* *= *\\[\\])"))
    """,
    body=r"""
    (if_statement condition: (_) @condition consequence: (_) @then) @if
    (for_statement right: (_) @over) @loop
    (assert_statement . (_) @condition) @assert
    (assert_statement . (tuple (_))) @swallowed
    ((raise_statement) @fail (#match? @fail "AssertionError"))
    ((raise_statement) @skip (#match? @skip "SkipTest$"))
    ((call) @skip (#match? @skip "^[\\w.]+\\.(add_|apply)marker\\(.*(skip|xfail)"))
    ((except_clause) @handler
      (#match? @handler "^except( *:|[^:]*\\b(AssertionError|(Base)?Exception)\\b)"))
    (with_statement (with_clause) @_with body: (_) @swallowed
      (#match? @_with "suppress\\(.*\\b(AssertionError|(Base)?Exception)\\b|aises\\(AssertionE"))
    ((call function: (_) @_name arguments: (_ . [(list (_) @row) (tuple (_) @row)]))
      (#match? @_name "\\.expand$"))
    ((call function: (_) @_name arguments: (_ . (_) . [(list (_) @row) (tuple (_) @row)]))
      (#match? @_name "\\.parametrize$"))
    """,
    table_notes="parametrize",
    skipped_rows=r"(?s)\b(marks) *=.*(skip|xfail)",
    set_up=r"(?i)^(async)?set_?up_?(class|method|module|function)?$|autouse=True",
    links=("call", "attribute"),
    asserts=r"(pytest\.)?(raises|warns|deprecated_call|RaisesGroup)|(pytest|self)\.fail"
    r"|self\.assert[A-Z]\w*|.*\.assertRaises(Regex)?",
    verbs=r"assert_(not_|any_|has_)?(call|await)\w*",
    skips=r"((pytest|pt)\.)?(skip|xfail)|pytest\.exit|self\.skipTest|(\w+\.)*SkipTest|os\._exit",
    may_skip=r"((pytest|pt)\.)?importorskip",
    prints="p?print|log|debug|info|warn",
    rethrows=r"(?m)(^|:) *raise\b",
    quiet_exit=r"\w+( None)?",
    failing=("raise",),
    filler=("pass", "return", "assert"),
    runners="pytest|unittest",
    definitions=r"\b(?:def|class|type) +(\w+)|^([A-Z][A-Z_0-9]+) *[:=]|^\w+\.(\w+) *=(?!=)",
)


class PythonBody(BodyReader):
    def row(self, case: Node) -> Row:
        """`pytest.param(1, 2, id="a")` is the case `(1, 2)`."""
        given = parts(field(case, "arguments")) if _callee(case).endswith("param") else [case]
        values = syntax.tokens(*(node for node in given if node.type != "keyword_argument"))
        return super().row(case)._replace(key=tk.bare(values))


class PythonOutline(Outline):
    def __init__(self, suite: Suite, settings: dict[str, list[str]], commands: str) -> None:
        super().__init__(suite)
        self._settings = settings
        self._unittest_only = "unittest" in commands and "pytest" not in commands
        options = " ".join([commands, *settings.get("addopts", [])])
        self._deselected = re.findall(r"\bnot (\w+)", options)  # markers that `-m` leaves out
        idle = (group for group in self.found.all("group") if not self._is_run(group))
        self._idle_classes = {text(field(group, "name")) for group in idle}

    def is_test(self, notes: list[Node], nesting: Nesting) -> bool:
        is_fixture = any("fixture" in text(note).partition("(")[0] for note in notes)
        is_collected = self._idle_classes.isdisjoint(nesting.name) and not is_fixture
        return is_collected and self._fits(nesting.name[-1], "python_functions", "test")

    def header(self, node: Node, notes: list[Node]) -> list[Node]:
        return [*notes, *parts(field(node, "parameters"))]

    def marks(self, note: Node) -> Iterator[Mark]:
        """Those in a decorator, in `pytestmark`, or in a statement that skips its whole module."""
        if note.type.endswith("statement"):
            yield from Test(self.suite, (), 0, note).body.marks
        elif text(note).startswith("__test__"):
            yield Mark(text(note), line(note))
        elif value := field(note, "right") or next(iter(parts(note)), None):
            for mark in parts(value) if value.type in ("list", "tuple") else [value]:
                meant = self.suite.constants.get(text(mark), mark)
                *owners, name = (_callee(meant) or text(meant)).split(".")
                if _SKIP_MARK.search(name) or ("mark" in owners and name in self._deselected):
                    yield Mark(text(mark), line(mark), _condition(meant, name))

    def _fits(self, name: str, setting: str, default: str) -> bool:
        patterns = self._settings.get(setting, [default])
        return any(name.startswith(each) or fnmatchcase(name, each) for each in patterns)

    def _is_run(self, group: Node) -> bool:
        """Whether a class's tests are run: by itself, or as the base of one that is."""
        title, bases = text(field(group, "name")), text(field(group, "superclasses"))
        if "Test" in bases or "Case" in bases or re.search("Mixin|Base", title):
            return True
        methods = {text(field(node, "name")) for node in parts(field(group, "body"))}
        if self._fits(title, "python_classes", "Test"):
            return "__init__" not in methods and not (self._unittest_only and not bases)
        return bool(bases.strip("()").replace("object", "")) or title in self._bases

    @cached_property
    def _bases(self) -> tk.Tokens:
        return syntax.tokens(*(field(group, "superclasses") for group in self.found.all("group")))


class PythonReader(SuiteReader):
    body_reader = PythonBody

    def outline(self, suite: Suite) -> None:
        outline = PythonOutline(suite, self._settings, " ".join(c.run for c in self.checks))
        outline.read()
        if roles.name(suite.path) in ("conftest.py", "__init__.py"):
            at_the_top = outline.found.of(suite.root).get("inner", [])
            suite.switches += (mark for note in at_the_top for mark in outline.marks(note))
            suite.switches += (mark for set_up in suite.set_ups for mark in set_up.body.marks)
            suite.switches = [
                mark for each in suite.switches for mark in _by_file(each, suite.path)
            ]

    def collects(self, path: str) -> bool:
        patterns = self._settings.get("python_files", ["test*.py", "*_test.py"])
        return any(fnmatchcase(roles.name(path), roles.name(each)) for each in patterns)

    def roots(self) -> list[str]:
        return super().roots() + self._settings.get("testpaths", [])

    @cached_property
    def _settings(self) -> dict[str, list[str]]:
        return pytest_settings(self.read_file, [*(check.cwd for check in self.checks), "."])


def _callee(call: Node) -> str:
    return "".join(text(field(call, "function")).split())


def _condition(mark: Node, name: str) -> tk.Tokens:
    given = tk.items(syntax.tokens(field(mark, "arguments")))
    given = [a[2:] if a[:2] == ("condition", "=") else a for a in given]
    first = next((argument for argument in given if argument[1:2] != ("=",)), ())
    if name == "skipUnless":
        return tk.negated(first)
    if name.lower() in ("skipif", "xfail"):
        return ("eval", *first) if len(first) == 1 and first[0][0] == tk.STRING else first
    return () if name in ("skip", "expectedFailure") else (name,)


def _by_file(switch: Mark, conftest: str) -> list[Mark]:
    """`collect_ignore` is one switch for each file that it names."""
    names = (word[1:] for word in switch.condition if word[0] == tk.STRING)
    paths = (posixpath.normpath(posixpath.join(conftest, "..", name)) for name in names)
    each = [Mark(f"collect_ignore: {path}", switch.line, file=path) for path in paths]
    return each if each and switch.text.startswith("collect_ignore") else [switch]
