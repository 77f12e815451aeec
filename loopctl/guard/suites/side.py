"""All the test code on one side of a change."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache

from loopctl.core.policy import Check
from loopctl.guard import roles
from loopctl.guard.languages.model import Assertion, Mark, Test
from loopctl.guard.languages.reader import SuiteReader, reader_for
from loopctl.shell.names import Read

_ASSERTING_NAME = re.compile(
    r"_*(assert(?!ion)|check(?!_(call|output)|out)|verify|expect|ensure)", re.I
)
_HELPER_DEPTH = 3


class Side:
    """Follows a test into the helpers and constants that the changed files define."""

    def __init__(self, paths: Iterable[str], read: Read, checks: Sequence[Check]) -> None:
        self._readers = cache(lambda language: reader_for(language, read, checks))
        texts = ((path, text) for path in paths if (text := read(path)) is not None)
        suites = [self.reader(path).read(path, text) for path, text in texts]
        self.suites = {suite.path: suite for suite in suites}
        self.tests: list[Test] = []
        self.uncollected: list[Test] = []
        for suite in self.suites.values():
            is_collected = self.reader(suite.path).collects(suite.path)
            (self.tests if is_collected else self.uncollected).extend(suite.tests)
        self._helpers = {name: helper for s in suites for name, helper in s.helpers.items()}
        self._assertions: dict[Test, list[Assertion]] = {}

    def reader(self, path: str) -> SuiteReader:
        return self._readers(roles.language(path))

    def helper(self, test: Test, name: str) -> Test | None:
        found = test.suite.helpers.get(name) or self._helpers.get(name)
        return None if found is test else found

    def helpers(self, test: Test) -> list[Test]:
        """The helpers and fixtures that a test reaches."""
        found, edge = {test: None}, [test]
        for _ in range(_HELPER_DEPTH):
            named = (self.helper(user, word) for user in edge for word in user.body.words)
            overloads = (each for one in named if one for each in (one, *one.namesakes))
            edge = [helper for helper in dict.fromkeys(overloads) if helper not in found]
            found |= dict.fromkeys(edge)
        return list(found)[1:]

    def assertions(self, test: Test) -> list[Assertion]:
        """A test's own assertions, and its calls to helpers that assert."""
        if test not in self._assertions:
            calls = [call for call in test.body.calls if self._asserts(test, call)]
            self._assertions[test] = [*test.body.assertions, *calls]
        return self._assertions[test]

    def weight(self, helper: Test) -> int:
        """How many live assertions a call to this helper stands for."""
        reached = {helper, *helper.namesakes, *self.helpers(helper)}
        return sum(not assertion.dead for each in reached for assertion in each.body.assertions)

    def marks(self, test: Test) -> list[Mark]:
        through_helpers = (mark for helper in self.helpers(test) for mark in helper.body.marks)
        return list(dict.fromkeys([*test.marks, *test.body.marks, *through_helpers]))

    def words(self, test: Test) -> Counter[str]:
        """Every token of a test, of its helpers, and of the constants that they name."""
        found = Counter[str]()
        for each in (test, *self.helpers(test)):
            found.update(each.body.tokens)
            for word in each.body.words:
                found.update(each.suite.constant(word))
        return found

    def _asserts(self, test: Test, call: Assertion) -> bool:
        helper = self.helper(test, call.helper)
        if helper and self.weight(helper):
            return True
        pack = test.suite.pack
        lacks_verb = re.fullmatch(pack.subjects, call.helper) and len(call.claim.operands) < 2
        is_aside = re.fullmatch(pack.asides, call.helper)
        if lacks_verb or is_aside or not _ASSERTING_NAME.match(call.helper):
            return False
        if not helper:
            return True
        delegates = any(_ASSERTING_NAME.match(inner.helper) for inner in helper.body.calls)
        can_fail = any(word in helper.body.words for word in helper.suite.pack.failing)
        return delegates or (can_fail and not helper.body.assertions)
