"""Gemini CLI with no hooks, skills or extensions, and no tool that reaches anything."""

import json
import re
from pathlib import Path

from loopctl.core.evidence import Usage
from loopctl.review.backends.clients import Client, Invocation, Printed, model_option
from loopctl.review.backends.protocol import Completion, Question

_SETTINGS = {
    # With no tool the client sends an empty declaration, which Google's APIs are reported to
    # refuse. This one lists the processes that the call has started, and there are none.
    "tools": {"core": ["list_background_processes"], "discoveryCommand": ""},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "ide": {"enabled": False},
    "context": {"includeDirectoryTree": False},
    "general": {"maxAttempts": 2},
}
_ENV = {
    "GEMINI_CLI_TRUST_WORKSPACE": "true",  # of our empty directory, or its settings are not read
    "GEMINI_SANDBOX": "false",
}
# The client attaches the file that an @ names and changes the spacing around it. It has no escape.
_AT = "\N{FULLWIDTH COMMERCIAL AT}"
_AT_NOTE = f"In the message, each {_AT} stands for an ordinary at sign. That is no fault."


def _launch(call: Question, scratch: Path) -> Invocation:
    arguments = ["--output-format=stream-json", "--approval-mode=default", *model_option(call)]
    # Names that match nothing. An empty list would allow them all.
    arguments += ["--extensions=none", "--allowed-mcp-server-names=loopctl-none"]
    files = {
        "system": call._replace(system=f"{call.system}\n\n{_AT_NOTE}").system_with_schema,
        "work/.gemini/settings.json": json.dumps(_SETTINGS),
    }
    env = _ENV | {"GEMINI_SYSTEM_MD": f"{scratch}/system"}
    return Invocation(arguments, call.prompt.replace("@", _AT), env, files)


def _read(printed: Printed) -> Completion:
    result = (printed.events("result") or [{}])[-1]
    stats = result.get("stats") or {}
    read = stats.get("input_tokens", 0)
    # Thinking is counted in the total alone.
    written = max(stats.get("output_tokens", 0), stats.get("total_tokens", 0) - read)
    usage = Usage(", ".join(stats.get("models", ())), read, written, 0)
    if result.get("status") != "success":
        said = str((result.get("error") or {}).get("message", ""))
        return Completion(said, "failed", usage=usage if read else None)
    pieces = (e.get("content", "") for e in printed.events("message") if e.get("role") != "user")
    return Completion(re.sub(rf"(?i){_AT}|\\uff20", "@", "".join(pieces)), usage=usage)


BACKEND = Client(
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
    launch=_launch,
    read=_read,
    signed_out="must specify the GEMINI_API_KEY|set an Auth method|Manual authorization",
    http_status=r"(?m)^ +(?:status|code): (\d{3}),?$",
    sign_in="Run `gemini` and sign in, or set a valid GEMINI_API_KEY.",
)
