"""Asks the person before an agent touches the bar. A preference, not a wall."""

import os
import re
from typing import Any

from loopctl.core.errors import UsageError
from loopctl.core.events import Answer
from loopctl.core.policy import POLICY_FILE
from loopctl.core.state import Checkout
from loopctl.gate.project import Project
from loopctl.hosts.claude import settings

_VERB = r"\bloopctl\s+(init|uninstall|rewind)\b(?!\s+--help)"
_WRITES_BAR = (
    r"(>|\b(sed\s+(-\S+\s+)*-i|perl\s+-\w*i|tee|mv|cp|rm|truncate)\b[^;&|]*?)\s*"
    r"\S*(loopctl\.toml|\.claude/settings(\.local)?\.json)"
)


def ask_first(project: Project, call: dict[str, Any]) -> Answer:
    checkout = project.ledger.load("checkout", Checkout)
    if not checkout or checkout.policy is None or checkout.paused:
        return Answer()
    wanted = checkout.policy_error or project.policy(checkout).loop.ask_first
    if not wanted or not (action := _action(project.repo.root, call)):
        return Answer()
    later = "" if action.startswith("run") else " It would apply only after `loopctl accept`."
    return Answer(ask=f"loopctl: the agent wants to {action}. That is your decision.{later}")


def _action(root: str, call: dict[str, Any]) -> str | None:
    command, target = (
        str(call.get("command", "")),
        os.path.realpath(str(call.get("file_path", root))),
    )
    if verb := re.search(_VERB, command):
        return f"run `loopctl {verb[1]}`"
    if written := re.search(_WRITES_BAR, command):
        return f"change {written[4]}"
    if target == os.path.realpath(os.path.join(root, POLICY_FILE)):
        return f"edit the policy, {POLICY_FILE}"
    for scope in settings.SCOPES:
        if target == os.path.realpath(settings.path(root, scope)):
            changes = _digest_after(target, call) != settings.digest(settings.load(root, scope))
            return f"change loopctl's hooks in {settings.name(scope)}" if changes else None
    return None


def _digest_after(path: str, call: dict[str, Any]) -> str | None:
    try:
        if "content" not in call:
            with open(path, encoding="utf-8-sig") as file:
                text = file.read().replace(
                    call["old_string"], call["new_string"], -1 if call.get("replace_all") else 1
                )
        else:
            text = call["content"]
        return settings.digest(settings.parse(text.encode(), path))
    except (OSError, KeyError, ValueError, UsageError):
        return "unknown"
