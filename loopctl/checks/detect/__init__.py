"""Finds the checks that a project already says must pass.

`ci` and `offers` gather its commands, and `ecosystems` adds the usual ones. `choose` takes one
for each piece of work, if `harm` knows it to be safe. `describe` adds what goes with each.
"""

from collections.abc import Sequence
from typing import NamedTuple

from loopctl.checks.detect import ci, describe, offers, setup
from loopctl.checks.detect.choose import Chooser
from loopctl.checks.detect.describe import Detected, focus_for
from loopctl.checks.detect.ecosystems import ECOSYSTEMS
from loopctl.checks.detect.layout import ProjectFiles
from loopctl.checks.detect.setup import Setup
from loopctl.shell import Read
from loopctl.shell.steps import steps

__all__ = ["Detected", "Detection", "detect", "focus_for", "given"]

_MOST_PACKAGES = 40
_MANIFESTS = "package.json composer.json pyproject.toml Cargo.toml Taskfile.y*ml tox.toml"
_HINTS = {"tests": "test", "lint": "lint", "types": "type", "format": "format", "build": "build"}


class Detection(NamedTuple):
    tables: list[Detected]  # in the policy's order, with those that are only shown
    setup: Setup | None = None
    left_out: tuple[tuple[str, str], ...] = ()  # CI's steps, each with the reason
    broken: tuple[str, ...] = ()  # files that did not parse
    unexamined: tuple[str, ...] = ()  # packages past the limit

    @property
    def checks(self) -> list[Detected]:
        return [check for check in self.tables if not check.objection]


def detect(paths: Sequence[str], read: Read) -> Detection:
    """`paths` are the repository's files, less those that git ignores."""
    files = ProjectFiles(paths, read, ECOSYSTEMS)
    examined, in_ci = files.packages[:_MOST_PACKAGES], ci.from_ci(files)
    for folder in {".", *(package.folder for package in examined)}:
        for path in files.find(_MANIFESTS, folder):
            files.document(path)  # which notes one that does not parse

    required = [*in_ci, *offers.from_pre_commit(files)]
    choice = Chooser(files, required, offers.from_tasks(files, examined), offers.usual(examined))
    return Detection(
        describe.tables(choice.chosen, choice.doubted, files),
        setup.find(choice.chosen, in_ci, files),
        tuple(choice.left_out(in_ci).items()),
        tuple(sorted(files.broken)),
        tuple(package.folder for package in files.packages[_MOST_PACKAGES:]),
    )


def given(commands: Sequence[str], read: Read) -> Detection:
    """Checks for the commands that a person gave, named after their tools, or else their words."""
    checks = []
    for command in commands:
        jobs = " ".join(step.job or "" for step in steps(command, ".", read))
        names = (name for text in (jobs, command) for name, hint in _HINTS.items() if hint in text)
        checks.append(Detected(next(names, "check"), command, focus=focus_for(command)))
    return Detection(describe.distinct(checks))
