"""`status --line`, which imports no more than the hook does."""

import os

from loopctl import hosts
from loopctl.actions import status
from loopctl.core.errors import LoopctlError
from loopctl.gate import project as projects


def status_line() -> int:
    if not (repo := projects.find(os.getcwd())):
        return 2
    try:
        text, code = status.line(projects.Project(repo, hosts.wiring))
    except (LoopctlError, OSError):
        text, code = "loopctl: unverified, see `loopctl status`", 3
    print(text, flush=True)
    return code
