"""Copilot CLI with no tools, hooks or instruction files. Its own system prompt stays."""

import json
import os
from pathlib import Path

from loopctl.core.evidence import Usage
from loopctl.review.backends import clients
from loopctl.review.backends.clients import Client, Invocation, Printed, model_option
from loopctl.review.backends.protocol import Completion, Question


def _launch(call: Question, scratch: Path) -> Invocation:
    home = Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot")
    servers = clients.settings_in(home / "mcp-config.json").get("mcpServers", ())
    arguments = [
        *("--output-format=json", f"--usage-output-file={scratch}/report", *model_option(call)),
        "--available-tools=none",  # a name that matches nothing; an empty list allows them all
        *("--no-custom-instructions", "--no-ask-user", "--no-auto-update", "--no-remote-export"),
        *("--disable-builtin-mcps", *(f"--disable-mcp-server={name}" for name in servers)),
        "--trust-folder",  # our empty directory, or its settings are not read
    ]
    files = {"work/.github/copilot/settings.json": json.dumps({"disableAllHooks": True})}
    return Invocation(arguments, f"{call.system_with_schema}\n\n{call.prompt}", files=files)


def _read(printed: Printed) -> Completion:
    said = [event["data"].get("content", "") for event in printed.events("assistant.message")]
    errors = [event["data"].get("message", "") for event in printed.events("session.error")]
    if printed.code != 0 or errors or not said:
        return Completion(errors[-1] if errors else "", "failed", usage=_usage(printed))
    return Completion(said[-1], usage=_usage(printed))


def _usage(printed: Printed) -> Usage | None:
    models = clients.table(printed.report).get("modelMetrics")
    if not models:
        return None

    def total(name: str) -> int:
        return sum(model.get("usage", {}).get(name, 0) for model in models.values())

    return Usage(", ".join(models), total("inputTokens"), total("outputTokens"), 0)


BACKEND = Client(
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
    launch=_launch,
    read=_read,
    signed_out="No authentication information",
    http_status=r'(?:"statusCode":|"result":"http_)(\d{3})',
    sign_in="Run `copilot login`, or set a valid COPILOT_GITHUB_TOKEN.",
)
