"""Signs that a change weakened the checks. Pure: texts in, flags out.

Most stops follow an edit to ordinary source, so each part is imported only once a changed file
calls for it.
"""

from collections.abc import Callable, Sequence

from loopctl.core.evidence import Counts, Failure, Flag
from loopctl.core.policy import Check
from loopctl.guard import roles
from loopctl.guard.change import FileChange, Sides

__all__ = ["FileChange", "count_flags", "find_flags", "reads", "shapes_tests"]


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


def find_flags(
    changes: Sequence[FileChange],
    checks: Sequence[Check],
    red: Sequence[Failure] = (),
    *,
    only_red: bool = False,
    read: Callable[[str], str | None] = lambda path: None,
) -> list[Flag]:
    """Every weakening in `changes`, or with `only_red` just those of the tests that `red` names.

    `red` holds the failures reported since the base. `read` gives an unchanged file's text.
    """
    sides = Sides(changes, read)
    flags: list[Flag] = []
    if any(roles.is_test_code(change) for change in sides.changes):
        from loopctl.guard.suites.lost_tests import suite_flags

        flags += suite_flags(sides, checks, red, only_red=only_red)
    if red and any(roles.is_snapshot(change.path) for change in sides.changes):
        from loopctl.guard.suites.red import snapshot_flags

        flags += snapshot_flags(sides.changes, red)
    if not only_red:
        if any(roles.is_settings(change.path) for change in sides.changes):
            from loopctl.guard.config.settings import settings_flags

            flags += settings_flags(sides, checks)
        if any(roles.is_script(change.path, checks) for change in sides.changes):
            from loopctl.guard.config.scripts import script_flags

            flags += script_flags(sides, checks)
        if red:
            from loopctl.guard.config.suppressions import suppression_flags

            flags += suppression_flags(sides.changes, red)
    return sorted({flag.key: flag for flag in flags}.values(), key=lambda f: (f.path, f.line or 0))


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
