"""`status --line`, which imports no more than the hook does."""

import os

from loopctl import project as projects
from loopctl import standing
from loopctl.claude import settings
from loopctl.core.errors import LoopctlError


def status_line() -> int:
    if not (repo := projects.find(os.getcwd())):
        return 2
    try:
        text, code = standing.line(projects.Project(repo, settings.wiring))
    except (LoopctlError, OSError):
        text, code = "loopctl: unverified, see `loopctl status`", 3
    print(text, flush=True)
    return code
