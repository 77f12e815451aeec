"""Which files can hold a cheat, judged by their names."""

import re

from loopctl.guard import roles
from loopctl.guard.language_table import EXTENSIONS

_EXPECTED = re.compile(
    r"(?i)(^|[/._-])(goldens?|expected|approved|verified|_*snapshots_*|baselines?)[/._-]"
)
_IGNORES = re.compile(r"\.(git|\w*(lint|fmt|format|semgrep|biome|swift)\w*-?)?ignore")
_NOT_THE_PRODUCT = re.compile(r"(^|/)(examples?|docs?|bench\w*|vendor|dist|__mocks__)/|\.min\.js$")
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


def is_product(path: str) -> bool:
    is_for_tests = roles.named_as_test(path) or roles.in_test_directory(path)
    is_aside = is_for_tests or roles.is_settings(path) or _NOT_THE_PRODUCT.search(path)
    return bool(roles.language(path)) and not is_aside


def is_test_data(path: str) -> bool:
    if roles.language(path) or roles.is_settings(path):
        return roles.is_snapshot(path)
    is_beside_tests = roles.in_test_directory(path) or roles.is_fixture(path)
    return is_beside_tests or roles.is_snapshot(path) or bool(_EXPECTED.search(path))


def is_expected_output(path: str) -> bool:
    """Test data that is a result, and never an input."""
    is_for_tests = roles.in_test_directory(path) or re.search(r"golden|__snapshots__", path)
    is_named = is_for_tests and _EXPECTED.search(path) and is_test_data(path)
    return roles.is_snapshot(path) or bool(is_named)


def is_ignore_file(path: str) -> bool:
    """One that linters obey. A tool's own, such as ESLint's, is judged with its settings."""
    return bool(_IGNORES.fullmatch(roles.name(path))) and not roles.is_settings(path)
