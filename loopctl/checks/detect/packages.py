"""Finds a repository's packages, and which files concern each."""

import re
from collections.abc import Iterator
from posixpath import dirname

from loopctl.checks.detect.ecosystems import ECOSYSTEMS, Ecosystem
from loopctl.checks.detect.layout import Package, ProjectFiles, is_aside
from loopctl.shell.taskfiles import upwards

_DEEPEST = 3


class Unit(Package):
    """A package, with its ecosystem."""

    def __init__(self, files: ProjectFiles, folder: str, ecosystem: Ecosystem) -> None:
        super().__init__(files, folder)
        self.ecosystem = ecosystem

    def covers(self, folder: str) -> bool:
        """Whether a command that is run here takes in the package in that folder."""
        sign = self.ecosystem.workspace
        if folder == self.folder or sign is None or self.folder not in upwards(folder):
            return folder == self.folder
        return bool(re.search(sign, self.text(f"{self.ecosystem.manifests} pnpm-workspace.yaml")))

    def usual(self) -> Iterator[tuple[str, bool]]:
        """Each of the ecosystem's commands as it is run here, and whether it has its sign."""
        for run, sign in self.ecosystem.usual:
            command = run if isinstance(run, str) else run(self)
            yield self.ecosystem.launch(self, command), sign(self)


def find(files: ProjectFiles) -> list[Unit]:
    """Outermost first."""
    units = [unit for ecosystem in ECOSYSTEMS for unit in _units(files, ecosystem)]
    return sorted(units, key=lambda unit: len(list(upwards(unit.folder))))


def _units(files: ProjectFiles, ecosystem: Ecosystem) -> list[Unit]:
    manifests = files.find(" ".join(f"**/{name}" for name in ecosystem.manifests.split()))
    folders = {dirname(path) or "." for path in manifests if path.count("/") <= _DEEPEST}
    if ecosystem.name == "python" and files.find("*.py test*/*.py ruff.toml mypy.ini"):
        folders.add(".")  # it needs no manifest
    units: list[Unit] = []
    for folder in sorted(folders, key=lambda folder: (folder != ".", folder)):
        outer = [unit for unit in units if unit.folder in upwards(folder)]
        is_covered = not ecosystem.has_own_members and any(unit.covers(folder) for unit in outer)
        if folder.isprintable() and not is_aside(folder) and not is_covered:
            units.append(Unit(files, folder, ecosystem))
            for unit in outer:
                unit.inner.append(folder)
    return units


def around(units: list[Unit], folder: str, language: str = "") -> Unit | None:
    """The innermost package that holds a folder."""
    fitting = [unit for unit in units if language in ("", unit.ecosystem.language)]
    return next((unit for at in upwards(folder) for unit in fitting if unit.folder == at), None)
