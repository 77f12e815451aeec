"""Copilot's record of a session, which arrives about a tenth of a second after a stop."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from loopctl.core.events import Call
from loopctl.hosts import record
from loopctl.hosts.entries import Json, table
from loopctl.hosts.record import Journal

_TOOLS = {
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
_ARGUMENTS = {
    "path": "file_path",
    "file_text": "content",
    "old_str": "old_string",
    "new_str": "new_string",
    "agent_type": "subagent_type",
}
# An idle agent can be given more to do, and only its first task ends in `subagent.completed`.
_AT_WORK = {
    **dict.fromkeys(("subagent.started", "user.message", "assistant.turn_start"), True),
    **dict.fromkeys(("subagent.completed", "subagent.failed", "assistant.turn_end"), False),
}
_PATCHED = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$"


class Events(Journal):
    words = (b'"tool.execution_start"', b'"tool.execution_complete"')

    def caught_up(self, since: int) -> bool:
        """It notes the start of each hook, with the time that the hook was sent."""
        starts = (table(line, "data") for line in record.last_lines(self.path, b'"hook.start"'))
        return sent_at(table(next(starts, {}), "input")) >= sent_at(self.sent)

    def last_message(self) -> str:
        if not record.wait_until(lambda: self.caught_up(0), record.WAIT_FOR_RULES):
            return ""  # what is there may be an earlier turn's
        lines = record.last_lines(self.path, b'"assistant.message"')
        own = (line for line in lines if line["type"] == "assistant.message")
        said = (table(line, "data") for line in own if not line.get("agentId"))
        return str(next(said, {}).get("content") or "")

    def has_agents(self) -> bool:
        """Whether one is at work in the background. Its end brings a prompt, and so a stop."""
        at_work: dict[str, bool] = {}
        with suppress(OSError, ValueError):
            for line in record.read_lines(self.path, 0, (b'"agentId"', b'"session.resume"')):
                if line.get("type") == "session.resume":  # none outlives the client
                    at_work.clear()
                elif line.get("agentId") and line.get("type") in _AT_WORK:
                    at_work[line["agentId"]] = _AT_WORK[line["type"]]
        return any(at_work.values())

    def updates(self, since: int) -> Iterator[Call]:
        running: dict[str, list[Call]] = {}
        for line in self.lines(since):
            data = table(line, "data")
            id = str(data.get("toolCallId"))
            if line.get("type") == "tool.execution_start":
                server, name = data.get("mcpServerName"), data.get("toolName")
                name = f"mcp__{server}__{data.get('mcpToolName')}" if server else name
                running[id] = as_calls(id, name, data.get("arguments"), self.root)
                yield from running[id]
            elif line.get("type") == "tool.execution_complete":
                ended = record.seconds(line.get("timestamp"))
                yield from (_ended(c, data)._replace(ended=ended) for c in running.pop(id, ()))


def as_calls(id: str, name: object, given: object, root: str) -> list[Call]:
    """One call, or one for each file of a patch."""
    with suppress(TypeError, ValueError):
        given = json.loads(given) if isinstance(given, str) else given
    texts = map(str, given.values()) if isinstance(given, dict) else [str(given)]
    if name == "apply_patch" and (paths := re.findall(_PATCHED, "\n".join(texts))):
        return record.edits(id, paths, root, succeeded=False)
    pairs = given.items() if isinstance(given, dict) else ()
    arguments = {_ARGUMENTS.get(key, str(key)): value for key, value in pairs}
    return [record.call(id, _TOOLS.get(str(name), name), arguments, root)]


def sent_at(event: Json) -> int:
    """In milliseconds. Its own entries are sent a number, and Claude Code's a date."""
    if isinstance(timestamp := event.get("timestamp"), int):
        return timestamp
    return round((record.seconds(timestamp) or 0) * 1000)


def _ended(call: Call, data: Json) -> Call:
    if table(data, "error").get("code") in ("denied", "rejected"):
        return call._replace(tool=record.DENIED)
    if call.tool != "Bash":
        return call._replace(succeeded=bool(data.get("success")))
    code = table(data, "shellExecution").get("exitCode")
    still_runs = code is None and data.get("success")
    return call._replace(
        arguments=call.arguments | ({"run_in_background": True} if still_runs else {}),
        succeeded=code == 0,
        output=record.shortened(str(table(data, "result").get("content") or "")),
    )
