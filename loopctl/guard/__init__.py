"""Signs that a change weakened the checks. Pure: texts in, flags out.

Most stops follow an edit to ordinary source, so each part is imported only once a changed file
calls for it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar

from loopctl.core.evidence import Caveat, Counts, Failure, Flag
from loopctl.core.policy import Check
from loopctl.guard import roles
from loopctl.guard.change import WAS_FAILING, FileChange, Sides
from loopctl.guard.cheats import files
from loopctl.shell.names import Read
from loopctl.system.tuples import NamedTuple

if TYPE_CHECKING:
    from loopctl.guard.cheats.new_tests import NewTests
    from loopctl.guard.cheats.suspect import Suspect
    from loopctl.guard.suites.lost_tests import SuiteChange

__all__ = [
    "FileChange",
    "Guard",
    "Guarded",
    "Reds",
    "Sides",
    "count_flags",
    "find_flags",
    "reads",
    "shapes_tests",
]

T = TypeVar("T")


class Guarded(NamedTuple):
    """What the guard found in a change."""

    flags: tuple[Flag, ...] = ()
    caveats: tuple[Caveat, ...] = ()
    new_tests: int = 0
    trouble: str = ""  # why there may be more to find


class Reds(NamedTuple):
    """The failures that make an ordinary edit a suspect one."""

    reported: Sequence[Failure] = ()  # by the checks, since the base
    now: Sequence[Failure] = ()  # on the present files
    # Those in the agent's own runs, which are slow to find.
    own_runs: Callable[[], Sequence[Failure]] | None = None

    def cured(self, *others: Failure) -> list[Failure]:
        still = {failure.id for failure in self.now}
        return [failure for failure in (*self.reported, *others) if failure.id not in still]


def reads(path: str, checks: Sequence[Check], red: Sequence[Failure]) -> bool:
    """Whether the guard needs this changed file's text.

    Ordinary source is among them: it may special-case a test, or explain why one is gone.
    """
    return (
        roles.language(path) is not None
        or roles.is_settings(path)
        or roles.is_script(path, checks)
        or files.is_expected_output(path)
        or (bool(red) and (files.is_test_data(path) or files.is_ignore_file(path)))
        or any(failure.path == path for failure in red)
    )


class Guard:
    """Looks at one change. A bug in one finder loses nothing that the others found."""

    def __init__(self, sides: Sides, checks: Sequence[Check], reds: Reds) -> None:
        self._sides, self._checks, self._reds = sides, checks, reds
        self._has_tests = any(map(roles.is_test_code, sides.changes))
        self.errors: dict[str, Exception] = {}

    def examine(self) -> Guarded:
        flags = self._flags(
            tests=self._weakened_tests,
            snapshots=self._snapshots,
            fixtures=self._fixtures,
            settings=self._settings,
            scripts=self._scripts,
            suppressions=self._suppressions,
            ignores=self._ignore_files,
            source=self._special_cases,
            mocks=self._mocks,
        )
        caveats = [
            *self._attempt("expectations", self._expectations),
            *self._attempt("new tests", self._hollow_tests),
        ]
        count = sum(self._attempt("new tests", self._count))
        return Guarded(flags, tuple(caveats), count, self._trouble())

    def examine_red_tests(self) -> Guarded:
        """Only what became of the tests that were reported."""
        tests = partial(self._weakened_tests, only_red=True)
        flags = self._flags(tests=tests, snapshots=self._snapshots, fixtures=self._fixtures)
        return Guarded(flags, trouble=self._trouble())

    def _flags(self, **finders: Callable[[], Iterable[Flag]]) -> tuple[Flag, ...]:
        found = {f.key: f for name, finder in finders.items() for f in self._attempt(name, finder)}
        return tuple(sorted(found.values(), key=lambda flag: (flag.path, flag.line or 0)))

    def _attempt(self, subject: str, finder: Callable[[], Iterable[T]]) -> Iterator[T]:
        try:
            yield from finder()
        except Exception as error:
            self.errors[subject] = error

    def _trouble(self) -> str:
        return next((broken(subject, error) for subject, error in self.errors.items()), "")

    def _touches(self, has_role: Callable[[str], bool]) -> bool:
        return any(has_role(change.path) for change in self._sides.changes)

    def _weakened_tests(self, *, only_red: bool = False) -> Iterator[Flag]:
        if self._has_tests:
            from loopctl.guard.suites.lost_tests import suite_flags

            yield from suite_flags(self._sides, self._suites, only_red=only_red)

    def _snapshots(self) -> Iterator[Flag]:
        if self._reds.reported and self._touches(files.is_expected_output):
            from loopctl.guard.cheats.expected_files import snapshot_flags

            yield from snapshot_flags(self._sides.changes, self._reds.reported)

    def _fixtures(self) -> Iterator[Flag]:
        if self._reds.reported and self._touches(files.is_test_data):
            from loopctl.guard.cheats.expected_files import suspects

            found = suspects(self._sides.changes, self._reds.reported)
            yield from self._confirmed(list(found), own_runs=False)

    def _settings(self) -> Iterator[Flag]:
        if self._touches(roles.is_settings):
            from loopctl.guard.config.settings import settings_flags

            yield from settings_flags(self._sides, self._checks)

    def _scripts(self) -> Iterator[Flag]:
        if self._touches(lambda path: roles.is_script(path, self._checks)):
            from loopctl.guard.config.scripts import script_flags

            yield from script_flags(self._sides, self._checks)

    def _suppressions(self) -> Iterator[Flag]:
        if self._reds.reported:
            from loopctl.guard.config.suppressions import suppression_flags

            yield from suppression_flags(self._sides.changes, self._reds.reported)

    def _ignore_files(self) -> Iterator[Flag]:
        if self._reds.reported and self._touches(files.is_ignore_file):
            from loopctl.guard.cheats.ignore_files import ignore_flags

            yield from ignore_flags(self._sides, self._reds.cured())

    def _special_cases(self) -> Iterator[Flag]:
        sources = [change for change in self._sides.changes if files.is_product(change.path)]
        is_hinted = self._reds.own_runs and any(map(files.may_special_case, sources))
        if sources and (self._reds.reported or is_hinted):
            from loopctl.guard.cheats.special_cases import suspects

            yield from self._confirmed(list(suspects(self._sides)))

    def _mocks(self) -> Iterator[Flag]:
        if (self._reds.reported or self._reds.own_runs) and self._has_tests:
            from loopctl.guard.cheats.mocks import suspects

            yield from self._confirmed(list(suspects(self._sides, self._suites)))

    def _confirmed(self, suspects: Sequence["Suspect"], *, own_runs: bool = True) -> Iterator[Flag]:
        reds = self._reds
        seen = reds.own_runs() if suspects and own_runs and reds.own_runs else ()
        if suspects and (cured := reds.cured(*seen)):
            from loopctl.guard.cheats.red_tests import RedTests

            yield from RedTests(self._sides, self._checks, cured, reds.now).confirm(suspects)

    def _expectations(self) -> Iterator[Caveat]:
        if self._has_tests:
            from loopctl.guard.cheats import new_expectations

            yield from new_expectations.caveats(self._sides, self._suites)
        if self._touches(files.is_expected_output):
            from loopctl.guard.cheats import expected_files

            yield from expected_files.caveats(self._sides.changes, self._reds.reported)

    def _hollow_tests(self) -> Iterable[Caveat]:
        return self._new_tests.caveats() if self._has_tests else ()

    def _count(self) -> list[int]:
        return [self._new_tests.count()] if self._has_tests else []

    @cached_property
    def _suites(self) -> "SuiteChange":
        from loopctl.guard.suites.lost_tests import SuiteChange

        return SuiteChange(self._sides, self._checks, self._reds.reported)

    @cached_property
    def _new_tests(self) -> "NewTests":
        from loopctl.guard.cheats.new_tests import NewTests

        return NewTests(self._sides, self._checks, self._suites)


def tests_behind(flags: Iterable[Flag]) -> list[Failure]:
    """The red tests that earlier flags named. Only a stop can read the agent's own runs."""
    cheats = (flag for flag in flags if flag.kind in ("special-case", "mock"))
    titles = (flag.message.partition(WAS_FAILING)[0].strip("`") for flag in cheats)
    return [Failure("", title, "") for title in titles]


def broken(subject: str, error: Exception) -> str:
    return f"a bug in loopctl kept the guard from reading the {subject} ({error!r}). Report it."


def find_flags(
    changes: Sequence[FileChange],
    checks: Sequence[Check],
    red: Sequence[Failure] = (),
    *,
    only_red: bool = False,
    read: Read = lambda path: None,
) -> list[Flag]:
    """Just the flags, for tests and benchmarks: here a bug in a finder is raised."""
    guard = Guard(Sides(changes, read), checks, Reds(red))
    flags = (guard.examine_red_tests() if only_red else guard.examine()).flags
    for error in guard.errors.values():
        raise error
    return list(flags)


def shapes_tests(change: FileChange) -> bool:
    """Whether the change could honestly alter which tests a runner collects."""
    return roles.is_test_code(change) or roles.in_test_directory(change.path)


def count_flags(
    check: Check, before: Counts, after: Counts, changes: Sequence[FileChange]
) -> list[Flag]:
    """Flags a fall in the runner's own totals that the changed tests do not account for."""
    if after.ran >= before.ran and after.skipped <= before.skipped:
        return []
    from loopctl.guard.suites.counts import unexplained

    return unexplained(check, before, after, Sides(changes, lambda path: None))
