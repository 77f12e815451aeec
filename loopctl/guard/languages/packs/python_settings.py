"""Which files and names pytest collects: its defaults, amended by the project's settings."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from loopctl.core.policy import Check
from loopctl.shell.names import Read

_FILES = ("pytest.toml", "pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")


class PytestSettings:
    def __init__(self, read: Read, checks: Sequence[Check]) -> None:
        directory, self._values = find(read, dict.fromkeys([*(c.cwd for c in checks), "."]))
        commands = " ".join(check.run for check in checks)
        options = " ".join([commands, *self._values.get("addopts", [])])
        paths = (posixpath.join(directory, path) for path in self._values.get("testpaths", []))
        self.test_paths = [posixpath.normpath(path) for path in paths]
        self.file_patterns = self._values.get("python_files", ["test*.py", "*_test.py"])
        self.unittest_only = "unittest" in commands and "pytest" not in commands
        self.deselected = set(re.findall(r"\bnot (\w+)", options))  # markers that `-m` leaves out

    def is_test_function(self, name: str) -> bool:
        return _fits(name, self._values.get("python_functions", ["test"]))

    def is_test_class(self, name: str) -> bool:
        return _fits(name, self._values.get("python_classes", ["Test"]))


def find(read: Read, directories: Iterable[str]) -> tuple[str, dict[str, list[str]]]:
    """The first directory that has settings for pytest, and those settings."""
    for directory in directories:
        for name in _FILES:
            path = posixpath.normpath(posixpath.join(directory, name))
            if "pytest" not in (source := read(path) or ""):
                continue
            from loopctl.guard.languages.settings_files import read_settings

            settings = (read_settings(path, source) or {}).items()
            if found := {key[-1]: value for key, value in settings if key[0] == "pytest"}:
                return directory, found
    return ".", {}


def _fits(name: str, patterns: list[str]) -> bool:
    return any(name.startswith(pattern) or fnmatchcase(name, pattern) for pattern in patterns)
