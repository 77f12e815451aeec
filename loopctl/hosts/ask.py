"""Asks the person before an agent touches the policy or the hooks. A preference, not a wall."""

import os
import re

from loopctl import hosts
from loopctl.core.events import READ_ONLY_TOOLS, Answer, Call
from loopctl.core.policy import POLICY_FILE
from loopctl.gate.project import Project
from loopctl.hosts import entries

_VERB = r"\bloopctl\s+(init|uninstall|rewind)\b(?![^;&|\n]*\s--(help|dry-run))"
_WRITES = r"(?:>|\b(?:sed\s+(?:-\S+\s+)*-i|perl\s+-\w*i|tee|mv|cp|rm|truncate)\b[^;&|]*?)\s*\S*"


def ask_first(project: Project, calls: list[Call]) -> Answer:
    checkout = project.stored_checkout()
    if not checkout or not checkout.adopted or checkout.paused:
        return Answer()
    wanted = checkout.policy_error or project.policy(checkout).loop.ask_first
    actions = filter(None, (_action(project.repo.root, call) for call in calls))
    if not wanted or not (action := next(actions, None)):
        return Answer()
    later = "" if action.startswith("run") else " It would apply only after `loopctl accept`."
    return Answer(ask=f"loopctl: the agent wants to {action}. That is your decision.{later}")


def _action(root: str, call: Call) -> str | None:
    if "command" in call.arguments:
        return _in_command(str(call.arguments["command"]))

    def spelled(path: str) -> str:
        return os.path.realpath(os.path.join(root, path)).casefold()  # macOS ignores case

    target = spelled(str(call.arguments.get("file_path", "")))
    if call.tool in READ_ONLY_TOOLS:
        return None
    if target == spelled(POLICY_FILE):
        return f"edit the policy, {POLICY_FILE}"
    for host in hosts.HOSTS:
        for name in host.files.values():
            if target == spelled(path := host.path(root, name)):
                before = entries.read(path) or b""
                same = host.digest(name, _after(before, call)) == host.digest(name, before)
                return None if same else f"change loopctl's hooks in {name}"
    return None


def _in_command(command: str) -> str | None:
    if verb := re.search(_VERB, command):
        return f"run `loopctl {verb[1]}`"
    names = (name.removeprefix("~/") for host in hosts.HOSTS for name in host.files.values())
    guarded = "|".join(map(re.escape, (POLICY_FILE, *names)))
    written = re.search(f"{_WRITES}({guarded})", command, re.IGNORECASE)
    return f"change {written[1]}" if written else None


def _after(before: bytes, call: Call) -> bytes:
    """The file as the call would leave it, or empty if that cannot be told."""
    content, old, new = (
        str(call.arguments.get(key, "")).encode(errors="replace")
        for key in ("content", "old_string", "new_string")
    )
    if "old_string" not in call.arguments:
        return content
    times = -1 if call.arguments.get("replace_all") else 1
    return before.replace(b"\r\n", b"\n").replace(old, new, times)
