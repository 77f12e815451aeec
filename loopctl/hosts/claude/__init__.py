"""Claude Code."""

import os
from collections.abc import Iterator, Mapping

from loopctl.core.events import Answer, Call
from loopctl.core.state import host_digest
from loopctl.hosts import record
from loopctl.hosts.claude import settings, startup
from loopctl.hosts.entries import Json, ours
from loopctl.hosts.host import Event, Host, Occasion
from loopctl.system.documents import table
from loopctl.system.text import one_line


class Transcript(record.Journal):
    """One file, and one more for each subagent."""

    words = (b'"tool_use"', b'"tool_result"')

    def subagents(self) -> list[str]:
        return record.files_under(self.path.removesuffix(".jsonl"), "subagents")

    def has_agents(self, patience: float) -> bool:
        """Not a shell or a teammate, which can be listed as running for the whole session."""
        tasks = self.sent.get("background_tasks") or ()
        kinds = (str(t.get("type")) for t in tasks if t.get("status") in ("running", "pending"))
        return any(kind.endswith("agent") or kind == "workflow" for kind in kinds)

    def caught_up(self, since: int) -> bool:
        """Whether it holds a prompt and, after it, this stop's last message."""
        prompted, said = False, ""
        for line in record.read_lines(self.path, since, b'"assistant"', b'"user"'):
            if line.get("type") == "user":
                prompted, said = prompted or bool(blocks(line, "text")), ""
            elif line.get("type") == "assistant":
                said += _text(line)
        wanted = "".join(self.last_message().split())
        return prompted and bool(wanted) and "".join(said.split()).endswith(wanted)

    def updates(self, since: int) -> Iterator[Call]:
        running: dict[str, Call] = {}
        for line in (x for x in self.lines(since) if x.get("type") in ("user", "assistant")):
            for use in blocks(line, "tool_use"):
                call = self.begun(use.get("id"), use.get("name"), table(use, "input"))
                running[call.id] = call
                yield call
            for result in blocks(line, "tool_result"):
                if begun := running.pop(str(result.get("tool_use_id")), None):
                    yield _ended(begun, line, result)


class Claude(Host):
    name = "claude"
    title = "Claude Code"
    shipped = "hooks.json"  # which is also the plugin's
    journal = Transcript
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
    home = ("~/.claude/", "CLAUDE_CONFIG_DIR")
    first_step = "Start Claude Code at the repository's root."
    block_cap = 8  # with no tool call between them
    cap_variable = settings.BLOCK_CAP
    off_variables = settings.HOOKS_OFF
    withheld = ("CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_PLUGIN_ROOT", "CLAUDE_PID")
    shell_variable = "CLAUDECODE"
    process_variable = "CLAUDE_PID"
    automatic_prompts = (
        *("<task-notification>", "<agent-message", "<teammate-message"),
        "Stop hook feedback",
    )

    def event(self, sent: Json) -> Event:
        event = super().event(sent)
        crons = (cron for cron in sent.get("session_crons") or () if isinstance(cron, dict))
        attended = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED", "")  # from 2.1.283
        return event._replace(
            automatic=event.automatic or sent.get("source") not in (None, "user", "sdk"),
            block_cap=settings.block_cap(os.environ.get(settings.BLOCK_CAP)),
            scheduled=tuple(str(cron.get("prompt")) for cron in crons),
            start=os.environ.get("CLAUDE_PROJECT_DIR"),
            attended={"1": True, "0": False}.get(attended),
        )

    def answer(self, event: Event, answer: Answer) -> Json:
        if answer.reason and event.occasion == "prompt" and event.attended:
            # A prompt that is only blocked stays in the input box, and spoils the next one.
            return {"continue": False, "stopReason": answer.reason}
        output = super().answer(event, answer)
        if answer.ask:
            asked = {"permissionDecision": "ask", "permissionDecisionReason": answer.ask}
            output["hookSpecificOutput"] = {"hookEventName": "PreToolUse"} | asked
        if answer.alert:
            # The host drops a notice that starts with a digit. The bell is for plain terminals.
            output["terminalSequence"] = f"\x1b]9;loopctl: {one_line(answer.alert, 200)}\x07\x07"
        return output

    def environment(self, root: str, session: str | None = None) -> dict[str, str]:
        return startup.environment(root, session)

    def switches(self, content: Json) -> Json:
        watched = (settings.BLOCK_CAP, *settings.HOOKS_OFF, "PATH", "LOOPCTL_ROLE")
        found = {key: value for key, value in table(content, "env").items() if key in watched}
        plugins = table(content, "enabledPlugins").items()
        found |= (enabled := {key: on for key, on in plugins if key.startswith("loopctl@")})
        if enabled or any(ours(content)):
            found |= dict.fromkeys(settings.mistyped(content), "mistyped")
        return found | super().switches(content)

    def turned_off(self, name: str, data: bytes) -> list[str]:
        content = self.parse(data)
        disabled = ["disableAllHooks"] if content.get("disableAllHooks") is True else []
        return [*settings.mistyped(content), *disabled]

    def wiring(self, root: str) -> dict[str, str]:
        hooks, variables = super().wiring(root), startup.digests(root)
        return {p: host_digest(hooks.get(p), variables.get(p)) for p in hooks | variables}

    def stop_timeout(self, root: str) -> float:
        start = os.environ.get("CLAUDE_PROJECT_DIR") or root
        names = (*self.files.values(), *settings.managed_paths())
        hooks = self.stop_hooks(*(self.load(start, name) for name in names))
        otherwise = settings.PLUGIN_TIMEOUT if settings.is_plugin() else self.default_timeout
        return min(map(self.timeout, hooks), default=otherwise)


def blocks(line: Json, kind: str) -> list[Json]:
    """Those of one kind in a message, whether of the transcript or of `claude -p`'s stream."""
    content = table(line, "message").get("content")
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content or []
    return [block for block in parts if isinstance(block, dict) and block.get("type") == kind]


def _text(line: Json) -> str:
    return "\n".join(str(block.get("text")) for block in blocks(line, "text"))


def _ended(call: Call, line: Json, result: Json) -> Call:
    if line.get("toolDenialKind"):
        return call._replace(tool=record.DENIED)
    details = table(line, "toolUseResult")
    # To the host, neither a command moved to the background nor grep's exit 1 is an error.
    detached, excused = details.get("backgroundTaskId"), details.get("returnCodeInterpretation")
    failed = result.get("is_error") or detached or excused
    call = record.detached(call) if detached else call
    return record.ended(call, line, not failed, _text({"message": result}))
