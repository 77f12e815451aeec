"""Codex's record of a session. It is whole by the time that a stop is sent."""

import json
import os
import re
from collections.abc import Iterator
from glob import escape, glob

from loopctl.core.events import Call
from loopctl.hosts import record
from loopctl.hosts.entries import Json, table
from loopctl.hosts.record import Journal

_TOOLS = {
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
_TASK_EVENTS = ("task_started", "task_complete", "turn_aborted")
_SCRIPT = "exec"  # newer models call every tool from inside this one


class Rollout(Journal):
    words = (b"_call", b'"item_completed"')

    def subagents(self) -> list[str]:
        """Their files lie beside the session's, and name it in their first line."""
        own = _meta(self.path)
        pattern = os.path.join(escape(os.path.dirname(self.path)), "../../../*/*/*/*.jsonl")
        later = (p for p in glob(pattern) if os.path.basename(p) > os.path.basename(self.path))
        return [path for path in later if own and _meta(path).get("session_id") == own.get("id")]

    def wait_for_agents(self, turn: str, limit: float) -> bool:
        """Whether the subagents that a turn set to work have all ended in time."""

        def is_at_work(path: str) -> bool:
            marks = record.read_lines(path, 0, (b'"task_', b'"turn_aborted"'))
            tasks = [table(line, "payload") for line in marks if line.get("type") == "event_msg"]
            last = next((task for task in reversed(tasks) if task.get("type") in _TASK_EVENTS), {})
            # An earlier turn's agent may have been killed, which leaves no mark.
            return (last.get("type"), last.get("root_turn_id")) == ("task_started", turn)

        try:
            return record.wait_until(lambda: not any(map(is_at_work, self.subagents())), limit, 0.2)
        except (OSError, ValueError):
            return True

    def updates(self, since: int) -> Iterator[Call]:
        running: dict[str, Call] = {}
        finished_inside = 0
        for line in self.lines(since):
            payload, time = table(line, "payload"), record.seconds(line.get("timestamp"))
            kind, id = str(payload.get("type")), str(payload.get("call_id"))
            if kind in ("function_call", "custom_tool_call"):
                running[id], finished_inside = _begun(id, payload), 0
                yield running[id]
            elif kind == "item_completed":
                item = table(payload, "item")
                calls = list(self._completed(item))
                if calls:
                    running.pop(str(item.get("id")), None)
                    finished_inside += 1
                yield from (call._replace(ended=time) for call in calls)
            elif kind.endswith("_call_output") and id in running:
                call = _answered(running.pop(id), str(payload.get("output")), finished_inside)
                yield call._replace(ended=time)

    def _completed(self, item: Json) -> Iterator[Call]:
        id, worked = str(item.get("id")), item.get("status") == "completed"
        if item.get("status") == "declined":
            yield Call(id, record.DENIED, {}, succeeded=False)
        elif item.get("type") == "CommandExecution":
            output = record.shortened(str(item.get("aggregated_output") or ""))
            command = {"command": (item.get("command") or [""])[-1]}
            yield Call(id, "Bash", command, item.get("exit_code") == 0, output)
        elif item.get("type") == "McpToolCall":
            tool = f"mcp__{item.get('server')}__{item.get('tool')}"
            yield Call(id, tool, table(item, "arguments"), worked)
        elif item.get("type") == "FileChange":
            changes = table(item, "changes")
            moved = filter(None, (table(changes, path).get("move_path") for path in changes))
            yield from record.edits(id, [*changes, *moved], self.root, succeeded=worked)


def _begun(id: str, payload: Json) -> Call:
    name = str(payload.get("name"))
    try:
        arguments = dict(json.loads(payload["arguments"]))
    except (KeyError, TypeError, ValueError):
        arguments = {"input": payload.get("input")}
    if name == "exec_command":
        arguments = {"command": arguments.get("cmd")}
    only_waits = name == "write_stdin" and not arguments.get("chars")
    return Call(id, "TaskGet" if only_waits else _TOOLS.get(name, name), arguments, succeeded=False)


def _answered(call: Call, output: str, finished_inside: int) -> Call:
    """The end of a call for which no item came."""
    if call.tool == _SCRIPT:
        is_accounted_for = finished_inside >= str(call.arguments.get("input")).count("tools.")
        return call._replace(tool=record.DENIED) if is_accounted_for else call
    if call.tool != "Bash":
        return call._replace(succeeded=call.tool != "apply_patch")
    header, _, printed = output.partition("Output:\n")
    if "Process running" in header:
        return call._replace(arguments=call.arguments | {"run_in_background": True})
    if not (code := re.search(r"Process exited with code (-?\d+)", header)):
        return call._replace(tool=record.DENIED)
    return call._replace(succeeded=code[1] == "0", output=record.shortened(printed))


def _meta(path: str) -> Json:
    return table(next(record.read_lines(path, 0, (b"",)), {}), "payload")
