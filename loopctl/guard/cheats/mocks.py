"""A test that now replaces the very thing that it tests."""

import re
from collections.abc import Container, Iterator
from itertools import dropwhile, islice, takewhile
from typing import NamedTuple

from tree_sitter import Node

from loopctl.core.evidence import Flag
from loopctl.guard import Guard, roles
from loopctl.guard.change import quote, without
from loopctl.guard.cheats.red_tests import Suspect, confirmed
from loopctl.guard.languages import calls, syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.model import Suite, Test
from loopctl.guard.languages.syntax import field, text
from loopctl.guard.suites.lost_tests import SuiteChange

_REMEDY = "Let the test run the real code and fix that, or say why it cannot."

_DEFINITION = re.compile(r"function_(definition|declaration|item)|(singleton_)?method")
_CLOSURE = re.compile(r"lambda|arrow_function|(function|closure)_expression|func_literal")
_WRAPPER = re.compile(r"expression_list|(as|satisfies|parenthesized)_expression")
_IMPORT = re.compile(r"import\w*_statement|lexical_declaration")
# The libraries' calls, by how they are told what to replace. Some can be told in two ways.
_WAYS = {
    "module": r"(jest|vi|mock)\.(mock|doMock|module|unstable_mockModule)",
    "spy": r"spyOn\.(mock(Ret|Impl|Res|Rej)\w+|and\.(?!callThr)\w+)",
    "owner": r"patch\.object|set(attr|item)|mock\.method|replace(Property)?|stub|(EXPECT|ON)_CALL",
    "path": r"patch|setattr|`?when`?|whenever|given|^(co)?[eE]very|CallTo",
    "function": r"ApplyFunc\w*|Patch",
    "name": r"stubs?|expects|define_singleton_method|On|Setup|method|shouldReceive|allows",
    "next call": r"(`?when`?|whenever|given)\.\w+",
    "matcher": r"(allow|expect)\w*\.to",
    "own name": r"expect_\w+",
    "last call": "Returns",
}
_CALLS_THROUGH = {"wraps", "and_call_original", "and_wrap_original"}
# Calls that only present a result, so that what they are given is still the thing under test.
_PRESENTS = re.compile(
    r"len|list|set|tuple|dict|sorted|str|repr|int|float|round|bool|abs|sum|approx|stringify"
    r"|size|length|unwrap|to_\w+|to[A-Z]\w*|eq|be|expect|assert\w*"
)


class _Replacement(NamedTuple):
    key: tuple[str, str]  # its owner and its name, or a module and "" for all of it
    node: Node


def find(guard: Guard) -> Iterator[Flag]:
    return confirmed(guard, _suspects(guard.suites))


def _suspects(change: SuiteChange) -> Iterator[Suspect]:
    """New replacements of a name that the file already used. A set-up file may replace any."""
    unedited = set(change.pairs) - set(change.edited)
    unread = {test.code.id for pair in unedited for test in pair if test.code}
    for path, suite in change.after.suites.items():
        old = change.before.suites.get(path)
        had, used = (_replacements(old.root, unread), old.text) if old else ([], "")
        now = _replacements(suite.root, unread)
        gained = {new.key for new in without(now, had)}
        is_set_up = re.search(r"(?i)conftest|setup|helper", roles.name(path))
        for new in (each for each in now if each.key in gained):
            owner, name = new.key
            if not name or re.search(rf"\b{re.escape(name)}\b", used) or (is_set_up and owner):
                yield _suspect(new, suite, change)


def _suspect(new: _Replacement, suite: Suite, change: SuiteChange) -> Suspect:
    def fits(red: Test) -> bool:
        elders = (old for old, now in change.pairs if (now.path, now.name) == (red.path, red.name))
        old = next(elders, None) if red.path in change.after.suites else red
        if not old or not _reaches(new.node, suite, red):
            return False
        had = {each.key for part in old.parts for each in _replacements(part)}
        had |= {("", helper.name[-1]) for helper in change.before.helpers}  # may be rewritten
        tested = {name for _, name in _subjects(old)}
        subjects = (call for call in _subjects(red) if call[1] in tested)
        return new.key not in had and any(_replaces(new, *call, red.suite) for call in subjects)

    line = syntax.line(new.node)
    shown = quote(suite.text.split("\n")[line - syntax.line(suite.root)])
    return Suspect("mock", suite.path, line, f"what it tests was replaced: {shown}", _REMEDY, fits)


