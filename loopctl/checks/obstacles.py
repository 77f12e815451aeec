"""Tells a machine that cannot run a check from a check that failed."""

import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress

from loopctl.checks.coverage.reach import steps_of
from loopctl.checks.execute import Exit, Shell, tail
from loopctl.core.evidence import Failure, Result
from loopctl.core.policy import POLICY_FILE, Check
from loopctl.shell import tools
from loopctl.system.text import one_line
from loopctl.workspace import trees
from loopctl.workspace.repo import siblings

_MAX_SEARCHED_BYTES, _MOST_SEARCHED_FILES = 2**20, 200
_LAST_BYTES = 2000  # an obstacle ends a run, so it is named at the end
_MISSING = "a program is missing ({}). Install it, or correct `run` in the policy."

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
    r"^Usage Error: Couldn't find the (node_modules state file)",  # Yarn 2 and later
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
_FAILS_IN_A_FILE = r"(?im)^(?=.*\b(?:fail\w*|error|not ok|bad)\b).*\w\.[a-z]\w*\b.*"
_PORT_TAKEN = r"EADDRINUSE|address already in use|port is already allocated|port \d+ is \w* ?in use"
_REFUSED = (
    r"ECONNREFUSED|connection ?refused|can't connect to \w* ?\w+ server|is the server running"
)
_OFFLINE = (
    r"\bENOTFOUND|EAI_AGAIN|ENETUNREACH|dns error|no such host|network is unreachable|UnknownHost"
    r"|could not resolve host|name or service not known|failure in name resolution|nor servname"
)
# Most often the machine's fault. With each, the words of code that could cause it instead.
_SUSPECTS: tuple[tuple[str, list[str], str], ...] = (
    (_PORT_TAKEN, ["listen", r"bind(?!\(this)"], "a port that it needs is in use. Free it."),
    (_REFUSED, ["listen"], "a connection was refused. Start the service that it needs."),
    (_OFFLINE, [], "the network is out of reach. Restore it."),
)


def attributed(shell: Shell, done: Exit, red: Result, last: Result | None) -> Result:
    """The result once it is known whose fault this red is. `last` is the check's previous one."""
    # Only a known tool's failures are told apart. Otherwise the end of the output speaks.
    failures = red.failures if red.tool else ()
    if said := _stopped_engine(done, failures):
        return _unverified(red, f"no container engine answers ({one_line(said, 160)}). Start it.")
    if not failures and (ours := _search([_NO_SCREENSHOT], tail(done.log, _LAST_BYTES))):
        return _unverified(red, one_line(ours[1], 400))
    if not failures and (said := missing_program(shell, done)):
        return _unverified(red, _MISSING.format(said))
    folders = (os.path.relpath(other.root, shell.repo.root) for other in siblings(shell.repo))
    for folder in (folder for folder in folders if not folder.startswith("..")):
        theirs = rf"(?:^|\s){re.escape(folder)}/"
        own = tuple(f for f in failures if not re.search(theirs, f.path or f"{f.id} {f.message}"))
        if not failures:
            placed = re.findall(_FAILS_IN_A_FILE, tail(done.log, 2**16))
            own = () if placed and all(re.search(theirs, line) for line in placed) else red.failures
        if not own:
            tool = tools.named(red.tool or "")
            remedy = (tool and tool.worktrees) or "name the tests' folders in `run`"
            cause = f"all that failed lies in another worktree, {folder}."
            return _unverified(red, f"{cause} To exclude it, {remedy}.")
        red, failures = red._replace(failures=own), failures and own
    return _if_suspect(shell, done, red, last)


def _if_suspect(shell: Shell, done: Exit, red: Result, last: Result | None) -> Result:
    texts = [f.message for f in red.failures] if red.tool else [tail(done.log, _LAST_BYTES)]
    for pattern, code, note in _SUSPECTS:
        lines = [re.search(f"(?im)^.*(?:{pattern}).*", text) for text in texts]
        if not all(lines):
            continue
        ports = re.findall(r"(?i)(?:[:,] ?|port[ =])(\d{4,5})\b", lines[0][0] if lines[0] else "")
        if pattern == _PORT_TAKEN and (held := _held(ports)):
            return _unverified(red, f"another program holds {held}. End it, or use another port.")
        if _mentions_changed(shell, "|".join([rf"(?i:{pattern})\w*", *code, *ports])):
            break
        if last and last.note.startswith(note):  # the agent has had its one block
            return _unverified(red, note)
        advice = "If your change is not the cause, change nothing and stop."
        return red._replace(note=f"{note} {advice}", machine=True)
    return red


def _unverified(red: Result, note: str) -> Result:
    return red._replace(status="unverified", failures=(), counts=None, note=note, machine=True)


def _held(ports: Sequence[str]) -> str | None:
    """The check's own processes have been ended by now, so whatever listens is not its."""
    import psutil

    with suppress(psutil.Error):  # macOS shows them only to root
        for each in psutil.net_connections("tcp"):
            if each.status == psutil.CONN_LISTEN and each.laddr and str(each.laddr.port) in ports:
                return f"port {each.laddr.port}{f' (process {each.pid})' if each.pid else ''}"
    return None


def is_announced(log: str) -> bool:
    """Whether the output ends with an obstacle, whatever the exit code was."""
    output = tail(log, _LAST_BYTES)
    return bool(_last_word((_ENGINE_CLIENT, *_NOT_FOUND), output) or _search(_NOT_LAUNCHED, output))


def absent_program(shell: Shell, check: Check) -> str | None:
    """Looks for the first program that a check starts. A later one may be for it to provide."""
    step = next(iter(steps_of(shell.repo.root, check)), None)
    if not step or not step.words or step.job == "shell" or not step.place.decisive:
        return None
    name, cwd = step.words[0], shell.directory(check)
    if re.search("[$~=]", name) or ("/" in name and not step.tool):  # the work may be to write it
        return None
    folders = shell.environment(check).get("PATH", os.defpath).split(os.pathsep)
    path = os.pathsep.join(os.path.join(cwd, folder) for folder in folders)
    is_there = shutil.which(os.path.join(cwd, name) if "/" in name else name, path=path)
    return None if is_there else _MISSING.format(one_line(name, 100))


def missing_program(shell: Shell, done: Exit) -> str | None:
    """The line that names a missing program, unless the change could be the cause."""
    output = tail(done.log, _LAST_BYTES)
    found = _last_word(_NOT_FOUND, output) or _search(_NOT_LAUNCHED, output)
    if not found and done.code in (126, 127):
        found = re.search(rf"{_NAME}: [^:\n]+\Z", output)
        if not found:
            return one_line(output.rpartition("\n")[2], 160) or f"exit code {done.code}"
    if not found or _change_explains(shell, found[1]):
        return None
    return one_line(output.split("\n")[output.count("\n", 0, found.start(1))], 160)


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
