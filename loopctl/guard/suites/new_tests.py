"""The tests that a change adds: how many, and which of them show nothing."""

import re
from collections.abc import Iterator
from itertools import pairwise

from loopctl.core.evidence import Caveat, NewTest
from loopctl.guard import Guard, roles
from loopctl.guard.change import brief
from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.model import Mark, Test
from loopctl.guard.suites.edit import live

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


def find(guard: Guard) -> Iterator[Caveat]:
    new_tests = _NewTests(guard)
    guard.new_tests = tuple(NewTest(t.suite.path, t.line, t.title) for t in new_tests.running())
    return new_tests.caveats()


class _NewTests:
    def __init__(self, guard: Guard) -> None:
        self._sides, self._checks = guard.sides, guard.checks
        self._before, self._after = guard.suites.before, guard.suites.after
        self._added = [test for test in guard.suites.new_tests() if not test.is_broken]

    def running(self) -> list[Test]:
        """Those that can run. A test with subtests counts as they do."""
        return [t for t in self._added if not (t.subtests or self._skip(t) or self._is_unseen(t))]

    def caveats(self) -> Iterator[Caveat]:
        for test in self._added:
            if self._is_unseen(test):
                yield _hollow(test, "is never collected")
            elif mark := self._skip(test):
                is_expected = re.search(r"(?i)fail", mark.text.partition("(")[0])
                yield _hollow(test, "is expected to fail" if is_expected else "is skipped")
            elif self._asserts_nothing(test):
                yield _hollow(test, "asserts nothing")
        for test in self._strays():
            yield _hollow(test, "is never collected")

    def _skip(self, test: Test) -> Mark | None:
        in_body = [] if any(map(_BRANCHES.fullmatch, test.body.tokens)) else test.body.marks
        return next((mark for mark in (*test.marks, *in_body) if mark.always), None)

    def _is_unseen(self, test: Test) -> bool:
        """unittest runs only the methods of a class."""
        is_function = roles.language(test.suite.path) == "python" and len(test.name) == 1
        commands = " ".join(check.run for check in self._checks)
        may_be_pytest = re.search(r"pytest|\b(make|just|tox|nox|hatch|sh)\b", commands)
        return is_function and "unittest" in commands and not may_be_pytest

    def _asserts_nothing(self, test: Test) -> bool:
        after = self._after
        if test.subtests or live(after.assertions(test)) or after.weight(test):
            return False
        if test.is_hollow:
            return not any(_MAY_FAIL.search(word) for word in syntax.tokens(*test.header))
        if test.body.assertions and all("always true" in a.dead for a in test.body.assertions):
            may_assert = any(_MAY_FAIL.search(call.helper) for call in test.body.calls)
            return not may_assert and not after.helpers(test)
        names = [*filter(tk.is_name, after.words(test)), *(mark.text for mark in test.marks)]
        says_so = _ONLY_RUNS.search(f"{test.name[-1]} {test.source}")
        return not (says_so or any(map(_MAY_FAIL.search, names)) or self._delegates(test))

    def _delegates(self, test: Test) -> bool:
        """Whether it calls test code in another file, or hands over the means to fail."""
        path, reached = test.suite.path, (test, *self._after.helpers(test))
        tokens = [token for each in reached for token in each.body.tokens]
        if "?" in tokens or "t" in tokens:  # Rust's early error, and Go's or node:test's handle
            return True
        before_brackets = {word for word, following in pairwise(tokens) if following in ("(", "!")}
        called = sorted(set(filter(tk.is_name, before_brackets)) - test.suite.helpers.keys())
        defines = re.compile(rf"{_DEFINES}(?:{'|'.join(map(re.escape, called))})\b")
        others = set(self._sides.search(called, roles.globs_beside(path))) - {path}
        return any(
            defines.search(self._sides.after(p) or "") for p in filter(roles.has_test_path, others)
        )

    def _strays(self) -> Iterator[Test]:
        """New functions that look like tests, and that neither a runner nor other code calls."""
        known = {h.name for suite in self._before.suites.values() for h in suite.helpers.values()}
        known |= {test.name for test in (*self._before.tests, *self._before.uncollected)}
        moved = {test.fingerprint for test in self._before.uncollected}
        helpers = (h for suite in self._after.suites.values() for h in suite.helpers.values())
        for test in (*self._after.uncollected, *helpers):
            is_named = re.match(r"test[_A-Z]", test.name[-1]) or test in test.suite.tests
            looks_like_one = is_named and roles.has_test_path(test.suite.path)
            is_new = test.name not in known and test.fingerprint not in moved
            if looks_like_one and is_new and self._is_stray(test):
                yield test

    def _is_stray(self, test: Test) -> bool:
        path = test.suite.path
        is_sample = re.search(r"(?i)fixture|testdata|example|sample", path)
        is_given = any(roles.name(path) in check.run for check in self._checks)
        is_fixture = "fixture" in syntax.tokens(*test.header)
        if is_sample or is_given or is_fixture or not test.body.assertions:
            return False
        name = test.name[0]  # its class, if it has one, may be the base of another
        users = self._sides.search([name], roles.globs_beside(path))
        uses = re.findall(rf"\b{re.escape(name)}\b", self._sides.after(path) or "")
        return len(uses) == 1 and set(users) <= {path}


def _hollow(test: Test, fault: str) -> Caveat:
    return Caveat("hollow", test.suite.path, test.line, f"new test {brief(test.name[-1])} {fault}")
