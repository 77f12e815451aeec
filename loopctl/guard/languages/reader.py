"""Reads a file's outline in any language: its tests, their helpers, and what silences them."""

import math
import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from tree_sitter import Node

from loopctl.core.policy import Check
from loopctl.guard import roles
from loopctl.guard.languages import calls, syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.body import BodyReader
from loopctl.guard.languages.model import ONLY, Body, Mark, Suite, Test
from loopctl.guard.languages.pack import Pack
from loopctl.guard.languages.syntax import Captures, line, parts, text
from loopctl.shell import Read

_DECLARATIONS = ("test", "function", "group", "scope", "constant", "switch")
_DIRECTIVE = re.compile(r"[ \t]*#[ \t]*(ifdef|ifndef|if|elif|else|endif)\b(.*?)(//.*|/\*.*)?$")


class Side:
    """The test code in some files, on one side of a change."""

    def __init__(self, paths: Iterable[str], read: Read, checks: Sequence[Check]) -> None:
        self.readers: dict[str, Reader] = {}
        self.suites: dict[str, Suite] = {}
        self.tests: list[Test] = []
        self.uncollected: list[Test] = []
        self.helpers: list[Test] = []
        for path in paths:
            if read(path) is not None:
                reader_class = _reader_class(path)
                self._add(reader_class(path, read, checks))
        by_name = {helper.name[-1]: helper for helper in self.helpers}
        for suite in self.suites.values():
            suite.shared_helpers = by_name

    def _add(self, reader: "Reader") -> None:
        suite = reader.read()
        del reader.found  # a quarter of a large file's memory, which only the outline needed
        self.readers[suite.path] = reader
        self.suites[suite.path] = suite
        self.helpers += suite.helpers.values()
        if reader.is_collected():
            self.tests += suite.tests
        else:
            self.uncollected += suite.tests


class Nesting(NamedTuple):
    """What encloses a declaration."""

    is_for_tests: bool
    name: tuple[str, ...] = ()
    marks: tuple[Mark, ...] = ()
    tables: tuple[Node, ...] = ()
    test: Test | None = None


