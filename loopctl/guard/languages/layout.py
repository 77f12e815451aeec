"""Which files and names the project's runners collect."""

import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from loopctl.core.policy import Check
from loopctl.guard import roles
from loopctl.guard.change import Read

_PYTEST_FILES = ("pytest.toml", "pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
_NEVER_ENTERED = {"node_modules", "venv", "build", "dist"}
_RUNNER = re.compile(r"\b(pytest|unittest|jest|vitest|mocha|go test|node --test)\b([^;&|]*)")


class Layout:
    """The runners' defaults, amended by pytest's settings and by the checks' own arguments."""

    def __init__(self, read: Read, checks: Sequence[Check]) -> None:
        self._read, self._checks = read, checks

    def collects(self, path: str) -> bool:
        *directories, name = path.split("/")
        match roles.language(path):
            case "python":
                patterns = self._pytest.get("python_files", ["test*.py", "*_test.py"])
                hidden = any(d in _NEVER_ENTERED or d.startswith(".") for d in directories[:1])
                named = any(fnmatchcase(name, roles.name(pattern)) for pattern in patterns)
                return named and not hidden
            case "go":
                hidden = any(p == "testdata" or p[0] in "._" for p in (*directories, name))
                return name.endswith("_test.go") and not hidden
        return "node_modules" not in directories

    def loses(self, old: str, new: str) -> bool:
        """Whether moving a test between these files takes it out of the runner's reach."""
        if old == new:
            return False
        if roles.language(old) == "javascript":
            suffixed = [bool(re.search(r"[._-](test|spec)\.[cm]?[jt]sx?$", p)) for p in (old, new)]
            if suffixed == [True, False] and "__tests__/" not in new:
                return True
        if roles.language(old) == "rust":  # cargo finds tests/x.rs, but no deeper file by itself
            crate, _, rest = f"/{new}".rpartition("/tests/")
            folder, nested, _ = rest.partition("/")
            if nested and posixpath.dirname(f"/{old}") == f"{crate}/tests":
                entries = (f"{folder}/main.rs", f"{folder}/mod.rs", f"{folder}.rs")
                return not any(self._read(f"{crate}/tests/{e}"[1:]) for e in entries)
        inside = [any(f"{p}/".startswith(f"{root}/") for root in self._roots) for p in (old, new)]
        return inside == [True, False]

    def is_test_function(self, name: str) -> bool:
        return _fits(name, self._pytest.get("python_functions", ["test"]))

    def is_test_class(self, name: str) -> bool:
        return _fits(name, self._pytest.get("python_classes", ["Test"]))

    @cached_property
    def unittest_only(self) -> bool:
        commands = " ".join(check.run for check in self._checks)
        return "unittest" in commands and "pytest" not in commands

    @cached_property
    def deselected(self) -> set[str]:
        """The pytest markers that a check's `-m` leaves out."""
        options = [*(check.run for check in self._checks), *self._pytest.get("addopts", [])]
        return set(re.findall(r"\bnot (\w+)", " ".join(options)))

    @cached_property
    def _roots(self) -> list[str]:
        given = [
            posixpath.normpath(posixpath.join(check.cwd, word.strip("'\"").removesuffix("...")))
            for check in self._checks
            for _, arguments in _RUNNER.findall(check.run)
            for word in arguments.split()
            if not word.startswith("-")
        ]
        return given + [posixpath.normpath(path) for path in self._pytest.get("testpaths", [])]

    @cached_property
    def _pytest(self) -> dict[str, list[str]]:
        for directory in dict.fromkeys([*(check.cwd for check in self._checks), "."]):
            for name in _PYTEST_FILES:
                path = posixpath.normpath(posixpath.join(directory, name))
                if "pytest" not in (source := self._read(path) or ""):
                    continue
                from loopctl.guard.languages.settings_files import entries, read_settings

                settings = read_settings(path, source) or {}
                found = {k[-1]: entries(v) for k, v in settings.items() if k[0] == "pytest"}
                if "testpaths" in found:
                    found["testpaths"] = [posixpath.join(directory, p) for p in found["testpaths"]]
                if found:
                    return found
        return {}


def _fits(name: str, patterns: list[str]) -> bool:
    return any(name.startswith(pattern) or fnmatchcase(name, pattern) for pattern in patterns)
