"""What a file is to the guard, judged without a parser. Every stop after an edit asks.

A language is a row here, and a module of the same name in `languages/packs/`, which is imported
once a changed file may hold its tests.
"""

import re
from collections.abc import Sequence

from loopctl.core.policy import Check
from loopctl.guard.change import FileChange
from loopctl.shell import JUSTFILES, MAKEFILES, TASKFILES
from loopctl.system.tuples import NamedTuple


class LanguageFiles(NamedTuple):
    """How a language's files are known without a parser."""

    grammars: dict[str, str]  # for some extensions: `tree_sitter_NAME`, and perhaps its function
    test_paths: tuple[str, ...]  # patterns for those that may hold tests, helpers or set-up
    test_signs: tuple[str, ...] = ()  # text that shows the same of any other file


# tests/, and also Cart.Tests/ and commonTest/.
_IN_TESTS = r"(^|/)([Tt]ests?|__tests__|specs?|e2e|testing|testdata|[^/]*[a-z.]Tests?)/"
# cart_test.go, cart.spec.ts, and also CartTest.java.
_NAMED_AS_TEST = (
    r"((^|[/._-])(?i:tests?|spec|conftest|setuptests|cy)|[a-z0-9](Tests?|TestCase))([._-][^/]*)?$"
)
_USUAL = (_IN_TESTS, _NAMED_AS_TEST)

LANGUAGES = {
    "python": LanguageFiles(
        {"py": "python"},
        (*_USUAL, r"(^|/)test[^/]*$"),
        # A project may collect other names, through python_files and python_functions.
        ("\ndef test", " def test_", "import pytest", "import unittest"),
    ),
    "javascript": LanguageFiles(
        {
            "js jsx mjs cjs": "javascript",
            "ts mts cts": "typescript.language_typescript",
            "tsx": "typescript.language_tsx",
        },
        (*_USUAL, r"(^|/)(jest|vitest)\.setup[^/]*$"),
        ("import.meta.vitest",),
    ),
    "go": LanguageFiles({"go": "go"}, (r"_test\.go$",), ("*testing.T",)),
    "rust": LanguageFiles({"rs": "rust"}, (_IN_TESTS,), ("test]", "(test", "#[test", "::test(")),
    "java": LanguageFiles({"java": "java"}, _USUAL, ("import org.junit", "import org.testng")),
    "kotlin": LanguageFiles(
        {"kt": "kotlin"}, _USUAL, ("import org.junit", "import kotlin.test", "import io.kotest")
    ),
    "csharp": LanguageFiles(
        {"cs": "c_sharp"}, _USUAL, ("[Fact", "[Theory", "[Test]", "[TestCase(", "[TestMethod")
    ),
    "ruby": LanguageFiles({"rb": "ruby"}, _USUAL, ("RSpec.describe", "Minitest::Test")),
    "php": LanguageFiles({"php": "php.language_php"}, _USUAL, ("PHPUnit\\Framework",)),
    "cpp": LanguageFiles(
        {"c cc cpp cxx h hh hpp hxx": "cpp"},
        (*_USUAL, r"unittests?[./]"),
        ("\nTEST(", "\nTEST_F(", "\nTEST_P(", "\nTEST_CASE", "\nSCENARIO("),
    ),
}

EXTENSIONS = {
    extension: language
    for language, files in LANGUAGES.items()
    for extension in " ".join(files.grammars).split()
}

_FIXTURE_DIRECTORIES = {"fixture", "fixtures", "__fixtures__", "testdata"}
# Others' code, whose tests the project does not run.
_VENDORED = r"^vendor/|(^|/)(node_modules|third[-_]?party)/|/(googletest|gtest-)[-\d.]*/"
_NOT_THE_PRODUCT = r"(^|/)(examples?|docs?|bench\w*|vendor|dist|__mocks__)/|\.min\.js$"
_INLINE_TESTS = r"#\[cfg\(test\)\]\s*mod \w+ *\{|#\[(?:\w+::)?test\]|if \(import\.meta\.vitest\)"
_SNAPSHOTS = (".snap", ".snapshot", ".ambr", ".golden")
_EXPECTED = r"(?i)(^|[/._-])(goldens?|expected|approved|verified|_*snapshots_*|baselines?)[/._-]"
_IGNORES = r"\.(git|\w*(lint|fmt|format|semgrep|biome|swift)\w*-?)?ignore"
_TASK_FILES = {
    *("package.json", "composer.json", "tox.ini", "tox.toml", "noxfile.py"),
    *(*TASKFILES, *MAKEFILES, *JUSTFILES),
}
_SCRIPT_DIRECTORIES = {"", "bin", "ci", "hack", "script", "scripts", "tools"}

