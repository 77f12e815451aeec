"""Each tool is the command of its name, run as an agent's. A person's verbs are absent."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired

from loopctl import VERSION, hosts
from loopctl.core.errors import LoopctlError, UsageError
from loopctl.report.notices import NOTHING_TO_REVIEW
from loopctl.system.mcp import Packet, Server
from loopctl.system.text import plain, without_middle

MAX_CHARACTERS = 20_000
_PAGE = MAX_CHARACTERS - 200  # leaves room to say where the next one starts

INSTRUCTIONS = """\
loopctl judges this project's work. Call check before you say that a change is done, and fix the
cause of each failure. Never weaken a test, a check or the policy to pass: if one seems wrong,
gather the evidence and recommend a change to the person. "unverified" is not a pass."""

# -P keeps the project's own files from standing in for our modules.
LOOPCTL = (sys.executable, "-P", "-c", "from loopctl.cli import main; main()")
_BASE = {
    "description": "A branch, such as origin/main, to take the policy and the diff from.",
    "anyOf": [{"type": "string"}, {"type": "null"}],
}


def _tool(name: str, text: str, *, reads: bool = True, **arguments: object) -> Packet:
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
        last={"type": "integer", "minimum": 1, "default": 30},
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
    Server(VERSION, TOOLS, call, INSTRUCTIONS).serve()


def call(name: str, arguments: Packet, is_cancelled: Callable[[], bool]) -> tuple[str, bool]:
    """Gives the command's remarks and its report. One that fails with no report is an error."""
    try:
        last, offset = _number(arguments, "last", 30), _number(arguments, "offset", 0)
        root = hosts.repo_at(os.getcwd()).root
        base = [] if arguments.get("base") is None else [f"--base={arguments['base']}"]
        env = {**os.environ, hosts.MCP_CALL: "1"}
        code, report, remarks = _run([*LOOPCTL, name, *base], env, is_cancelled)
        if code and not report:
            raise LoopctlError(remarks or f"unverified: loopctl ended with code {code}.")
    except (LoopctlError, OSError) as error:
        return without_middle(plain(str(error)), MAX_CHARACTERS), True
    text = plain(remarks + report)
    if name == "diff":
        text = _page(text, offset)
    elif name == "log":
        text = "\n".join(text.splitlines()[-last:])
    elif name == "review" and NOTHING_TO_REVIEW in remarks:  # its report would read as a pass
        text = f"{NOTHING_TO_REVIEW} `base` chooses another starting point."
    else:  # an agent can leave the worktree in which the server was started
        caveat = ", and no check was run" if name == "review" else ""
        text = f"loopctl: in {root}{caveat}\n{text}"
    return without_middle(text, MAX_CHARACTERS), False


def _page(diff: str, offset: int) -> str:
    end = offset + _PAGE
    if end >= len(diff):
        return diff[offset:] or f"The diff has only {len(diff)} characters."
    return f"{diff[offset:end]}\n[{len(diff) - end} more characters: call diff with offset={end}]"


def _number(arguments: Packet, name: str, default: int) -> int:
    if not str(given := arguments.get(name, default)).isdecimal():
        raise UsageError(f"`{name}` must be a whole number, and not negative.")
    return int(given)


def _run(
    argv: list[str], env: dict[str, str], is_cancelled: Callable[[], bool]
) -> tuple[int, str, str]:
    with Popen(argv, stdin=DEVNULL, stdout=PIPE, stderr=PIPE, env=env, errors="replace") as process:
        while not is_cancelled():
            with suppress(TimeoutExpired):
                out, err = process.communicate(timeout=0.1)
                return process.returncode, out, err
        process.terminate()  # which ends its checks too
        return 1, *process.communicate()
