"""What other hooks exported through CLAUDE_ENV_FILE, which the host gives only to its shell."""

import os
import re
import subprocess
from collections.abc import Mapping

from loopctl.core.errors import LoopctlError
from loopctl.hosts.claude import settings
from loopctl.system.processes import end_group

TIMEOUT = 120

_ENV_FILE = "CLAUDE_ENV_FILE"
_EVENTS = ("setup", "sessionstart", "cwdchanged", "filechanged")  # as the agent's shell orders them


def with_exports(root: str, session: str) -> Mapping[str, str]:
    """This process's variables, and what the session's other hooks gave the agent's shell."""
    given = [os.environ.get(_ENV_FILE, ""), *_session_files(session)]
    scripts = [path for path in given if os.path.isfile(path) and os.path.getsize(path)]
    return _sourced(scripts, root) if scripts else os.environ


def _session_files(session: str) -> list[str]:
    folder = os.path.join(settings.home(), "session-env", session)
    names = os.listdir(folder) if session and os.path.isdir(folder) else ()
    found = filter(None, (re.fullmatch(rf"({'|'.join(_EVENTS)})-hook-(\d+)\.sh", n) for n in names))
    ordered = sorted(found, key=lambda name: (_EVENTS.index(name[1]), int(name[2])))
    return [os.path.join(folder, name[0]) for name in ordered]


def _sourced(scripts: list[str], root: str) -> dict[str, str]:
    import shlex
    import shutil
    import tempfile

    own = os.environ.get("CLAUDE_CODE_SHELL") or os.environ.get("SHELL", "")
    shell = (own.endswith(("bash", "zsh")) and shutil.which(own)) or shutil.which("bash") or "sh"
    sources = "".join(f". {shlex.quote(script)}\n" for script in scripts)
    with tempfile.TemporaryFile() as listing:  # not a pipe, which a script's daemon could hold
        process = subprocess.Popen(
            [shell, "-c", f"{{\n{sources}}} >/dev/null\nexec /usr/bin/env -0"],
            cwd=root,
            stdin=subprocess.DEVNULL,
            stdout=listing,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            process.wait(TIMEOUT)
        except subprocess.TimeoutExpired:
            pass
        finally:
            if process.poll() is None:
                end_group(process)
        listing.seek(0)
        lines = os.fsdecode(listing.read()).split("\0")[:-1]
    if not lines:
        raise LoopctlError(
            f"what a start-up hook wrote to {_ENV_FILE} ends the shell or hangs. "
            f"See {', '.join(scripts)}."
        )
    return dict(line.partition("=")[::2] for line in lines)
