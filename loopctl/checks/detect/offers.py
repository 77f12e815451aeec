"""The commands that a project names in pre-commit and in its task runners."""

import re
import shlex
from collections.abc import Iterator
from typing import Literal, NamedTuple

from loopctl.checks.detect.ecosystems import node_manager
from loopctl.checks.detect.layout import ProjectFiles
from loopctl.checks.detect.packages import Unit
from loopctl.shell import sessions, taskfiles
from loopctl.shell.taskfiles import TaskFile
from loopctl.system.documents import listed, table

# The tasks that may be checks, in order of preference.
_TASKS = (
    "format:check format-check check:format check-format fmt:check fmt-check prettier:check "
    "lint lint:check check:lint lint:ci eslint rubocop cs cs-check phpcs vet style flake8 "
    "typecheck type-check check-types check:types check:type test:types types tsc typing mypy "
    "phpstan analyse test tests test:ci test:run test:unit spec py check default "
    "format fmt prettier"
)
# Hooks whose id is not the start of their command.
_HOOKS = {
    "ruff": "ruff check",
    "ruff-check": "ruff check",
    "ruff-format": "ruff format",
    "black-jupyter": "black",
    "biome-check": "biome check",
    "biome-ci": "biome check",
    "fmt": "cargo fmt",
    "clippy": "cargo clippy",
    "go-fmt": "gofmt",
    "go-vet": "go vet",
    "golangci-lint-full": "golangci-lint",
}


class Offer(NamedTuple):
    """Text that may hold checks."""

    script: str
    folder: str
    source: Literal["ci", "hooks", "tasks", "usual"]
    objection: str = ""  # to where it stands
    names_tool: bool = False  # it says which tool, and the ecosystem says how that is run
    is_variant: bool = False  # by the name of its job
    job: str = "none"  # the offers of one job run in order, on the same files
    after: tuple[str, ...] = ()  # the jobs whose output it is given


def from_pre_commit(files: ProjectFiles) -> Iterator[Offer]:
    """pre-commit itself is no check: its hooks rewrite files, and it sees none that are new."""
    for repo in listed(files.document(".pre-commit-config.yaml").get("repos")):
        for hook in map(table, listed(table(repo).get("hooks"))):
            name, entry = hook.get("id"), hook.get("entry")
            if not isinstance(name, str) or hook.get("stages") in (["manual"], ["commit-msg"]):
                continue
            arguments = [str(a) for a in listed(hook.get("args")) if isinstance(a, str | int)]
            command = entry if isinstance(entry, str) else _HOOKS.get(name, shlex.quote(name))
            is_whole = command == entry and hook.get("pass_filenames") is False
            script = f"{command} {shlex.join(arguments)}"
            yield Offer(script, ".", "hooks", names_tool=not is_whole)


def from_tasks(files: ProjectFiles, units: list[Unit]) -> Iterator[Offer]:
    for folder in dict.fromkeys([".", *(unit.folder for unit in units)]):
        runners = list(_runners(files, folder, units))
        for name in _TASKS.split():
            for runner in (runner for runner, file in runners if name in file.tasks):
                command = re.sub(r"^(p?npm|yarn) run test$", r"\1 test", f"{runner} {name}")
                yield Offer(command, folder, "tasks", job=f"{folder} {command}")


def _runners(files: ProjectFiles, folder: str, units: list[Unit]) -> Iterator[tuple[str, TaskFile]]:
    read = files.read
    for unit in (unit for unit in units if unit.folder == folder):
        if unit.ecosystem.name == "node":
            yield f"{node_manager(unit)} run", taskfiles.package_json(read, folder)
        elif unit.ecosystem.name == "ruby":
            yield unit.ecosystem.launch(unit, "rake"), sessions.rake(read, folder)
    yield "composer", taskfiles.composer_json(read, folder)
    yield "make", taskfiles.makefile(read, folder)
    yield "just", taskfiles.justfile(read, folder)
    yield "task", taskfiles.taskfile(read, folder)
    yield "tox -e", sessions.tox(read, folder)
    yield "nox -s", sessions.nox(read, folder)


def from_manifests(units: list[Unit]) -> Iterator[Offer]:
    for unit in units:
        for command, has_sign in unit.usual():
            if has_sign:
                yield Offer(command, unit.folder, "usual")
