"""Writes a step from a project's CI or scripts as a command that stands by itself."""

import re
import shlex
from collections.abc import Sequence

from loopctl.checks.detect.layout import Package, ProjectFiles
from loopctl.checks.detect.python import flake8_exclusion
from loopctl.shell.steps import Step

# Launchers that choose the environment, and so stay.
_ENVIRONMENTS = {
    *("uv run", "uvx", "poetry run", "pdm run", "pipenv run", "hatch run", "pixi run"),
    *("npx", "pnpm exec", "bunx", "bundle exec", "composer exec", "go tool", "php"),
}


def as_written(step: Step, files: ProjectFiles) -> str:
    """For a step that starts a script or a task. CI may have had Python's environment active."""
    words = quoted(step, step.words[_first(step) :])
    in_need = next(filter(_needs_python_environment, step.below), None)
    if in_need and (python := files.package_around(step.cwd, "python")):
        words = python.launch(in_need.program).split()[:-1] + words
    return " ".join(words)


def _needs_python_environment(step: Step) -> bool:
    if not step.tool or step.tool.language != "python":
        return False
    return "/" not in step.words[_first(step)] and not _ENVIRONMENTS.intersection(step.via)


def alone(step: Step, arguments: list[str], files: ProjectFiles) -> str:
    """A tool's own step with these arguments, less what suits only CI."""
    # A space within a word is hidden meanwhile, so that no edit takes half of the word.
    given = " ".join(["", *(word.replace(" ", "\0") for word in quoted(step, arguments)), ""])
    for pattern, replacement in step.tool.edits if step.tool else ():
        given = re.sub(pattern, replacement, given)
    return launched(step, [word.replace("\0", " ") for word in given.split(" ") if word], files)


def launched(step: Step, arguments: list[str], files: ProjectFiles) -> str:
    """Until now the tool had its task runner's or CI's PATH. The `arguments` are quoted."""
    language = step.tool.language if step.tool else ""
    package = files.package_around(step.cwd, language) if language else None
    names, program = [launch.name for launch in step.launches], step.words[step.start]
    has_path = "/" in program and "python" not in names and not re.match(r"\.?v?env/|/|\$", program)
    if not package or has_path or _ENVIRONMENTS.intersection(names):
        return " ".join(quoted(step, step.words[_first(step) : step.start + 1]) + arguments)
    if program.endswith(".py"):
        start = ["python", *quoted(step, [program])]
    elif "python" in names or "coverage run" in names:
        start = ["python", "-m", step.program]  # which also lets it import from the current folder
    else:
        start = [step.program]
    if package.folder != step.cwd:
        package = Package(files, step.cwd, package.ecosystem)
    command = " ".join(start + arguments)
    lints_all = all(word == "." or word.startswith("-") for word in arguments)
    if step.program == "flake8" and lints_all and "exclude" not in command:
        command += flake8_exclusion(package)
    return package.launch(command)


def _first(step: Step) -> int:
    """Past the variables, and such launchers as `time`."""
    kept = (each for each in step.launches if not each.transparent)
    return next((each.start for each in kept if each.name != "cross-env"), step.start)


def assignments(variables: Sequence[str]) -> str:
    """To go before a command, less those that rest on other variables."""
    values = dict(word.split("=", 1) for word in variables if not re.search("[$`]", word))
    return "".join(f"{name}={shlex.quote(value)} " for name, value in values.items() if value)


def quoted(step: Step, words: Sequence[str]) -> list[str]:
    """A word that had no quotes gets none, so that the shell still expands `*`."""
    bare = step.source.split()
    is_safe = re.compile(r"[\w@%+=:,./*?{}\[\]^-]+").fullmatch
    return [word if word in bare and is_safe(word) else shlex.quote(word) for word in words]
