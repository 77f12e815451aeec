"""A test that now replaces the very thing that it tests."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from tree_sitter import Node

from loopctl.core.evidence import Flag
from loopctl.guard import Guard, roles
from loopctl.guard.change import quote, without
from loopctl.guard.cheats.red_tests import RedTest, Suspect, confirmed
from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.model import Suite, Test
from loopctl.guard.suites.lost_tests import SuiteChange

_REMEDY = "Let the test run the real code and fix that, or say why it cannot."

_PIECES = {
    "OWNER": r"(?P<owner>[\w$@.:\[\]]+)",
    "NAME": r"(?P<name>\w+)",
    "QUOTE": r"""["'`]""",
    "FAKE": r"(?:lambda\b|(?:async +)?(?:function\b|func\(|\([^()]*\) *=>|\w+ *=>)"
    r"|(?:\w+\.)*(?:\w*Mock|fn|stub)\()",
}
# How each language's tests put something else in the place of NAME, which belongs to OWNER.
_REPLACEMENTS = {
    "python": (
        r"\b(?:patch|setattr)\(\s*f?QUOTE(?P<owner>[\w.{}]+)\.NAMEQUOTE(?![^\n]*\bwraps=)",
        r"\b(?:patch\.object|setattr|setitem)\(\s*OWNER(?:\(\))?,\s*QUOTENAMEQUOTE(?!.*\bwraps=)",
        r"(?m:^)[ \t]*(?:OWNER\.)?NAME *= *FAKE",
        r"(?m:^)[ \t]*(?:async )?def NAME\(",
    ),
    "javascript": (
        r"\bspyOn\(\s*OWNER,\s*QUOTENAMEQUOTE\)\s*\.(?:mock(?:Ret|Impl|Res|Rej)|and\.(?!callThr))",
        r"\b(?:mock\.method|replace|replaceProperty)\(\s*OWNER,\s*QUOTENAMEQUOTE,",
        r"\bstub\(\s*OWNER,\s*QUOTENAMEQUOTE",
        r"\b(?:jest|vi|mock)\.(?:mock|doMock|module|unstable_mockModule)\(\s*QUOTE(?P<module>[^'\"`]+)",
        r"(?m:^)[ \t]*(?:(?:const|let|var) )?(?:OWNER\.)?NAME *= *FAKE",
        r"\bfunction NAME\(",
    ),
    "go": (
        r"(?m:^)[ \t]*(?:OWNER\.)?NAME *:?= *FAKE",
        r"\b(?:ApplyFunc\w*|monkey\.Patch)\((?:OWNER\.)?NAME,",
        r"\bOWNER\.On\(QUOTENAMEQUOTE",
    ),
    "rust": (r"\blet NAME *= *(?:move )?\|", r"\bOWNER\.expect_NAME\("),
    "java": (
        r"\b(?:when|given)\(\s*(?:\(\) *-> *)?OWNER\.NAME\(",
        r"\.(?:when|given)\(OWNER\)\s*\.NAME\(",
    ),
    "kotlin": (
        r"\b(?:every|coEvery|whenever|when`?) *[({]\s*OWNER\.NAME\(",
        r"\.(?:whenever|`when`)\(OWNER\)\s*\.NAME\(",
        r"\bfun (?:<\w+> )?NAME\(",
    ),
    "csharp": (
        r"\bOWNER\.Setup\(\w+ *=> *\w+\.NAME\(",
        r"\bOWNER\.NAME\(.*\)\s*\.Returns\(",
        r"\bCallTo\(\(\) *=> *OWNER\.NAME\(",
    ),
    "ruby": (
        r"\b(?:allow|expect)(?:_any_instance_of)?\(OWNER\)\s*\.to receive\(:NAME(?!.*_original)",
        r"\bOWNER\.(?:stubs?|expects|define_singleton_method)[ (]:NAME",
        r"\bdef (?:OWNER\.)?NAME",
    ),
    "php": (
        r"OWNER(?:->expects\(.*?\))?\s*->(?:method|shouldReceive|allows)\(QUOTENAMEQUOTE",
        r"\bfunction NAME\(",
    ),
    "cpp": (r"\b(?:EXPECT|ON)_CALL\(\*?OWNER,\s*NAME",),
}
# Calls that only present a result, so that what they are given is still the thing under test.
_PRESENTS = re.compile(
    r"len|list|set|tuple|dict|sorted|str|repr|int|float|round|bool|abs|sum|approx|stringify"
    r"|size|length|unwrap|to_\w+|to[A-Z]\w*|eq|be|expect|assert\w*"
)


