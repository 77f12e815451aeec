"""Make targets that add something to the checks already found."""

import re
from pathlib import Path

from loopctl.checks.detect.found import Found, is_unfit
from loopctl.checks.detect.legacy import Target, makefile

_TARGETS = {
    "lint": ("lint",),
    "types": ("typecheck", "type-check"),
    "tests": ("test", "tests", "check"),
}
_PROGRAMS = re.compile(
    r"\b(?:pytest|unittest|ruff|mypy|go (?:test|vet)|cargo (?:test|clippy)|npm|pnpm|yarn)\b"
)


def find(root: Path, others: list[Found]) -> list[Found]:
    targets = makefile(root).targets
    covered = {program for other in others for program in _PROGRAMS.findall(other.run)}
    found = []
    for kind, names in _TARGETS.items():
        if not (name := next((name for name in names if name in targets), None)):
            continue
        recipe = _whole_recipe(name, targets)
        opaque = re.search(r"\$[({]|\b(?:tox|nox|npx|node_modules)\b", recipe)
        repeats = covered.intersection(_PROGRAMS.findall(recipe)) or (
            opaque and any(other.kind == kind for other in others)
        )
        if not repeats and not is_unfit(recipe):
            found.append(Found("make", kind, f"make {name}", may_read_prose=True))
    return found


def _whole_recipe(name: str, targets: dict[str, Target]) -> str:
    names = [name]
    for current in names:
        names += [need for need in targets[current].needs if need in targets and need not in names]
    return "\n".join(line for current in names for line in targets[current].recipe)
