"""Cursor, which runs the entries that are written for Claude Code. From its docs, and untested."""

import os
from collections.abc import Mapping

from loopctl.core.events import Answer, Record, Stop
from loopctl.hosts.claude import Claude
from loopctl.hosts.entries import Json
from loopctl.hosts.host import Event, Host, Occasion
from loopctl.hosts.record import Journal


class Cursor(Host):
    name = "cursor"
    title = "Cursor"
    events: Mapping[str, Occasion] = {
        **dict.fromkeys(("sessionStart", "SessionStart"), "start"),
        **dict.fromkeys(("beforeSubmitPrompt", "UserPromptSubmit"), "prompt"),
        **dict.fromkeys(("stop", "Stop"), "stop"),
        **dict.fromkeys(("sessionEnd", "SessionEnd"), "end"),
    }
    borrows = tuple(Claude.files.values())
    signs = (".cursor", ".cursorrules")
    first_step = "It can run those that `loopctl init` writes for Claude Code, which is untested."
    shell_variable = "CURSOR_AGENT"

    def recognises(self, sent: Json) -> bool:
        return "conversation_id" in sent

    def event(self, sent: Json) -> Event:
        event = super().event(sent)
        was_cut_short = event.occasion == "stop" and sent.get("status") in ("aborted", "error")
        return event._replace(
            occasion="end" if was_cut_short else event.occasion,
            session=str(sent.get("conversation_id")),
            directory=str((sent.get("workspace_roots") or [os.getcwd()])[0]),
        )

    def record(self, event: Event, root: str) -> Record:
        """Its format is not documented, so it counts as unreadable."""
        return Journal("", root)

    def stop(self, event: Event, stop: Stop) -> Stop:
        return stop._replace(client=None, clear="start a new chat")

    def answer(self, event: Event, answer: Answer) -> Json:
        if answer.reason and event.occasion == "stop":
            return {"followup_message": answer.reason}
        if answer.reason:
            return {"continue": False, "user_message": answer.reason}
        if answer.context and event.occasion == "start":
            return {"additional_context": answer.context}
        return {}

    def stop_timeout(self, root: str) -> float:
        return Claude().stop_timeout(root)
