"""Tells a machine that cannot run a check from a check that failed."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from contextlib import suppress

from loopctl.checks.coverage.reach import steps_of
from loopctl.checks.execute import Exit, Shell, tail
from loopctl.core.evidence import Failure, Result
from loopctl.core.policy import POLICY_FILE, Check
from loopctl.shell import tools
from loopctl.shell.launchers import past_assignments
from loopctl.shell.steps import Step
from loopctl.system.text import one_line
from loopctl.workspace import trees
from loopctl.workspace.repo import siblings, upwards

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
_NO_SCREENSHOT = r"^loopctl: no screenshot: (.*)"  # from `loopctl screenshot`
_PORT_TAKEN = r"EADDRINUSE|address already in use|port is already allocated|port \d+ is \w* ?in use"
# Most often the machine's fault, though a change can cause each.
_SUSPECTS = {
    _PORT_TAKEN: "a port that it needs is in use. Free it, or give the check another.",
    r"ECONNREFUSED|connection ?refused|can't connect to (?:local )?\w* ?server"
    r"|is the server running": "a connection was refused. Start the service that it needs.",
    r"ENOTFOUND|EAI_AGAIN|ENETUNREACH|dns error|no such host|network is unreachable"
    r"|could not resolve host|name or service not known|failure in name resolution"
    r"|nodename nor servname|UnknownHostException": "the network is out of reach. Restore it.",
}


def attributed(shell: Shell, check: Check, done: Exit, red: Result, last: Result | None) -> Result:
    """The result once it is known whose fault this red is. `last` is the check's previous one."""

    def unverified(note: str) -> Result:
        return Result(red.check, "unverified", (), "ran", note, red.seconds, red.log, machine=True)

    # Only a known tool's failures are told apart. Otherwise the end of the output speaks.
    failures = red.failures if red.tool else ()
    if said := _stopped_engine(done, failures):
        return unverified(f"no container engine answers ({one_line(said, 160)}). Start it.")
    if not failures and (ours := _search([_NO_SCREENSHOT], tail(done.log, _LAST_BYTES))):
        return unverified(one_line(ours[1], 400))
    if not failures and (missing := _missing(shell, done)):
        return unverified(_missing_note(*missing, shell.directory(check)))
    for folder in _nested_worktrees(shell):
        own = tuple(f for f in red.failures if f"{folder}/" not in f"{f.id} {f.path}")
        if not own:
            return unverified(_other_worktree_note(folder, red.tool))
        red = red._replace(failures=own)

    texts = [f.message for f in red.failures] if red.tool else [tail(done.log, _LAST_BYTES)]
    for pattern, note in _SUSPECTS.items():
        lines = [re.search(f"(?im)^.*(?:{pattern}).*", text) for text in texts]
        if not all(lines):
            continue
        ports = re.findall(r"(?i)(?:[:,] ?|port[ =])(\d{2,5})\b", lines[0][0] if lines[0] else "")
        if pattern == _PORT_TAKEN and (held := _held(ports)):
            return unverified(f"another program holds {held}. End it, or give the check another.")
        if _mentions_changed(shell, "|".join(["bind", "listen", *ports])):
            break
        if last and last.note.startswith(note):  # the agent has had its one block
            return unverified(note)
        advice = "If your change is not the cause, change nothing and stop."
        return red._replace(note=f"{note} {advice}", machine=True)
    return red


def _nested_worktrees(shell: Shell) -> list[str]:
    folders = (os.path.relpath(other.root, shell.repo.root) for other in siblings(shell.repo))
    return [folder for folder in folders if not folder.startswith("..")]


def _other_worktree_note(folder: str, runner: str | None) -> str:
    tool = tools.named(runner or "")
    remedy = (tool and tool.worktrees) or f"leave {folder} out of what its `run` collects"
    return f"all that failed lies in another worktree, {folder}. To exclude it, {remedy}."


def _held(ports: Sequence[str]) -> str | None:
    """The check's own processes have been ended by now, so whatever listens is not its."""
    import psutil

    with suppress(psutil.Error):  # macOS shows them only to root
        for each in psutil.net_connections("tcp"):
            if each.status == psutil.CONN_LISTEN and each.laddr and str(each.laddr.port) in ports:
                return f"port {each.laddr.port}{f' (process {each.pid})' if each.pid else ''}"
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
    """Whether it is the project's own, or the change touched it or the way to it."""
    if not shell.change:
        return False
    name = os.path.basename(program)
    for path, old, new in trees.changes(shell.repo, *shell.change):
        is_lost = old and (not new or new.mode != old.mode)
        parts = path.removesuffix(".py").split("/")
        if name == os.path.basename(path) or (is_lost and {name, name.split(".")[-1]} & set(parts)):
            return True
    function = (f"{name}()", f"{name} ()", f"function {name} ")
    if trees.search(shell.repo, shell.change[1], function, ("*.sh", "*.bash")):
        return True
    return _mentions_changed(shell, rf"{re.escape(name)}(?![.-])|PATH(?==)|(?:\.|source)(?= \S+/)")


def _mentions_changed(shell: Shell, words: str) -> bool:
    """Whether the change adds or removes a line of code that has one of these words."""
    changes = trees.changes(shell.repo, *shell.change) if shell.change else []
    texts = [c for c in changes if c.path != POLICY_FILE and not is_prose(c.path)]
    sides = [(change.old, change.new) for change in texts[:_MOST_SEARCHED_FILES]]
    blobs = trees.read(shell.repo, (side for pair in sides for side in pair), _MAX_SEARCHED_BYTES)
    # An import of the runner, as in a new test file, starts no program.
    line = rb"(?m)^(?!.*\b(?:import|from|require)\b).*(?<![\w@-])(?:%b)(?!\w)"
    mention = re.compile(line % os.fsencode(words))

    def mentions(entry: trees.Entry | None) -> int:
        return len(mention.findall(blobs.get(entry.oid, b""))) if entry else 0

    return any(mentions(old) != mentions(new) for old, new in sides)


def is_prose(path: str) -> bool:
    return path.endswith((".md", ".rst", ".adoc"))
