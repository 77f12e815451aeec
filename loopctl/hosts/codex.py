"""Codex CLI."""

import json
import os
import re
from collections.abc import Iterator, Mapping

from loopctl.core.events import Call
from loopctl.hosts import entries, record
from loopctl.hosts.entries import Json, Scope
from loopctl.hosts.host import Host, Occasion
from loopctl.system.documents import table

_TASK_EVENTS = ("task_started", "task_complete", "turn_aborted")
_SCRIPT = "exec"  # newer models call every tool from inside this one


class Rollout(record.Journal):
    """It is whole by the time that a stop is sent."""

    words = (b"_call", b'"item_completed"')
    tools: Mapping[str, str] = {
        "exec_command": "Bash",
        "view_image": "Read",
        "web_search": "WebSearch",
        "tool_search": "ToolSearch",
        "update_plan": "TodoWrite",
        "request_user_input": "AskUserQuestion",
        "spawn_agent": "Agent",
        "wait": "TaskGet",
        "wait_agent": "TaskGet",
    }

    def subagents(self) -> list[str]:
        """Their files lie beside the session's, and name it in their first line."""
        from glob import escape, glob

        own = _meta(self.path)
        pattern = os.path.join(escape(os.path.dirname(self.path)), "../../../*/*/*/*.jsonl")
        later = (p for p in glob(pattern) if os.path.basename(p) > os.path.basename(self.path))
        return [path for path in later if own and _meta(path).get("session_id") == own.get("id")]

    def has_agents(self, patience: float) -> bool:
        """No stop follows a background agent's end, so this one waits for it."""

        def is_at_work(path: str) -> bool:
            marks = record.read_lines(path, 0, b'"task_', b'"turn_aborted"')
            tasks = [table(line, "payload") for line in marks if line.get("type") == "event_msg"]
            last: Json = next((t for t in reversed(tasks) if t.get("type") in _TASK_EVENTS), {})
            # An earlier turn's agent may have been killed, which leaves no mark.
            is_this_turns = last.get("root_turn_id") == str(self.sent.get("turn_id"))
            return is_this_turns and last.get("type") == "task_started"

        def have_ended() -> bool:
            return not any(map(is_at_work, self.subagents()))

        try:
            return not record.wait_until(have_ended, patience, pause=0.2)
        except (OSError, ValueError):
            return False

    def updates(self, since: int) -> Iterator[Call]:
        running: dict[str, Call] = {}
        finished_inside = 0
        for line in self.lines(since):
            payload = table(line, "payload")
            kind, id = str(payload.get("type")), str(payload.get("call_id"))
            if kind in ("function_call", "custom_tool_call"):
                running[id], finished_inside = self._requested(id, payload), 0
                yield running[id]
            elif kind == "item_completed" and (calls := self._completed(line)):
                running.pop(calls[0].id, None)
                finished_inside += 1
                yield from calls
            elif kind.endswith("_call_output") and id in running:
                yield _answered(running.pop(id), line, finished_inside)

    def _requested(self, id: str, payload: Json) -> Call:
        name = payload.get("name")
        try:
            arguments = dict(json.loads(payload["arguments"]))
        except (KeyError, TypeError, ValueError):
            arguments = {"input": payload.get("input")}
        if name == "exec_command":
            arguments = {"command": arguments.get("cmd")}
        only_waits = name == "write_stdin" and not arguments.get("chars")
        return self.begun(id, "wait" if only_waits else name, arguments)

    def _completed(self, line: Json) -> list[Call]:
        item = table(line, "payload", "item")
        id, worked = str(item.get("id")), item.get("status") == "completed"
        calls = []
        if item.get("status") == "declined":
            calls = [self.begun(id, record.DENIED, {})]
        elif item.get("type") == "CommandExecution":
            calls = [self.begun(id, "Bash", {"command": (item.get("command") or [""])[-1]})]
            worked = item.get("exit_code") == 0
        elif item.get("type") == "McpToolCall":
            tool = f"mcp__{item.get('server')}__{item.get('tool')}"
            calls = [Call(id, tool, table(item, "arguments"), worked)]
        elif item.get("type") == "FileChange":
            changes = table(item, "changes")
            moved = filter(None, (table(changes, path).get("move_path") for path in changes))
            calls = self.patch(id, [*changes, *moved])
        return [record.ended(call, line, worked, item.get("aggregated_output")) for call in calls]


class Codex(Host):
    name = "codex"
    title = "Codex"
    shipped = "codex.json"
    journal = Rollout
    events: Mapping[str, Occasion] = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "Stop": "stop",
        "Interrupt": "end",
        "SessionEnd": "end",
    }
    files: Mapping[Scope, str] = {"project": ".codex/hooks.json", "user": "~/.codex/hooks.json"}
    switch_files = (".codex/config.toml", "~/.codex/config.toml")
    home = ("~/.codex/", "CODEX_HOME")
    signs = (".codex",)
    first_step = "Start `codex` here, and trust both the folder and its hooks when it asks."
    shell_variable = "CODEX_THREAD_ID"
    shares_process = True
    subagent_fields = ("agent_id",)

    def recognises(self, sent: Json) -> bool:
        return "/rollout-" in str(sent.get("transcript_path"))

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


def _answered(call: Call, line: Json, finished_inside: int) -> Call:
    """The end of a call for which no item came."""
    if call.tool == _SCRIPT and finished_inside >= str(call.arguments.get("input")).count("tools."):
        return call._replace(tool=record.DENIED)  # the items account for all that it did
    if call.tool != "Bash":
        return record.ended(call, line, succeeded=call.tool not in (_SCRIPT, "apply_patch"))
    header, _, printed = str(table(line, "payload").get("output")).partition("Output:\n")
    if "Process running" in header:
        return record.ended(record.detached(call), line, succeeded=False)
    if not (code := re.search(r"Process exited with code (-?\d+)", header)):
        return call._replace(tool=record.DENIED)
    return record.ended(call, line, code[1] == "0", printed)


def _meta(path: str) -> Json:
    return table(next(record.read_lines(path, 0, b""), {}), "payload")
