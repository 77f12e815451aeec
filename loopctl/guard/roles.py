"""What a file is to the guard, judged without a parser."""

import re
from collections.abc import Sequence

from loopctl.core.policy import Check
from loopctl.guard.change import FileChange
from loopctl.guard.language_table import EXTENSIONS, IN_TESTS, LANGUAGES, NAMED_AS_TEST
from loopctl.shell.names import JUSTFILES, MAKEFILES, TASKFILES

_FIXTURE_DIRECTORIES = {"fixture", "fixtures", "__fixtures__", "testdata"}
# Others' code, whose tests the project does not run.
_VENDORED = r"^vendor/|(^|/)(node_modules|third[-_]?party)/|/(googletest|gtest-)[-\d.]*/"
_TASK_FILES = {
    *("package.json", "composer.json", "tox.ini", "tox.toml", "noxfile.py"),
    *(*TASKFILES, *MAKEFILES, *JUSTFILES),
}
_SCRIPT_DIRECTORIES = {"", "bin", "ci", "hack", "script", "scripts", "tools"}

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
    return EXTENSIONS.get(extension) if dot else None


def in_test_directory(path: str) -> bool:
    return bool(re.search(IN_TESTS, path))


def is_fixture(path: str) -> bool:
    return not _FIXTURE_DIRECTORIES.isdisjoint(path.split("/")[:-1]) and not named_as_test(path)


def named_as_test(path: str) -> bool:
    return bool(re.search(NAMED_AS_TEST, name(path)))


def has_test_path(path: str) -> bool:
    return named_as_test(path) or in_test_directory(path)


def is_test_code(change: FileChange) -> bool:
    """Whether either side may hold tests, their helpers or their set-up."""
    files = LANGUAGES.get(language(change.path) or "")
    if not files or re.search(_VENDORED, change.path):
        return False
    both = f"\n{change.before}\n{change.after}"
    has_sign = any(sign in both for sign in files.test_signs)
    return has_sign or bool(re.search(files.test_paths, change.path))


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
        file in _TASK_FILES
        or file.endswith((".sh", ".bash", ".mk"))
        or ("." not in file and name(directory) in _SCRIPT_DIRECTORIES)
        or any(file in check.run for check in checks)
    )


def is_snapshot(path: str) -> bool:
    return path.endswith((".snap", ".snapshot", ".ambr", ".golden"))
