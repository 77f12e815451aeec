"""Writes a step from a project's CI or scripts as a command that stands by itself."""

import re
import shlex
from collections.abc import Sequence

from loopctl.checks.detect.ci import KEPT_VARIABLE
from loopctl.checks.detect.layout import Package
from loopctl.checks.detect.packages import Unit
from loopctl.checks.detect.python import flake8_exclusion
from loopctl.shell.launchers import ASSIGNMENT, launches
from loopctl.shell.steps import Step

# Launchers that choose the environment, and so stay.
_ENVIRONMENTS = {
    *("uv run", "uvx", "poetry run", "pdm run", "pipenv run", "hatch run", "pixi run"),
    *("npx", "pnpm exec", "bunx", "bundle exec", "composer exec", "go tool", "php"),
}

_JVM = (
    (r" (?:clean|-X|--scan|--no-daemon|-U|--refresh-dependencies|--rerun-tasks)(?= )", ""),
    (r" (?:install|package)(?= )", " verify"),  # `install` would write outside the project
)
# What suits CI and not a working tree: each tool's patterns, and what takes their place.
_EDITS = {
    "pytest": (
        (r" --(?:junit-?xml|cov(?:-report|-config|-branch|-append)?)(?:[= ][^- ]\S*)?(?= )", ""),
    ),
    "unittest": ((r"^ test(?!.* --no-?input )", " test --noinput"),),
    "ruff": ((r" --output-format[= ]\S+", ""),),
    "phpunit": ((r" --coverage-(?:text|(?:clover|html|xml|cobertura)[= ]\S+)", ""),),
    "phpstan": ((r" --error-format[= ]\S+", ""),),
    "psalm": ((r" --(?:shepherd|output-format[= ]\S+)", ""),),
    "phpcs": ((r" --report[= ]\S+", ""),),
    "rubocop": ((r" (?:-f|--format)[= ]\S+", ""),),
    "go": ((r" --?(?:json|(?:coverprofile|covermode|coverpkg)[= ]\S+)(?= )", ""),),
    "jest": ((r" --coverage(?= )", ""),),
    "vitest": ((r" --coverage(?= )", ""),),
    "cargo": ((r"^ test(?!.* --no-fail-fast )", " test --no-fail-fast"),),
    "tsc": ((r"^(?!.* (?:--noEmit|-b|--build) )", " --noEmit"),),
    # With --no-build it would test the last build, and not these files.
    "dotnet": (
        (r" --no-(?:build|restore)(?= )", ""),
        (r" '?(?:--logger|-l|--results-directory|--collect)[ :=]\S+", ""),
    ),
    "surefire": _JVM,
    "gradle": _JVM,
    "spotless": _JVM,
    "checkstyle": _JVM,
}


def as_written(step: Step, below: list[Step], variables: Sequence[str], python: Unit | None) -> str:
    """For a step that starts a script or a task. CI may have had Python's environment active."""
    words = _quoted(step, step.words[_first(step) :])
    in_need = [each for each in below if _needs_python_environment(each)]
    if python and in_need:
        launched = python.ecosystem.launch(python.package, in_need[0].program).split()
        words = launched[:-1] + words
    return " ".join([*_variables(step, variables), *words])


def _needs_python_environment(step: Step) -> bool:
    is_python = step.tool is not None and step.tool.language == "python"
    has_path = any("/" in word for word in step.words[_first(step) : _first(step) + 1])
    return is_python and not has_path and not _ENVIRONMENTS.intersection(step.via)


def alone(step: Step, arguments: list[str], variables: Sequence[str], unit: Unit | None) -> str:
    """For a tool's own step, which until now had its task runner's or CI's PATH."""
    # A space within a word is hidden meanwhile, so that no edit takes half of the word.
    given = " ".join(["", *(word.replace(" ", "\0") for word in _quoted(step, arguments)), ""])
    for pattern, replacement in _EDITS.get(step.tool.name if step.tool else "", ()):
        given = re.sub(pattern, replacement, given)
    return " ".join(
        [*_variables(step, variables), _head(step, unit, given.rstrip().replace("\0", " "))]
    )


def _head(step: Step, unit: Unit | None, arguments: str) -> str:
    names = [launch.name for launch in launches(step.words)]
    program = step.words[step.start]
    has_path = "/" in program and "python" not in names and not re.match(r"\.?v?env/|/", program)
    if not unit or has_path or _ENVIRONMENTS.intersection(names):
        return " ".join(_quoted(step, step.words[_first(step) : step.start + 1])) + arguments
    (name,) = _quoted(step, [program if program.endswith(".py") else step.program])
    if program.endswith(".py"):
        name = f"python {name}"
    elif "python" in names or "coverage run" in names:
        name = f"python -m {name}"  # which also lets it import from the current folder
    package = unit.package if unit.folder == step.cwd else Package(unit.package.files, step.cwd)
    lints_all = all(word == "." or word.startswith("-") for word in arguments.split())
    if step.program == "flake8" and lints_all and "exclude" not in arguments:
        arguments += flake8_exclusion(package)
    return unit.ecosystem.launch(package, name + arguments)


def _first(step: Step) -> int:
    """Past the variables, and such launchers as `time`."""
    kept = (each for each in launches(step.words) if not each.transparent)
    return next((each.start for each in kept if each.name != "cross-env"), step.start)


def _variables(step: Step, inherited: Sequence[str]) -> list[str]:
    """A step's own are kept whatever their names, unless they rest on other variables."""
    own = [word for word in step.words[: step.start] if ASSIGNMENT.match(word)]
    chosen = [word for word in inherited if KEPT_VARIABLE.fullmatch(word.partition("=")[0])] + own
    values = dict(word.split("=", 1) for word in chosen if not re.search("[$`]", word))
    return [f"{name}={shlex.quote(value)}" for name, value in values.items()]


def _quoted(step: Step, words: Sequence[str]) -> list[str]:
    """A word that had no quotes gets none, so that the shell still expands `*`."""
    bare = step.command.node.source.split()
    is_safe = re.compile(r"[\w@%+=:,./*?{}\[\]^-]+").fullmatch
    return [word if word in bare and is_safe(word) else shlex.quote(word) for word in words]
