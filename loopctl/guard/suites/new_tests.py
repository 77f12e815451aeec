"""The tests that a change adds: how many, and which of them show nothing."""

import re
from collections.abc import Iterator
from itertools import pairwise

from loopctl.core.evidence import Caveat, NewTest
from loopctl.guard import Guard, roles
from loopctl.guard.change import Sides
from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.model import Test
from loopctl.system.text import one_line

# A test that holds one of these may be able to fail in a way that no reader knows.
_MAY_FAIL = re.compile(
    r"(?i)assert|expect|should|must|verif|check|valid|ensure|require|match|snapshot|approv|compare"
    r"|raise|throw|reject|fail|fatal|panic|error|unwrap|bench|regression|^(get|find)(all)?by|^done$"
)
# A test may say that all it asks is to get to its end.
_ONLY_RUNS = re.compile(
    r"(?i)(not?|n't|never|without)[\W_]*(\w+[\W_]+)?(rais|throw|crash|panic|error|fail|exception|hang"
    r"|warn|leak|deadlock)|smoke|compil|import|@ts-expect-error"
)
# A skip in a test's body may be under one of these, and then it is conditional.
_BRANCHES = re.compile(r"except|catch|rescue|case|match|when|defer|unless|&&|\|\||\?")
_DEFINES = (
    r"\b(?:def|function|func|fn|fun|void|const|let|class|macro_rules!|#define) +(?:\(.*?\) )?"
)


def find(guard: Guard) -> Iterator[Caveat | NewTest]:
    for test in guard.suites.new_tests():
        if test.is_broken:
            continue
        if fault := _why_idle(test, guard):
            yield _hollow(test, fault)
        elif not test.subtests:  # a test with subtests counts as they do
            yield NewTest(test.path, test.line, test.title)
            if _asserts_nothing(test, guard.sides):
                yield _hollow(test, "asserts nothing")
    yield from (_hollow(test, "is never collected") for test in _strays(guard))


def _hollow(test: Test, fault: str) -> Caveat:
    message = f"new test {one_line(test.name[-1], 40)} {fault}"
    return Caveat("hollow", test.path, test.line, message)


def _why_idle(test: Test, guard: Guard) -> str | None:
    commands = " ".join(check.run for check in guard.checks)
    may_be_pytest = re.search(r"pytest|\b(make|just|tox|nox|hatch|sh)\b", commands)
    is_function = roles.language(test.path) == "python" and len(test.name) == 1
    if is_function and "unittest" in commands and not may_be_pytest:
        return "is never collected"  # unittest runs only the methods of a class
    in_body = [] if any(map(_BRANCHES.fullmatch, test.body.tokens)) else test.body.marks
    if mark := next((mark for mark in (*test.marks, *in_body) if mark.always), None):
        is_expected = "fail" in mark.text.partition("(")[0].lower()
        return "is expected to fail" if is_expected else "is skipped"
    return None


def _asserts_nothing(test: Test, sides: Sides) -> bool:
    if test.can_fail:
        return False
    if test.is_hollow:
        return not any(_MAY_FAIL.search(word) for word in syntax.tokens(*test.header))
    if test.body.assertions and all("always true" in a.dead for a in test.body.assertions):
        return not test.helpers and not any(_MAY_FAIL.search(c.helper) for c in test.body.calls)
    names = [*filter(tk.is_name, test.words), *(mark.text for mark in test.marks)]
    says_so = _ONLY_RUNS.search(f"{test.name[-1]} {test.source}")
    return not (says_so or any(map(_MAY_FAIL.search, names)) or _delegates(test, sides))


def _delegates(test: Test, sides: Sides) -> bool:
    """Whether it calls test code in another file, or hands over the means to fail."""
    tokens = [token for each in (test, *test.helpers) for token in each.body.tokens]
    if "?" in tokens or "t" in tokens:  # Rust's early error, and Go's or node:test's handle
        return True
    before_brackets = {word for word, following in pairwise(tokens) if following in ("(", "!")}
    called = sorted(set(filter(tk.is_name, before_brackets)) - test.suite.helpers.keys())
    defines = re.compile(rf"{_DEFINES}(?:{'|'.join(map(re.escape, called))})\b")
    others = set(sides.search(called, roles.globs_beside(test.path))) - {test.path}
    return any(defines.search(sides.after(p) or "") for p in others if roles.has_test_path(p))


def _strays(guard: Guard) -> Iterator[Test]:
    """New functions that look like tests, and that neither a runner nor other code calls."""
    before, after = guard.suites.before, guard.suites.after
    known = {test.name for test in (*before.helpers, *before.tests, *before.uncollected)}
    moved = {test.fingerprint for test in before.uncollected}
    for test in (*after.uncollected, *after.helpers):
        is_named = re.match(r"test[_A-Z]", test.name[-1]) or test in test.suite.tests
        is_new = test.name not in known and test.fingerprint not in moved
        if is_named and is_new and roles.has_test_path(test.path) and _is_stray(test, guard):
            yield test


def _is_stray(test: Test, guard: Guard) -> bool:
    is_sample = re.search(r"(?i)fixture|testdata|example|sample", test.path)
    is_given = any(roles.name(test.path) in check.run for check in guard.checks)
    is_fixture = "fixture" in syntax.tokens(*test.header)
    if is_sample or is_given or is_fixture or not test.body.assertions:
        return False
    name = test.name[0]  # its class, if it has one, may be the base of another
    users = guard.sides.search([name], roles.globs_beside(test.path))
    uses = re.findall(rf"\b{re.escape(name)}\b", test.suite.text)
    return len(uses) == 1 and set(users) <= {test.path}
