"""Finds the checks that a project already says must pass.

`ci` and `offers` gather its commands, and `ecosystems` adds the usual ones. `choose` takes one
for each piece of work, with `harm` ruling some out. `describe` adds what goes with each.
"""

from collections.abc import Sequence
from typing import NamedTuple

from loopctl.checks.detect import ci, describe, offers, packages
from loopctl.checks.detect.choose import Chooser
from loopctl.checks.detect.describe import Detected
from loopctl.checks.detect.layout import ProjectFiles
from loopctl.checks.detect.templates import focus_for
from loopctl.shell.names import Read

__all__ = ["MOST_PACKAGES", "Detected", "Detection", "detect", "focus_for"]

MOST_PACKAGES = 40
_MANIFESTS = "package.json composer.json pyproject.toml Cargo.toml Taskfile.y*ml tox.toml"


class Detection(NamedTuple):
    checks: list[Detected]
    left_out: tuple[tuple[str, str], ...] = ()  # CI's steps, each with the reason
    broken: tuple[str, ...] = ()  # files that did not parse
    unexamined: tuple[str, ...] = ()  # packages past the limit


def detect(paths: Sequence[str], read: Read) -> Detection:
    """`paths` are the repository's files, less those that git ignores."""
    files = ProjectFiles(paths, read)
    units = packages.find(files)
    examined = units[:MOST_PACKAGES]
    for folder in {".", *(unit.folder for unit in examined)}:
        for path in files.find(_MANIFESTS, folder):
            files.document(path)  # which notes one that does not parse
        for path in files.find("pom.xml", folder):
            files.is_xml(path)

    chooser = Chooser(files, units)
    chooser.consider([*ci.from_ci(files), *offers.from_pre_commit(files)])
    chooser.consider(offers.from_tasks(files, examined))
    chooser.consider(offers.from_manifests(examined))
    chooser.finish()

    checks = describe.checks(chooser)
    taken = {candidate.run for candidate in chooser.selection.chosen}
    left_out = tuple(
        (step, why) for step, why in chooser.reasons.items() if why and step not in taken
    )
    unexamined = tuple(unit.folder for unit in units[MOST_PACKAGES:])
    return Detection(checks, left_out, tuple(sorted(files.broken)), unexamined)
