"""Reads Claude Code's settings files for our hook entries and the switches that turn them off."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from types import UnionType
from typing import Any

from loopctl.hosts.entries import Scope, lenient, read
from loopctl.system.documents import table

FILES: Mapping[Scope, str] = {
    "project": ".claude/settings.json",
    "local": ".claude/settings.local.json",
    "user": "~/.claude/settings.json",
}

BLOCK_CAP = "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP"
HOOKS_OFF = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
CREDENTIALS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
PLUGIN_TIMEOUT = 3600  # as in hooks/hooks.json
MANAGED = (
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
)

_TYPES: dict[type | UnionType, str] = {
    dict: "permissions env statusLine enabledPlugins sandbox",
    list: "permissions.allow permissions.deny permissions.ask permissions.additionalDirectories",
    str: "model outputStyle apiKeyHelper permissions.defaultMode",
    bool: "disableAllHooks includeCoAuthoredBy alwaysThinkingEnabled spinnerTipsEnabled",
    int | float: "cleanupPeriodDays",
}


def home() -> str:
    return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")


def path(root: str, scope: Scope) -> str:
    if scope == "user":
        return os.path.join(home(), "settings.json")
    return os.path.join(root, FILES[scope])


def load(root: str, scope: Scope) -> dict[str, Any]:
    """Like the host, takes a file that is missing or does not parse as empty."""
    return lenient(read(path(root, scope)))


def managed_paths() -> list[str]:
    """Where an administrator's settings can be, in the order that they apply."""
    drop_ins = os.path.join(MANAGED, "managed-settings.d")
    names = sorted(os.listdir(drop_ins)) if os.access(drop_ins, os.R_OK) else []
    extra = (os.path.join(drop_ins, n) for n in names if n.endswith(".json") and n[0] != ".")
    return [os.path.join(MANAGED, "managed-settings.json"), *extra]


def is_plugin() -> bool:
    """Whether this hook is the plugin's."""
    return "CLAUDE_PLUGIN_ROOT" in os.environ


def mistyped(settings: dict[str, Any]) -> Iterator[str]:
    """The common keys whose wrong type makes the host silently drop the whole file.

    Nearly any key that it knows can do so. `loopctl doctor` asks the host about the rest.
    """
    for kind, keys in _TYPES.items():
        for key in keys.split():
            outer, _, inner = key.rpartition(".")
            holder = table(settings, outer) if outer else settings
            if inner in holder and not isinstance(holder[inner], kind):
                yield key
    for event in ("PreToolUse", "PermissionRequest"):  # a fault elsewhere costs only its own hook
        groups = table(settings, "hooks").get(event)
        if groups is not None and not (isinstance(groups, list) and all(map(_well_formed, groups))):
            yield f"hooks.{event}"
        if settings.get(event):  # outside "hooks"
            yield event


def has_sound_timeout(hook: dict[str, Any]) -> bool:
    timeout = hook.get("timeout", 1)  # to give none is sound
    return type(timeout) in (int, float) and timeout > 0


def block_cap(value: str | None) -> int | None:
    """The host's cap, if the variable sets one. Like the host, it reads the leading number."""
    number = re.match(r"\s*\+?(\d{1,9}(\.\d*)?(e\d)?)", value) if value else None
    return int(float(number[1])) or None if number else None


def _well_formed(group: object) -> bool:
    if not isinstance(group, dict) or not isinstance(group.get("matcher", ""), str):
        return False
    hooks = group.get("hooks")
    return isinstance(hooks, list) and all(
        isinstance(hook, dict)
        and "type" in hook
        and has_sound_timeout(hook)
        and (hook["type"] != "command" or isinstance(hook.get("command"), str))
        for hook in hooks
    )
