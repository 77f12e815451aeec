"""One isolated `claude -p` call with a structured answer: no tools, hooks, memory or CLAUDE.md."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from loopctl.core.evidence import Usage
from loopctl.system.processes import end_group

CallProblem = Literal[
    "missing", "signed out", "http", "silence", "refusal", "cut off", "malformed", "failed"
]

_ISOLATION = {
    "LOOPCTL_ROLE": "reviewer",  # should our hook ever run in the child, it does nothing
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or `@path` in a diff attaches that file
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_MAX_RETRIES": "1",  # the default of ten spends three minutes on a 401
}

# What ties a process to the writer's session.
_SESSION_VARIABLES = (
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_MESSAGING_",
    "CLAUDE_CODE_SESSION_",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_ENV_FILE",
    "CLAUDE_PID",
    "CLAUDE_PLUGIN_",
    "CLAUDE_PROJECT_DIR",
    "OLDPWD",
)


class Completion(NamedTuple):
    """What came of one call to a model."""

    text: str  # the answer as JSON, or else what is known of the problem
    problem: CallProblem | None = None
    status: int | None = None  # of an "http" problem
    usage: Usage | None = None


def ask(
    system: str, prompt: str, schema: dict[str, Any], model: str | None, left: Callable[[], float]
) -> Completion:
    """Runs the person's own client until it answers or `left()` has no more seconds to give."""
    program = shutil.which("claude")
    if not program:
        return Completion("", "missing")
    argv = [
        os.path.abspath(program),
        *("-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--disable-slash-commands"),
        # Repeated as settings, because the `env` of a user's settings beats the environment.
        *("--settings", json.dumps({"disableAllHooks": True, "env": _ISOLATION})),
        *("--no-session-persistence", "--output-format", "stream-json", "--verbose"),
        *("--system-prompt", system, "--json-schema", json.dumps(schema)),
        *([f"--model={model}"] if model else []),
    ]
    started = time.monotonic()
    try:
        finished, out, err = _run(argv, prompt, left)
    except OSError as error:
        return Completion(str(error), "failed")
    events = _events(out)
    if results := [event for event in events if event.get("type") == "result"]:
        return _outcome(results[-1])._replace(usage=_usage(results[-1], time.monotonic() - started))
    if finished:
        return Completion(err.strip() or "claude ended without a result", "failed")
    # A client that is waiting out a Retry-After header is not silent: it has told us why.
    retries = [e.get("error_status") for e in events if e.get("subtype") == "api_retry"]
    return (
        Completion("", "http", retries[-1])
        if retries and retries[-1]
        else Completion("", "silence")
    )


def _run(argv: list[str], prompt: str, left: Callable[[], float]) -> tuple[bool, str, str]:
    """Whether the client finished, and what it printed. Files cannot hold us up as pipes can."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(_SESSION_VARIABLES)}
    with tempfile.TemporaryDirectory(prefix="loopctl-review-", ignore_cleanup_errors=True) as home:
        asked, out, err = (Path(home, name) for name in ("prompt", "out", "err"))
        asked.write_text(prompt, encoding="utf-8")
        with asked.open("rb") as stdin, out.open("wb") as stdout, err.open("wb") as stderr:
            process = subprocess.Popen(
                argv,
                cwd=home,
                env=env | _ISOLATION | {"PWD": home},
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        try:
            while not (finished := process.poll() is not None) and left() > 0:
                time.sleep(0.02)
        finally:
            end_group(process)
        return finished, out.read_text("utf-8", "replace"), err.read_text("utf-8", "replace")


def _events(output: str) -> list[dict[str, Any]]:
    events = []
    for line in output.split("\n"):
        if line.startswith("{"):
            with suppress(ValueError):  # a killed client leaves half a line
                events.append(json.loads(line))
    return events


def _outcome(result: dict[str, Any]) -> Completion:
    said = str(result.get("result") or " ".join(map(str, result.get("errors") or ())))
    if result.get("stop_reason") == "refusal":
        return Completion("", "refusal")
    if not result.get("is_error"):
        answer = result.get("structured_output")
        return Completion(said, "malformed") if answer is None else Completion(json.dumps(answer))
    if status := result.get("api_error_status"):
        return Completion(said, "http", status)
    if result.get("subtype") == "error_max_structured_output_retries":
        return Completion(said, "malformed")
    if "output token maximum" in said:
        return Completion("", "cut off")
    return Completion("", "signed out") if "Not logged in" in said else Completion(said, "failed")


def _usage(result: dict[str, Any], seconds: float) -> Usage | None:
    models = result.get("modelUsage")
    if not models:
        return None

    def total(*names: str) -> int:
        return sum(used.get(name) or 0 for used in models.values() for name in names)

    read = total("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
    return Usage(
        ", ".join(models), read, total("outputTokens"), seconds, result.get("total_cost_usd")
    )
