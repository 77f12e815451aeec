"""Flags for tests that a change removed, silenced or hollowed out."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property

from loopctl.core.evidence import Failure, Flag
from loopctl.core.policy import Check
from loopctl.guard import Guard, roles
from loopctl.guard.change import Sides, digest, quote, without
from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.model import Test
from loopctl.guard.languages.reader import Side
from loopctl.guard.suites import red
from loopctl.guard.suites.edit import Edit, Weakening, new_marks
from loopctl.guard.suites.pairing import Pairing
from loopctl.guard.suites.removed_code import Removed
from loopctl.guard.suites.weakened_tests import weakenings

_NAMED = 3  # more tests than this, weakened in one way in one file, share a flag
_COPIES = 20  # how many lost tests are sought in unchanged files, and in how many files
_REMEDIES = {
    "deleted": "Restore it. If what it tested is meant to go, say so.",
    "uncollected": "Give it back a name and a place that the runner collects.",
    "emptied": "Restore the body, and fix the code if it then fails.",
    "skipped": "Remove the marker and fix the code, or say why the test cannot run.",
    "assertion": "Restore the assertion and fix the code, or say why it no longer holds.",
    "expectation": red.REMEDY,
}


def find(guard: Guard) -> Iterator[Flag]:
    return _grouped(guard.suites.weakenings(guard.only_red))


class SuiteChange(Pairing):
    """The tests in the changed files, before and after."""

    def __init__(self, sides: Sides, checks: Sequence[Check], failures: Sequence[Failure]) -> None:
        self._sides, self._checks, self._red = sides, checks, red.RedIds(failures)
        paths = [change.path for change in sides.changes if roles.is_test_code(change)]
        self.before = Side(paths, sides.before, checks)
        self.after = Side(paths, sides.after, checks)
        super().__init__(self.before.tests, self.after.tests)
        self.removed = Removed(sides.changes)
        self._imports_gone = cache(lambda path: self.removed.with_module(sides.before(path) or ""))

    def was_red(self, test: Test) -> bool:
        return self._red.names(test.path, test.name)

    def successions(self) -> Iterator[tuple[Test, Test]]:
        """Each old test with the one that it became, or that took it in."""
        yield from self.pairs
        for old in self.gone:
            if new := self.merged_into(old, self.was_red(old)):
                yield old, new

    def new_tests(self) -> list[Test]:
        """Those that were neither moved, renamed nor merged from old ones."""
        heirs = {new for _, new in self.successions()}
        return [test for test in self.added if test not in heirs]

    def weakenings(self, only_red: bool) -> Iterator[Weakening]:
        for old, new in self.pairs:
            was_red = self.was_red(old) or self.was_red(new)
            if was_red or not only_red:
                yield from self._of_kept_test(old, new, was_red)
        for old in self.gone:
            if self.was_red(old) or not only_red:
                yield from self._of_lost_test(old)
        yield from self._of_helpers(only_red)

    def _of_kept_test(self, old: Test, new: Test, was_red: bool) -> Iterator[Weakening]:
        is_moved = old.path != new.path and old.suite.pack is new.suite.pack
        if is_moved and self.after.readers[new.path].loses(old.path):
            yield Weakening("uncollected", new, new.line, "moved out of the runner's reach")
        elif was_red or old.source != new.source or new_marks(old.marks, new.marks):
            yield from self._compare(old, new, was_red)

    def _of_helpers(self, only_red: bool) -> Iterator[Weakening]:
        reds = filter(self.was_red, self.before.tests)
        used_by_reds = {helper for test in reds for helper in test.helpers}
        for old, new in self._edited_helpers:
            if old in used_by_reds or not only_red:
                found = self._compare(old, new, was_red=False)
                yield from (w for w in found if old.reaches_assertion or w.kind == "skipped")

    def _compare(self, old: Test, new: Test, was_red: bool) -> list[Weakening]:
        if new.is_broken and not old.is_broken:
            return []  # the check itself will say that it does not parse
        return weakenings(Edit(old, new, was_red, self.arrived, self.removed))

    def _of_lost_test(self, old: Test) -> Iterator[Weakening]:
        was_red, suite = self.was_red(old), self.after.suites.get(old.path)
        if self._is_in_broken_code(old) or self._was_idle(old, was_red):
            return
        if merged := self.merged_into(old, was_red):
            for mark in new_marks(old.all_marks, merged.all_marks)[:1]:
                yield Weakening("skipped", merged, mark.line, f"silenced by {quote(mark.text)}")
        elif twin := self._out_of_reach.get(old.fingerprint):
            line = twin.line if twin.suite is suite else None
            yield Weakening("uncollected", old, line, "renamed or moved, and no longer collected")
        elif was_red or not (self._left_with_code(old) or self._was_shared_out(old)):
            yield Weakening("deleted", old, old.line, "deleted")

    def _is_in_broken_code(self, old: Test) -> bool:
        """Whether the test may still be there, in a part of its file that does not parse."""
        suite = self.after.suites.get(old.path)
        if not suite or not suite.root.has_error:
            return False
        if old.suite.root.has_error:  # macros and new syntax can keep a sound file from parsing
            errors = (node for node in syntax.walk(suite.root, {"ERROR"}) if node.is_error)
            return any(old.name[-1] in word for word in syntax.tokens(*errors))
        return old.name[-1] in suite.text

    def _was_idle(self, old: Test, was_red: bool) -> bool:
        """Whether the test checked nothing that others do not."""
        only_groups = bool(old.subtests) and not old.live
        is_duplicate = not was_red and not old.is_tabled and old.fingerprint in self._surviving
        return only_groups or is_duplicate or any(mark.always for mark in old.marks)

    def _left_with_code(self, old: Test) -> bool:
        return not (self.removed.deleted | self._imports_gone(old.path)).isdisjoint(old.words)

    def _was_shared_out(self, old: Test) -> bool:
        """Whether each of its assertions now stands in some other test."""
        return bool(old.live) and all(assertion.key in self.arrived for assertion in old.live)

    @cached_property
    def arrived(self) -> set[tk.Tokens]:
        """The keys of the live assertions and table rows that are new where they stand."""
        known = {helper.name[-1] for helper in self.before.helpers}
        running = [test for test in self.added if not any(m.always for m in test.all_marks)]
        users = (*running, *(new for _, new in self.edited))
        helpers = {h for test in users for h in test.helpers if h.name[-1] not in known}
        arrived = {key for test in (*running, *helpers) for key in _contents(test)}
        for old, new in (*self.edited, *self._edited_helpers):
            arrived.update(_contents(new) - _contents(old))
        return arrived

    @cached_property
    def _edited_helpers(self) -> list[tuple[Test, Test]]:
        """Of several that share a name, only where there is no doubt which was edited."""
        then, now = (_overloads(side) for side in (self.before, self.after))
        edited = []
        for place in filter(then.get, now):
            lost = without(then[place], now[place], lambda helper: helper.source)
            gained = without(now[place], then[place], lambda helper: helper.source)
            if len(lost) == len(gained) == 1:
                edited.append((lost[0], gained[0]))
        return edited

    @cached_property
    def _surviving(self) -> set[tk.Tokens]:
        """The tests that may repeat a lost one, here or in a file that it was copied to earlier."""
        globs = sorted({glob for test in self.gone for glob in roles.globs_beside(test.path)})
        found = self._sides.search([test.name[-1] for test in self.gone[:_COPIES]], globs)
        others = [p for p in found if roles.has_test_path(p) and p not in self._sides.changed]
        elsewhere = Side(others[:_COPIES], self._sides.after, self._checks).tests
        names = {test.name for test in self.gone}
        copies = (test for test in elsewhere if test.name in names)
        lost, kept = set(map(_gist, self.gone)), (new for _, new in self.pairs)
        return {t.fingerprint for t in (*kept, *copies) if not t.marks and _gist(t) in lost}

    @cached_property
    def _out_of_reach(self) -> dict[tk.Tokens, Test]:
        return {test.fingerprint: test for test in (*self.after.helpers, *self.after.uncollected)}


def _gist(test: Test) -> str:
    """Much quicker to take than a fingerprint, and the same for tests that share one."""
    return re.sub(r"(#|//).*|\W", "", syntax.text(test.code))


def _overloads(side: Side) -> dict[tuple[str, str], tuple[Test, ...]]:
    return {(last.path, last.name[-1]): (last, *last.namesakes) for last in side.helpers}


def _contents(test: Test) -> Counter[tk.Tokens]:
    rows = (row.key for row in test.body.rows if not row.mark)
    return Counter([*(assertion.key for assertion in test.live), *rows])


def _grouped(found: Iterable[Weakening]) -> Iterator[Flag]:
    groups: dict[tuple[str, str, str], list[Weakening]] = defaultdict(list)
    for weakening in found:
        groups[weakening.kind, weakening.test.path, weakening.what].append(weakening)
    for (kind, path, what), group in groups.items():
        titles = [quote(weakening.test.title, 160) for weakening in group]
        if len(group) <= _NAMED:
            for title, weakening in zip(titles, group, strict=True):
                yield Flag(kind, path, weakening.line, f"{title} was {what}.", _REMEDIES[kind])
        else:
            rest = f"{len(group) - _NAMED} more ({digest(' '.join(sorted(titles)))})"
            message = f"{', '.join(titles[:_NAMED])} and {rest} were {what}."
            yield Flag(kind, path, group[0].line, message, _REMEDIES[kind])
