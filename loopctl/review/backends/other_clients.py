"""Codex, Gemini CLI and Copilot CLI as reviewers, with all switched off that can be."""

import json
import os
import re
from pathlib import Path

from loopctl.review.backends.clients import Client, ClientRun, model_option, settings_in
from loopctl.review.backends.protocol import Completion, ModelCall

_CODEX_FEATURES = """
    apps browser_use code_mode_host computer_use goals hooks image_generation memories multi_agent
    plugins shell_snapshot shell_tool sleep_tool tool_suggest unbounded_connection_retries
    unified_exec view_image
"""
_CODEX_SETTINGS = (
    'developer_instructions=""',
    'approval_policy="never"',
    'web_search="disabled"',
    "agents.enabled=false",
    "notify=[]",
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    "include_environment_context=false",
    "include_permissions_instructions=false",
)


def _ask_codex(call: ModelCall, run: ClientRun) -> Completion:
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    # Tables are merged, so an empty one would switch no MCP server off.
    names = settings_in(home / "config.toml", "mcp_servers")
    servers = ",".join(f"{json.dumps(n, ensure_ascii=False)}={{enabled=false}}" for n in names)
    # `$name` in a diff would attach the skill of that name, and no one switch covers them all.
    mentioned = sorted(set(re.findall(r"\$([A-Za-z0-9_:-]{1,64})", call.prompt)))
    skills = ",".join(f'{{name="{name}",enabled=false}}' for name in mentioned)
    arguments = [
        *("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox=read-only"),
        *(f"--disable={feature}" for feature in _CODEX_FEATURES.split()),
        *(f"--config={setting}" for setting in _CODEX_SETTINGS),
        f"--config=model_instructions_file={run.file('system', call.system)}",
        f"--config=mcp_servers={{{servers}}}",
        f"--config=skills.config=[{skills}]",
        f"--output-schema={run.file('schema', json.dumps(call.strict_schema))}",
    ]
    run.start([*arguments, *model_option(call), "-"], call.prompt)
    if not (turns := run.events("turn.completed")):
        errors = [str(event.get("message", "")) for event in run.events("error")]
        return Completion(errors[-1] if errors else "", "failed")
    used = turns[-1].get("usage") or {}
    call.spend("", used.get("input_tokens", 0), used.get("output_tokens", 0))
    items = (event.get("item", {}) for event in run.events("item.completed"))
    said = [item.get("text", "") for item in items if item.get("type") == "agent_message"]
    return Completion(said[-1] if said else "")


CODEX = Client(
    program="codex",
    title="Codex",
    credentials=("CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_API_KEY"),
    session_variables=("CODEX_SESSION_ID", "CODEX_THREAD_ID", "CODEX_TOOL_CALL_ID"),
    converse=_ask_codex,
    signed_out="Not logged in",
    http_status=r"status:? (\d{3})\b",
    sign_in="Run `codex login`, or set a valid CODEX_API_KEY.",
    # A "no" proves nothing, since a provider in its settings may have a key of its own.
    check_login=lambda run, project: run.start(["login", "status"]),
)

_GEMINI_SETTINGS = {
    # With no tool the client sends an empty declaration, which Google's APIs are reported to
    # refuse. This one lists the processes that the call has started, and there are none.
    "tools": {"core": ["list_background_processes"], "discoveryCommand": ""},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "ide": {"enabled": False},
    "context": {"includeDirectoryTree": False},
    "general": {"maxAttempts": 2},
}
# The client attaches the file that an @ names and changes the spacing around it. It has no escape.
_AT = "\N{FULLWIDTH COMMERCIAL AT}"
_AT_NOTE = f"In the message, each {_AT} stands for an ordinary at sign. That is no fault."