class Reader:
    """Reads one file as its pack says. The pack `go` may have a `GoReader` for the rest."""

    def __init__(self, path: str, read_file: Read, checks: Sequence[Check]) -> None:
        self.path, self.read_file, self.checks = path, read_file, checks
        self.commands = " ".join(check.run for check in checks)
        self.pack = pack_for(path)
        root = syntax.parse_file(path, self.pack.prepare(read_file(path) or ""))
        self.suite = Suite(path, self.pack, self.body, root)
        self.found = Captures(path, self.pack.outline, [root])
        self._test_starts = [node.start_byte for node in self.found.all("test")]
        self._notes = sorted(self.found.all("note", "lead"), key=self._place)
        self._note_places = list(map(self._place, self._notes))
        self._tests: dict[object, Test] = {}

    def read(self) -> Suite:
        is_for_tests = bool(re.search(self.pack.test_scope, self.path))
        # Where each enclosing declaration ends, and what it gave as the nesting of its children.
        around: list[tuple[float, Nesting | None]] = [(math.inf, Nesting(is_for_tests))]
        for node in self.found.all(*_DECLARATIONS):
            while around[-1][0] <= node.start_byte:
                around.pop()
            if nesting := around[-1][1]:
                around.append((node.end_byte, self._visit(node, nesting)))
        self.suite.tests += self._tests.values()
        self.suite.regions += _regions(self.suite.root) if self.pack.has_preprocessor else ()
        for test in self.suite.tests:
            test.header += tuple(self._providers(test))
            test.marks += tuple(self._inherited(test))
        return self.suite

    def body(self, test: Test) -> Body:
        return BodyReader(test, self.claims).read()

    def claims(self, call: Node) -> list[calls.Claim]:
        """What a call asserts."""
        return calls.claims(calls.chain(call), self.pack)

    def is_collected(self) -> bool:
        """False if the runner never looks at this file."""
        return True

    def loses(self, old: str) -> bool:
        """Whether a test that moved here from that file has left the runner's reach."""
        if re.search(self.pack.collected, old) and not re.search(self.pack.collected, self.path):
            return not re.search(self.pack.shared, self.suite.text)
        roots = tuple(f"{root}/" for root in self.roots())
        return f"{old}/".startswith(roots) and not f"{self.path}/".startswith(roots)

    def roots(self) -> list[str]:
        """The files and folders that the checks tell the runner to collect."""
        command = rf"\b(?:{self.pack.runners})\b([^;&|]*)"
        return [
            posixpath.normpath(posixpath.join(check.cwd, word.strip("'\"").removesuffix("...")))
            for check in self.checks
            for arguments in re.findall(command, check.run)
            for word in arguments.split()
            if not word.startswith("-")
        ]

    def is_test(self, notes: list[Node], nesting: Nesting) -> bool:
        """Whether a function with these notes, and this name, is a test."""
        return _says(self.pack.test_notes, notes)

    def header(self, node: Node, notes: list[Node]) -> list[Node]:
        """What feeds a test from outside its body."""
        tables = (note for note in notes if re.search(self.pack.table_notes, text(note)))
        return [*tables, *parts(self.found.part(node, "parameters"))]

    def marks(self, note: Node) -> Iterator[Mark]:
        if found := re.search(self.pack.skip_notes, text(note)):
            yield Mark(_shown(note, found), line(note))
        elif found := re.search(self.pack.build_notes, text(note)):
            yield Mark(text(note), line(note), _unless_built(found[1]))
        else:
            for found in re.finditer(self.pack.may_skip_notes, text(note)):
                condition = tuple(re.findall(r"\w+|\|\|", found[0]))
                yield Mark(_shown(note, found), line(note), ("if", *condition))

    def _visit(self, node: Node, nesting: Nesting) -> Nesting | None:
        """Records a node. Gives what encloses its children, or None if they are not to be read."""
        roles = self.found.of(node)
        if "switch" in roles:
            self.suite.switches.append(Mark(text(node), line(node), tk.bare(syntax.tokens(node))))
            return None
        if "scope" in roles:
            nesting = self._scoped(node, nesting)
        if "constant" in roles and "function" not in roles and not nesting.test:
            self.suite.constants[self._name(node)[-1]] = roles.get("value", [node])[0]
            return None
        if roles.keys().isdisjoint(("test", "function", "group")):
            return nesting
        notes = self._notes_on(node)
        inner = nesting._replace(
            name=(*nesting.name, *self._name(node)),
            marks=(*nesting.marks, *self._marks(notes)),
            is_for_tests=nesting.is_for_tests or _says(self.pack.test_scope, notes),
        )
        for note in notes:
            if re.search(self.pack.only_notes, text(note)):
                shown = f"{text(note)} on {inner.name[-1]}"
                self.suite.switches.append(Mark(shown, line(note), ONLY))
        return self._declare(node, notes, inner)

    def _declare(self, node: Node, notes: list[Node], inner: Nesting) -> Nesting | None:
        roles = self.found.of(node)
        is_function = "function" in roles and not inner.test
        inside = _between(self._test_starts, node.start_byte + 1, node.end_byte)
        holds_tests = self.pack.has_subtests and bool(self._test_starts[inside])
        if ("test" in roles and inner.is_for_tests) or (is_function and self.is_test(notes, inner)):
            test = self._add_test(node, notes, inner)
            return inner._replace(test=test) if holds_tests else None
        if is_function and inner.is_for_tests:
            self._add_helper(node, notes, inner)
        if "function" in roles and holds_tests and self.pack.has_tests_in_helpers:
            return inner._replace(name=inner.name[:-1])
        return inner if "group" in roles else None

    def _add_test(self, node: Node, notes: list[Node], nesting: Nesting) -> Test:
        test = self._new(node, notes, nesting)
        if parent := nesting.test:
            parent.subtests.add(node.id)
            test.parent = parent
        # A function replaces an earlier one with its signature. Blocks may share a title.
        signature = (test.name, text(self.found.part(node, "parameters")), test.marks)
        self._tests[signature if "function" in self.found.of(node) else node.id] = test
        return test

    def _add_helper(self, node: Node, notes: list[Node], nesting: Nesting) -> None:
        helper = self._new(node, notes, nesting._replace(marks=()))
        name = helper.name[-1]
        if earlier := self.suite.helpers.get(name):
            helper.namesakes = (*earlier.namesakes, earlier)
        self.suite.helpers[name] = helper
        if re.fullmatch(self.pack.set_up, name) or _says(self.pack.set_up, notes):
            self.suite.set_ups.append(helper)

    def _new(self, node: Node, notes: list[Node], nesting: Nesting) -> Test:
        header = (*nesting.tables, *self.header(node, notes))
        where = line(self.found.part(node, "name") or node)
        code = self.found.part(node, "body")
        has_cases = bool(nesting.tables) or _says(self.pack.table_notes, notes)
        return Test(self.suite, nesting.name, where, code, header, nesting.marks, has_cases)

    def _name(self, node: Node) -> list[str]:
        names = self.found.of(node).get("name") or [self.found.part(node, "body") or node]
        words = (syntax.string(n) if syntax.is_string(n) else text(n).strip("`{}") for n in names)
        return [" ".join(word.lstrip(":").split()) for word in words]

    # Notes, and the marks among them

    def _place(self, note: Node) -> int:
        """An offset in the heading of the declaration that it belongs to."""
        node = self.found.part(note, "on") or note
        while ("lead" in self.found.of(node) or syntax.is_comment(node)) and node.next_sibling:
            node = node.next_sibling
        return node.start_byte

    def _notes_on(self, node: Node) -> list[Node]:
        body = self.found.part(node, "body")
        end = body.start_byte if body else node.end_byte
        return self._notes[_between(self._note_places, node.start_byte, end)]

    def _marks(self, notes: Sequence[Node]) -> Iterator[Mark]:
        return (mark for note in notes for mark in self.marks(note))

    def _scoped(self, node: Node, nesting: Nesting) -> Nesting:
        roles = self.found.of(node)
        marks = [*nesting.marks, *self._marks(roles.get("inner", []))]
        for condition in roles.get("run_if", []):
            unless = tk.negated(syntax.tokens(condition))
            marks.append(Mark(f"if {text(condition)}", line(condition), unless))
        for condition in roles.get("skip_if", []):
            when = syntax.tokens(condition)
            marks.append(Mark(f"unless {text(condition)}", line(condition), when))
        tables = (*nesting.tables, *roles.get("cases", []))
        return nesting._replace(marks=tuple(marks), tables=tables)

    def _inherited(self, test: Test) -> Iterator[Mark]:
        """The skips in its groups' set-up, in the test that it is part of, and in an `#if`."""
        for set_up in self.suite.set_ups:
            if test.name[: len(set_up.name) - 1] == set_up.name[:-1]:
                yield from set_up.body.marks
        parent = test.parent
        while parent:
            yield from (mark for mark in parent.body.marks if mark.line <= test.line)
            parent = parent.parent
        yield from (mark for lines, mark in self.suite.regions if test.line in lines)

    def _providers(self, test: Test) -> Iterator[Node]:
        """The functions and constants that hold a test's cases."""
        for name in re.findall(self.pack.providers, " ".join(map(text, test.header))):
            helper = self.suite.helpers.get(name)
            if node := helper.code if helper else self.suite.constants.get(name):
                yield node


