"""Tests for pytest and unittest, and conftest.py."""

import posixpath
import re
from collections.abc import Iterator

import tree_sitter_python
from tree_sitter import Node

from loopctl.guard import roles
from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.body import Context, Dialect, arguments, callee, table
from loopctl.guard.languages.layout import Layout
from loopctl.guard.languages.model import Claim, Mark, Row, Suite, Test
from loopctl.guard.languages.syntax import field, line, parts, text
from loopctl.guard.languages.tokens import Tokens

_SKIP_CALL = re.compile(
    r"((pytest|pt)\.)?(skip|xfail|importorskip)|pytest\.exit|self\.skipTest|(\w+\.)*SkipTest|os\._exit"
)
_SKIP_MARK = re.compile(r"skip|xfail|expected_?failure", re.IGNORECASE)
_EXPECTS = re.compile(r"(pytest\.)?(raises|warns|deprecated_call|RaisesGroup)")
_BROAD = {"AssertionError", "Exception", "BaseException"}
_FAILING = {"assert", "raise", "super", "fail"}
_SET_UP = re.compile(r"(async)?set_?up_?(class|method|module|function)?", re.IGNORECASE)
_DEFINITIONS = {"function_definition", "class_definition", "decorated_definition"}
# What makes each of pytest's hooks a way to silence tests, and not only to watch or order them.
_HOOKS = {
    "pytest_ignore_collect": r"\breturn\b(?! (None|False)\b)",
    "pytest_collection_modifyitems": (
        r"skip|xfail|deselect|\bdel\b|\.(remove|pop|clear)\(|\[:\] *= *(?! |sorted)"
    ),
    "pytest_runtest_makereport": r"\.(outcome|wasxfail) *=(?!=)|force_result",
    "pytest_runtest_logreport": r"\.outcome *=(?!=)",
    "pytest_runtest_setup": r"skip|xfail",
    "pytest_runtest_call": r"skip|xfail|force_result|\bexcept\b|\.(runtest|obj) *=(?!=)",
    "pytest_pyfunc_call": r"return True|force_result|\bexcept\b",
    "pytest_runtest_protocol": r"return True",
    "pytest_runtestloop": r"return True",
    "pytest_cmdline_main": r"return 0",
    "pytest_pycollect_makeitem": r"return \[\]",
    "pytest_sessionfinish": r"\.(exitstatus|testsfailed) *=(?!=)|exit\(",
    "pytest_unconfigure": r"exit\(",
    "pytest_configure": r"\.(keyword|markexpr|deselect|ignore\w*|cov_fail_under) *(\+?=(?!=)|\.)",
    "load_tests": r"\bif\b|TestSuite\(\)",
}


class Python(Dialect):
    separator = "::"

    def claims(self, node: Node) -> list[Claim]:
        if node.type == "assert_statement" and (inner := parts(node)):
            if inner[0].type == "tuple" and parts(inner[0]):
                return [Claim.that(("True",))]
            condition = tk.unwrap(syntax.tokens(inner[0]))
            if tk.truth(condition) is False:
                return [Claim("fail")]
            return [Claim.that(condition)]
        if node.type == "raise_statement" and "AssertionError" in text(node):
            return [Claim("fail")]
        if node.type == "call":
            name = callee(node)
            verb = name.rpartition(".")[2]
            if _EXPECTS.fullmatch(name) or verb in ("assertRaises", "assertRaisesRegex"):
                return [Claim("raises", tuple(arguments(node)))]
            if name in ("pytest.fail", "self.fail") or re.match(r"self\.assert[A-Z]", name):
                return [Claim.called(verb, arguments(node))]
            if "." in name and re.match(r"assert_(not_|any_|has_)?(call|await)", verb):
                return [Claim(verb, (syntax.tokens(node),))]
        return []

    def skips(self, node: Node) -> bool:
        if node.type == "raise_statement":
            return text(node).endswith("SkipTest")
        if node.type != "call":
            return False
        name = callee(node)
        is_applied = name.endswith((".add_marker", ".applymarker"))
        return bool(_SKIP_MARK.search(text(node)) if is_applied else _SKIP_CALL.fullmatch(name))

    def when(self, skip: Node, context: Context) -> Tokens:
        return syntax.tokens(skip) if "importorskip" in text(skip) else context.condition

    def rows(self, node: Node) -> list[Row]:
        if node.type != "call" or not callee(node).endswith((".parametrize", ".expand")):
            return []
        given = parts(field(node, "arguments"))[callee(node).endswith("parametrize") :][:1]
        cases = parts(given[0]) if given and given[0].type in ("list", "tuple") else []
        return [_row(case) for case in cases]

    def swallowed(self, node: Node) -> Node | None:
        if node.type == "try_statement":
            handlers = [child for child in parts(node) if child.type == "except_clause"]
            return field(node, "body") if any(map(self._hides, handlers)) else None
        if node.type == "with_statement":
            clause = text(parts(node)[0])
            hides = r"suppress\(.*\b(AssertionError|(Base)?Exception)\b|aises\(AssertionError"
            return field(node, "body") if re.search(hides, clause) else None
        return None

    def _hides(self, handler: Node) -> bool:
        caught = syntax.tokens(*parts(handler)[:-1])
        is_broad = not caught or not _BROAD.isdisjoint(caught)
        return is_broad and "raise" not in syntax.tokens(handler) and not self.asserts(handler)


