"""Reads Claude Code's settings files for our hook entries and the switches that turn them off."""

import json
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import UnionType
from typing import Any, Literal

from loopctl.core.errors import UsageError

Scope = Literal["project", "local", "user"]
SCOPES: tuple[Scope, ...] = ("project", "local", "user")
PROGRAM = "loopctl-hook"

BLOCK_CAP = "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP"
HOOKS_OFF = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
ATTENDED = "CLAUDE_CODE_SESSION_ATTENDED"  # 1 in a terminal, 0 under -p
CREDENTIALS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
HOST_BLOCK_CAP = 8
HOST_TIMEOUT = 600  # for an entry that gives none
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
    return os.path.join(root, name(scope))


def name(scope: Scope) -> str:
    return {
        "project": ".claude/settings.json",
        "local": ".claude/settings.local.json",
        "user": "~/.claude/settings.json",
    }[scope]


def parse(data: bytes, label: str) -> dict[str, Any]:
    try:
        settings = json.loads(data.decode("utf-8-sig").strip() or "{}")
    except UnicodeDecodeError:
        raise UsageError(f"{label} is not UTF-8. It was left as it is.") from None
    except ValueError as error:
        rule = "JSON allows no comments or trailing commas"
        raise UsageError(
            f"{label} does not parse ({error}); {rule}. It was left as it is."
        ) from None
    if not isinstance(settings, dict):
        raise UsageError(f"{label} should hold a JSON object. It was left as it is.")
    return settings


def load(root: str, scope: Scope) -> dict[str, Any]:
    """Like the host, takes a file that is missing or does not parse as empty."""
    return _load(path(root, scope))


def managed_paths() -> list[str]:
    """Where an administrator's settings can be, in the order that they apply."""
    drop_ins = os.path.join(MANAGED, "managed-settings.d")
    names = sorted(os.listdir(drop_ins)) if os.access(drop_ins, os.R_OK) else []
    extra = (os.path.join(drop_ins, n) for n in names if n.endswith(".json") and n[0] != ".")
    return [os.path.join(MANAGED, "managed-settings.json"), *extra]


def is_ours(hook: object) -> bool:
    return isinstance(hook, dict) and PROGRAM in str(hook.get("command"))


def entries(settings: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    return ((event, hook) for event, hook in all_entries(settings) if is_ours(hook))


def all_entries(settings: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The hooks, each with its event, and with its group's matcher if there is one."""
    for event, groups in _table(settings, "hooks").items():
        for group in groups if isinstance(groups, list) else ():
            if isinstance(group, dict) and isinstance(group.get("hooks"), list):
                matcher = {"matcher": group["matcher"]} if "matcher" in group else {}
                yield from ((event, h | matcher) for h in group["hooks"] if isinstance(h, dict))


def mistyped(settings: dict[str, Any]) -> Iterator[str]:
    """The common keys whose wrong type makes the host silently drop the whole file.

    Nearly any key that it knows can do so. `loopctl doctor` asks the host about the rest.
    """
    for kind, keys in _TYPES.items():
        for key in keys.split():
            outer, _, inner = key.rpartition(".")
            table = _table(settings, outer) if outer else settings
            if inner in table and not isinstance(table[inner], kind):
                yield key
    for event in ("PreToolUse", "PermissionRequest"):  # a fault elsewhere costs only its own hook
        groups = _table(settings, "hooks").get(event)
        if groups is not None and not (isinstance(groups, list) and all(map(_well_formed, groups))):
            yield f"hooks.{event}"
        if settings.get(event):  # outside "hooks"
            yield event


def has_sound_timeout(hook: dict[str, Any]) -> bool:
    timeout = hook.get("timeout", HOST_TIMEOUT)
    return type(timeout) in (int, float) and timeout > 0


def digest(settings: dict[str, Any]) -> str | None:
    """A checksum and a few words. They change only with what bears on whether our hooks run."""
    ours = sorted(json.dumps(entry, sort_keys=True) for entry in entries(settings))
    watched = (BLOCK_CAP, *HOOKS_OFF, "PATH", "LOOPCTL_ROLE")
    plugins = {
        key: on
        for key, on in _table(settings, "enabledPlugins").items()
        if key.startswith("loopctl@")
    }
    switches = {key: value for key, value in _table(settings, "env").items() if key in watched}
    switches |= plugins | dict.fromkeys(mistyped(settings) if ours or plugins else (), "mistyped")
    if settings.get("disableAllHooks"):
        switches["disableAllHooks"] = True
    checksum = zlib.crc32(json.dumps([ours, switches], sort_keys=True).encode())
    state = f"see {', '.join(sorted(switches))}" if switches else f"{len(ours)} are left"
    return f"{checksum:08x} {state}" if ours or switches else None


def wiring(root: str) -> dict[str, str]:
    return {name(scope): found for scope in SCOPES if (found := digest(load(root, scope)))}


def committed_wiring(read: Callable[[str], bytes | None]) -> dict[str, str]:
    """As `wiring`, for the files of a tree."""
    digests = {}
    for file in (name("project"), name("local")):
        with suppress(UsageError):
            digests[file] = digest(parse(read(file) or b"", file))
    return {file: found for file, found in digests.items() if found}


def stop_timeout(root: str) -> float:
    """The seconds after which the host will end our Stop hook."""
    files = (*(path(root, scope) for scope in SCOPES), *managed_paths())
    stops = (hook for file in files for event, hook in entries(_load(file)) if event == "Stop")
    timeouts = (hook.get("timeout") for hook in stops)
    seconds = [t if isinstance(t, int | float) and t > 0 else HOST_TIMEOUT for t in timeouts]
    return min(
        seconds, default=PLUGIN_TIMEOUT if "CLAUDE_PLUGIN_ROOT" in os.environ else HOST_TIMEOUT
    )


def block_cap(value: str | None) -> int | None:
    """The host's cap, if the variable sets one. Like the host, it reads the leading number."""
    number = re.match(r"\s*\+?(\d{1,9}(\.\d*)?(e\d)?)", value or "")
    return int(float(number[1])) or None if number else None


def _load(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            return parse(file.read(), path)
    except (OSError, UsageError):
        return {}


def _table(settings: dict[str, Any], key: str) -> dict[str, Any]:
    value = settings.get(key)
    return value if isinstance(value, dict) else {}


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
