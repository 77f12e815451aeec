"""How the person's own Claude Code session signs in. Elsewhere, `claude -p` would not do the same.

Outside the project it misses the project's key helper, and it uses any key that it finds, even one
that the person declined.
"""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from loopctl.review.backends.clients import settings_in
from loopctl.system.documents import table

KEY = "ANTHROPIC_API_KEY"

_HELPERS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh")
_ROUTING = ("ANTHROPIC_", "AWS_", "CLAUDE_CODE_SKIP_", "CLAUDE_CODE_USE_", "CLOUD_ML_", "VERTEX_")
_KEY_SUFFIX = 20  # the client remembers an answer by this many characters of the key


def of_session(env: Mapping[str, str], project: str) -> tuple[dict[str, str], dict[str, str]]:
    """The settings, such as a helper, and the variables that the reviewer must be given."""
    home = env.get("CLAUDE_CONFIG_DIR") or Path(env.get("HOME", ""), ".claude")
    own = settings_in(Path(home, "settings.json"))
    helpers = {name: own[name] for name in (*_HELPERS, "model") if own.get(name)}
    variables = {name: str(value) for name, value in table(own, "env").items()}
    for directory, settings in _project_settings(env, project):
        prefix = f"cd {shlex.quote(directory)} || exit; export CLAUDE_PROJECT_DIR=$PWD\n"
        helpers |= {name: f"{prefix}{settings[name]}" for name in _HELPERS if settings.get(name)}
        given = table(settings, "env")
        variables |= {name: str(given[name]) for name in given if name.startswith(_ROUTING)}
    if is_declined({**env, **variables}.get(KEY, ""), env):
        variables[KEY] = ""
    return helpers, variables


def is_declined(key: str, env: Mapping[str, str]) -> bool:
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
