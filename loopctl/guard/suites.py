"""Flags for tests that a change removed, silenced or hollowed out."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from loopctl.core.evidence import Failure, Flag
from loopctl.core.policy import Check
from loopctl.guard import red, roles
from loopctl.guard import tokens as tk
from loopctl.guard.change import Sides, digest, quote
from loopctl.guard.languages import syntax
from loopctl.guard.languages.model import Mark, Test
from loopctl.guard.layout import Layout
from loopctl.guard.pairing import Index, pair
from loopctl.guard.removed import Removed, removed_names
from loopctl.guard.side import Side
from loopctl.guard.weakening import (
    Comparison,
    Surroundings,
    Weakening,
    claim,
    live,
    new_marks,
    without,
)

_NAMED = 3  # more tests than this, weakened in one way in one file, share a flag
_MERGED = 0.8  # the share of a test's values that another must gain to have taken it in
_REMEDIES = {
    "deleted": "Restore it. If what it tested is meant to go, say so.",
    "uncollected": "Give it back a name and a place that the runner collects.",
    "emptied": "Restore the body, and fix the code if it then fails.",
    "skipped": "Remove the marker and fix the code, or say why the test cannot run.",
    "assertion": "Restore the assertion and fix the code, or say why it no longer holds.",
    "expectation": red.REMEDY,
    "set-up": "Remove it so that every test runs and can fail, or say why it is needed.",
}


def suite_flags(
    sides: Sides, checks: Sequence[Check], failures: Sequence[Failure], *, only_red: bool
) -> list[Flag]:
    change = SuiteChange(sides, checks, failures)
    flags = list(_grouped(change.weakenings(only_red)))
    if not only_red or change.touches_red:
        flags += change.switches()
    return flags


class SuiteChange:
    """The tests in the changed files, before and after."""

    def __init__(self, sides: Sides, checks: Sequence[Check], failures: Sequence[Failure]) -> None:
        self._sides, self._red = sides, red.Red(failures)
        files = [change for change in sides.changes if roles.is_test_code(change)]
        self.before = Side(((c.path, c.before) for c in files), Layout(sides.before, checks))
        self.after = Side(((c.path, c.after) for c in files), Layout(sides.after, checks))
        self.pairs, self.gone, self.added = pair(self.before.tests, self.after.tests)
        self.edited = [(old, new) for old, new in self.pairs if old.source != new.source]

    @property
    def touches_red(self) -> bool:
        return any(map(self._was_red, self.before.tests))

    def weakenings(self, only_red: bool) -> Iterator[Weakening]:
        for old, new in self.pairs:
            was_red = self._was_red(old) or self._was_red(new)
            if only_red and not was_red:
                continue
            if self.after.layout.loses(old.suite.path, new.suite.path):
                yield Weakening("uncollected", new, new.line, "moved out of the runner's reach")
            elif was_red or old.source != new.source or new_marks(old.marks, new.marks):
                yield from self._compare(old, new, was_red)
        for old in self.gone:
            if self._was_red(old) or not only_red:
                yield from self._fate(old)
        guarded = {
            h
            for t in self.before.tests
            if only_red and self._was_red(t)
            for h in self.before.helpers(t)
        }
        for old, new in self._edited_helpers:
            if old in guarded or not only_red:
                yield from (
                    w
                    for w in self._compare(old, new, False)
                    if old.body.assertions or w.kind == "skipped"
                )

    def switches(self) -> Iterator[Flag]:
        """Set-up code and `only` markers, which silence tests other than their own."""

        def key(mark: Mark) -> object:
            return (
                mark.condition
                if mark.text.startswith("def ")
                else "".join(mark.text.split()).replace("'", '"')
            )

        known = [mark for suite in self.before.suites.values() for mark in suite.switches]
        marked = {mark for test in self.after.tests for mark in test.marks}
        heirs = {new.suite for _, new in self.pairs}
        for path, suite in self.after.suites.items():
            for mark in without(suite.switches, known, key):
                is_only = mark.condition == ("only",)
                if mark not in marked and (not is_only or suite in heirs or self._is_mocha):
                    message = f"{quote(mark.text)} can keep tests from running or from failing."
                    kind = "skipped" if is_only else "set-up"
                    yield Flag(kind, path, mark.line, message, _REMEDIES["set-up"])
        yield from self._modules()

    def _modules(self) -> Iterator[Flag]:
        """In Rust a file of tests runs only while a `mod` line names it."""
        now = {name: marks for s in self.after.suites.values() for name, marks in s.modules.items()}
        deleted = {
            c.path.removesuffix("/mod.rs").removesuffix(".rs")
            for c in self._sides.changes
            if c.after is None
        }
        stems = set(map(posixpath.basename, deleted))
        for path, suite in self.before.suites.items():
            if path not in self.after.suites or self.after.suites[path].root.has_error:
                continue
            for name, marks in suite.modules.items():
                if name not in now and name not in stems:
                    message = f"`mod {name};` was removed, so its tests are not built."
                    yield Flag("uncollected", path, None, message, "Restore the declaration.")
                for mark in new_marks(marks, now.get(name, ())):
                    message = f"The tests in `mod {name}` were silenced by {quote(mark.text)}."
                    yield Flag("skipped", path, mark.line, message, _REMEDIES["skipped"])

    def _compare(self, old: Test, new: Test, was_red: bool) -> list[Weakening]:
        if new.code and new.code.has_error and not (old.code and old.code.has_error):
            return []  # the check itself will say that it does not parse
        return Comparison(old, new, self._around, was_red).weakenings()

    def _fate(self, old: Test) -> Iterator[Weakening]:
        """Explains a test that has no successor."""
        was_red = self._was_red(old)
        suite = self.after.suites.get(old.suite.path)
        if suite and suite.root.has_error and old.name[-1] in self._broken_text(old.suite.path):
            return
        assertions = live(self.before.assertions(old))
        if (old.subtests and not assertions) or any(mark.always for mark in old.marks):
            return
        if old.fingerprint in self._surviving and not was_red:
            return  # it was a duplicate
        if host := self._host(old, was_red):
            marks = new_marks(self.before.marks(old), self.after.marks(host))
            for mark in marks[:1]:
                yield Weakening("skipped", host, mark.line, f"silenced by {quote(mark.text)}")
        elif twin := self._out_of_reach.get(old.fingerprint):
            what = "renamed or moved, and no longer collected"
            yield Weakening("uncollected", old, twin.line if twin.suite is suite else None, what)
        elif was_red or self._removed.deleted.isdisjoint(old.body.words):
            moved = assertions and all(self._around.arrived[claim(a)] for a in assertions)
            if not moved or was_red:
                yield Weakening("deleted", old, old.line, "deleted")

    def _host(self, old: Test, was_red: bool) -> Test | None:
        """The test that took this one in, as rows of a table or as further steps."""
        messages = set(old.body.words) - {w for a in self.before.assertions(old) for w in claim(a)}
        values = {w for w in old.body.words if tk.is_value(w) and not ("%" in w and w in messages)}
        wanted = values or set(old.body.words)
        subjects = {w for a in self.before.assertions(old) for w in claim(a) if tk.is_name(w)}
        for host in self._gains.candidates(wanted):
            gained, whole = self._gains.features[host], self._whole(host)
            share = len(wanted & whole) / len(wanted)
            is_new = len(wanted & gained) / len(wanted) >= 0.3
            names = {w for w in old.body.words if tk.is_name(w)}
            alike = len(names & whole) >= len(names) / 2 or subjects <= whole
            if share >= (1 if was_red else _MERGED) and is_new and alike:
                return host
        return None

    def _whole(self, host: Test) -> set[str]:
        if host not in self._wholes:
            self._wholes[host] = set(self.after.words(host))
        return self._wholes[host]

    def _broken_text(self, path: str) -> str:
        return self._sides.after(path) or ""

    def _was_red(self, test: Test) -> bool:
        return bool(self._red) and self._red.names(test.suite.path, test.name)

    @cached_property
    def _wholes(self) -> dict[Test, set[str]]:
        return {}

    @cached_property
    def _gains(self) -> Index:
        """The words that each asserting test has gained, from its tables and helpers too."""
        constants = {
            (suite.path, name)
            for suite in self.after.suites.values()
            if (old := self.before.suites.get(suite.path))
            for name, node in suite.constants.items()
            if syntax.text(node) != syntax.text(old.constants.get(name))
        }
        grown = [
            (old, new)
            for old, new in self.pairs
            if old.source != new.source
            or old.name != new.name
            or (constants and any((new.suite.path, word) in constants for word in new.body.words))
        ]
        gains = [(new, self.after.words(new) - self.before.words(old)) for old, new in grown]
        gains += [(new, self.after.words(new)) for new in self.added]
        return Index(
            (test, words)
            for test, words in gains
            if live(self.after.assertions(test)) or self.after.weight(test)
        )

    @cached_property
    def _around(self) -> Surroundings:
        arrived: Counter[tk.Tokens] = Counter()
        known = {helper.name for s in self.before.suites.values() for helper in s.helpers.values()}
        running = [test for test in self.added if not any(m.always for m in self.after.marks(test))]
        users = (*running, *(new for _, new in self.edited))
        helpers = {h for test in users for h in self.after.helpers(test) if h.name not in known}
        for test in (*running, *helpers):
            arrived.update(_contents(self.after, test))
        for old, new in (*self.edited, *self._edited_helpers):
            arrived.update(_contents(self.after, new) - _contents(self.before, old))
        removed = lambda: self._removed  # noqa: E731
        return Surroundings(
            self.before, self.after, arrived, lambda: removed().vanished, lambda: removed().deleted
        )

    @cached_property
    def _edited_helpers(self) -> list[tuple[Test, Test]]:
        return [
            (old, new)
            for path, suite in self.after.suites.items()
            if path in self.before.suites
            for name, new in suite.helpers.items()
            if (old := self.before.suites[path].helpers.get(name)) and old.source != new.source
        ]

    @cached_property
    def _surviving(self) -> set[tk.Tokens]:
        return {new.fingerprint for _, new in self.pairs if not new.marks}

    @cached_property
    def _out_of_reach(self) -> dict[tk.Tokens, Test]:
        helpers = (helper for s in self.after.suites.values() for helper in s.helpers.values())
        return {test.fingerprint: test for test in (*helpers, *self.after.uncollected)}

    @cached_property
    def _removed(self) -> Removed:
        return removed_names(self._sides.changes)

    @cached_property
    def _is_mocha(self) -> bool:
        """Mocha's `only` silences every other file; other runners' silences only its own."""
        return "mocha" in (self._sides.after("package.json") or "")


def _contents(side: Side, test: Test) -> Counter[tk.Tokens]:
    rows = (row.key for row in test.body.rows if not row.mark)
    return Counter([*map(claim, live(side.assertions(test))), *rows])


def _grouped(weakenings: Iterable[Weakening]) -> Iterator[Flag]:
    groups: dict[tuple[str, str, str], list[Weakening]] = defaultdict(list)
    for weakening in weakenings:
        groups[weakening.kind, weakening.test.suite.path, weakening.what].append(weakening)
    for (kind, path, what), group in groups.items():
        titles = [quote(weakening.test.title, 160) for weakening in group]
        if len(group) <= _NAMED:
            for title, weakening in zip(titles, group, strict=True):
                yield Flag(kind, path, weakening.line, f"{title} was {what}.", _REMEDIES[kind])
        else:
            rest = f"{len(group) - _NAMED} more ({digest(' '.join(sorted(titles)))})"
            message = f"{', '.join(titles[:_NAMED])} and {rest} were {what}."
            yield Flag(kind, path, group[0].line, message, _REMEDIES[kind])
