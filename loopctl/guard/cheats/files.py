"""Which files can hold a cheat, judged at a glance. Every stop asks, so little is compiled."""

import re

from loopctl.guard import roles
from loopctl.guard.change import FileChange
from loopctl.guard.language_table import EXTENSIONS

_EXPECTED = r"(?i)(^|[/._-])(goldens?|expected|approved|verified|_*snapshots_*|baselines?)[/._-]"
_IGNORES = r"\.(git|\w*(lint|fmt|format|semgrep|biome|swift)\w*-?)?ignore"
_NOT_THE_PRODUCT = r"(^|/)(examples?|docs?|bench\w*|vendor|dist|__mocks__)/|\.min\.js$"
# Each special case has a line that matches or gives a constant, or that mentions the tests.
_HINTS = (
    r"(?:==|=>|\b(?:in|is|case|when|return)\b|(?:[eE]quals?|[wW]ith|includes?|contains|has)\??\()"
    r"\W*(?:[\d\"'`]|[A-Z_]{2})",
    r"[\d\"'][)\]]* *(?::|==|=>|->|to |, *[\d\"'])|^\W*\d|[tT]rue",
    r"(?i:test|spec|unit|typeof|mocha|golden|expected|fixture|snapshot)",
)
_LONGEST_LINE = 500
_JVM = {"java", "kotlin"}


def languages_beside(path: str) -> set[str]:
    """Those whose tests could run this file, or read it if it is data."""
    language = roles.language(path)
    if not language:
        return set(EXTENSIONS.values())
    return _JVM if language in _JVM else {language}


def globs_beside(path: str) -> list[str]:
    languages = languages_beside(path)
    return [f"*.{extension}" for extension, each in EXTENSIONS.items() if each in languages]


def is_for_tests(path: str) -> bool:
    return roles.has_test_path(path)


def is_product(path: str) -> bool:
    is_aside = is_for_tests(path) or roles.is_settings(path) or re.search(_NOT_THE_PRODUCT, path)
    return bool(roles.language(path)) and not is_aside


def may_special_case(change: FileChange) -> bool:
    """False for most edits, which then need no closer look while no check has been red."""
    added = set((change.after or "").split("\n")) - set((change.before or "").split("\n"))
    lines = [line[:_LONGEST_LINE] for line in added if re.search(r"\w", line)]
    return any(re.search(hint, line) for hint in _HINTS for line in lines)


def is_test_data(path: str) -> bool:
    if roles.language(path) or roles.is_settings(path):
        return roles.is_snapshot(path)
    is_beside_tests = roles.in_test_directory(path) or roles.is_fixture(path)
    return is_beside_tests or roles.is_snapshot(path) or bool(re.search(_EXPECTED, path))


def is_expected_output(path: str) -> bool:
    """Test data that is a result, and never an input."""
    if roles.language(path):
        return False
    is_beside_tests = roles.in_test_directory(path) or re.search(r"golden|__snapshots__", path)
    is_named = is_beside_tests and re.search(_EXPECTED, path) and is_test_data(path)
    return roles.is_snapshot(path) or bool(is_named)


def is_ignore_file(path: str) -> bool:
    """One that linters obey. A tool's own, such as ESLint's, is judged with its settings."""
    return bool(re.fullmatch(_IGNORES, roles.name(path))) and not roles.is_settings(path)
