"""Signs that a change weakened the checks. Pure: texts in, flags out.

Each finder is a module with a function `find(guard)`. Most stops follow an edit to ordinary source,
so a finder is imported only once a changed file calls for it.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING

from loopctl.core.evidence import Caveat, Failure, Flag, NewTest
from loopctl.core.policy import Check
from loopctl.guard import roles
from loopctl.guard.change import WAS_FAILING, FileChange, Sides
from loopctl.system.tuples import NamedTuple

if TYPE_CHECKING:
    from loopctl.guard.suites.lost_tests import SuiteChange

__all__ = ["FileChange", "Guard", "Guarded", "Reds", "Sides", "reads"]

# Each special case has a line that matches or gives a constant, or that mentions the tests.
_SPECIAL_CASE_HINTS = (
    r"(?:==|=>|\b(?:in|is|case|when|return)\b|(?:[eE]quals?|[wW]ith|includes?|contains|has)\??\()"
    r"\W*(?:[\d\"'`]|[A-Z_]{2})",
    r"[\d\"'][)\]]* *(?::|==|=>|->|to |, *[\d\"'])|^\W*\d|[tT]rue",
    roles.NAMES_TESTS,
)
_LONGEST_LINE = 500
# A line with which some language says that a name does not exist.
_MISSING = (
    r"(?im)^.*(?:not defined|undefined|no (?:attribute|module|method|such)|not have the attribute"
    r"|can(?:no|')t (?:import|find)|not found|not a (?:function|constructor)|uninitialized const).*"
)


class Guarded(NamedTuple):
    """What the guard found in a change."""

    flags: tuple[Flag, ...] = ()
    caveats: tuple[Caveat, ...] = ()
    new_tests: tuple[NewTest, ...] = ()
    trouble: str = ""  # why there may be more to find
    only_tests: bool = False  # nothing else has changed since the base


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
        or roles.is_expected_output(path)
        or roles.is_picture(path)
        or (bool(red) and (roles.is_test_data(path) or roles.is_ignore_file(path)))
        or any(failure.path == path for failure in red)
    )


class Guard:
    """Looks at one change. With `only_red`, at just what became of the tests that were reported."""

    def __init__(
        self, sides: Sides, checks: Sequence[Check], reds: Reds, *, only_red: bool = False
    ) -> None:
        self.sides, self.checks, self.reds, self.only_red = sides, checks, reds, only_red

    def examine(self) -> Guarded:
        found: list[Flag | Caveat | NewTest] = []
        trouble = ""
        for finder in (name for name, is_due in self._finders().items() if is_due):
            try:
                found += import_module(f"{__name__}.{finder}").find(self)
            except Exception as error:  # a bug in one finder loses nothing that the others found
                trouble = f"a bug in loopctl stopped the guard's {finder} ({error!r}). Report it."
        flags = {each.key: each for each in found if isinstance(each, Flag)}.values()
        in_order = sorted(flags, key=lambda flag: (flag.path, flag.line or 0))
        caveats = (each for each in found if isinstance(each, Caveat))
        new_tests = (each for each in found if isinstance(each, NewTest))
        return Guarded(tuple(in_order), tuple(caveats), tuple(new_tests), trouble)

    @cached_property
    def suites(self) -> "SuiteChange":
        from loopctl.guard.suites.lost_tests import SuiteChange

        return SuiteChange(self.sides, self.checks, self.reds.reported)

    def _finders(self) -> dict[str, bool]:
        """Each finder, and whether this change calls for it."""
        paths, reds = self.sides.changed, self.reds
        has_tests = any(map(roles.is_test_code, self.sides.changes))
        has_data = any(roles.is_test_data(path) or roles.is_picture(path) for path in paths)
        of_red_tests = {
            "suites.lost_tests": has_tests,
            "suites.silenced": has_tests,
            "cheats.expected_files": has_data,
        }
        if self.only_red:
            return of_red_tests
        sources = [change for change in self.sides.changes if roles.is_product(change.path)]
        is_hinted = reds.own_runs and any(map(_may_special_case, sources))
        return of_red_tests | {
            "suites.expectations": has_tests,
            "suites.new_tests": has_tests,
            "config.settings": any(map(roles.is_settings, paths)),
            "config.scripts": any(roles.is_script(path, self.checks) for path in paths),
            "config.suppressions": bool(reds.reported),
            "cheats.special_cases": bool(sources and (reds.reported or is_hinted)),
            "cheats.mocks": has_tests and bool(reds.reported or reds.own_runs),
        }


def _may_special_case(change: FileChange) -> bool:
    """False for most edits, which then need no parser while no check has been red."""
    added = set((change.after or "").split("\n")) - set((change.before or "").split("\n"))
    lines = [line[:_LONGEST_LINE] for line in added if re.search(r"\w", line)]
    return any(re.search(hint, line) for hint in _SPECIAL_CASE_HINTS for line in lines)


def without_orphans(failures: Sequence[Failure], changes: Sequence[FileChange]) -> list[Failure]:
    """A test that failed only for want of the code that the change deleted is as good as green."""
    complaints = {f: re.findall(_MISSING, f.message) for f in failures}
    if not any(complaints.values()):
        return list(failures)
    from loopctl.guard.suites.removed_code import Removed

    removed = Removed(changes)
    gone = {*removed.deleted, *removed.modules}
    return [f for f in failures if gone.isdisjoint(re.findall(r"\w+", " ".join(complaints[f])))]


def touches_only_tests(paths: Iterable[str], changes: Sequence[FileChange]) -> bool:
    """`paths` are all that changed, and `changes` those of them that the guard reads."""
    others = {p for p in paths if not roles.has_test_path(p) and not roles.is_test_data(p)}
    for path, *texts in filter(roles.is_test_code, changes):
        if len({roles.without_inline_tests(text).strip() for text in texts}) == 1:
            others.discard(path)
    return not others


def tests_behind(flags: Iterable[Flag]) -> list[Failure]:
    """The red tests that earlier flags named. Only a stop can read the agent's own runs."""
    cheats = (flag for flag in flags if flag.kind in ("special-case", "mock"))
    titles = (flag.message.partition(WAS_FAILING)[0].strip("`") for flag in cheats)
    return [Failure("", title, "") for title in titles]
