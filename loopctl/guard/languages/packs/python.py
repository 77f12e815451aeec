"""Tests for pytest and unittest."""

from fnmatch import fnmatchcase
from functools import cached_property

from tree_sitter import Node

from loopctl.guard import roles
from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.body import BodyReader, table
from loopctl.guard.languages.claims import Claim
from loopctl.guard.languages.model import Mark, Row, Suite
from loopctl.guard.languages.pack import Pack
from loopctl.guard.languages.packs.python_outline import SKIP_MARK, PythonOutline, callee
from loopctl.guard.languages.packs.python_settings import PytestSettings
from loopctl.guard.languages.reader import SuiteReader
from loopctl.guard.languages.syntax import field, line, parts, text

_NEVER_ENTERED = {"node_modules", "venv", "build", "dist"}

PACK = Pack(
    separator="::",
    body=r"""
    (block) @block
    [(expression_statement) (await)] @wrapper
    (if_statement condition: (_) @condition consequence: (_) @then) @if
    [(for_statement right: (_) @over) (while_statement condition: (_) @over)] @loop
    [(return_statement) (break_statement) (continue_statement)] @exit
    (assignment left: (_) @target right: (_) @value) @binding
    (call) @call
    (assert_statement . (_) @condition) @assert
    ((raise_statement) @fail (#match? @fail "AssertionError"))
    ((raise_statement) @skip (#match? @skip "SkipTest$"))
    ((call) @skip (#match? @skip "^[\\w.]+\\.(add_|apply)marker\\(.*(skip|xfail)"))
    ((except_clause) @handler
      (#match? @handler "^except( *:|[^:]*\\b(AssertionError|(Base)?Exception)\\b)"))
    (with_statement (with_clause) @_with body: (_) @swallowed
      (#match? @_with "suppress\\(.*\\b(AssertionError|(Base)?Exception)\\b|aises\\(AssertionE"))
    (function_definition name: (_) @name) @local
    """,
    table_notes="parametrize",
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
    def claims(self, node: Node) -> list[Claim]:
        asserted = parts(node)[:1] if node.type == "assert_statement" else []
        if asserted and asserted[0].type == "tuple" and parts(asserted[0]):
            return [Claim.that(("True",))]  # `assert (x, "message")`
        return super().claims(node)

    def rows(self, header: Node) -> list[Row]:
        call = parts(header)[0] if header.type == "decorator" else header
        if call.type != "call" or not callee(call).endswith((".parametrize", ".expand")):
            return []
        has_names = callee(call).endswith("parametrize")
        given = parts(field(call, "arguments"))[1 if has_names else 0 :]
        cases = parts(given[0]) if given and given[0].type in ("list", "tuple") else []
        return [_row(case) for case in cases]

    def is_never_called(self, function: Node) -> bool:
        """A decorated function or a method is called by others."""
        owner = function.parent
        owner = owner.parent if owner and owner.type == "block" else owner
        is_plain = not owner or owner.type not in ("decorated_definition", "class_definition")
        return is_plain and super().is_never_called(function)


class PythonReader(SuiteReader):
    body_reader = PythonBody

    def outline(self, suite: Suite) -> None:
        PythonOutline(suite, self._settings).scope(suite.root, (), (), collected=True)
        if roles.name(suite.path) == "conftest.py":
            suite.tests.clear()

    def collects(self, path: str) -> bool:
        top, nested, _ = path.partition("/")
        is_hidden = nested and (top in _NEVER_ENTERED or top.startswith("."))
        patterns = map(roles.name, self._settings.file_patterns)
        return not is_hidden and any(fnmatchcase(roles.name(path), each) for each in patterns)

    def roots(self) -> list[str]:
        return super().roots() + self._settings.test_paths

    @cached_property
    def _settings(self) -> PytestSettings:
        return PytestSettings(self.read_file, self.checks)


def _row(case: Node) -> Row:
    if case.type != "call" or not callee(case).endswith("param"):
        return table([case])[0]
    given = parts(field(case, "arguments"))
    values = [node for node in given if node.type != "keyword_argument"]
    marks = [n for n in given if text(field(n, "name")) == "marks" and SKIP_MARK.search(text(n))]
    mark = Mark(text(marks[0]), line(marks[0])) if marks else None
    return Row(tk.bare(syntax.tokens(*values)), text(case), mark)


READER = PythonReader