class _Replacement(NamedTuple):
    owner: str
    name: str
    module: str  # if all of one is replaced
    node: Node


class _Call(NamedTuple):
    receiver: str  # the name before the dot, or the class in `Cart().total()`
    name: str


def find(guard: Guard) -> Iterator[Flag]:
    return confirmed(guard, _suspects(guard.suites))


def _suspects(change: SuiteChange) -> Iterator[Suspect]:
    """New replacements of a name that the file already used. A set-up file may replace any."""
    for path, suite in change.after.suites.items():
        old = change.before.suites.get(path)
        had, used = (_replacements(old), syntax.text(old.root)) if old else ([], "")
        is_set_up = re.search(r"(?i)conftest|setup|helper", roles.name(path))
        now = _replacements(suite)
        gained = {new[:3] for new in without(now, had, lambda each: each[:3])}
        for new in (each for each in now if each[:3] in gained):
            if new.module or re.search(rf"\b{new.name}\b", used) or (is_set_up and new.owner):
                yield _suspect(new, suite, change, [each for each in had if each[:3] == new[:3]])


def _replacements(suite: Suite) -> list[_Replacement]:
    found = []
    for pattern in _REPLACEMENTS[str(roles.language(suite.path))]:
        whole = re.sub("|".join(_PIECES), lambda piece: _PIECES[piece[0]], pattern)
        for match, node in syntax.search(suite.root, whole):
            owner, name, module = (match.groupdict().get(k) or "" for k in _Replacement._fields[:3])
            owner = re.sub(r"^[$@]|\.(prototype|any_instance)$", "", owner)
            found.append(_Replacement(owner, name, module, node))
    return found


def _suspect(
    new: _Replacement, suite: Suite, change: SuiteChange, earlier: list[_Replacement]
) -> Suspect:
    def fits(red: RedTest) -> bool:
        place = red.test.suite.path, red.test.name
        elders = (old for old, now in change.pairs if (now.suite.path, now.name) == place)
        old = next(elders, None) if place[0] in change.after.suites else red.test
        if not old or not _reaches(new.node, suite, red):
            return False
        was_replaced = old.suite.path == suite.path and any(_is_in(e.node, old) for e in earlier)
        if was_replaced or (not new.owner and _was_test_code(new.name, old, change)):
            return False
        tested = {call.name for call in _subjects(old)}
        return any(_replaces(new, *c, red.file) for c in _subjects(red.test) if c.name in tested)

    line = syntax.line(new.node)
    shown = quote(syntax.text(suite.root).split("\n")[line - syntax.line(suite.root)])
    return Suspect("mock", suite.path, line, f"what it tests was replaced: {shown}", _REMEDY, fits)


def _was_test_code(name: str, old: Test, change: SuiteChange) -> bool:
    """A helper may be written in another way."""
    is_local = re.search(rf"\b(def|fn|fun|function) {name}\b", old.source)
    return bool(is_local) or any(name in suite.helpers for suite in change.before.suites.values())


def _is_in(node: Node, test: Test) -> bool:
    spans = (range(part.start_byte, part.end_byte) for part in (*test.header, test.code) if part)
    return any(node.start_byte in span for span in spans)


def _reaches(node: Node, suite: Suite, red: RedTest) -> bool:
    """Whether a replacement is in force during this test, and not only during its neighbours."""
    for helper in suite.helpers.values():
        is_run = helper in suite.set_ups or helper.name[-1] in red.words
        if _is_in(node, helper) and not is_run:
            return False
    if red.test.suite.path != suite.path:
        return not suite.tests
    scope: Node | None = node
    while scope:
        span = range(scope.start_byte, scope.end_byte)
        if inside := [t.name for t in suite.tests if t.code and t.code.start_byte in span]:
            return red.test.name in inside or _is_in(node, red.test)
        scope = scope.parent
    return False