def _ask_gemini(call: ModelCall, run: ClientRun) -> Completion:
    arguments = ["--output-format=stream-json", "--approval-mode=default", *model_option(call)]
    # Names that match nothing. An empty list would allow them all.
    arguments += ["--extensions=none", "--allowed-mcp-server-names=loopctl-none"]
    run.file("work/.gemini/settings.json", json.dumps(_GEMINI_SETTINGS))
    env = {
        "GEMINI_CLI_TRUST_WORKSPACE": "true",  # our empty directory, or its settings are not read
        "GEMINI_SANDBOX": "false",
        "GEMINI_SYSTEM_MD": str(run.file("system", f"{call.system_with_schema}\n\n{_AT_NOTE}")),
    }
    run.start(arguments, call.prompt.replace("@", _AT), env)
    result = (run.events("result") or [{}])[-1]
    stats = result.get("stats") or {}
    if read := stats.get("input_tokens"):
        # Thinking is counted in the total alone.
        written = max(stats.get("output_tokens", 0), stats.get("total_tokens", 0) - read)
        call.spend(", ".join(stats.get("models", ())), read, written)
    if result.get("status") != "success":
        return Completion(str((result.get("error") or {}).get("message", "")), "failed")
    pieces = (e.get("content", "") for e in run.events("message") if e.get("role") != "user")
    return Completion(re.sub(rf"(?i){_AT}|\\uff20", "@", "".join(pieces)))


GEMINI = Client(
    program="gemini",
    title="Gemini CLI",
    credentials=("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_ACCESS_TOKEN"),
    session_variables=(
        "GEMINI_CLI_IDE_",
        "GEMINI_CWD",
        "GEMINI_PLANS_DIR",
        "GEMINI_PROJECT_DIR",
        "GEMINI_SESSION_ID",
    ),
    converse=_ask_gemini,
    signed_out="must specify the GEMINI_API_KEY|set an Auth method|Manual authorization",
    http_status=r"(?m)^ +(?:status|code): (\d{3}),?$",
    sign_in="Run `gemini` and sign in, or set a valid GEMINI_API_KEY.",
)


def _ask_copilot(call: ModelCall, run: ClientRun) -> Completion:
    """Its own system prompt stays."""
    home = Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot")
    servers, report = settings_in(home / "mcp-config.json", "mcpServers"), run.scratch / "use.json"
    arguments = [
        *("--output-format=json", f"--usage-output-file={report}", *model_option(call)),
        "--available-tools=none",  # a name that matches nothing; an empty list allows them all
        *("--no-custom-instructions", "--no-ask-user", "--no-auto-update", "--no-remote-export"),
        *("--disable-builtin-mcps", *(f"--disable-mcp-server={name}" for name in servers)),
        "--trust-folder",  # our empty directory, or its settings are not read
    ]
    run.file("work/.github/copilot/settings.json", json.dumps({"disableAllHooks": True}))
    run.start(arguments, f"{call.system_with_schema}\n\n{call.prompt}")
    models = settings_in(report, "modelMetrics")
    for used in (model.get("usage", {}) for model in models.values()):
        call.spend(", ".join(models), used.get("inputTokens", 0), used.get("outputTokens", 0))
    said = [event["data"].get("content", "") for event in run.events("assistant.message")]
    errors = [event["data"].get("message", "") for event in run.events("session.error")]
    if run.code != 0 or errors or not said:
        return Completion(errors[-1] if errors else "", "failed")
    return Completion(said[-1])


COPILOT = Client(
    program="copilot",
    title="Copilot CLI",
    credentials=(
        "COPILOT_GITHUB_TOKEN",
        "COPILOT_PROVIDER_API_KEY",
        "COPILOT_PROVIDER_BEARER_TOKEN",
        "GH_TOKEN",
        "GITHUB_TOKEN",
    ),
    session_variables=(
        "COPILOT_AGENT_SESSION_ID",
        "COPILOT_ALLOW_ALL",
        "COPILOT_HOOK_DIR",
        "COPILOT_LOADER_PID",
        "COPILOT_PROJECT_DIR",
    ),
    converse=_ask_copilot,
    signed_out="No authentication information",
    http_status=r'(?:"statusCode":|"result":"http_)(\d{3})',
    sign_in="Run `copilot login`, or set a valid COPILOT_GITHUB_TOKEN.",
)
