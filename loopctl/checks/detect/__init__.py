"""Find the checks that a project already has."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from loopctl.checks.detect import compiled, make, node, python
from loopctl.checks.detect.found import KINDS
from loopctl.checks.detect.prose import paths_without_prose
from loopctl.checks.detect.templates import focus_for

__all__ = ["Detected", "detect", "focus_for"]


class Detected(NamedTuple):
    name: str
    run: str
    paths: tuple[str, ...] = ()  # empty: every change concerns it
    focus: str | None = None


def detect(root: Path) -> list[Detected]:
    """The checks of the project at `root`, cheapest first."""
    found = [*python.find(root), *node.find(root), *compiled.cargo(root), *compiled.go(root)]
    found += make.find(root, found)
    found.sort(key=lambda check: KINDS.index(check.kind))
    paths = paths_without_prose(root) if found else ()
    kinds = Counter(check.kind for check in found)
    return [
        Detected(
            check.kind if kinds[check.kind] == 1 else f"{check.source}-{check.kind}",
            check.run,
            () if check.may_read_prose else paths,
            check.focus or focus_for(check.run),
        )
        for check in found
    ]
