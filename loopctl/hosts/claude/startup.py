"""The checks' environment, and what in a project decides it: `env`, and hooks that export."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from loopctl.core.errors import LoopctlError
from loopctl.hosts import entries
from loopctl.hosts.claude import settings
from loopctl.hosts.entries import Json

ENV_FILE = "CLAUDE_ENV_FILE"
EVENTS = ("Setup", "SessionStart", "CwdChanged", "FileChanged")  # as the agent's shell orders them

MAX_SCRIPT_BYTES = 2**18
MAX_DEPTH = 3
EXPORT_SECONDS = 120
_SCRIPTS = (".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb")
# Prefixes of variables that the agent's shell and a hook do not share.
_UNSHARED = (
    *("CLAUDE_CODE_CHILD_", "CLAUDE_CODE_LAUNCHED_", "CLAUDE_CODE_SESSION_"),
    *("CLAUDE_CODE_STARTER_", "CLAUDE_CODE_EXECPATH", "CLAUDE_CODE_OAUTH_TOKEN"),
    *("CLAUDE_EFFORT", "CLAUDE_ENV_FILE", "CLAUDE_PID", "CLAUDE_PLUGIN_"),
)
_OF_A_SHELL = ("_", "SHLVL", "PWD", "OLDPWD", "COLUMNS", "LINES")


def digests(root: str) -> dict[str, str]:
    """Of each file that decides it."""
    found: dict[str, str] = {}
    for scope, name in settings.FILES.items():
        content, exporting = settings.load(root, scope), []
        for command in _commands(content):
            files = dict(_exporting_files(command, root, MAX_DEPTH))
            exporting += [command] if files or ENV_FILE in command else []
            for path, text in files.items():
                found[path] = f"{entries.checksum(text)} a start-up hook's file"
        parts = {'"env"': content.get("env"), "start-up hooks": exporting}
        if words := " or ".join(title for title, part in parts.items() if part):
            found[name] = f"{entries.checksum(parts)} {words}"
    return found


def environment(root: str, session: str | None) -> dict[str, str]:
    """The same from a hook as from the agent's shell, whose check can then spare the stop a run."""
    variables = os.environ if session is None else _with_exports(root, session)
    names = (n for n in variables if n not in _OF_A_SHELL and not n.startswith(_UNSHARED))
    folders = dict.fromkeys(variables.get("PATH", os.defpath).split(os.pathsep))
    return {name: variables[name] for name in names} | {
        "PATH": os.pathsep.join(folder for folder in folders if not _is_a_plugins(folder)),
        "AI_AGENT": "claude-code",
        "GIT_EDITOR": "true",
        "CLAUDE_PROJECT_DIR": root,
    }


def _is_a_plugins(folder: str) -> bool:
    """The agent's shell has each plugin's bin/, and hooks do not."""
    installed = folder.startswith(os.path.join(settings.home(), "plugins", ""))
    return installed or os.path.isdir(os.path.join(os.path.dirname(folder), ".claude-plugin"))


def _with_exports(root: str, session: str) -> Mapping[str, str]:
    """This process's variables, and what the session's other hooks gave the agent's shell."""
    from glob import glob

    folder = os.path.join(settings.home(), "session-env", session)
    given = [os.getenv(ENV_FILE, "")]
    for event in EVENTS if os.path.isdir(folder) else ():
        files = (f"{folder}/{name}" for name in glob(f"{event.lower()}-hook-*.sh", root_dir=folder))
        given += sorted(files, key=lambda path: (len(path), path))  # 2 comes before 10
    scripts = [path for path in given if os.path.isfile(path) and os.path.getsize(path)]
    return _sourced(scripts, root) if scripts else os.environ


def _sourced(scripts: list[str], root: str) -> dict[str, str]:
    import shlex
    import shutil
    import subprocess
    import tempfile

    own = os.environ.get("CLAUDE_CODE_SHELL") or os.environ.get("SHELL", "")
    shell = (own.endswith(("bash", "zsh")) and shutil.which(own)) or shutil.which("bash") or "sh"
    sources = "".join(f". {shlex.quote(script)}\n" for script in scripts)
    argv = [shell, "-c", f"{{\n{sources}}} </dev/null >/dev/null 2>&1\nexec /usr/bin/env -0"]
    with tempfile.TemporaryFile() as listing:  # not a pipe, which a script's daemon could hold
        with suppress(subprocess.TimeoutExpired):
            subprocess.run(argv, cwd=root, stdout=listing, timeout=EXPORT_SECONDS)
        listing.seek(0)
        lines = os.fsdecode(listing.read()).split("\0")[:-1]
    if not lines:
        raise LoopctlError(
            f"what a start-up hook wrote to {ENV_FILE} ends the shell or hangs. "
            f"See {', '.join(scripts)}."
        )
    return dict(line.partition("=")[::2] for line in lines)


def _commands(content: Json) -> Iterator[str]:
    for event, hook in entries.every(content):
        if event in EVENTS and not entries.is_ours(hook):
            yield f"{hook.get('command')} {hook.get('args') or ''}"


def _exporting_files(script: str, root: str, depth: int) -> Iterator[tuple[str, str]]:
    """The files through which a script exports variables, with their text.

    A hook that only prints a file, such as a list of tasks, makes no edit to that file a flag.
    """
    for line in script.splitlines() if depth else ():
        loads = ENV_FILE in line or bool(re.search(r"(^|[\s;&|])(source|\.)\s", line))
        for path in _named_files(line, root):
            is_script = path.endswith(_SCRIPTS) or os.access(path, os.X_OK)
            data = entries.read(path, MAX_SCRIPT_BYTES) if loads or is_script else None
            if data is None or b"\0" in data:
                continue
            text = data.decode(errors="replace")
            inner = list(_exporting_files(text, root, depth - 1))
            if inner or ENV_FILE in text or (loads and ENV_FILE in script):
                yield path.removeprefix(root + os.sep), text
                yield from inner


def _named_files(line: str, root: str) -> Iterator[str]:
    words = re.findall(r"[\w.~/@+-]+", re.sub(r"""\$\{?CLAUDE_PROJECT_DIR\}?["']?""", ".", line))
    for word in () if line.lstrip().startswith("#") else words:
        name = ".envrc" if word == "direnv" else re.sub(r"^HOME/", "~/", word)
        path = os.path.normpath(os.path.join(root, os.path.expanduser(name)))
        if (name.startswith("~") or path.startswith(root + os.sep)) and os.path.isfile(path):
            yield path
