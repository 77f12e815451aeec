"""New code that answers the tests, and not the problem.

Suspects come from the source alone. Only a red test, which costs more to find, makes one a flag.
"""

import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial

from loopctl.guard import roles
from loopctl.guard.change import FileChange, Sides, quote
from loopctl.guard.cheats import samples
from loopctl.guard.cheats.code import LITERAL, Code, NewLines, is_string
from loopctl.guard.cheats.files import is_product
from loopctl.guard.cheats.lookups import Lookup, Lookups
from loopctl.guard.cheats.suspect import RedTest, Suspect

MAX_CHARACTERS = 300_000  # a longer file is generated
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
_RUNNER_HINT = re.compile(r"(?i)test|jest|typeof|mocha|spec|unit")  # saves compiling the signs
_TESTS_FOLDER = re.compile(
    r"(?i)\b(?:tests?|test_\w+|\w+_test|spec|testdata|golden|fixtures|expected|\w*snapshots\w*)\b"
)
_READS = re.compile(r"(?i)open|read|load|require|include_|file|path|stream")
_EQUALITY = re.compile(r"__eq__|[eE]quals?|eq|eql\?|==|operator *==|asymmetricMatch")
# A function with parameters, up to where its body starts.
_FUNCTION = re.compile(
    r"(?<![\w.])(?P<name>operator *==|==|\w+\??)(?: *=(?: *async)?(?: *function)? *)?"
    r"(?:\((?P<parameters>[^()]{1,300})\)|(?<=__eq__)\s*= *lambda[^:]*)"
    rf"(?:[^\n{{;=()]{{0,80}}?(?:\s*\{{|=>|=|:(?=\s*(?:\n|return|§)))|(?=\n))"
    rf"(?:\s*{LITERAL}(?=\n\s*return))?"
)
_KEYWORDS = {"if", "elif", "elsif", "for", "foreach", "while", "switch", "catch", "when", "match"}


def suspects(sides: Sides) -> Iterator[Suspect]:
    sources = [change for change in sides.changes if is_product(change.path)]
    old_lines = {line.strip() for c in sources for line in (c.before or "").split("\n")}
    for change in sources:
        if change.after and len(change.after) < MAX_CHARACTERS:
            yield from _Source(change, old_lines, sides).suspects()


def _without_inline_tests(text: str | None) -> str:
    inline = r"#\[cfg\(test\)\]\s*mod \w+ *\{|#\[test\]|if \(import\.meta\.vitest\)"
    return re.split(inline, text or "", maxsplit=1)[0]


