"""Which file of the repository a coverage file means by a name. Doubt is no file."""

import os
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from loopctl.checks.coverage.sources import is_code
from loopctl.shell import disk
from loopctl.workspace import trees
from loopctl.workspace.repo import Repo

_DEPENDENCY = r"(?:^|/)(?:\.cargo/registry|site-packages|node_modules)/"
_GO_MODULE = r'(?m)^\s*module\s+"?([^\s"]+)'


class Locator:
    """Each answer is a path from the repository's root."""

    def __init__(self, repo: Repo, tree: str, cwd: str) -> None:
        self._repo, self._tree, self.cwd = repo, tree, cwd
        self._here = f"{os.path.relpath(cwd, repo.root)}/".removeprefix("./")

    def bases(self, report: str) -> list[str]:
        """Names start from the project that wrote the report, as in web/reports/coverage/."""
        above = (str(each) for each in Path(report).parents if each.is_relative_to(self.cwd))
        return [*above, self.cwd, self._repo.root]

    def by_path(self, name: str, bases: Sequence[str]) -> str | None:
        if re.search(_DEPENDENCY, name.removeprefix(f"{self._repo.root}/")):
            return None
        # A container's directory may come before the path.
        parts = name.split("/")
        for tail in ("/".join(parts[start:]) for start in range(len(parts))):
            for base in bases:
                if os.path.isfile(file := os.path.join(base, tail)):
                    return os.path.relpath(os.path.realpath(file), self._repo.root)
        return None

    def by_roots(self, name: str, roots: Sequence[str], bases: Sequence[str]) -> str | None:
        """Cobertura names a file from one of several roots, and does not say which."""
        found = {self.by_path(os.path.join(root, name), bases) for root in roots or [""]}
        return _only([path for path in found if path])

    def by_import(self, name: str, bases: Sequence[str]) -> str | None:
        """Go names a file by its module, and then by its path from that module's go.mod."""
        if not self._go_modules or os.path.isabs(name):
            return self.by_path(name, bases)
        found = [
            path
            for folder, module in self._go_modules.items()
            if name.startswith(f"{module}/")
            if (path := os.path.join(folder, name.removeprefix(f"{module}/"))) in self._files
        ]
        return _only([path for path in found if path.startswith(self._here)] or found)

    def by_package(self, name: str, report: str) -> str | None:
        """JaCoCo names a file by its package."""
        namesakes = [p for p in self._files if f"/{p}".endswith(f"/{name}") and is_code(p)]
        for folder in self._jacoco_folders(report):
            if there := [path for path in namesakes if path.startswith(folder)]:
                return _only(there)
        return None

    def _jacoco_folders(self, report: str) -> list[str]:
        """Where the report's sources may be, narrowest first."""
        path = os.path.relpath(report, self._repo.root)
        module = re.match(r"(.*/|)(?:target|build)/", path)
        # These are Maven's and Gradle's names for a report on several modules.
        if not module or re.search("aggregate|CodeCoverageReport", path[module.end() :]):
            return [self._here, ""]
        return [f"{module[1]}src/", module[1]]

    @cached_property
    def _files(self) -> dict[str, trees.Entry]:
        return trees.files(self._repo, self._tree)

    @cached_property
    def _go_modules(self) -> dict[str, str]:
        """Their names, by folder."""
        read = disk.reader(self._repo.root)
        paths = (path for path in self._files if os.path.basename(path) == "go.mod")
        named = ((path, re.search(_GO_MODULE, read(path) or "")) for path in paths)
        return {os.path.dirname(path): module[1] for path, module in named if module}


def _only(paths: Sequence[str]) -> str | None:
    return paths[0] if len(paths) == 1 else None
