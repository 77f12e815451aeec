"""What a test may need beyond Python, git and make.

`make test` skips those tests, so that it is the same on every machine. `.ci/run` and a bare
`pytest` run each one whose tool is there.
"""

import os
import shutil
from functools import cache

import pytest

from loopctl import sandbox

SANDBOX = "a sandbox"
_ALWAYS_THERE = ("python", "pytest", "mypy", "ruff", "git", "make", "sh")


def needs(*tools):
    """A mark that skips the test without them."""
    reason = lacking(*tools)
    return pytest.mark.skipif(bool(reason), reason=reason)


def require(*tools):
    """Skips the running test without them."""
    if reason := lacking(*tools):
        pytest.skip(reason)


@cache
def lacking(*tools):
    """Why a test that needs these cannot run, if it cannot."""
    for tool in (tool for tool in tools if tool not in _ALWAYS_THERE):
        if os.environ.get("OTHER_TOOLS") == "skip":
            return f"needs {tool}; run `make test OTHER_TOOLS=use`"
        if tool == SANDBOX:
            if problem := sandbox.problem():
                return problem
        elif not shutil.which(tool):
            return f"needs {tool} on PATH"
    return ""