def _row(case: Node) -> Row:
    if case.type != "call" or not callee(case).endswith("param"):
        return table([case])[0]
    given = parts(field(case, "arguments"))
    values = [node for node in given if node.type != "keyword_argument"]
    marks = [n for n in given if text(field(n, "name")) == "marks" and _SKIP_MARK.search(text(n))]
    mark = Mark(text(marks[0]), line(marks[0])) if marks else None
    return Row(tk.bare(syntax.tokens(*values)), text(case), mark)


DIALECT = Python()


def read(path: str, source: str, layout: Layout) -> Suite:
    suite = Suite(path, DIALECT, syntax.parse(tree_sitter_python.language(), source))
    _Reader(suite, layout).scope(suite.root, (), (), collected=True)
    if roles.name(path) == "conftest.py":
        suite.tests.clear()
    return suite


class _Reader:
    def __init__(self, suite: Suite, layout: Layout) -> None:
        self.suite, self.layout = suite, layout

    def scope(
        self, block: Node, name: tuple[str, ...], marks: tuple[Mark, ...], collected: bool
    ) -> None:
        """Reads a module or a class."""
        statements = list(_statements(block))
        for statement, _ in statements:
            if target := _target(statement):
                self.suite.constants[target] = statement
        own = tuple(mark for pair in statements for mark in self._scope_marks(*pair))
        if not name and roles.name(self.suite.path) in ("conftest.py", "__init__.py"):
            self.suite.switches += own
        tests: dict[str, Test] = {}  # by name, as a later definition replaces an earlier one
        for statement, guard in statements:
            if statement.type not in _DEFINITIONS:
                self._rebind(statement, tests)
                continue
            definition = field(statement, "definition") or statement
            title = text(field(definition, "name"))
            decorators = [node for node in parts(statement) if node.type == "decorator"]
            applied = (*marks, *own, *guard, *(m for d in decorators for m in self._marks(d)))
            code = field(definition, "body")
            if definition.type == "class_definition" and code:
                self.scope(code, (*name, title), applied, collected and self._holds(definition))
                continue
            header = (*decorators, *parts(field(definition, "parameters")))
            test = Test(self.suite, (*name, title), line(definition), code, header, applied)
            is_fixture = any("fixture" in text(d).partition("(")[0] for d in decorators)
            if collected and not is_fixture and self.layout.is_test_function(title):
                tests[title + (guard[0].text if guard else "")] = test
            else:
                self.suite.helpers[title] = test
                self._note_switch(test, definition)
        self.suite.tests += tests.values()

    def _holds(self, definition: Node) -> bool:
        """Whether a class's tests are run: by itself, or as the base of one that is."""
        title, bases = text(field(definition, "name")), text(field(definition, "superclasses"))
        if "Test" in bases or "Case" in bases or re.search("Mixin|Base", title):
            return True
        methods = {text(field(node, "name")) for node in parts(field(definition, "body"))}
        if self.layout.is_test_class(title):
            return "__init__" not in methods and not (self.layout.unittest_only and not bases)
        heir = rf"class \w+\([^)]*\b{re.escape(title)}\b"
        return bool(
            bases.strip("()").replace("object", "") or re.search(heir, text(self.suite.root))
        )

    def _rebind(self, statement: Node, tests: dict[str, Test]) -> None:
        words = syntax.tokens(statement) if statement.type != "import_from_statement" else ()
        if words[:1] == ("del",) or words[1:] == ("=", "None"):
            for word in words:
                tests.pop(word, None)
        elif words[1:] == (".", "__test__", "=", "False"):
            tests.pop(words[0], None)
        elif words and words[0] in ("collect_ignore", "collect_ignore_glob"):
            here = posixpath.dirname(self.suite.path)
            entries = [posixpath.join(here, word[1:]) for word in words if word[0] == tk.STRING]
            shown = [f"{words[0]}: {posixpath.normpath(entry)}" for entry in entries]
            if not entries and any(map(tk.is_name, words[1:])):
                shown = [text(statement)]
            self.suite.switches += (Mark(entry, line(statement)) for entry in shown)

    def _scope_marks(self, statement: Node, guard: tuple[Mark, ...]) -> Iterator[Mark]:
        """The marks that a statement puts on every test beside it."""
        condition = guard[0].condition if guard else ()
        if statement.type in _DEFINITIONS:
            definition = field(statement, "definition") or statement
            title = text(field(definition, "name"))
            is_auto = any("autouse=True" in text(d) for d in parts(statement)[:-1])
            if definition.type == "function_definition" and (is_auto or _SET_UP.fullmatch(title)):
                yield from Test(self.suite, (title,), 0, field(definition, "body")).body.marks
        elif _target(statement) == "pytestmark":
            yield from self._marks(statement)
        elif syntax.tokens(statement) == ("__test__", "=", "False"):
            yield Mark(text(statement), line(statement))
        else:
            for node in syntax.walk(statement, closed={"lambda"}):
                if DIALECT.skips(node):
                    when = DIALECT.when(node, Context(condition=condition))
                    yield Mark(text(node), line(node), when)

    def _marks(self, node: Node, follow: bool = True) -> Iterator[Mark]:
        """The marks in a decorator, or in the value of an assignment."""
        inner = parts(node)[0]
        value = field(inner, "right") or inner
        for mark in parts(value) if value.type in ("list", "tuple") else [value]:
            name = callee(mark) if mark.type == "call" else text(mark)
            last = name.rpartition(".")[2]
            if follow and name in self.suite.constants:
                aliased = self._marks(self.suite.constants[name], follow=False)
                yield from (Mark(text(mark), line(mark), m.condition) for m in aliased)
            elif _SKIP_MARK.search(last) or ("mark." in name and last in self.layout.deselected):
                yield Mark(text(mark), line(mark), _condition(mark, last))

    def _note_switch(self, helper: Test, definition: Node) -> None:
        title = helper.name[-1]
        if title in _HOOKS:
            silences = bool(re.search(_HOOKS[title], re.sub(r"#.*", "", text(helper.code))))
        else:
            is_override = bool(re.fullmatch(r"assert(Equal|True|False|In|Is|Raises)", title))
            silences = is_override and _FAILING.isdisjoint(helper.fingerprint)
        if silences:
            self.suite.switches.append(Mark(text(definition), helper.line, helper.fingerprint))