def pack_for(path: str) -> Pack:
    pack: Pack = _module(path).PACK
    return pack


def _reader_class(path: str) -> type[Reader]:
    language = str(roles.language(path))
    return getattr(_module(path), f"{language.title()}Reader", Reader)


def _module(path: str) -> ModuleType:
    return import_module(f"{__package__}.packs.{roles.language(path)}")


def _between(offsets: list[int], start: int, end: int) -> slice:
    return slice(bisect_left(offsets, start), bisect_left(offsets, end))


def _says(pattern: str, notes: Sequence[Node]) -> bool:
    return any(re.search(pattern, text(note)) for note in notes)


def _shown(note: Node, found: re.Match[str]) -> str:
    return found[0].strip() if syntax.is_comment(note) else text(note)


def _regions(root: Node) -> Iterator[tuple[range, Mark]]:
    """The lines under each `#if`, which C, C++ and C# write alike."""
    opened: list[Mark] = []
    for number, row in enumerate(text(root).split("\n"), line(root)):
        if not (found := _DIRECTIVE.match(row)):
            continue
        if not found[1].startswith("if") and opened:
            mark = opened.pop()
            yield range(mark.line, number), mark
        if found[1] != "endif":
            is_never = found[1].endswith("if") and found[2].strip() in ("0", "false")
            condition = () if is_never else _unless_built(found[1] + found[2])
            opened.append(Mark(row.strip(), number, condition))


def _unless_built(condition: str) -> tk.Tokens:
    """Each `&&` is one more way to be left out, as each `||` is in a skip's condition."""
    return ("if", *re.findall(r"[\w!]+|\|\|", condition.replace("||", " ").replace("&&", "||")))
