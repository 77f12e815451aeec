"""Gemini CLI."""

import os
from collections.abc import Iterator, Mapping

from loopctl.core.events import Record, Stop
from loopctl.hosts import entries
from loopctl.hosts.entries import Json, Scope
from loopctl.hosts.host import Event, Host, Occasion, positive
from loopctl.hosts.notes import Note, fault

# Either of these overrides all trust.
_DISTRUST = {"GEMINI_RESTRICTED_MODE": "true", "GEMINI_CLI_TRUST_WORKSPACE": "false"}


class Gemini(Host):
    name = "gemini"
    title = "Gemini CLI"
    shipped = "gemini.json"
    events: Mapping[str, Occasion] = {
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "AfterAgent": "stop",
        "SessionEnd": "end",
    }
    files: Mapping[Scope, str] = {
        "project": ".gemini/settings.json",
        "user": "~/.gemini/settings.json",
    }
    allows_comments = True
    signs = (".gemini", "GEMINI.md")
    first_step = "Start `gemini` at the repository's root, and trust the folder when it asks."
    default_timeout = 60.0
    shell_variable = "GEMINI_CLI"

    def recognises(self, sent: Json) -> bool:
        is_its_session = os.environ.get("GEMINI_SESSION_ID", "") == sent.get("session_id")
        return is_its_session or sent.get("hook_event_name") in ("BeforeAgent", "AfterAgent")

    def event(self, sent: Json) -> Event:
        event = super().event(sent)
        if event.prompt.startswith("<hook_context>"):  # headless, a start's context comes first
            return event._replace(prompt=event.prompt.partition("</hook_context>")[2].lstrip())
        return event

    def record(self, event: Event, root: str) -> Record:
        from loopctl.hosts.gemini.chat import Chat

        return Chat(event.sent, root)

    def stop(self, event: Event, stop: Stop) -> Stop:
        from loopctl.hosts.gemini.chat import Chat

        return stop._replace(last_message=Chat(event.sent, event.directory).last_message())

    def drops_context(self, event: Event) -> bool:
        return event.origin == "clear"

    def home(self, folder: str) -> str:
        return os.path.join(os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"), folder)

    def switches(self, content: Json) -> Json:
        config = entries.table(content, "hooksConfig")
        is_off = config.get("enabled") is False or "loopctl" in str(config.get("disabled"))
        return {"hooksConfig": [config.get("enabled"), config.get("disabled")]} if is_off else {}

    def timeout(self, hook: Json) -> float:
        return (positive(hook.get("timeout")) or 0) / 1000 or self.default_timeout

    def obstacles(self, root: str, start: str) -> Iterator[Note]:
        if start != root and not self.stop_hooks(self.load(start, self.files["user"])):
            text = f"Started in this subdirectory, {self.title} does not read the root's hooks."
            yield fault(text, f"Start it in {root}.")
        untrusted = f"{self.title} does not trust this folder, so no hook runs."
        if against := [name for name, value in _DISTRUST.items() if os.environ.get(name) == value]:
            yield fault(untrusted, f"Unset {' and '.join(against)}.")
        elif not self._trusts(start):
            yield fault(untrusted, self.first_step)

    def _trusts(self, folder: str) -> bool:
        """As in Gemini, the longest rule that covers the folder decides."""
        if os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
            return True
        security = entries.table(self.load(folder, self.files["user"]), "security")
        if entries.table(security, "folderTrust").get("enabled") is False:
            return True
        rules = self.load(folder, "~/.gemini/trustedFolders.json")
        for path in sorted(rules, key=len, reverse=True):
            covered = os.path.dirname(path) if rules[path] == "TRUST_PARENT" else path
            if os.path.join(folder, "").startswith(os.path.join(os.path.realpath(covered), "")):
                return bool(rules[path] != "DO_NOT_TRUST")
        return False
