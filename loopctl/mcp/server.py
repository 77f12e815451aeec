"""The tools as a client is shown them. They read or measure: a person's verbs are absent."""

import json
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

from loopctl.core.version import VERSION
from loopctl.system.mcp import Packet, Server

INSTRUCTIONS = """\
loopctl judges this project's work. Call check before you say that a change is done, and fix the
cause of each failure. Never weaken a test, a check or the policy to pass: if one seems wrong,
gather the evidence and recommend a change to the person. "unverified" is not a pass."""

_BASE = {
    "description": "A branch, such as origin/main, to take the policy and the diff from.",
    "anyOf": [{"type": "string"}, {"type": "null"}],
}


def _tool(name: str, text: str, *, reads: bool = True, **arguments: object) -> dict[str, Any]:
    return {
        "name": name,
        "description": text,
        "inputSchema": {"type": "object", "properties": arguments},
        "annotations": {"readOnlyHint": reads},
    }


TOOLS = [
    _tool("status", "The verdict of the files as they are now, with what failed. Runs nothing."),
    _tool(
        "check",
        "Run the project's formatters and checks, and flag weakened tests. If it passes and is the "
        "last thing you do, the stop need not run them again. Where loopctl's hooks do not run, "
        "pass the default branch as `base` to see the flags.",
        reads=False,
        base=_BASE,
    ),
    _tool(
        "diff",
        "The change that has not been verified yet, as a patch.",
        offset={"type": "integer", "minimum": 0, "description": "Where to go on in a long diff."},
    ),
    _tool(
        "log",
        "The latest prompts and attempts, each with its verdict, oldest first.",
        last={"type": "integer", "minimum": 1, "maximum": 200, "default": 30},
    ),
    _tool(
        "review",
        "Have a fresh model call look for bugs and unmet criteria in the diff. It costs money.",
        reads=False,
        base=_BASE,
    ),
    _tool("handoff", "A brief of failed work: the request, what fails and what each attempt did."),
]


def serve() -> None:
    Server(VERSION, TOOLS, _call, INSTRUCTIONS).serve()


def _call(name: str, arguments: Packet, cancelled: threading.Event) -> tuple[str, bool]:
    """In a process of its own: a thread could not be made to end its checks on a cancel."""
    # -P keeps the project's own files from standing in for our modules.
    argv = (sys.executable, "-P", "-m", "loopctl.mcp.tools", name, json.dumps(arguments))
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        while not cancelled.is_set():
            with suppress(subprocess.TimeoutExpired):
                text = process.communicate(timeout=0.1)[0].decode()
                return text or "unverified: loopctl broke. See its log.", bool(process.returncode)
        process.terminate()
        process.communicate()
    return "", True
