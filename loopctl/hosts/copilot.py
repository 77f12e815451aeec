"""GitHub Copilot CLI, which also runs the entries that are written for Claude Code."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from loopctl.core.events import Answer, Call
from loopctl.hosts import record
from loopctl.hosts.claude import settings as claude
from loopctl.hosts.entries import Json, Scope
from loopctl.hosts.host import Event, Host, Occasion, positive
from loopctl.system.documents import table

# Its own events carry no name, but each has a field that the others lack.
_EVENT_WITH = {
    "stopReason": "agentStop",
    "toolName": "preToolUse",
    "source": "sessionStart",
    "prompt": "userPromptSubmitted",
    "reason": "sessionEnd",
}
# An idle agent can be given more to do, and only its first task ends in `subagent.completed`.
_AT_WORK = {
    **dict.fromkeys(("subagent.started", "user.message", "assistant.turn_start"), True),
    **dict.fromkeys(("subagent.completed", "subagent.failed", "assistant.turn_end"), False),
}
_PATCHED = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$"


class Events(record.Journal):
    """It arrives about a tenth of a second after a stop."""

    words = (b'"tool.execution_start"', b'"tool.execution_complete"')
    tools: Mapping[str, str] = {
        "bash": "Bash",
        "edit": "Edit",
        "create": "Write",
        "view": "Read",
        "grep": "Grep",
        "rg": "Grep",
        "glob": "Glob",
        "web_fetch": "WebFetch",
        "web_search": "WebSearch",
        "fetch_copilot_cli_documentation": "WebFetch",
        "task": "Agent",
        "skill": "Skill",
        "ask_user": "AskUserQuestion",
        "report_intent": "TodoWrite",
        "sql": "TodoWrite",  # its own list of tasks
        "task_complete": "TodoWrite",
        "read_bash": "TaskGet",
        "read_agent": "TaskGet",
        "list_bash": "TaskList",
        "list_agents": "TaskList",
    }
    arguments: Mapping[str, str] = {
        "path": "file_path",
        "file_text": "content",
        "old_str": "old_string",
        "new_str": "new_string",
        "agent_type": "subagent_type",
    }

    def caught_up(self, since: int) -> bool:
        """It notes the start of each hook, with the time that the hook was sent."""
        start = next(self.last_lines("hook.start"), {})
        return _sent_at(table(start, "data", "input")) >= _sent_at(self.sent)

    def last_message(self) -> str:
        if not record.wait_until(lambda: self.caught_up(0), record.WAIT_FOR_RULES):
            return ""  # what is there may be an earlier turn's
        own = (line for line in self.last_lines("assistant.message") if not line.get("agentId"))
        return str(table(next(own, {}), "data").get("content") or "")

    def has_agents(self, patience: float) -> bool:
        """An agent's end brings a prompt, and so a stop."""
        at_work: dict[str, bool] = {}
        with suppress(OSError, ValueError):
            for line in record.read_lines(self.path, 0, b'"agentId"', b'"session.resume"'):
                if line.get("type") == "session.resume":  # none outlives the client
                    at_work.clear()
                elif line.get("agentId") and line.get("type") in _AT_WORK:
                    at_work[line["agentId"]] = _AT_WORK[line["type"]]
        return any(at_work.values())

    def pending(self) -> list[Call]:
        name = self.sent.get("toolName") or self.sent.get("tool_name")
        return self._calls("", name, self.sent.get("toolArgs") or self.sent.get("tool_input"))

    def updates(self, since: int) -> Iterator[Call]:
        running: dict[str, list[Call]] = {}
        for line in self.lines(since):
            data = table(line, "data")
            id = str(data.get("toolCallId"))
            if line.get("type") == "tool.execution_start":
                server, name = data.get("mcpServerName"), data.get("toolName")
                name = f"mcp__{server}__{data.get('mcpToolName')}" if server else name
                running[id] = self._calls(id, name, data.get("arguments"))
                yield from running[id]
            elif line.get("type") == "tool.execution_complete":
                yield from (_ended(call, line) for call in running.pop(id, ()))

    def _calls(self, id: str, name: object, given: object) -> list[Call]:
        """One call, or one for each file of a patch."""
        with suppress(TypeError, ValueError):
            given = json.loads(given) if isinstance(given, str) else given
        texts = map(str, given.values()) if isinstance(given, dict) else [str(given)]
        if name == "apply_patch" and (paths := re.findall(_PATCHED, "\n".join(texts))):
            return self.patch(id, paths)
        return [self.begun(id, name, table(given))]


class Copilot(Host):
    name = "copilot"
    title = "Copilot CLI"
    shipped = "copilot.json"
    journal = Events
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
    borrows = (claude.FILES["project"], claude.FILES["local"])
    home = ("~/.copilot/", "COPILOT_HOME")
    allows_comments = True
    signs = (".github/copilot", ".github/copilot-instructions.md", ".github/hooks")
    first_step = "Start `copilot` here, and have it remember that you trust the folder."
    default_timeout = 30.0
    block_cap = 8
    withheld = ("ANTHROPIC_API_KEY", "COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BASE_URL")
    shell_variable = "COPILOT_AGENT_SESSION_ID"
    process_variable = "COPILOT_LOADER_PID"
    automatic_prompts = ("<system_notification>",)
    subagent_fields = ("parentAgentId", "parent_agent_id")

    def recognises(self, sent: Json) -> bool:
        """Its variables are no proof: an agent that it starts inherits them."""
        return "timestamp" in sent and ("sessionId" in sent or "COPILOT_CLI" in os.environ)

    def event(self, sent: Json) -> Event:
        name = next((name for field, name in _EVENT_WITH.items() if field in sent), "")
        session = sent.get("sessionId") or sent.get("session_id")
        usual = self.path("", f"~/.copilot/session-state/{session}/events.jsonl")
        path = sent.get("transcriptPath") or sent.get("transcript_path") or usual
        renamed = {"session_id": session, "transcript_path": path}
        event = super().event({"hook_event_name": name} | sent | renamed)
        return event._replace(
            origin=event.origin.replace("new", "clear"),  # it does not tell them apart
            provisional=sent.get("reason") == "complete",  # headless, it follows every stop
            identity=f"{event.occasion} {_sent_at(sent)}",
        )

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

    def timeout(self, hook: Json) -> float:
        return positive(hook.get("timeoutSec")) or super().timeout(hook)


def _sent_at(event: Json) -> int:
    """In milliseconds. Its own entries are sent a number, and Claude Code's a date."""
    if isinstance(timestamp := event.get("timestamp"), int):
        return timestamp
    return round((record.seconds(event) or 0) * 1000)


def _ended(call: Call, line: Json) -> Call:
    data = table(line, "data")
    if table(data, "error").get("code") in ("denied", "rejected"):
        return call._replace(tool=record.DENIED)
    if call.tool != "Bash":
        return record.ended(call, line, bool(data.get("success")))
    code = table(data, "shellExecution").get("exitCode")
    call = record.detached(call) if code is None and data.get("success") else call
    return record.ended(call, line, code == 0, table(data, "result").get("content"))
