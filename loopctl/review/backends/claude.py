"""`claude -p` with a structured answer: no hooks, memory, CLAUDE.md or tools of its own."""

import json
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from loopctl.core.evidence import Usage
from loopctl.core.version import VERSION
from loopctl.review.backends import claude_login
from loopctl.review.backends.clients import ROLE, Client, Invocation, Printed, model_option, table
from loopctl.review.backends.protocol import Completion, Lack, Question, ScriptTool
from loopctl.system.mcp import Server

_ISOLATION = ROLE | {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or `@path` in a diff attaches that file
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_MAX_RETRIES": "1",  # the default of ten spends three minutes on a 401
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
}
# Joins the client to our two pipes. If loopctl is killed they close, and this ends the client.
_RELAY = 'exec 3<&0; cat <&3 >"$0/calls" & cat "$0/results"; kill $PPID'


def _launch(call: Question, scratch: Path) -> Invocation:
    arguments = [
        *("-p", "--tools", "", "--strict-mcp-config", "--disable-slash-commands"),
        *("--no-session-persistence", "--output-format", "stream-json", "--verbose"),
        *("--system-prompt", call.system, "--json-schema", json.dumps(call.schema)),
        *model_option(call),
    ]
    launch = _signed_in(arguments, os.environ, call.project, scratch)._replace(stdin=call.prompt)
    if not call.tool:
        return launch._replace(arguments=[*launch.arguments, "--safe-mode"])
    server = {"command": "/bin/sh", "args": ["-c", _RELAY, str(scratch)], "alwaysLoad": True}
    with_tool = [
        *("--setting-sources", ""),  # safe mode would switch our server off too
        *("--mcp-config", json.dumps({"mcpServers": {"loopctl": server}})),
        *("--allowedTools", f"mcp__loopctl__{call.tool.name}", f"--max-turns={call.tool.turns}"),
    ]
    meanwhile = _serving(call.tool, scratch)
    return launch._replace(arguments=[*launch.arguments, *with_tool], meanwhile=meanwhile)


@contextmanager
def _serving(tool: ScriptTool, scratch: Path) -> Iterator[None]:
    """The tool runs in this process, which holds the sandbox and counts the steps."""
    offer = {"name": tool.name, "description": tool.description, "inputSchema": tool.schema}
    server = Server(VERSION, [offer], lambda name, arguments, _: (tool(arguments), False))

    def serve() -> None:
        with open(scratch / "calls", "rb") as calls:
            server.serve(calls, results)

    for name in ("calls", "results"):
        os.mkfifo(scratch / name)
    # Opening both ends waits for nobody. Closing ours of `calls` lets the thread see its end.
    with (
        open(os.open(scratch / "calls", os.O_RDWR), "wb"),
        open(os.open(scratch / "results", os.O_RDWR), "w") as results,
    ):
        threading.Thread(target=serve, daemon=True).start()
        yield


def _signed_in(
    arguments: list[str], env: Mapping[str, str], project: str, scratch: Path
) -> Invocation:
    helpers, variables = claude_login.of_session(env, project)
    variables |= _ISOLATION
    # The variables are repeated here, because the `env` of a user's settings beats the environment.
    settings = json.dumps({**helpers, "disableAllHooks": True, "env": variables})
    arguments = ["--settings", f"{scratch}/settings", *arguments]
    return Invocation(arguments, env=variables, files={"settings": settings})


def _read(printed: Printed) -> Completion:
    results = printed.events("result")
    if not results:
        return Completion("", "failed")
    outcome = _outcome(results[-1])
    servers = (server for e in printed.events("system") for server in e.get("mcp_servers", ()))
    if "failed" in (server.get("status") for server in servers):
        outcome = Completion("Claude Code could not start loopctl's tool", "failed")
    return outcome._replace(usage=_usage(results[-1]))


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
    if result.get("subtype") == "error_max_turns":
        return Completion("", "unfinished")
    if "output token maximum" in said:
        return Completion("", "cut off")
    return Completion(said, "failed")


def _usage(result: dict[str, Any]) -> Usage | None:
    models = result.get("modelUsage")
    if not models:
        return None

    def total(*names: str) -> int:
        return sum(used.get(name) or 0 for used in models.values() for name in names)

    cached, cost = total("cacheReadInputTokens"), result.get("total_cost_usd")
    read = cached + total("inputTokens", "cacheCreationInputTokens")
    return Usage(", ".join(models), read, total("outputTokens"), 0, cost, cached)


def _no_login(printed: Printed) -> Lack | None:
    if table(printed.out).get("loggedIn") is not False:
        return None
    why = ""
    if claude_login.is_declined(os.environ.get(claude_login.KEY, ""), os.environ):
        why = f", since you told Claude Code not to use this {claude_login.KEY}"
    elif "CLAUDE_CODE_OAUTH_TOKEN" in os.environ:
        why = ", since hooks are not given CLAUDE_CODE_OAUTH_TOKEN"
    return Lack(f"The reviewer cannot sign in{why}.", BACKEND.sign_in)


BACKEND: Client = Client(
    program="claude",
    title="Claude Code",
    credentials=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
    session_variables=(
        "CLAUDECODE",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_MESSAGING_",
        "CLAUDE_CODE_SAFE_MODE",
        "CLAUDE_CODE_SESSION_",
        "CLAUDE_CODE_SSE_PORT",
        "CLAUDE_ENV_FILE",
        "CLAUDE_PID",
        "CLAUDE_PLUGIN_",
    ),
    launch=_launch,
    read=_read,
    signed_out="Not logged in",
    http_status=r'"error_status":\s*(\d{3})',
    # The host keeps CLAUDE_CODE_OAUTH_TOKEN from its hooks, so that one is no remedy.
    sign_in="Run `claude auth login`, or set an ANTHROPIC_API_KEY that it may use.",
    login_status=partial(_signed_in, ["auth", "status"]),
    no_login=_no_login,
)