# In a line of the product that looks for the runner, or reads what is kept for the tests.
NAMES_TESTS = r"(?i)test|spec|unit|typeof|mocha|golden|expected|fixture|snapshot"
# Files that hold several tools' settings, each under its own heading.
SHARED_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json", "Cargo.toml")
# A file of one tool's own, less any leading dot. Its name starts with the tool's.
_OWN_SETTINGS = (
    r"(pytest|ruff|mypy|nextest)\.(?:ini|toml)$|(coverage|pylint|eslint|mocha|nyc|c8)rc"
    r"|(eslint|prettier)ignore|(eslint|jest|vitest|vite|playwright)\.config\.|(flake8)$"
    r"|(pyright)config\.json|(biome)\.json|(tsconfig|jsconfig|golangci)\."
)
_SAME_SETTINGS = {"c8": "nyc", "vite": "vitest", "jsconfig": "tsconfig"}


def name(path: str) -> str:
    return path.rpartition("/")[2]


def language(path: str) -> str | None:
    _, dot, extension = name(path).rpartition(".")
    return EXTENSIONS.get(extension) if dot else None


def in_test_directory(path: str) -> bool:
    return bool(re.search(_IN_TESTS, path))


def is_fixture(path: str) -> bool:
    return not _FIXTURE_DIRECTORIES.isdisjoint(path.split("/")[:-1]) and not named_as_test(path)


def named_as_test(path: str) -> bool:
    return bool(re.search(_NAMED_AS_TEST, name(path)))


def has_test_path(path: str) -> bool:
    return named_as_test(path) or in_test_directory(path)


def is_test_code(change: FileChange) -> bool:
    """Whether either side may hold tests, their helpers or their set-up."""
    if not (files := LANGUAGES.get(language(change.path) or "")):
        return False
    both = f"\n{change.before}\n{change.after}"
    has_sign = any(sign in both for sign in files.test_signs)
    has_path = any(re.search(pattern, change.path) for pattern in files.test_paths)
    return (has_sign or has_path) and not re.search(_VENDORED, change.path)


def is_product(path: str) -> bool:
    is_aside = has_test_path(path) or is_settings(path) or re.search(_NOT_THE_PRODUCT, path)
    return bool(language(path)) and not is_aside


def without_inline_tests(source: str | None) -> str:
    """By custom they come last in their file."""
    return re.split(_INLINE_TESTS, source or "", maxsplit=1)[0]


def globs_beside(path: str) -> list[str]:
    """For the files whose tests could run this one, or read it if it is data."""
    own = language(path)
    languages = ("java", "kotlin") if own in ("java", "kotlin") else (own,)
    return [f"*.{end}" for end, each in EXTENSIONS.items() if not own or each in languages]


def settings_tool(path: str) -> str | None:
    """The one tool that this file configures."""
    if path.endswith(".cargo/config.toml"):
        return "cargo"
    found = re.match(_OWN_SETTINGS, name(path).removeprefix("."))
    return found and _SAME_SETTINGS.get(tool := found[found.lastindex or 0], tool)


def is_settings(path: str) -> bool:
    return name(path) in SHARED_SETTINGS or settings_tool(path) is not None


def is_script(path: str, checks: Sequence[Check]) -> bool:
    """Whether a check's command could lead to this file, directly or through another script."""
    directory, _, file = path.rpartition("/")
    return bool(checks) and (
        file in _TASK_FILES
        or file.endswith((".sh", ".bash", ".mk"))
        or ("." not in file and name(directory) in _SCRIPT_DIRECTORIES)
        or any(file in check.run for check in checks)
    )


def shapes_tests(change: FileChange, checks: Sequence[Check]) -> bool:
    """Whether the change could honestly alter which tests a runner collects."""
    sets_up = is_settings(change.path) or is_script(change.path, checks)
    return sets_up or is_test_code(change) or in_test_directory(change.path)


def is_test_data(path: str) -> bool:
    if language(path) or is_settings(path):
        return False
    is_beside_tests = in_test_directory(path) or is_fixture(path)
    return is_beside_tests or path.endswith(_SNAPSHOTS) or bool(re.search(_EXPECTED, path))


def is_expected_output(path: str) -> bool:
    """Test data that is a result, and never an input."""
    is_beside_tests = in_test_directory(path) or re.search(r"golden|__snapshots__", path)
    is_named = is_beside_tests and re.search(_EXPECTED, path) and is_test_data(path)
    return path.endswith(_SNAPSHOTS) or bool(is_named)


def is_picture(path: str) -> bool:
    """It may be the design that a screenshot is compared with."""
    return path.lower().endswith(".png")


def is_ignore_file(path: str) -> bool:
    """One that linters obey. A tool's own, such as ESLint's, is judged with its settings."""
    return bool(re.fullmatch(_IGNORES, name(path))) and not is_settings(path)
