"""`claude -p` with a structured answer: no hooks, memory, CLAUDE.md or tools of its own."""

import json
import os
import shlex
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from loopctl import VERSION
from loopctl.review.backends.clients import ROLE, Client, ClientRun, model_option, settings_in
from loopctl.review.backends.protocol import Completion, Lack, ModelCall, ScriptTool
from loopctl.system.documents import load, table
from loopctl.system.mcp import Server

_KEY = "ANTHROPIC_API_KEY"
_HELPERS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh")
_ROUTING = ("ANTHROPIC_", "AWS_", "CLAUDE_CODE_SKIP_", "CLAUDE_CODE_USE_", "CLOUD_ML_", "VERTEX_")
_KEY_SUFFIX = 20  # the client remembers an answer by this many characters of the key
_ISOLATION = ROLE | {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or `@path` in a diff attaches that file
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_MAX_RETRIES": "1",  # the default of ten spends three minutes on a 401
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
}
# Joins the client to our two pipes. If loopctl is killed they close, and this ends the client.
# A `cat` that outlived it would hold the client's own exit up for four seconds.
_RELAY = """
trap 'kill $calls $results; exit' INT TERM
exec 3<&0
cat <&3 >"$0/calls" & calls=$!
cat "$0/results" & results=$!
wait $results; kill $PPID
"""


def _ask(call: ModelCall, run: ClientRun) -> Completion:
    arguments = [
        *("-p", "--tools", "", "--strict-mcp-config", "--disable-slash-commands"),
        *("--no-session-persistence", "--output-format", "stream-json", "--verbose"),
        *("--system-prompt", call.system, "--json-schema", json.dumps(call.schema)),
        *model_option(call),
    ]
    with _serving(call.tool, run.scratch) if call.tool else nullcontext(["--safe-mode"]) as more:
        _start_signed_in(run, call.project, [*arguments, *more], call.prompt)
    if not (results := run.events("result")):
        return Completion("", "failed")
    _spend(call, results[-1])
    servers = (server for e in run.events("system") for server in e.get("mcp_servers", ()))
    if "failed" in (server.get("status") for server in servers):
        return Completion("Claude Code could not start loopctl's tool", "failed")
    return _outcome(results[-1])


@contextmanager
def _serving(tool: ScriptTool, scratch: Path) -> Iterator[list[str]]:
    """Gives the arguments for the tool. It runs in this process, which holds the sandbox."""
    relay = {"command": "/bin/sh", "args": ["-c", _RELAY, str(scratch)], "alwaysLoad": True}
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
        yield [
            *("--setting-sources", ""),  # safe mode would switch our server off too
            *("--mcp-config", json.dumps({"mcpServers": {"loopctl": relay}})),
            *("--allowedTools", f"mcp__loopctl__{tool.name}", f"--max-turns={tool.turns}"),
        ]


def _outcome(result: dict[str, Any]) -> Completion:
    said = str(result.get("result") or " ".join(map(str, result.get("errors") or ())))
    if result.get("stop_reason") == "refusal":
        return Completion("", "refusal")
    if not result.get("is_error"):
        answer = result.get("structured_output")
        return Completion(said, "malformed") if answer is None else Completion(json.dumps(answer))
    if status := result.get("api_error_status"):
        return Completion(said, status)
    if result.get("subtype") == "error_max_structured_output_retries":
        return Completion(said, "malformed")
    if result.get("subtype") == "error_max_turns":
        return Completion("", "unfinished")
    if "output token maximum" in said:
        return Completion("", "cut off")
    return Completion(said, "failed")


def _spend(call: ModelCall, result: dict[str, Any]) -> None:
    models = table(result, "modelUsage")
    for used in models.values():
        cached = used.get("cacheReadInputTokens") or 0
        read = cached + (used.get("inputTokens") or 0) + (used.get("cacheCreationInputTokens") or 0)
        call.spend(", ".join(models), read, used.get("outputTokens") or 0, cached)
    call.usage = call.usage and call.usage._replace(cost_usd=result.get("total_cost_usd"))


def _check_login(run: ClientRun, project: str) -> Lack | None:
    _start_signed_in(run, project, ["auth", "status"])
    if run.code == 0 or table(load("", run.out, "json")).get("loggedIn") is not False:
        return None
    why = ""
    if _is_declined(os.environ.get(_KEY, ""), os.environ):
        why = f", since you told Claude Code not to use this {_KEY}"
    elif "CLAUDE_CODE_OAUTH_TOKEN" in os.environ:
        why = ", since hooks are not given CLAUDE_CODE_OAUTH_TOKEN"
    return Lack(f"The reviewer cannot sign in{why}.", CLAUDE.sign_in)


def _start_signed_in(run: ClientRun, project: str, arguments: list[str], stdin: str = "") -> None:
    """Signs in as the person's own session does.

    Outside the project, `claude -p` would miss the project's key helper, and would use any key
    that it finds, even one that the person declined.
    """
    home = run.env.get("CLAUDE_CONFIG_DIR") or Path(run.env.get("HOME", ""), ".claude")
    own = settings_in(Path(home, "settings.json"))
    helpers = {name: own[name] for name in (*_HELPERS, "model") if own.get(name)}
    variables = {name: str(value) for name, value in table(own, "env").items()}
    for directory, settings in _project_settings(run.env, project):
        prefix = f"cd {shlex.quote(directory)} || exit; export CLAUDE_PROJECT_DIR=$PWD\n"
        helpers |= {name: f"{prefix}{settings[name]}" for name in _HELPERS if settings.get(name)}
        given = table(settings, "env")
        variables |= {name: str(given[name]) for name in given if name.startswith(_ROUTING)}
    if _is_declined({**run.env, **variables}.get(_KEY, ""), run.env):
        variables[_KEY] = ""
    variables |= _ISOLATION
    # The variables are repeated here, because the `env` of a user's settings beats the environment.
    ours = run.file("settings", json.dumps({**helpers, "disableAllHooks": True, "env": variables}))
    run.start(["--settings", str(ours), *arguments], stdin, variables)


def _is_declined(key: str, env: Mapping[str, str]) -> bool:
    answers = table(_memory(env), "customApiKeyResponses")
    suffix = key.strip()[-_KEY_SUFFIX:]
    rejected, approved = answers.get("rejected") or (), answers.get("approved") or ()
    return suffix in rejected and suffix not in approved


def _project_settings(env: Mapping[str, str], project: str) -> list[tuple[str, dict[str, Any]]]:
    """Weakest first. A helper is a command, so a checkout that nobody trusted supplies none."""
    if env.get("CLAUDECODE"):
        start = env.get("CLAUDE_PROJECT_DIR") or project
    elif table(_memory(env), "projects", project).get("hasTrustDialogAccepted"):
        start = project
    else:
        return []
    files = (
        Path(start, ".claude/settings.json"),
        Path(project, ".claude/settings.local.json"),
        Path(start, ".claude/settings.local.json"),
    )
    return [(start, settings_in(file)) for file in files]


def _memory(env: Mapping[str, str]) -> dict[str, Any]:
    """The person's answers to the client's questions."""
    return settings_in(Path(env.get("CLAUDE_CONFIG_DIR") or env.get("HOME", ""), ".claude.json"))


CLAUDE: Client = Client(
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
    converse=_ask,
    signed_out="Not logged in",
    http_status=r'"error_status":\s*(\d{3})',
    # The host keeps CLAUDE_CODE_OAUTH_TOKEN from its hooks, so that one is no remedy.
    sign_in="Run `claude auth login`, or set an ANTHROPIC_API_KEY that it may use.",
    check_login=_check_login,
)
