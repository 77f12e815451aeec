"""`loopctl mcp`: tools that read or measure. A person's verbs are absent, not refused."""

import asyncio
import json
import sys
from contextlib import suppress
from importlib.metadata import version
from subprocess import DEVNULL, PIPE
from typing import Annotated

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

_INSTRUCTIONS = """\
loopctl judges this project's work. Call check before you say that a change is done, and fix the
cause of each failure. Never weaken a test, a check or the policy to pass: if one seems wrong,
gather the evidence and recommend a change to the person. "unverified" is not a pass."""

Base = Annotated[
    str | None,
    Field(
        description="A branch, such as origin/main, to take the policy and the diff from.",
        pattern=r"^[^\s-]\S*$",
        max_length=300,
    ),
]


async def status() -> str:
    """The recorded verdict of the files as they are now, with what failed. Runs nothing."""
    return await _call("status")


async def check(base: Base = None) -> str:
    """Run the project's formatters and checks, and flag weakened tests. Enters no verdict.

    Where loopctl's hooks do not run, pass the default branch as `base` to see the flags.
    """
    return await _call("check", base=base)


async def diff(
    offset: Annotated[int, Field(ge=0, description="Where to go on in a long diff.")] = 0,
) -> str:
    """The change that has not been verified yet, as a patch."""
    return await _call("diff", offset=offset)


async def log(last: Annotated[int, Field(ge=1, le=200)] = 30) -> str:
    """The latest prompts and attempts, each with its verdict, oldest first."""
    return await _call("log", last=last)


async def review(base: Base = None) -> str:
    """Have a fresh model call look for bugs and unmet criteria in the diff. It costs money."""
    return await _call("review", base=base)


async def handoff() -> str:
    """A brief of failed work: the request, what still fails and what each attempt did."""
    return await _call("handoff")


def server() -> MCPServer[None]:
    served = MCPServer[None](
        "loopctl", instructions=_INSTRUCTIONS, version=version("loopctl"), log_level="WARNING"
    )
    for tool in (status, check, diff, log, review, handoff):
        hints = ToolAnnotations(read_only_hint=tool not in (check, review))
        served.add_tool(tool, annotations=hints, structured_output=False)
    return served


async def _call(tool: str, **arguments: object) -> str:
    """In a process of its own: a thread could not be made to end its checks on a cancel."""
    # -P keeps the project's own files from standing in for our modules.
    argv = (sys.executable, "-P", "-m", "loopctl.mcp.tools", tool, json.dumps(arguments))
    process = await asyncio.create_subprocess_exec(*argv, stdin=DEVNULL, stdout=PIPE)
    try:
        output, _ = await process.communicate()
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
    if process.returncode:
        raise ToolError(output.decode() or "unverified: loopctl broke. See the server's log.")
    return output.decode()
