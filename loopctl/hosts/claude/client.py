"""Questions that the person's own client answers without calling a model or running a hook."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from packaging.version import Version

from loopctl.hosts.claude import settings
from loopctl.system import documents

OLDEST = "2.1.240"  # that the loop and `run` are tested on
TIMEOUT = 30

_CANARY = {"ANTHROPIC_API_KEY": "loopctl-doctor"}


def too_old() -> str | None:
    """A sentence, if the client says that it is older than the oldest that is supported."""
    found = re.match(r"\d+\.\d+\.\d+", _output(("--version",), os.curdir, os.environ))
    if not found or Version(found[0]) >= Version(OLDEST):
        return None
    return f"Claude Code {found[0]} is older than {OLDEST}, the oldest that loopctl supports."


def plugins(start: str) -> list[dict[str, Any]] | None:
    """The installed plugins, as a session started in `start` finds them. None: no answer."""
    listed = documents.load("", _output(("plugin", "list", "--json"), start, os.environ), "json")
    return [p for p in listed if isinstance(p, dict)] if isinstance(listed, list) else None


def drops(content: dict[str, Any]) -> bool:
    """Whether the client throws these settings away.

    Only it knows its schema, and it does not say. So it is given a copy with a made-up key in it,
    and is asked whether it has a key. A client that sees none in a sound file proves nothing.
    """
    return not _sees_canary(content) and _sees_canary({})


def _sees_canary(content: dict[str, Any]) -> bool:
    with tempfile.TemporaryDirectory(prefix="loopctl-doctor-", ignore_cleanup_errors=True) as home:
        copy = content | {"env": _CANARY} if isinstance(content.get("env", {}), dict) else content
        Path(home, "settings.json").write_text(json.dumps(copy))
        env = {
            "PATH": os.environ.get("PATH", ""),
            "HOME": home,
            "CLAUDE_CONFIG_DIR": home,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        status = documents.load("", _output(("auth", "status"), home, env), "json")
    return documents.table(status).get("apiKeySource") in _CANARY


def _output(arguments: tuple[str, ...], directory: str, env: Mapping[str, str]) -> str:
    if not (program := shutil.which("claude")):
        return ""
    try:
        done = subprocess.run(
            [os.path.abspath(program), *arguments],
            cwd=directory,
            env={name: value for name, value in env.items() if name not in settings.HOOKS_OFF},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace")
