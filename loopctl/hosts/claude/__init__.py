"""Claude Code."""

import os
import re
from collections.abc import Iterator, Mapping

from loopctl.core.events import Answer, Call, Stop
from loopctl.hosts import entries, record
from loopctl.hosts.claude import settings, startup
from loopctl.hosts.claude.transcript import Transcript
from loopctl.hosts.entries import Json, Scope
from loopctl.hosts.host import Event, Host, Occasion
from loopctl.hosts.notes import Note, Source
from loopctl.system.text import one_line

_AUTOMATIC = ("<task-notification>", "<agent-message", "<teammate-message", "Stop hook feedback")
# Prefixes of variables that the agent's shell and a hook do not share.
_UNEVEN = (
    *("CLAUDE_CODE_CHILD_", "CLAUDE_CODE_LAUNCHED_", "CLAUDE_CODE_SESSION_"),
    *("CLAUDE_CODE_STARTER_", "CLAUDE_CODE_EXECPATH", "CLAUDE_CODE_OAUTH_TOKEN"),
    *("CLAUDE_EFFORT", "CLAUDE_ENV_FILE", "CLAUDE_PID", "CLAUDE_PLUGIN_"),
)
_OF_A_SHELL = ("_", "SHLVL", "PWD", "OLDPWD", "COLUMNS", "LINES")
_STATUS_LINE = "status --line || true"


class Claude(Host):
    name = "claude"
    title = "Claude Code"
    shipped = "hooks.json"  # which is also the plugin's
    events: Mapping[str, Occasion] = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "Stop": "stop",
        "StopFailure": "end",
        "SessionEnd": "end",
        "PreToolUse": "tool",
        "ConfigChange": "settings",
    }
    files = settings.FILES
    home_variable = settings.HOME_VARIABLE
    first_step = "Start Claude Code at the repository's root."
    block_cap = 8  # with no tool call between them
    cap_variable = settings.BLOCK_CAP
    off_variables = settings.HOOKS_OFF
    withheld = ("CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_PLUGIN_ROOT", "CLAUDE_PID")
    process_variable = "CLAUDE_PID"
    shell_variable = "CLAUDECODE"

    def recognises(self, sent: Json) -> bool:
        return True

    def event(self, sent: Json) -> Event:
        event = super().event(sent)
        typed = sent.get("source") in (None, "user", "sdk")
        return event._replace(automatic=not typed or event.prompt.strip().startswith(_AUTOMATIC))

    def record(self, event: Event, root: str) -> Transcript:
        return Transcript(event.sent, root)

    def stop(self, event: Event, stop: Stop) -> Stop:
        crons = (cron for cron in event.sent.get("session_crons") or () if isinstance(cron, dict))
        stop = stop._replace(
            background=any(map(_is_a_running_agent, event.sent.get("background_tasks") or ())),
            scheduled=tuple(str(cron.get("prompt")) for cron in crons),
            block_cap=settings.block_cap(os.environ.get(settings.BLOCK_CAP)),
        )
        return super().stop(event, stop)

    def call(self, event: Event, root: str) -> Call:
        arguments = entries.table(event.sent, "tool_input")
        return record.call("", event.sent.get("tool_name"), arguments, root)

    def answer(self, event: Event, answer: Answer) -> Json:
        if answer.reason and event.occasion == "prompt" and self.is_attended():
            # A prompt that is only blocked stays in the input box, and spoils the next one.
            return {"continue": False, "stopReason": answer.reason}
        output = super().answer(event, answer)
        if answer.ask:
            asked = {"permissionDecision": "ask", "permissionDecisionReason": answer.ask}
            output["hookSpecificOutput"] = {"hookEventName": "PreToolUse"} | asked
        if answer.alert:
            # The host drops a notice that starts with a digit. The bell is for plain terminals.
            words = one_line(answer.alert, 200).removeprefix("loopctl: ")
            output["terminalSequence"] = f"\x1b]9;loopctl: {words}\x07\x07"
        return output

    def is_attended(self) -> bool | None:
        return {"1": True, "0": False}.get(os.environ.get(settings.ATTENDED, ""))

    def starting_directory(self) -> str | None:
        return os.environ.get("CLAUDE_PROJECT_DIR")

    def switches(self, content: Json) -> Json:
        return settings.switches(content)

    def turned_off(self, name: str, data: bytes) -> list[str]:
        content = entries.lenient(data)
        disabled = ["disableAllHooks"] if content.get("disableAllHooks") is True else []
        return [*settings.mistyped(content), *disabled]

    def wiring(self, root: str) -> dict[str, str]:
        return startup.wiring(root)

    def stop_timeout(self, root: str) -> float:
        start = self.starting_directory() or root
        paths = (
            *(self.path(start, name) for name in self.files.values()),
            *settings.managed_paths(),
        )
        hooks = self.stop_hooks(*(entries.lenient(entries.read(path)) for path in paths))
        otherwise = settings.PLUGIN_TIMEOUT if settings.is_plugin() else self.default_timeout
        return min(map(self.timeout, hooks), default=otherwise)

    def checks_environment(self, event: Event, root: str) -> dict[str, str]:
        return self.evened(startup.with_exports(root, event.session), root)

    def evened(self, variables: Mapping[str, str], root: str) -> dict[str, str]:
        """The same from either, so that the agent's `loopctl check` can spare the stop a run."""
        names = (n for n in variables if n not in _OF_A_SHELL and not n.startswith(_UNEVEN))
        folders = dict.fromkeys(variables.get("PATH", os.defpath).split(os.pathsep))
        path = os.pathsep.join(folder for folder in folders if not _is_a_plugins(folder))
        fixed = {"PATH": path, "AI_AGENT": "claude-code", "GIT_EDITOR": "true"}
        return super().evened({name: variables[name] for name in names} | fixed, root)

    def status_line(self, root: str, scope: Scope) -> tuple[Scope, Json] | None:
        """It goes in a personal file, since a shared one would replace each teammate's own."""
        if any("statusLine" in self.load(root, name) for name in self.files.values()):
            return None
        command = f"{entries.findable('loopctl')} {_STATUS_LINE}"
        line = {"type": "command", "command": command, "refreshInterval": 2}
        return "user" if scope == "user" else "local", {"statusLine": line}

    def without_extras(self, content: Json) -> Json:
        command = entries.command(entries.table(content, "statusLine"))
        is_ours = re.fullmatch(rf"('[^']*/|\S*/)?loopctl'? {re.escape(_STATUS_LINE)}", command)
        return {key: value for key, value in content.items() if key != "statusLine" or not is_ours}

    def sources(self, root: str, start: str, files: list[Source]) -> list[Source]:
        from loopctl.hosts.claude import sources

        return sources.find(root, start, files)

    def obstacles(self, root: str, start: str) -> Iterator[Note]:
        from loopctl.hosts.claude import client

        return client.obstacles()


def _is_a_plugins(folder: str) -> bool:
    """The agent's shell has each plugin's bin/, and hooks do not."""
    installed = folder.startswith(os.path.join(settings.home(), "plugins", ""))
    return installed or os.path.isdir(os.path.join(os.path.dirname(folder), ".claude-plugin"))


def _is_a_running_agent(task: Json) -> bool:
    """Not a shell or a teammate, which can be listed as running for the whole session."""
    kind, is_running = str(task.get("type")), task.get("status") in ("running", "pending")
    return is_running and (kind.endswith("agent") or kind == "workflow")
