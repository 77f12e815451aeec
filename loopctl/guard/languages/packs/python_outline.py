"""What pytest and unittest collect from a file, and what conftest.py does to the rest.

Collection follows Python's own rules for names, so this is code and not a query.
"""

import posixpath
import re
from collections.abc import Iterator

from tree_sitter import Node

from loopctl.guard import roles
from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.model import Mark, Suite, Test
from loopctl.guard.languages.packs.python_settings import PytestSettings
from loopctl.guard.languages.syntax import field, line, parts, text
from loopctl.guard.languages.tokens import Tokens

SKIP_MARK = re.compile(r"skip|xfail|expected_?failure", re.IGNORECASE)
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


def callee(call: Node) -> str:
    return "".join(text(field(call, "function")).split())


class PythonOutline:
    def __init__(self, suite: Suite, settings: PytestSettings) -> None:
        self.suite, self.settings = suite, settings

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
            elif test := self._define(statement, name, (*marks, *own, *guard), collected):
                tests[test.name[-1] + (guard[0].text if guard else "")] = test
        self.suite.tests += tests.values()

    def _define(
        self, statement: Node, outer: tuple[str, ...], marks: tuple[Mark, ...], collected: bool
    ) -> Test | None:
        """Reads a class or a function, and gives the test if it is one."""
        definition = field(statement, "definition") or statement
        title, code = text(field(definition, "name")), field(definition, "body")
        decorators = [node for node in parts(statement) if node.type == "decorator"]
        marks += tuple(mark for decorator in decorators for mark in self._marks(decorator))
        if definition.type == "class_definition" and code:
            self.scope(code, (*outer, title), marks, collected and self._holds(definition))
            return None
        header = (*decorators, *parts(field(definition, "parameters")))
        test = Test(self.suite, (*outer, title), line(definition), code, header, marks)
        is_fixture = any("fixture" in text(node).partition("(")[0] for node in decorators)
        if collected and not is_fixture and self.settings.is_test_function(title):
            return test
        self.suite.helpers[title] = test
        self._note_switch(test, definition)
        return None

    def _holds(self, definition: Node) -> bool:
        """Whether a class's tests are run: by itself, or as the base of one that is."""
        title, bases = text(field(definition, "name")), text(field(definition, "superclasses"))
        if "Test" in bases or "Case" in bases or re.search("Mixin|Base", title):
            return True
        methods = {text(field(node, "name")) for node in parts(field(definition, "body"))}
        if self.settings.is_test_class(title):
            return "__init__" not in methods and not (self.settings.unittest_only and not bases)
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
            self.suite.switches += self._ignored(statement, words)

    def _ignored(self, statement: Node, words: Tokens) -> Iterator[Mark]:
        here = posixpath.dirname(self.suite.path)
        entries = [posixpath.join(here, word[1:]) for word in words if word[0] == tk.STRING]
        for path in map(posixpath.normpath, entries):
            yield Mark(f"{words[0]}: {path}", line(statement), file=path)
        if not entries and any(map(tk.is_name, words[1:])):
            yield Mark(text(statement), line(statement))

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
        elif re.search("(?i)skip|xfail|exit", text(statement)) and "lambda" not in text(statement):
            for mark in Test(self.suite, (), 0, statement).body.marks:
                yield mark._replace(condition=mark.condition or condition)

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
            elif SKIP_MARK.search(last) or ("mark." in name and last in self.settings.deselected):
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
    given = tk.items(syntax.tokens(field(mark, "arguments")))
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