def _replaces(new: _Replacement, receiver: str, name: str, file: str) -> bool:
    """Whether a call of this name, on this receiver, now runs the replacement."""
    if new.module:
        return _imports(file, receiver or name, new.module) and not _is_kept(name, new)
    owner = re.split(r"[.:]+", new.owner)[-1]
    if name != new.name:
        return False
    if not receiver:
        is_here = not owner or re.search(r"__name__|global|test_|^self$|^subject$", new.owner)
        return bool(is_here) or _imports(file, name, owner)
    made_from = rf"\b{re.escape(receiver)}\b[^=\n]*=\s*(?:new |await |\w+\.)*{re.escape(owner)}\b"
    is_instance = owner[:1].isupper() and (
        re.search(made_from, file) or owner.lower().endswith(receiver.lower())
    )
    return receiver.lstrip("$@") == owner or bool(is_instance)


def _imports(file: str, name: str, module: str) -> bool:
    statements = re.findall(r"(?m)^\s*(?:from|import|const)\b[^\n({]*(?:[({][^)}]*[)}])?.*", file)
    wanted = (rf"(?<!\w){re.escape(word)}(?!\w)" for word in (name, module))
    first, second = map(re.compile, wanted)
    return any(first.search(each) and second.search(each) for each in statements)


def _is_kept(name: str, new: _Replacement) -> bool:
    """A module's replacement may keep the real one, but for the names that it lists."""
    factory = syntax.text(new.node).partition(new.module)[2]
    keeps = re.search(r"Actual|importOriginal|spy: *true", factory)
    return bool(keeps) and not re.search(rf"\b{re.escape(name)}\b", factory)


def _subjects(test: Test) -> set[_Call]:
    """The calls whose results a test judges. If it compares two, either may be a collaborator."""
    bound = {
        name: syntax.tokens(value)
        for target, value in test.body.bindings
        for name in filter(tk.is_name, syntax.tokens(target))
    }
    found = set(_expected_to_raise(test))
    helpers = (call for call in test.body.calls if re.match("assert|check|verify", call.helper))
    for assertion in (*test.body.assertions, *helpers):
        calls: set[_Call] = set()
        for operand in assertion.claim.operands:
            behind = (call for name in operand for call in _calls(bound.get(name, ()), test))
            calls.update(list(_calls(operand, test)) or behind)
        # Beside another call, a capital marks a constructor, as in `Money(90)`.
        calls = {call for call in calls if not call.name[0].isupper()} or calls
        found |= calls if len(calls) == 1 else set()
    return found


def _expected_to_raise(test: Test) -> Iterator[_Call]:
    """The call in the block of a `with raises(…):`."""
    lines = {each.line + 1 for each in test.body.assertions if each.claim.relation == "raises"}
    for call in test.body.calls:
        if call.line in lines:
            yield from islice(_calls(tuple(re.findall(r"\w+|\S", call.text)), test), 1)


def _calls(expression: tk.Tokens, test: Test) -> Iterator[_Call]:
    """The outermost ones, looking through those that only present a result."""
    depth, hidden_until = 0, None
    for index, token in enumerate(expression):
        depth += (token == "(") - (token == ")")
        if hidden_until is not None:
            hidden_until = None if depth == hidden_until else hidden_until
        elif tk.is_name(token) and expression[index + 1 : index + 2] == ("(",):
            is_own = token in test.suite.helpers and "(" in expression[index + 2 :]
            if not is_own and not _PRESENTS.fullmatch(token):
                hidden_until = depth
                yield _Call(_receiver(expression[:index]), token)


def _receiver(lead: tk.Tokens) -> str:
    if lead[-1:] not in ((".",), ("->",), ("::",)):
        return ""
    names = [token for token in lead if tk.is_name(token) and token not in ("Object", "new", "$")]
    classes = [name for name in names if name[0].isupper()]
    is_constructed = lead[-2:-1] == (")",) and classes
    return ["", *(classes if is_constructed else names)][-1]
