"""Gemini's record of a session, which writes a message again each time that it changes."""

import os
import re
from collections.abc import Iterator
from glob import escape, glob

from loopctl.core.events import Call
from loopctl.hosts import record
from loopctl.hosts.entries import Json, table
from loopctl.hosts.record import Journal

_TOOLS = {
    "run_shell_command": "Bash",
    "replace": "Edit",
    "write_file": "Write",
    "read_file": "Read",
    "read_many_files": "Read",
    "list_directory": "LS",
    "glob": "Glob",
    "grep_search": "Grep",
    "web_fetch": "WebFetch",
    "google_web_search": "WebSearch",
    "invoke_agent": "Agent",
    "activate_skill": "Skill",
    "ask_user": "AskUserQuestion",
    "write_todos": "TodoWrite",
    "update_topic": "TodoWrite",
    "enter_plan_mode": "EnterPlanMode",
    "exit_plan_mode": "ExitPlanMode",
    "list_background_processes": "TaskList",
    "read_background_output": "TaskGet",
}
_ARGUMENTS = {"is_background": "run_in_background", "agent_name": "subagent_type"}
_NOT_RUN = ("policy_violation", "denied by policy", "User denied", "execution blocked")


class Chat(Journal):
    words = (b'"toolCalls"',)

    def subagents(self) -> list[str]:
        folder = os.path.join(os.path.dirname(self.path), str(self.sent.get("session_id")))
        return glob(os.path.join(escape(folder), "*.jsonl"))

    def last_message(self) -> str:
        """The event joins all the replies since the person's prompt."""
        joined = str(self.sent.get("prompt_response") or "")
        lines = record.last_lines(self.path, b'"gemini"')
        reply = next((line for line in lines if line.get("type") == "gemini"), {})
        last = str(reply.get("content") or "").strip()
        return last if last and last in joined else joined

    def updates(self, since: int) -> Iterator[Call]:
        for line in self.lines(since):
            for use in line.get("toolCalls") or ():
                yield self._call(use)

    def _call(self, use: Json) -> Call:
        name, given = str(use.get("name")), table(use, "args")
        arguments = {_ARGUMENTS.get(key, key): value for key, value in given.items()}
        if name == "activate_skill":
            arguments["skill"] = given.get("name")
        tool = _TOOLS.get(name) or re.sub(r"^mcp_([^_]+)_", r"mcp__\1__", name)
        call = record.call(use.get("id"), tool, arguments, self.root)
        if not use.get("result"):
            return call
        response = table(table(use["result"][0], "functionResponse"), "response")
        if any(words in str(response.get("error")) for words in _NOT_RUN):
            return call._replace(tool=record.DENIED)
        printed = str(response.get("output") or "") if tool == "Bash" else ""
        # Its status is "success" whatever the command's exit code.
        failed = re.search(r"(?m)^(Exit Code: -?[1-9]|Signal: |Command was .*cancelled)", printed)
        return call._replace(
            succeeded=use.get("status") == "success" and not failed,
            output=record.shortened(printed.removeprefix("<untrusted_context>\nOutput: ")),
            ended=record.seconds(use.get("timestamp")),
        )
