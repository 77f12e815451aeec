"""Codex CLI."""

import re
import time
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from loopctl.core.events import Stop
from loopctl.hosts import entries
from loopctl.hosts.entries import Json, Scope
from loopctl.hosts.host import Event, Host, Occasion
from loopctl.hosts.notes import Note

if TYPE_CHECKING:
    from loopctl.hosts.codex.rollout import Rollout


class Codex(Host):
    name = "codex"
    title = "Codex"
    shipped = "codex.json"
    events: Mapping[str, Occasion] = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "Stop": "stop",
        "Interrupt": "end",
        "SessionEnd": "end",
    }
    files: Mapping[Scope, str] = {"project": ".codex/hooks.json", "user": "~/.codex/hooks.json"}
    switch_files = (".codex/config.toml", "~/.codex/config.toml")
    home_variable = "CODEX_HOME"
    signs = (".codex",)
    first_step = "Start `codex` here, and trust both the folder and its hooks when it asks."
    shares_process = True
    shell_variable = "CODEX_THREAD_ID"

    def recognises(self, sent: Json) -> bool:
        return "/rollout-" in str(sent.get("transcript_path"))

    def event(self, sent: Json) -> Event:
        event = super().event(sent)
        return event._replace(occasion="other") if sent.get("agent_id") else event  # a subagent's

    def record(self, event: Event, root: str) -> "Rollout":
        from loopctl.hosts.codex.rollout import Rollout

        return Rollout(event.sent, root)

    def stop(self, event: Event, stop: Stop) -> Stop:
        """No stop follows a background agent's end, so this one waits, for half of its time."""
        record, turn = self.record(event, event.directory), str(event.sent.get("turn_id"))
        have_ended = record.wait_for_agents(turn, (stop.deadline - time.monotonic()) / 2)
        return super().stop(event, stop._replace(background=not have_ended))

    def switches(self, content: Json) -> Json:
        """Trust is recorded by an entry's position, so a hook put before ours turns ours off."""
        seen = dict[str, int]()
        moved = {}
        for event, hook in entries.every(content):
            if entries.is_ours(hook) and seen.get(event):
                moved[f"the order of {event}"] = seen[event]
            seen[event] = seen.get(event, 0) + 1
        return moved

    def turned_off(self, name: str, data: bytes) -> list[str]:
        is_config = name in self.switch_files and b"hooks" in data
        is_off = is_config and re.search(rb"(?m)^[^#\n]*hooks\W?\s*=\s*false", data)
        return ["features.hooks"] if is_off else []

    def digest(self, name: str, data: bytes) -> str | None:
        if name in self.switch_files:
            return entries.digest({}, dict.fromkeys(self.turned_off(name, data)))
        return super().digest(name, data)

    def obstacles(self, root: str, start: str) -> Iterator[Note]:
        from loopctl.hosts.codex import trust

        return trust.obstacles(start, self.first_step)
