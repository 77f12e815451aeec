"""The test files that a change most likely broke."""

from loopctl.checks.select import Files
from loopctl.core.policy import Check


def command(check: Check, tool: str | None, files: Files) -> str | None:
    return None