def _condition(mark: Node, name: str) -> Tokens:
    given = arguments(mark) if mark.type == "call" else []
    given = [a[2:] if a[:2] == ("condition", "=") else a for a in given]
    first = next((argument for argument in given if argument[1:2] != ("=",)), ())
    if name == "skipUnless":
        return ("not", "(", *first, ")")
    if name.lower() in ("skipif", "xfail"):
        return ("eval", *first) if len(first) == 1 and first[0][0] == tk.STRING else first
    return () if name in ("skip", "expectedFailure") else (name,)


def _target(statement: Node) -> str:
    inner = parts(statement)[:1] if statement.type == "expression_statement" else []
    return text(field(inner[0], "left")) if inner and "assignment" in inner[0].type else ""


def _statements(block: Node) -> Iterator[tuple[Node, tuple[Mark, ...]]]:
    """A scope's statements, each with the `if` that it stands under."""
    stack: list[tuple[Node, tuple[Mark, ...]]] = [(node, ()) for node in reversed(parts(block))]
    while stack:
        node, guard = stack.pop()
        if node.type == "if_statement":
            condition = field(node, "condition")
            unless = ("not", "(", *syntax.tokens(condition), ")")
            guard = (Mark(f"if {text(condition)}:", line(node), unless),)
        if node.type.endswith(("_clause", "block", "if_statement", "try_statement", "ERROR")):
            if node.type in ("else_clause", "elif_clause", "except_clause"):
                guard = (Mark(text(node).partition("\n")[0], line(node), ("otherwise",)),)
            stack += ((child, guard) for child in reversed(parts(node)))
        else:
            yield node, guard
