"""The tools as a client is shown them. They read or measure: a person's verbs are absent."""

from typing import Any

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
