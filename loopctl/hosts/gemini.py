"""Gemini CLI."""

import os
import re
from collections.abc import Iterator, Mapping

from loopctl.core.events import Call
from loopctl.hosts import record
from loopctl.hosts.entries import Json, Scope
from loopctl.hosts.host import Event, Host, Occasion, positive
from loopctl.system.documents import table

_NOT_RUN = ("policy_violation", "denied by policy", "User denied", "execution blocked")
_FAILED = r"(?m)^(Exit Code: -?[1-9]|Signal: |Command was .*cancelled)"


class Chat(record.Journal):
    """It writes a message again each time that it changes."""

    words = (b'"toolCalls"',)
    tools: Mapping[str, str] = {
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
    arguments: Mapping[str, str] = {
        "is_background": "run_in_background",
        "agent_name": "subagent_type",
    }

    def subagents(self) -> list[str]:
        return record.files_under(os.path.dirname(self.path), str(self.sent.get("session_id")))

    def last_message(self) -> str:
        """The event joins all the replies since the person's prompt."""
        joined = str(self.sent.get("prompt_response") or "")
        last = str(next(self.last_lines("gemini"), {}).get("content") or "").strip()
        return last if last and last in joined else joined

    def updates(self, since: int) -> Iterator[Call]:
        for line in self.lines(since):
            yield from map(self._call, line.get("toolCalls") or ())

    def _call(self, use: Json) -> Call:
        name = re.sub(r"^mcp_([^_]+)_", r"mcp__\1__", str(use.get("name")))
        call = self.begun(use.get("id"), name, table(use, "args"))
        if call.tool == "Skill":
            call.arguments["skill"] = call.arguments.get("name")
        if not use.get("result"):
            return call
        response = table(use["result"][0], "functionResponse", "response")
        if any(words in str(response.get("error")) for words in _NOT_RUN):
            return call._replace(tool=record.DENIED)
        output = str(response.get("output") or "")
        # Its status is "success" whatever the command's exit code.
        failed = call.tool == "Bash" and re.search(_FAILED, output)
        printed = output.removeprefix("<untrusted_context>\nOutput: ")
        return record.ended(call, use, use.get("status") == "success" and not failed, printed)


class Gemini(Host):
    name = "gemini"
    title = "Gemini CLI"
    shipped = "gemini.json"
    journal = Chat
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
    home = ("~/", "GEMINI_CLI_HOME")
    allows_comments = True
    signs = (".gemini", "GEMINI.md")
    first_step = "Start `gemini` at the repository's root, and trust the folder when it asks."
    default_timeout = 60.0
    shell_variable = "GEMINI_CLI"
    unheard_starts = ("clear",)

    def recognises(self, sent: Json) -> bool:
        is_its_session = os.environ.get("GEMINI_SESSION_ID", "") == sent.get("session_id")
        return is_its_session or sent.get("hook_event_name") in ("BeforeAgent", "AfterAgent")

    def event(self, sent: Json) -> Event:
        event = super().event(sent)
        if event.prompt.startswith("<hook_context>"):  # headless, a start's context comes first
            return event._replace(prompt=event.prompt.partition("</hook_context>")[2].lstrip())
        return event

    def switches(self, content: Json) -> Json:
        config = table(content, "hooksConfig")
        is_off = config.get("enabled") is False or "loopctl" in str(config.get("disabled"))
        return {"hooksConfig": [config.get("enabled"), config.get("disabled")]} if is_off else {}

    def timeout(self, hook: Json) -> float:
        return (positive(hook.get("timeout")) or 0) / 1000 or self.default_timeout
