"""`codex exec` in a read-only sandbox, with every tool off that can be switched off."""

import json
import os
import re
from pathlib import Path

from loopctl.core.evidence import Usage
from loopctl.review.backends.clients import Client, Invocation, Printed, model_option, settings_in
from loopctl.review.backends.protocol import Completion, Question

_FEATURES_OFF = """
    apps browser_use code_mode_host computer_use goals hooks image_generation memories multi_agent
    plugins shell_snapshot shell_tool sleep_tool tool_suggest unbounded_connection_retries
    unified_exec view_image
"""
_SETTINGS = (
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


def _launch(call: Question, scratch: Path) -> Invocation:
    system = f"model_instructions_file={scratch}/system"
    settings = (*_SETTINGS, system, _servers_off(), _skills_off(call.prompt))
    arguments = [
        *("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox=read-only"),
        *(f"--disable={feature}" for feature in _FEATURES_OFF.split()),
        *(f"--config={setting}" for setting in settings),
        *(f"--output-schema={scratch}/schema", *model_option(call), "-"),
    ]
    files = {"system": call.system, "schema": json.dumps(call.strict_schema)}
    return Invocation(arguments, call.prompt, files=files)


def _servers_off() -> str:
    """Tables are merged, so an empty one would switch no MCP server off."""
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    names = settings_in(home / "config.toml").get("mcp_servers", ())
    entries = (f"{json.dumps(name, ensure_ascii=False)}={{enabled=false}}" for name in names)
    return f"mcp_servers={{{','.join(entries)}}}"


def _skills_off(prompt: str) -> str:
    """`$name` in a diff would attach the skill of that name, and no one switch covers them all."""
    names = sorted(set(re.findall(r"\$([A-Za-z0-9_:-]{1,64})", prompt)))
    entries = (f'{{name="{name}",enabled=false}}' for name in names)
    return f"skills.config=[{','.join(entries)}]"


def _read(printed: Printed) -> Completion:
    turns = printed.events("turn.completed")
    if not turns:
        errors = [str(event.get("message", "")) for event in printed.events("error")]
        return Completion(errors[-1] if errors else "", "failed")
    items = (event.get("item", {}) for event in printed.events("item.completed"))
    said = [item.get("text", "") for item in items if item.get("type") == "agent_message"]
    used = turns[-1].get("usage") or {}
    usage = Usage("", used.get("input_tokens", 0), used.get("output_tokens", 0), 0)
    return Completion(said[-1] if said else "", usage=usage)


BACKEND = Client(
    program="codex",
    title="Codex",
    credentials=("CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_API_KEY"),
    session_variables=("CODEX_SESSION_ID", "CODEX_THREAD_ID", "CODEX_TOOL_CALL_ID"),
    launch=_launch,
    read=_read,
    signed_out="Not logged in",
    http_status=r"status:? (\d{3})\b",
    sign_in="Run `codex login`, or set a valid CODEX_API_KEY.",
    # A "no" proves nothing, since a provider in its settings may have a key of its own.
    login_status=lambda env, project, scratch: Invocation(["login", "status"]),
)
