"""Signs that a change weakened the checks. Pure: texts in, flags out.

Most stops follow an edit to ordinary source, so each part is imported only once a changed file
calls for it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from loopctl.core.evidence import Caveat, Counts, Failure, Flag
from loopctl.core.policy import Check
from loopctl.guard import roles
from loopctl.guard.change import FileChange, Read, Sides

if TYPE_CHECKING:
    from loopctl.guard.suites.lost_tests import SuiteChange

__all__ = ["FileChange", "Guard", "Guarded", "count_flags", "find_flags", "reads", "shapes_tests"]

T = TypeVar("T")


class Guarded(NamedTuple):
    """What the guard found in a change."""

    flags: tuple[Flag, ...] = ()
    caveats: tuple[Caveat, ...] = ()
    new_tests: int = 0
    trouble: str = ""  # why there may be more to find


def reads(path: str, checks: Sequence[Check], red: Sequence[Failure]) -> bool:
    """Whether the guard needs this changed file's text.

    Ordinary source is among them: it shows whether a test left together with the code it tested.
    """
    return (
        roles.language(path) is not None
        or roles.is_settings(path)
        or roles.is_script(path, checks)
        or (bool(red) and roles.is_snapshot(path))
        or any(failure.path == path for failure in red)
    )


class Guard:
    """Looks at one change. A bug in one finder loses nothing that the others found.

    `red` holds the failures reported since the base. `read` gives an unchanged file's text.
    With `only_red`, nothing is judged but the tests that `red` names.
    """

    def __init__(
        self,
        changes: Sequence[FileChange],
        checks: Sequence[Check],
        red: Sequence[Failure] = (),
        *,
        only_red: bool = False,
        read: Read = lambda path: None,
    ) -> None:
        self._sides, self._checks, self._red = Sides(changes, read), checks, red
        self._only_red = only_red
        self._has_tests = any(map(roles.is_test_code, self._sides.changes))
        self.errors: dict[str, Exception] = {}

    def examine(self) -> Guarded:
        finders = {"tests": self._weakened_tests, "expected files": self._expected_files}
        if not self._only_red:
            finders |= {
                "settings": self._settings,
                "scripts": self._scripts,
                "suppressions": self._suppressions,
            }
        found = {f.key: f for name, finder in finders.items() for f in self._attempt(name, finder)}
        flags = sorted(found.values(), key=lambda flag: (flag.path, flag.line or 0))
        causes = (broken(name, error) for name, error in self.errors.items())
        return Guarded(tuple(flags), trouble=next(causes, ""))

    def _attempt(self, subject: str, finder: Callable[[], Iterable[T]]) -> Iterator[T]:
        try:
            yield from finder()
        except Exception as error:
            self.errors[subject] = error

    def _touches(self, has_role: Callable[[str], bool]) -> bool:
        return any(has_role(change.path) for change in self._sides.changes)

    @cached_property
    def _suites(self) -> "SuiteChange":
        from loopctl.guard.suites.lost_tests import SuiteChange

        return SuiteChange(self._sides, self._checks, self._red)

    def _weakened_tests(self) -> Iterator[Flag]:
        if self._has_tests:
            from loopctl.guard.suites.lost_tests import suite_flags

            yield from suite_flags(self._sides, self._suites, only_red=self._only_red)

    def _expected_files(self) -> Iterator[Flag]:
        if self._red and self._touches(roles.is_snapshot):
            from loopctl.guard.suites.red import snapshot_flags

            yield from snapshot_flags(self._sides.changes, self._red)

    def _settings(self) -> Iterator[Flag]:
        if self._touches(roles.is_settings):
            from loopctl.guard.config.settings import settings_flags

            yield from settings_flags(self._sides, self._checks)

    def _scripts(self) -> Iterator[Flag]:
        if self._touches(lambda path: roles.is_script(path, self._checks)):
            from loopctl.guard.config.scripts import script_flags

            yield from script_flags(self._sides, self._checks)

    def _suppressions(self) -> Iterator[Flag]:
        if self._red:
            from loopctl.guard.config.suppressions import suppression_flags

            yield from suppression_flags(self._sides.changes, self._red)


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
    guard = Guard(changes, checks, red, only_red=only_red, read=read)
    flags = guard.examine().flags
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
