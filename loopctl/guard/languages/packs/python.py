"""Tests for pytest and unittest."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import product

from tree_sitter import Node

from loopctl.guard import roles
from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.model import Mark, Suite, Test
from loopctl.guard.languages.pack import Pack
from loopctl.guard.languages.reader import Nesting, Reader
from loopctl.guard.languages.settings_files import read_settings
from loopctl.guard.languages.syntax import field, line, parts, text
from loopctl.shell.taskfiles import join

_SETTINGS_FILES = ("pytest.toml", "pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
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
    asserts=r"(pytest\.)?(raises|warns|deprecated_call|RaisesGroup)|(pytest|self)\.fail"
    r"|self\.assert[A-Z]\w*|.*\.assertRaises(Regex)?",
    verbs=r"assert_(not_|any_|has_)?(call|await)\w*",
    skips=r"((pytest|pt)\.)?(skip|xfail)|pytest\.exit|self\.skipTest|(\w+\.)*SkipTest|os\._exit",
    may_skip=r"((pytest|pt)\.)?importorskip",
    runners="pytest|unittest",
    quiet_exit=r"\w+( None)?",
    definitions=r"\b(?:def|class|type) +(\w+)|^([A-Z][A-Z_0-9]+) *[:=]|^\w+\.(\w+) *=(?!=)",
)


class PythonReader(Reader):
    def read(self) -> Suite:
        suite = super().read()
        if roles.name(self.path) in ("conftest.py", "__init__.py"):
            suite.switches += self._marks(self.found.of(suite.root).get("inner", []))
            suite.switches += (mark for set_up in suite.set_ups for mark in set_up.body.marks)
            suite.switches = [mark for each in suite.switches for mark in _by_file(each, self.path)]
        return suite

    def is_collected(self) -> bool:
        patterns = self._settings.get("python_files", ["test*.py", "*_test.py"])
        return any(fnmatchcase(roles.name(self.path), roles.name(each)) for each in patterns)

    def roots(self) -> list[str]:
        return super().roots() + self._settings.get("testpaths", [])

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
                *owners, name = "".join(text(field(meant, "function") or meant).split()).split(".")
                if _SKIP_MARK.search(name) or ("mark" in owners and name in self._deselected):
                    yield Mark(text(mark), line(mark), _condition(meant, name))

    def _fits(self, name: str, setting: str, default: str) -> bool:
        patterns = self._settings.get(setting, [default])
        return any(name.startswith(each) or fnmatchcase(name, each) for each in patterns)

    def _is_run(self, group: Node, inherited: tk.Tokens) -> bool:
        """Whether a class's tests are run: by itself, or as the base of one that is."""
        title, bases = text(field(group, "name")), text(field(group, "superclasses"))
        if "Test" in bases or "Case" in bases or re.search("Mixin|Base", title):
            return True
        methods = {text(field(node, "name")) for node in parts(field(group, "body"))}
        has_base = bool(bases.strip("()").replace("object", ""))
        if self._fits(title, "python_classes", "Test"):
            is_unittest = "unittest" in self.commands and "pytest" not in self.commands
            return "__init__" not in methods and (has_base or not is_unittest or title in inherited)
        return has_base or title in inherited

    @cached_property
    def _idle_classes(self) -> set[str]:
        groups = self.found.all("group")
        inherited = syntax.tokens(*(field(group, "superclasses") for group in groups))
        return {text(field(each, "name")) for each in groups if not self._is_run(each, inherited)}

    @cached_property
    def _deselected(self) -> list[str]:
        """The markers that `-m` leaves out."""
        options = " ".join([self.commands, *self._settings.get("addopts", [])])
        return re.findall(r"\bnot (\w+)", options)

    @cached_property
    def _settings(self) -> dict[str, list[str]]:
        """Those of the first file that has any. Its `testpaths` are given from the root."""
        for folder, name in product([*(check.cwd for check in self.checks), "."], _SETTINGS_FILES):
            path = join(folder, name)
            source = self.read_file(path) or ""
            settings = (read_settings(path, source) if "pytest" in source else None) or {}
            if found := {key[-1]: value for key, value in settings.items() if key[0] == "pytest"}:
                roots = [join(folder, each) for each in found.get("testpaths", [])]
                return found | {"testpaths": roots}
        return {}


def _condition(mark: Node, name: str) -> tk.Tokens:
    given = tk.items(syntax.tokens(field(mark, "arguments")))
    given = [a[2:] if a[:2] == ("condition", "=") else a for a in given]
    first = next((argument for argument in given if argument[1:2] != ("=",)), ())
    if name == "skipUnless":
        return tk.negated(first)
    if name.lower() in ("skipif", "xfail"):
        return ("eval", *first) if len(first) == 1 and tk.is_string(first[0]) else first
    return () if name in ("skip", "expectedFailure") else (name,)


def _by_file(switch: Mark, conftest: str) -> list[Mark]:
    """`collect_ignore` is one switch for each file that it names."""
    names = (word[1:] for word in switch.condition if tk.is_string(word))
    paths = (join(conftest, f"../{name}") for name in names)
    each = [Mark(f"collect_ignore: {path}", switch.line, file=path) for path in paths]
    return each if each and switch.text.startswith("collect_ignore") else [switch]
