"""Finds a repository's packages, and which files concern each."""

import re
from collections.abc import Iterator
from fnmatch import translate
from posixpath import dirname
from typing import NamedTuple

from loopctl.checks.detect.ecosystems import ECOSYSTEMS, Ecosystem
from loopctl.checks.detect.layout import Package, ProjectFiles, is_aside
from loopctl.shell.taskfiles import upwards

DEEPEST = 3


class Unit(NamedTuple):
    """A package, with its ecosystem."""

    ecosystem: Ecosystem
    package: Package

    @property
    def folder(self) -> str:
        return self.package.folder

    @property
    def manifests(self) -> str:
        return self.package.text(self.ecosystem.manifests)

    def covers(self, folder: str) -> bool:
        """Whether a command that is run here takes in the package in that folder."""
        if folder == self.folder:
            return True
        sign = self.ecosystem.workspace
        if sign is None or self.folder not in upwards(folder):
            return False
        return bool(re.search(sign, self.manifests + self.package.text("pnpm-workspace.yaml")))

    def usual(self) -> Iterator[tuple[str, bool]]:
        """Each of the ecosystem's commands as it is run here, and whether it has its sign."""
        for run, sign in self.ecosystem.usual:
            command = run if isinstance(run, str) else run(self.package)
            yield self.ecosystem.launch(self.package, command), sign(self.package)


def find(files: ProjectFiles) -> list[Unit]:
    """Outermost first."""
    patterns = {
        e.name: re.compile("|".join(map(translate, e.manifests.split()))) for e in ECOSYSTEMS
    }
    is_manifest = re.compile("|".join(pattern.pattern for pattern in patterns.values())).match
    paths = [
        p for p in files.paths if is_manifest(p.rpartition("/")[2]) and p.count("/") <= DEEPEST
    ]
    units = []
    for ecosystem in ECOSYSTEMS:
        own = (path for path in paths if patterns[ecosystem.name].match(path.rpartition("/")[2]))
        folders = {dirname(path) or "." for path in own}
        if ecosystem.name == "python" and files.find("*.py test*/*.py ruff.toml mypy.ini"):
            folders.add(".")  # it needs no manifest
        units += _units(files, ecosystem, [folder for folder in folders if _is_own(folder)])
    return sorted(units, key=lambda unit: len(list(upwards(unit.folder))))


def _is_own(folder: str) -> bool:
    return folder.isprintable() and not is_aside(folder)


def _units(files: ProjectFiles, ecosystem: Ecosystem, folders: list[str]) -> list[Unit]:
    units: list[Unit] = []
    for folder in sorted(folders, key=lambda folder: (folder != ".", folder)):
        outer = [unit for unit in units if unit.folder in upwards(folder)]
        if ecosystem.has_own_members or not any(unit.covers(folder) for unit in outer):
            units.append(Unit(ecosystem, Package(files, folder)))
            for unit in outer:
                unit.package.inner.append(folder)
    return units


def around(units: list[Unit], folder: str, language: str = "") -> Unit | None:
    """The innermost package that holds a folder."""
    fitting = [unit for unit in units if language in ("", unit.ecosystem.language)]
    return next((unit for at in upwards(folder) for unit in fitting if unit.folder == at), None)
