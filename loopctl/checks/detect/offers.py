"""The commands that a project names in pre-commit and in its task runners."""

import re
import shlex
from collections.abc import Iterator
from typing import Literal, NamedTuple

from loopctl.checks.detect.ecosystems import node_manager
from loopctl.checks.detect.layout import Package, ProjectFiles
from loopctl.shell import sessions, taskfiles
from loopctl.system.documents import listed, table

# The tasks that may be checks, in order of preference.
_TASKS = (
    "format:check format-check check:format check-format fmt:check fmt-check prettier:check "
    "lint lint:check check:lint lint:ci eslint rubocop cs cs-check phpcs vet style flake8 "
    "typecheck type-check check-types check:types check:type test:types types tsc typing mypy "
    "phpstan analyse test tests test:ci test:run test:unit spec py check default "
    "format fmt prettier"
)
_RUNNERS = {
    "composer": taskfiles.composer_json,
    "make": taskfiles.makefile,
    "just": taskfiles.justfile,
    "task": taskfiles.taskfile,
    "tox -e": sessions.tox,
    "nox -s": sessions.nox,
}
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
    variables: tuple[str, ...] = ()  # NAME=value, from the steps before and above it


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


def from_tasks(files: ProjectFiles, packages: list[Package]) -> Iterator[Offer]:
    for folder in dict.fromkeys([".", *(package.folder for package in packages)]):
        here = {each.ecosystem.name: each for each in packages if each.folder == folder}
        runners = {}
        if node := here.get("node"):
            runners[f"{node_manager(node)} run"] = taskfiles.package_json(files.read, folder)
        if ruby := here.get("ruby"):
            runners[ruby.launch("rake")] = sessions.rake(files.read, folder)
        runners |= {runner: reader(files.read, folder) for runner, reader in _RUNNERS.items()}
        for name in _TASKS.split():
            for runner in (runner for runner, file in runners.items() if name in file.tasks):
                command = re.sub(r"^(p?npm|yarn) run test$", r"\1 test", f"{runner} {name}")
                yield Offer(command, folder, "tasks", job=f"{folder} {command}")


def usual(packages: list[Package]) -> Iterator[Offer]:
    for package in packages:
        for command, has_sign in package.ecosystem.usual(package):
            if has_sign:
                yield Offer(package.launch(command), package.folder, "usual")