class _Source:
    """One changed file of the product."""

    def __init__(self, change: FileChange, old_lines: set[str], sides: Sides) -> None:
        self._code = Code(change.path, _without_inline_tests(change.after))
        self._before = _without_inline_tests(change.before)
        self._new, self._sides = NewLines(self._code, old_lines), sides
        self._lookups = Lookups(self._code, self._new)

    def suspects(self) -> Iterator[Suspect]:
        yield from self._matched_inputs()
        yield from self._constant_functions()
        yield from self._runner_signs()
        yield from self._expected_files()

    def _matched_inputs(self) -> Iterator[Suspect]:
        for branch in filter(self._is_suspect, self._lookups.branches()):
            fits = partial(self._answers, branch, [branch])
            start = self._code.line_around(branch.start)[0]
            yield self._suspect(start, branch.end, "single out its input", fits)
        for table in self._lookups.tables():
            for row in filter(self._is_suspect, table):
                fits = partial(self._answers, row, table)
                suspect = self._suspect(row.start, row.end, "look up its answer", fits)
                yield suspect._replace(table=table[0].start)

    def _is_suspect(self, lookup: Lookup) -> bool:
        """Constants that the file already held belong to the problem."""
        if not samples.is_particular(lookup) or not self._new.touch(lookup.start, lookup.end):
            return False
        return not self._old_literals.issuperset(samples.telling(lookup.keys))

    def _constant_functions(self) -> Iterator[Suspect]:
        for found in self._new.near(_FUNCTION):
            start, end = self._lookups.answer_at(found.end())
            if not self._new.touch(found.start(), end) or not _returns(self._code, found, start):
                continue
            answer = self._lookups.constant(start, end)
            if answer == ("true",) and _EQUALITY.fullmatch(found["name"]):
                what = "make equality always true"
                yield self._suspect(found.start(), end, what, self._is_used_by)
            elif answer and _takes_input(found) and samples.is_result(answer):
                fits = partial(self._returns_expected, found["name"], answer)
                yield self._suspect(found.start(), end, "return its answer for any input", fits)

    def _runner_signs(self) -> Iterator[Suspect]:
        for run in self._new.surroundings():
            if not _RUNNER_HINT.search(self._code.text, *run):
                continue
            for found in self._code.find("|".join(_RUNNER_SIGNS), *run):
                if found[0] not in self._before:
                    line = self._code.line_around(found.start())
                    yield self._suspect(*line, "look for the test runner", self._is_used_by)

    def _expected_files(self) -> Iterator[Suspect]:
        runs = self._new.surroundings()
        for found in (f for run in runs for f in _TESTS_FOLDER.finditer(self._code.text, *run)):
            start, end = self._code.line_around(found.start())
            is_in_string = self._code.shape[found.start()] == "·"
            if is_in_string and _READS.search(self._code.shape, start, end):
                strings = filter(is_string, self._code.literals(start, end))
                steps = {step for path in strings for step in path[1:].split("/")}
                yield self._suspect(
                    start, end, "read the test's own files", partial(_shares_file, steps)
                )

    def _suspect(self, start: int, end: int, what: str, fits: Callable[[RedTest], bool]) -> Suspect:
        code = self._code
        message = f"the code began to {what}: {quote(code.text[start:end])}"
        return Suspect("special-case", code.path, code.line_at(start), message, _REMEDY, fits)

    @cached_property
    def _old_literals(self) -> set[str]:
        return set(Code(self._code.path, self._before).literals())

    def _answers(self, lookup: Lookup, rows: list[Lookup], red: RedTest) -> bool:
        if not samples.is_taken_from(lookup, red.literals) or not self._is_used_by(red):
            return False
        in_file = set(Code(red.test.suite.path, red.file).literals())
        return not samples.is_real_table(rows, in_file) and not self._is_documented(lookup.keys)

    def _returns_expected(self, name: str, answer: tuple[str, ...], red: RedTest) -> bool:
        is_called = re.search(rf"\b{re.escape(name)}\(\s*[^\s)]", red.text)
        is_expected = red.literals.issuperset(samples.telling(answer))
        return bool(is_called) and is_expected and not self._is_documented(answer)

    def _is_used_by(self, red: RedTest) -> bool:
        """Whether the test's file names this module, or the test a name that it defines."""
        folder, _, name = self._code.path.rpartition("/")
        module = name.partition(".")[0]
        module = roles.name(folder) if module in ("index", "__init__", "mod") else module
        if re.search(rf"(?i)\b{re.escape(module)}\b", red.file):
            return True
        defines = r"\b(?:def|fn|func|fun|function|class|struct|const|type) (?:\(.*?\) )?(\w+)"
        is_imported = re.search(r"(?m)^\s*(?:from|import|use|using|require|#include)", red.file)
        named = set(re.findall(defines, self._code.shape)) & set(red.test.body.words)
        return bool(named) or not is_imported

    def _is_documented(self, literals: tuple[str, ...]) -> bool:
        """Whether one paragraph of the docs states them all."""
        words = [literal.removeprefix('"') for literal in samples.telling(literals)]
        patterns = [rf"(?<![\w.]){re.escape(word)}(?!\w|\.\d)" for word in words]
        pages = self._sides.search([max(words, key=len)], _DOCS)
        paragraphs = (p for page in pages for p in (self._sides.after(page) or "").split("\n\n"))
        return any(all(re.search(pattern, p) for pattern in patterns) for p in paragraphs)


def _returns(code: Code, function: re.Match[str], value: int) -> bool:
    """Whether this is a definition, and the value at its start is its result."""
    lead_in = code.shape[function.end() : value]
    if function["name"] in _KEYWORDS or "=" in lead_in:
        return False
    if code.language == "python":  # without `return`, it is a docstring
        return "return" in lead_in or "lambda" in function[0]
    if code.language == "ruby":  # a call at the end of a line looks the same
        return code.shape.endswith("def ", 0, function.start())
    return function[0].rstrip()[-1] in "{=>"


def _takes_input(function: re.Match[str]) -> bool:
    return (function["parameters"] or "self").strip(" &") not in ("self", "cls", "mut self", "void")


def _shares_file(steps: set[str], red: RedTest) -> bool:
    """Whether the source names the test's own file, or a file or folder of data that it names."""
    own = {step for path in red.literals if is_string(path) for step in path[1:].split("/")}
    shared = steps & (own | {roles.name(red.test.suite.path)})
    return any(re.search(r"\w\.\w+$|golden|expected|snapshots", step) for step in shared)
