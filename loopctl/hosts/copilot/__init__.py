"""GitHub Copilot CLI, which also runs the entries that are written for Claude Code."""

import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from loopctl.core.events import Answer, Call, Stop
from loopctl.hosts.claude import settings as claude
from loopctl.hosts.entries import Json, Scope
from loopctl.hosts.host import Event, Host, Occasion, positive
from loopctl.hosts.notes import Note, fault

if TYPE_CHECKING:
    from loopctl.hosts.copilot.events import Events


class Copilot(Host):
    name = "copilot"
    title = "Copilot CLI"
    shipped = "copilot.json"
    events: Mapping[str, Occasion] = {
        **dict.fromkeys(("sessionStart", "SessionStart"), "start"),
        **dict.fromkeys(("userPromptSubmitted", "UserPromptSubmit"), "prompt"),
        **dict.fromkeys(("agentStop", "Stop"), "stop"),
        **dict.fromkeys(("sessionEnd", "SessionEnd"), "end"),
        **dict.fromkeys(("preToolUse", "PreToolUse"), "tool"),
    }
    files: Mapping[Scope, str] = {
        "project": ".github/hooks/loopctl.json",
        "user": "~/.copilot/hooks/loopctl.json",
    }
    switch_files = (
        ".github/copilot/settings.json",
        ".github/copilot/settings.local.json",
        "~/.copilot/settings.json",
    )
    home_variable = "COPILOT_HOME"
    borrows = claude.IN_CLONE
    allows_comments = True
    signs = (".github/copilot", ".github/copilot-instructions.md", ".github/hooks")
    first_step = "Start `copilot` here, and have it remember that you trust the folder."
    default_timeout = 30.0
    block_cap = 8
    withheld = ("ANTHROPIC_API_KEY", "COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BASE_URL")
    process_variable = "COPILOT_LOADER_PID"
    shell_variable = "COPILOT_AGENT_SESSION_ID"

    def recognises(self, sent: Json) -> bool:
        """Its variables are no proof: an agent that it starts inherits them."""
        return "timestamp" in sent and ("sessionId" in sent or "COPILOT_CLI" in os.environ)

    def event(self, sent: Json) -> Event:
        from loopctl.hosts.copilot.events import sent_at

        event = super().event({"hook_event_name": _name(sent)} | sent)
        is_a_subagents = sent.get("parentAgentId") or sent.get("parent_agent_id")
        return event._replace(
            occasion="other" if is_a_subagents and event.occasion != "tool" else event.occasion,
            session=str(sent.get("sessionId") or sent.get("session_id")),
            origin=event.origin.replace("new", "clear"),  # it does not tell them apart
            provisional=sent.get("reason") == "complete",  # headless, it follows every stop
            automatic=event.prompt.lstrip().startswith("<system_notification>"),
            identity=f"{event.occasion} {sent_at(sent)}",
        )

    def record(self, event: Event, root: str) -> "Events":
        from loopctl.hosts.copilot.events import Events

        given = event.sent.get("transcriptPath") or event.sent.get("transcript_path")
        usual = self.path(root, f"~/.copilot/session-state/{event.session}/events.jsonl")
        return Events(event.sent | {"transcript_path": given or usual}, root)

    def stop(self, event: Event, stop: Stop) -> Stop:
        record = self.record(event, event.directory)
        return stop._replace(last_message=record.last_message(), background=record.has_agents())

    def call(self, event: Event, root: str) -> Call | None:
        from loopctl.hosts.copilot.events import as_calls

        name = event.sent.get("toolName") or event.sent.get("tool_name")
        calls = as_calls("", name, event.sent.get("toolArgs") or event.sent.get("tool_input"), root)
        return calls[0] if len(calls) == 1 else None

    def answer(self, event: Event, answer: Answer) -> Json:
        if answer.ask:
            return {"permissionDecision": "ask", "permissionDecisionReason": answer.ask}
        if answer.reason and event.occasion == "prompt":
            return {"handled": True, "responseContent": answer.reason, "handledBy": "loopctl"}
        if answer.reason:
            return {"decision": "block", "reason": answer.reason}
        return {"additionalContext": answer.context} if answer.context else {}

    def asides(self, answer: Answer) -> list[Json]:
        """It ignores `systemMessage`."""
        return [{"type": "progress", "message": answer.notice}] if answer.notice else []

    def switches(self, content: Json) -> Json:
        return {"disableAllHooks": True} if content.get("disableAllHooks") else {}

    def timeout(self, hook: Json) -> float:
        return positive(hook.get("timeoutSec")) or super().timeout(hook)

    def obstacles(self, root: str, start: str) -> Iterator[Note]:
        trusted = self.load(start, "~/.copilot/config.json").get("trustedFolders") or ()
        folders = tuple(os.path.join(os.path.realpath(folder), "") for folder in trusted)
        for_every_folder = self.stop_hooks(self.load(start, self.files["user"]))
        if not for_every_folder and not os.path.join(start, "").startswith(folders):
            text = f"{self.title} does not trust this folder, so it skips the hooks."
            yield fault(text, self.first_step)


def _name(sent: Json) -> str:
    """Its own events carry no name, but each has a field that the others lack."""
    fields = {"stopReason": "agentStop", "toolName": "preToolUse", "source": "sessionStart",
              "prompt": "userPromptSubmitted", "reason": "sessionEnd"}  # fmt: skip
    return next((name for field, name in fields.items() if field in sent), "")
