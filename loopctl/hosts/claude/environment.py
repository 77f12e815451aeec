"""What other hooks exported through CLAUDE_ENV_FILE, which the host gives only to its shell."""

import os
import shlex
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from glob import glob

from loopctl.core.errors import LoopctlError
from loopctl.hosts.claude import settings, startup

TIMEOUT = 120


def with_exports(root: str, session: str) -> Mapping[str, str]:
    """This process's variables, and what the session's other hooks gave the agent's shell."""
    folder = os.path.join(settings.home(), "session-env", session)
    given = [os.getenv(startup.ENV_FILE, "")]
    for event in startup.EVENTS if os.path.isdir(folder) else ():
        files = (f"{folder}/{name}" for name in glob(f"{event.lower()}-hook-*.sh", root_dir=folder))
        given += sorted(files, key=lambda path: (len(path), path))  # 2 comes before 10
    scripts = [path for path in given if os.path.isfile(path) and os.path.getsize(path)]
    return _sourced(scripts, root) if scripts else os.environ


def _sourced(scripts: list[str], root: str) -> dict[str, str]:
    import shutil  # every stop that runs a check imports this module, and few have such scripts
    import tempfile

    own = os.environ.get("CLAUDE_CODE_SHELL") or os.environ.get("SHELL", "")
    shell = (own.endswith(("bash", "zsh")) and shutil.which(own)) or shutil.which("bash") or "sh"
    sources = "".join(f". {shlex.quote(script)}\n" for script in scripts)
    argv = [shell, "-c", f"{{\n{sources}}} </dev/null >/dev/null 2>&1\nexec /usr/bin/env -0"]
    with tempfile.TemporaryFile() as listing:  # not a pipe, which a script's daemon could hold
        with suppress(subprocess.TimeoutExpired):
            subprocess.run(argv, cwd=root, stdout=listing, timeout=TIMEOUT)
        listing.seek(0)
        lines = os.fsdecode(listing.read()).split("\0")[:-1]
    if not lines:
        raise LoopctlError(
            f"what a start-up hook wrote to {startup.ENV_FILE} ends the shell or hangs. "
            f"See {', '.join(scripts)}."
        )
    return dict(line.partition("=")[::2] for line in lines)
