"""Writes a step from a project's CI or scripts as a command that stands by itself."""

import re
import shlex
from collections.abc import Sequence

from loopctl.checks.detect import packages
from loopctl.checks.detect.layout import Package
from loopctl.checks.detect.packages import Unit
from loopctl.checks.detect.python import flake8_exclusion
from loopctl.shell.launchers import launches
from loopctl.shell.steps import Step

# Launchers that choose the environment, and so stay.
_ENVIRONMENTS = {
    *("uv run", "uvx", "poetry run", "pdm run", "pipenv run", "hatch run", "pixi run"),
    *("npx", "pnpm exec", "bunx", "bundle exec", "composer exec", "go tool", "php"),
}


def as_written(step: Step, below: list[Step], variables: Sequence[str], units: list[Unit]) -> str:
    """For a step that starts a script or a task. CI may have had Python's environment active."""
    words = quoted(step, step.words[_first(step) :])
    in_need = [each for each in below if _needs_python_environment(each)]
    if in_need and (python := packages.around(units, step.cwd, "python")):
        launched = python.ecosystem.launch(python, in_need[0].program).split()
        words = launched[:-1] + words
    return " ".join([*_assignments(variables), *words])


def _needs_python_environment(step: Step) -> bool:
    is_python = step.tool is not None and step.tool.language == "python"
    has_path = any("/" in word for word in step.words[_first(step) : _first(step) + 1])
    return is_python and not has_path and not _ENVIRONMENTS.intersection(step.via)


def edited(step: Step, arguments: list[str]) -> list[str]:
    """Quoted, and less what suits only CI."""
    # A space within a word is hidden meanwhile, so that no edit takes half of the word.
    given = " ".join(["", *(word.replace(" ", "\0") for word in quoted(step, arguments)), ""])
    for pattern, replacement in step.tool.edits if step.tool else ():
        given = re.sub(pattern, replacement, given)
    return [word.replace("\0", " ") for word in given.split(" ") if word]


def alone(step: Step, arguments: list[str], variables: Sequence[str], units: list[Unit]) -> str:
    """For a tool's own step, which until now had its task runner's or CI's PATH."""
    language = step.tool.language if step.tool else ""
    unit = packages.around(units, step.cwd, language) if language else None
    return " ".join([*_assignments(variables), _launched(step, unit, " ".join(["", *arguments]))])


def _launched(step: Step, unit: Unit | None, arguments: str) -> str:
    names = [launch.name for launch in launches(step.words)]
    program = step.words[step.start]
    has_path = "/" in program and "python" not in names and not re.match(r"\.?v?env/|/|\$", program)
    if not unit or has_path or _ENVIRONMENTS.intersection(names):
        return " ".join(quoted(step, step.words[_first(step) : step.start + 1])) + arguments
    (name,) = quoted(step, [program if program.endswith(".py") else step.program])
    if program.endswith(".py"):
        name = f"python {name}"
    elif "python" in names or "coverage run" in names:
        name = f"python -m {name}"  # which also lets it import from the current folder
    package = unit if unit.folder == step.cwd else Package(unit.files, step.cwd)
    lints_all = all(word == "." or word.startswith("-") for word in arguments.split())
    if step.program == "flake8" and lints_all and "exclude" not in arguments:
        arguments += flake8_exclusion(package)
    return unit.ecosystem.launch(package, name + arguments)


def _first(step: Step) -> int:
    """Past the variables, and such launchers as `time`."""
    kept = (each for each in launches(step.words) if not each.transparent)
    return next((each.start for each in kept if each.name != "cross-env"), step.start)


def _assignments(variables: Sequence[str]) -> list[str]:
    """Less those that rest on other variables."""
    values = dict(word.split("=", 1) for word in variables if not re.search("[$`]", word))
    return [f"{name}={shlex.quote(value)}" for name, value in values.items() if value]


def quoted(step: Step, words: Sequence[str]) -> list[str]:
    """A word that had no quotes gets none, so that the shell still expands `*`."""
    bare = step.command.node.source.split()
    is_safe = re.compile(r"[\w@%+=:,./*?{}\[\]^-]+").fullmatch
    return [word if word in bare and is_safe(word) else shlex.quote(word) for word in words]
