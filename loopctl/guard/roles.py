"""What a file is to the guard, judged without a parser."""

from collections.abc import Sequence

from loopctl.core.policy import Check
from loopctl.guard.change import FileChange

_LANGUAGES = {
    "py": "python",
    "go": "go",
    "rs": "rust",
    **dict.fromkeys(("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"), "javascript"),
}
_TEST_DIRECTORIES = {"test", "tests", "__tests__", "spec", "specs", "e2e", "testing"}
_FIXTURE_DIRECTORIES = {"fixture", "fixtures", "__fixtures__", "testdata"}
_TEST_WORDS = {"test", "tests", "spec", "conftest", "setuptests", "cy"}
_SCRIPT_DIRECTORIES = {"", "bin", "ci", "hack", "script", "scripts", "tools"}
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
JUSTFILES = ("justfile", "Justfile", ".justfile")

# Files that hold several tools' settings, each under its own heading.
SHARED_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json", "Cargo.toml")
# The start of a file's name, less any leading dot, and the tool that it configures.
_OWN_SETTINGS = {
    "pytest.ini": "pytest",
    "pytest.toml": "pytest",
    "coveragerc": "coverage",
    "ruff.toml": "ruff",
    "mypy.ini": "mypy",
    "flake8": "flake8",
    "pylintrc": "pylint",
    "pyrightconfig.json": "pyright",
    "tsconfig.": "tsconfig",
    "jsconfig.": "tsconfig",
    "eslintrc": "eslint",
    "eslint.config.": "eslint",
    "eslintignore": "eslint",
    "prettierignore": "prettier",
    "biome.json": "biome",
    "jest.config.": "jest",
    "vitest.config.": "vitest",
    "vite.config.": "vitest",
    "playwright.config.": "playwright",
    "mocharc": "mocha",
    "nycrc": "nyc",
    "c8rc": "nyc",
    "golangci.": "golangci",
    "nextest.toml": "nextest",
}


def name(path: str) -> str:
    return path.rpartition("/")[2]


def language(path: str) -> str | None:
    _, dot, extension = name(path).rpartition(".")
    return _LANGUAGES.get(extension) if dot else None


def in_test_directory(path: str) -> bool:
    return any(part in _TEST_DIRECTORIES or part == "testdata" for part in path.split("/")[:-1])


def is_fixture(path: str) -> bool:
    return not _FIXTURE_DIRECTORIES.isdisjoint(path.split("/")[:-1]) and not named_as_test(path)


def named_as_test(path: str) -> bool:
    words = name(path).lower().replace("_", ".").replace("-", ".").split(".")
    return not _TEST_WORDS.isdisjoint(words)


def is_test_code(change: FileChange) -> bool:
    """Whether either side may hold tests, their helpers or their set-up."""
    path = change.path

    def holds(*signs: str) -> bool:
        return any(sign in (text or "") for text in change[1:] for sign in signs)

    match language(path):
        case "python":
            # A project may collect other names, through python_files and python_functions.
            signs = ("\ndef test", " def test_", "import pytest", "import unittest")
            by_name = name(path).startswith("test") or named_as_test(path)
            by_text = holds(*signs) or (change.before or "").startswith("def test")
            return by_name or by_text or in_test_directory(path)
        case "javascript":
            by_name = named_as_test(path) or name(path).startswith(("jest.setup", "vitest.setup"))
            return by_name or in_test_directory(path) or holds("import.meta.vitest")
        case "go":
            return path.endswith("_test.go") or holds("*testing.T")
        case "rust":
            return in_test_directory(path) or holds("test]", "(test", "#[test", "::test(")
    return False


def settings_tool(path: str) -> str | None:
    """The one tool that this file configures."""
    if path.endswith((".cargo/config.toml", ".cargo/config")):
        return "cargo"
    bare = name(path).removeprefix(".")
    return next((tool for start, tool in _OWN_SETTINGS.items() if bare.startswith(start)), None)


def is_settings(path: str) -> bool:
    return name(path) in SHARED_SETTINGS or settings_tool(path) is not None


def is_script(path: str, checks: Sequence[Check]) -> bool:
    """Whether a check's command could lead to this file, directly or through another script."""
    directory, _, file = path.rpartition("/")
    return bool(checks) and (
        file in ("package.json", "tox.ini", *MAKEFILES, *JUSTFILES)
        or file.endswith((".sh", ".bash", ".mk"))
        or ("." not in file and name(directory) in _SCRIPT_DIRECTORIES)
        or any(file in check.run for check in checks)
    )


def is_snapshot(path: str) -> bool:
    return path.endswith((".snap", ".snapshot", ".ambr", ".golden"))