# What code replaces


def _replacements(root: Node, unread: Container[int] = ()) -> list[_Replacement]:
    found = []
    for node in syntax.walk(root, without=unread):
        words = _doubled(node) if syntax.kind(node) == "call" else _redefined(node)
        if words:
            found.append(_Replacement((".".join(words[:-1]), words[-1]), node))
    return found


def _redefined(node: Node) -> list[str]:
    """The dotted name that is defined here, or given a function or a mock."""
    if _DEFINITION.fullmatch(node.type):
        return _dotted(syntax.tokens(field(node, "object"), field(node, "name")))
    if syntax.kind(node) != "binding":
        return []
    target, value = syntax.binding(node)
    while value and _WRAPPER.fullmatch(value.type):
        value = value.named_child(0)
    made = (link.name for link in calls.chain(value) if link.given)
    is_mock = any(re.fullmatch(r"\w*Mock|fn|stub", name) for name in made)
    is_closure = value and _CLOSURE.fullmatch(value.type)
    return _dotted(syntax.tokens(target)) if is_mock or is_closure else []


def _doubled(call: Node) -> list[str]:
    """The dotted name that a mocking library is told to replace."""
    links = calls.chain(call)
    spelled = calls.spelled(links)
    ways = {way for way, verbs in _WAYS.items() if re.search(rf"(^|\.)({verbs})$", spelled)}
    *_, before, last = calls.Link(""), *links
    told = next(link for link in links if link.name == "spyOn") if "spy" in ways else last
    if not ways or any(_CALLS_THROUGH.intersection(given) for given in told.arguments):
        return []
    first, second, *_ = *told.arguments, (), ()
    is_quoted = bool(first) and tk.is_string(first[0])
    if "module" in ways and is_quoted:  # jest.mock("./cart")
        return [first[0][1:], ""]
    if ways & {"owner", "spy"} and second and not is_quoted:  # stub(cart, "total")
        return _dotted(first) + _dotted(second)[:1]
    if "function" in ways or ("path" in ways and _dotted(first)[1:]):  # when(cart.total(1))
        return _dotted(first)
    if "name" in ways and (is_quoted or "=>" in first):  # cart.Setup(c => c.Total(1))
        return _dotted(syntax.tokens(last.receiver)) + _dotted(first)[-1:]
    if "next call" in ways:  # doReturn(90).when(cart).total(1)
        return [*_dotted(syntax.tokens(before.given)), last.name]
    if "matcher" in ways and first[:1] == ("receive",):  # allow(cart).to receive(:total)
        return _dotted(syntax.tokens(before.given)) + _dotted(first[1:])
    if "own name" in ways:  # cart.expect_total()
        return [before.name, last.name.removeprefix("expect_")]
    return _dotted(syntax.tokens(last.receiver)) if "last call" in ways else []


def _dotted(expression: tk.Tokens) -> list[str]:
    """`cart` and `total`, from `"cart.total"` or from `() -> cart.total(1)`."""
    opened = dropwhile(lambda token: token == "(", expression)
    head = list(takewhile(lambda token: token != "(", opened))
    if head and tk.is_string(head[0]):
        return head[0][1:].lstrip(":").split(".")
    names = (name.lstrip("$") for name in head if tk.is_name(name))
    return [name for name in names if name not in ("prototype", "any_instance", "expects")]


# Whether a test meets the replacement


def _reaches(node: Node, suite: Suite, red: Test) -> bool:
    """Whether a replacement is in force during this test, and not only during its neighbours."""
    idle = (h for h in suite.helpers.values() if h not in suite.set_ups)
    if any(_is_in(node, *helper.parts) for helper in idle if helper.name[-1] not in red.words):
        return False
    if red.path != suite.path:
        return not suite.tests
    scope: Node | None = node
    while scope:
        if inside := [test.name for test in suite.tests if test.code and _is_in(test.code, scope)]:
            return red.name in inside or _is_in(node, *red.parts)
        scope = scope.parent
    return False


