"""Tells a machine that cannot run a check from a check that failed."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence

from loopctl.checks.coverage.reach import steps_of
from loopctl.checks.execute import Exit, Shell, tail
from loopctl.core.evidence import Failure
from loopctl.core.policy import POLICY_FILE, Check
from loopctl.shell.launchers import past_assignments
from loopctl.shell.steps import Step
from loopctl.system.text import one_line
from loopctl.workspace import trees
from loopctl.workspace.repo import upwards

_MAX_SEARCHED_BYTES, _MOST_SEARCHED_FILES = 2**20, 200
_LAST_BYTES = 2000  # an obstacle ends a run, so it is named at the end
_LOCAL_PROGRAMS = (".venv/bin", "node_modules/.bin")
_YARN_STATE = "node_modules state file"  # Yarn 2 and later miss it before they look for a program

_NAME = r"([^\s:'\"`]+)"
_SHELL = r"(?:^|[\s/])(?:ba|da|a|z)?sh: (?:line )?(?:\d+: )?"
# What launchers add when the program that they started has failed.
_AFTERWORD = (
    r"(?i)^\W*$|^\W*(?:npm|nx|yarn|warn|info|hint|error +(?:run|command|\S+#))\b"
    r"|ELIFECYCLE|ERR_PNPM"
    r"|\b127\b|\bexit(?:ed| status| code)|^g?make\S*: |^ *(?:Tasks|Cached|Time|Failed.*):"
    r"|^\S+:$|^- \S+:\S+$|^\S+ \S+: Failed$|^(?:See|Run) 'docker|podman"
    r"|^If it's at a non-standard location.*DOCKER_HOST"  # Compose 1
)
# A shell's complaint. A program may survive it, and then fail for a reason of its own.
_NOT_FOUND = (
    rf"{_SHELL}(?:exec: )?{_NAME}: (?:command )?not found$",
    rf"{_SHELL}{_NAME}: No such file or directory$",
    rf"^\S+: (?:line )?\d+: (?:exec: )?{_NAME}: (?:command )?not found$(?=[\s\S]*\b127\b)",
)
# How launchers say it. Many of them hide exit code 127.
_NOT_LAUNCHED = (
    rf"^g?make\S*: {_NAME}: (?:No such file or directory|Command not found)(?=\n.*Error 127)",
    rf"^\S*env: ['\u2018]?{_NAME}['\u2019]: No such file or directory$",
    rf"^\S*python[\d.]*: No module named {_NAME}$",
    rf"(?i:^(?:zsh:\d*: |bundler: )?command not found): {_NAME}$",  # also Yarn and Poetry
    rf'(?:^error|ERR_PNPM\w+)\s+Command "{_NAME}" not found',
    rf'^npm (?:error|ERR!) npx canceled due to missing packages.*\["{_NAME}@',
    rf"^error: Failed to spawn: `?{_NAME}",  # uv
    rf"^Usage Error: Couldn't find the ({_YARN_STATE})",
    rf"^error: no such (?:sub)?command: `{_NAME}`",  # Cargo
    rf"^error: 'cargo-{_NAME}' is not installed for the toolchain",
    rf"^\[PdmUsageError\]: Command '{_NAME}' is not found",
    rf"^Error: the command {_NAME} .*could not be found within PATH",  # Pipenv
    rf"^Executable `{_NAME}` not found$",  # pre-commit
    rf"^nox > Program {_NAME} not found",
    rf"^\S+: failed with {_NAME} is not allowed, use allowlist_externals",  # tox
    rf'"{_NAME}": executable file not found in \$PATH',  # Task, and container engines
)
# What an engine's client prints, and what libraries raise, when no engine answers.
_ENGINE_CLIENT = (
    r"(?i)^(?:docker: |error: |unable to get image \S+: )?(?:cannot connect to the docker daemon"
    r"|failed to connect to the docker api|cannot connect to podman|unable to connect to podman"
    r"|error during connect: |(?:got )?permission denied while trying to connect to the docker"
    r"|couldn't connect to docker daemon|error response from daemon: docker desktop is).*"
)
_ENGINE_LIBRARY = (
    r"DockerException: Error while fetching server API version"
    # Testcontainers. Jest leaves out the error's type, and Maven shortens it.
    r"|(?:(?m:^) *|(?:Exception|Error): |IllegalState )"
    r"(?:Could not find a (?:valid Docker environment|working container runtime)"
    r"|Previous attempts to find a Docker environment failed)"
)


def find(shell: Shell, done: Exit, failures: Sequence[Failure], cwd: str = ".") -> str | None:
    """What kept the check from judging, with the remedy. `failures` are those of a known tool."""
    if said := _stopped_engine(done, failures):
        return f"no container engine answers ({one_line(said, 160)}). Start it."
    if not failures and (missing := _missing(shell, done)):
        return _missing_note(*missing, shell.repo.path(cwd))
    return None


def _missing_note(program: str, said: str, directory: str) -> str:
    remedy = "Install it, or correct `run` in the policy."
    if program == _YARN_STATE:
        remedy = "Run `yarn install`."
    elif local := _local_copy(program, directory):
        remedy = f"It exists as `{one_line(local, 160)}`: call it by that path."
    return f"a program is missing ({said}). {remedy}"


def _local_copy(program: str, directory: str) -> str | None:
    """Where the project has installed it, off PATH, as a path from `directory`."""
    folders = [os.path.join(up, name) for up in upwards(directory) for name in _LOCAL_PROGRAMS]
    found = "/" not in program and shutil.which(program, path=os.pathsep.join(folders))
    return os.path.relpath(found, os.path.realpath(directory)) if found else None


def is_announced(log: str) -> bool:
    """Whether the output ends with an obstacle, whatever the exit code was."""
    output = tail(log, _LAST_BYTES)
    return bool(_last_word((_ENGINE_CLIENT, *_NOT_FOUND), output) or _search(_NOT_LAUNCHED, output))


def absent_program(shell: Shell, check: Check) -> str | None:
    """Looks for the programs that a check is sure to start, up to a step that may provide them."""
    path = shell.environment(check).get("PATH", os.defpath)
    for step in steps_of(shell.repo.root, check):
        changes_path = any(word.startswith("PATH=") for word in step.words)
        if changes_path or step.program in ("source", ".", "eval"):
            break
        if (
            step.place.plain
            and not step.place.masked
            and (name := _absent(shell, check, step, path))
        ):
            program = name.rpartition(" -m ")[2]
            return _missing_note(program, one_line(name, 100), shell.repo.path(step.cwd))
        if step.job in ("install", "build") or (step.followed and _has_own_path(step)):
            break
    return None


def _has_own_path(step: Step) -> bool:
    """Whether a launcher or task runner decides where the programs behind it come from."""
    is_task_runner = step.job == "tasks" and step.program not in ("make", "npm", "pnpm", "just")
    return is_task_runner or not set(step.via) <= {"make", "npm", "pnpm", "just", "env"}


def _absent(shell: Shell, check: Check, step: Step, path: str) -> str | None:
    name = "".join(step.words[past_assignments(step.words) :][:1])
    is_projects_own = "/" in name and not step.tool  # the work may be to write it
    if not name or step.job == "shell" or is_projects_own or "$" in name or "~" in name:
        return None
    cwd = shell.repo.path(step.cwd)
    folders = [os.path.join(cwd, folder) for folder in path.split(os.pathsep)]
    if step.trail:  # a package script also finds the packages' programs
        folders += [f"{folder}/node_modules/.bin" for folder in upwards(cwd)]
    if not shutil.which(os.path.join(cwd, name) if "/" in name else name, path=":".join(folders)):
        return None if step.trail and not step.tool else name  # it may be a script's function
    if step.via == ("python",) and step.tool and "-m" in step.words[: step.start]:
        look = f"import importlib.util as u; exit(not u.find_spec({step.program!r}))"
        where = check._replace(cwd=step.cwd)
        if shell.run(shlex.join([name, "-c", look]), where).code == 1:
            return f"{name} -m {step.program}"
    return None


def missing_program(shell: Shell, done: Exit) -> str | None:
    """The line that names a missing program, unless the change could be the cause."""
    missing = _missing(shell, done)
    return missing[1] if missing else None


def _missing(shell: Shell, done: Exit) -> tuple[str, str] | None:
    """The program, if the output names it, and the line that says so."""
    output = tail(done.log, _LAST_BYTES)
    found = _last_word(_NOT_FOUND, output) or _search(_NOT_LAUNCHED, output)
    if not found and done.code in (126, 127):
        found = re.search(rf"{_NAME}: [^:\n]+\Z", output)
        if not found:
            return "", one_line(output.rpartition("\n")[2], 160) or f"exit code {done.code}"
    if not found or _change_explains(shell, found[1]):
        return None
    line = output.count("\n", 0, found.start(1))
    return found[1], one_line(output.split("\n")[line], 160)


def _search(patterns: Sequence[str], output: str) -> "re.Match[str] | None":
    return next(filter(None, (re.search(each, output, re.MULTILINE) for each in patterns)), None)


def _last_word(patterns: Sequence[str], output: str) -> "re.Match[str] | None":
    """A match after which only launchers spoke."""
    matches = (match for each in patterns for match in re.finditer(each, output, re.MULTILINE))
    for match in matches:
        if all(re.search(_AFTERWORD, line) for line in output[match.end() :].split("\n")):
            return match
    return None


def _stopped_engine(done: Exit, failures: Sequence[Failure]) -> str | None:
    if failures:
        found = [re.search(_ENGINE_LIBRARY, failure.message) for failure in failures]
        return found[0][0] if found[0] and all(found) else None
    said = _last_word([_ENGINE_CLIENT], tail(done.log, _LAST_BYTES))
    return said[0].rstrip(".") if said else None


def _change_explains(shell: Shell, program: str) -> bool:
    """Whether the change took the program away, or added or removed a mention of it."""
    changes = trees.changes(shell.repo, *shell.change) if shell.change else []
    name = os.path.basename(program)
    for path, old, new in changes:
        is_lost = old and (not new or new.mode != old.mode)
        parts = path.removesuffix(".py").split("/")
        if is_lost and (name in parts or name.rpartition(".")[2] in parts):
            return True
    texts = [c for c in changes if c.path != POLICY_FILE and not is_prose(c.path)]
    sides = [(change.old, change.new) for change in texts[:_MOST_SEARCHED_FILES]]
    blobs = trees.read(shell.repo, (side for pair in sides for side in pair), _MAX_SEARCHED_BYTES)
    # An import of the runner, as in a new test file, starts no program.
    word = rb"(?m)^(?!.*\b(?:import|from|require)\b).*(?<![\w@-])%b(?![\w.-])"
    mention = re.compile(word % re.escape(os.fsencode(name)))

    def mentions(entry: trees.Entry | None) -> int:
        return len(mention.findall(blobs.get(entry.oid, b""))) if entry else 0

    return any(mentions(old) != mentions(new) for old, new in sides)


def is_prose(path: str) -> bool:
    return path.endswith((".md", ".rst", ".adoc"))
