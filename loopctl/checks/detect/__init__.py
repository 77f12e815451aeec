"""Finds the checks that a project already says must pass.

`ci` and `offers` gather its commands, and `ecosystems` adds the usual ones. `choose` takes one
for each piece of work, if `harm` knows it to be safe. `describe` adds what goes with each.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from loopctl.checks.detect import ci, describe, offers, packages, setup
from loopctl.checks.detect.choose import Chooser
from loopctl.checks.detect.describe import Detected
from loopctl.checks.detect.layout import ProjectFiles
from loopctl.checks.detect.setup import Setup
from loopctl.checks.detect.templates import focus_for
from loopctl.shell.names import Read
from loopctl.shell.steps import steps

__all__ = ["Detected", "Detection", "Setup", "detect", "focus_for", "given"]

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
    files = ProjectFiles(paths, read)
    units = packages.find(files)
    examined = units[:_MOST_PACKAGES]
    for folder in {".", *(unit.folder for unit in examined)}:
        for path in files.find(_MANIFESTS, folder):
            files.document(path)  # which notes one that does not parse

    chooser, in_ci = Chooser(files, units), ci.from_ci(files)
    chooser.consider([*in_ci, *offers.from_pre_commit(files)])
    chooser.consider(offers.from_tasks(files, examined))
    chooser.consider(offers.from_manifests(examined))
    chooser.finish()

    return Detection(
        describe.checks(chooser),
        setup.find(chooser, in_ci),
        tuple(chooser.left_out(in_ci).items()),
        tuple(sorted(files.broken)),
        tuple(unit.folder for unit in units[_MOST_PACKAGES:]),
    )


def given(commands: Sequence[str], read: Read) -> Detection:
    """Checks for the commands that a person gave, named after their tools, or else their words."""
    checks = []
    for command in commands:
        jobs = " ".join(step.job or "" for step in steps(command, ".", read))
        names = (
            name for text in (jobs, command) for name in _HINTS if re.search(_HINTS[name], text)
        )
        checks.append(Detected(next(names, "check"), command, focus=focus_for(command)))
    return Detection(describe.distinct(checks))