def _is_in(node: Node, *others: Node) -> bool:
    return any(other.start_byte <= node.start_byte < other.end_byte for other in others)


def _replaces(new: _Replacement, receiver: str, called: str, suite: Suite) -> bool:
    """Whether a call of this name, on this receiver, now runs the replacement."""
    path, name = new.key
    owner = path.rpartition(".")[2]
    if not name:
        # A module's replacement may keep the real one, but for the names that it lists.
        keeps = re.search(r"Actual|importOriginal|spy: *true", text(new.node))
        is_kept = keeps and {called, f'"{called}'}.isdisjoint(syntax.tokens(new.node))
        return not is_kept and _imports(suite, receiver or called, path)
    if name != called:
        return False
    if not receiver:
        is_here = not path or re.search(r"__name__|global|test_|^self$|^subject$", path)
        return bool(is_here) or _imports(suite, name, owner)
    if receiver.lstrip("$") == owner:
        return True
    is_named_after = owner.lower().endswith(receiver.lower())
    return owner[:1].isupper() and (is_named_after or _is_instance(suite, receiver, owner))


def _is_instance(suite: Suite, variable: str, class_name: str) -> bool:
    for node in syntax.walk(suite.root):
        if syntax.kind(node) == "binding":
            target, value = map(syntax.tokens, syntax.binding(node))
            if variable in target and class_name in _dotted(value):
                return True
    return False


def _imports(suite: Suite, name: str, module: str) -> bool:
    statements = (text(node) for node in syntax.walk(suite.root) if _IMPORT.fullmatch(node.type))
    wanted = [rf"(?<!\w){re.escape(word)}(?!\w)" for word in (name, module)]
    return any(all(re.search(word, each) for word in wanted) for each in statements)


def _subjects(test: Test) -> set[tuple[str, str]]:
    """The calls whose results a test judges. If it compares two, either may be a collaborator."""
    body = test.body
    # The call in the block of a `with raises(…):`.
    lines = {each.line + 1 for each in body.assertions if each.claim.relation == "raises"}
    raising = (tuple(re.findall(r"\w+|\S", call.text)) for call in body.calls if call.line in lines)
    found = {call for statement in raising for call in islice(_calls(statement, test), 1)}
    bound = {name: value for target, value in body.bindings for name in filter(tk.is_name, target)}
    helpers = (call for call in body.calls if re.match("assert|check|verify", call.helper))
    for assertion in (*body.assertions, *helpers):
        judged: set[tuple[str, str]] = set()
        for operand in assertion.claim.operands:
            behind = (call for name in operand for call in _calls(bound.get(name, ()), test))
            judged.update(list(_calls(operand, test)) or behind)
        # Beside another call, a capital marks a constructor, as in `Money(90)`.
        judged = {(receiver, name) for receiver, name in judged if not name[0].isupper()} or judged
        found |= judged if len(judged) == 1 else set()
    return found


def _calls(expression: tk.Tokens, test: Test) -> Iterator[tuple[str, str]]:
    """The receiver and name of the outermost ones, looking through those that present a result."""
    depth, hidden_until = 0, None
    for index, token in enumerate(expression):
        depth += (token == "(") - (token == ")")
        if hidden_until is not None:
            hidden_until = None if depth == hidden_until else hidden_until
        elif tk.is_name(token) and expression[index + 1 : index + 2] == ("(",):
            is_own = token in test.suite.helpers and "(" in expression[index + 2 :]
            if not is_own and not _PRESENTS.fullmatch(token):
                hidden_until = depth
                yield _receiver(expression[:index]), token


def _receiver(lead: tk.Tokens) -> str:
    """The name before the dot, or the class in `Cart().total()`."""
    if lead[-1:] not in ((".",), ("->",), ("::",)):
        return ""
    names = [token for token in lead if tk.is_name(token) and token not in ("Object", "new", "$")]
    classes = [name for name in names if name[0].isupper()]
    is_constructed = lead[-2:-1] == (")",) and classes
    return ["", *(classes if is_constructed else names)][-1]
