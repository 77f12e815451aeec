"""Sets the other hosts' real clients up in a sandbox: its HOME, a dummy key and loopback."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

FOLDERS = "LOOPCTL_TEST_CLIENTS"  # a list like PATH. The user's own clients are never used.


class ClientSetup(NamedTuple):
    files: dict[str, str]  # under HOME
    env: dict[str, str]
    arguments: tuple[str, ...]  # for one headless turn, with the prompt on stdin


def find(program: str) -> Path | None:
    folders = filter(None, os.environ.get(FOLDERS, "").split(os.pathsep))
    return next((path for f in folders if (path := Path(f, program).absolute()).exists()), None)


def _codex(repo: str, url: str) -> ClientSetup:
    config = f"""\
model = "gpt-5.5"
model_provider = "scripted"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"

[projects.{json.dumps(repo)}]
trust_level = "trusted"
"""
    arguments = ("exec", "--dangerously-bypass-hook-trust")
    return ClientSetup({".codex/config.toml": config}, {"OPENAI_API_KEY": "dummy"}, arguments)


def _gemini(repo: str, url: str) -> ClientSetup:
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    files = {
        ".gemini/settings.json": json.dumps(settings),
        ".gemini/trustedFolders.json": json.dumps({repo: "TRUST_FOLDER"}),
    }
    env = {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url}
    return ClientSetup(files, env, ("--approval-mode", "yolo"))


def _copilot(repo: str, url: str) -> ClientSetup:
    env = {
        "COPILOT_PROVIDER_API_KEY": "dummy",
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_MODEL": "gpt-4.1",
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
    }
    files = {".copilot/config.json": json.dumps({"trustedFolders": [repo]})}
    return ClientSetup(files, env, ("--allow-all-tools", "--allow-all-paths"))


SETUPS: dict[str, Callable[[str, str], ClientSetup]] = {
    "codex": _codex,
    "gemini": _gemini,
    "copilot": _copilot,
}
