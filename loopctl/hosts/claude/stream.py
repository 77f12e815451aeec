"""Reads the events of `claude -p --output-format stream-json`, one at a time, keeping little."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from loopctl.core.events import Call
from loopctl.core.policy import Check, Policy, Rule
from loopctl.hosts.claude.transcript import Envelope, calls_in, succeeded
from loopctl.rules import bearing
from loopctl.shell.reading import only_reads
from loopctl.system.secrets import mask
from loopctl.system.text import one_line
from loopctl.unattended.agent import Cut, Denial, Reply

MAX_CALLS = 20_000
MAX_MESSAGE = 4000
MAX_RETRY_SECONDS = 60

_LIMITS: dict[str, Cut] = {"error_max_turns": "turns", "error_max_budget_usd": "cost"}
_SHOWN = ("command", "file_path", "pattern", "url", "query", "description")
_EDITORS = ("Edit", "Write", "MultiEdit", "NotebookEdit", "mcp__")


class Calls:
    """A run's record: only the calls that a rule names."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.readable = True
        self._rules, self._calls = rules, dict[str, Call]()

    def mark(self) -> int:
        return 0

    def may_have_written(self, since: int) -> bool:
        return True

    def calls(self, since: int) -> list[Call] | None:
        return list(self._calls.values()) if self.readable else None

    def begin(self, call: Call) -> None:
        if len(self._calls) >= MAX_CALLS:
            self.readable = False
        elif kept := bearing(call, self._rules):
            self._calls[call.id] = kept

    def finish(self, id: str, *, succeeded: bool) -> None:
        if id in self._calls:
            self._calls[id] = self._calls[id]._replace(succeeded=succeeded)

    def forget(self, id: str) -> None:
        self._calls.pop(id, None)


class Stream:
    """One call of the client. `reply` is what is known of it so far."""

    def __init__(
        self, root: str, policy: Policy, record: Calls, tell: Callable[[str], None]
    ) -> None:
        self.reply, self.has_result = Reply(), False
        self._root, self._checks, self._record, self._tell = root, policy.checks, record, tell
        self._message: object = None
        self._shown: dict[str, Denial] = {}  # what to report of each call, should it be denied
        self._writing = set[str]()  # ids of the calls that may have written

    def read(self, line: bytes) -> None:
        if not line.startswith(b"{"):
            return
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            self._record.readable = False  # it may have held a call
            return
        match event.get("type"), event.get("subtype"):
            case "assistant", _:
                self._on_assistant(event)
            case "user", _:
                self._on_tool_results(event)
            case "result", _:
                self._on_result(event)
            case "system", "init" if faults := list(_faults(event)):
                self.cut("error", f"Claude Code did not start properly: {'; '.join(faults)}")
            case "system", "permission_denied":
                self._deny(str(event.get("tool_use_id")))
            case "system", "api_retry":
                self._on_retry(event)

    def cut(self, why: Cut, cause: str = "") -> None:
        """The first cause stands: what the client says as it is being ended is an effect."""
        if not self.reply.cut or why == "interrupted":
            self.reply = self.reply._replace(cut=why, cause=one_line(cause, 1000))

    def _on_assistant(self, event: Envelope) -> None:
        message = event.get("message") or {}
        is_turn = not event.get("parent_tool_use_id") and message.get("model") != "<synthetic>"
        if is_turn and message.get("id") != self._message:  # each block comes as its own event
            self._message = message.get("id")
            self.reply = self.reply._replace(turns=self.reply.turns + 1)
        for call in calls_in([event], self._root):
            argument = next((call.arguments[n] for n in _SHOWN if n in call.arguments), "")
            shown = Denial(one_line(call.tool, 100), one_line(mask(str(argument)), 200))
            self._shown[call.id] = shown
            self._writing |= {call.id} if _may_write(call, self._checks) else set()
            self._record.begin(call)
            self._tell(f"  {shown.tool} {shown.argument}")

    def _on_tool_results(self, event: Envelope) -> None:
        notes = {note.get("id"): note for note in _tables(event.get("tool_result_meta"))}
        for block in _tables((event.get("message") or {}).get("content")):
            id = str(block.get("tool_use_id"))
            note = notes.get(id, {})
            self._record.finish(id, succeeded=succeeded(event, block))
            if note.get("call_ended") == "target_unavailable":
                self._forget(id)
            elif (note.get("permission_decision") or {}).get("decision") == "reject":
                self._deny(id)
            elif not block.get("is_error"):
                self._shown.pop(id, None)
        self.reply = self.reply._replace(wrote=bool(self._writing))

    def _deny(self, id: str) -> None:
        """Clients differ in which events say so, but the result lists all its own agent's."""
        if shown := self._forget(id):
            self.reply = self.reply._replace(denials=(*self.reply.denials, shown))
            self._tell(f"  denied: {shown.tool} {shown.argument}")

    def _forget(self, id: str) -> Denial | None:
        self._record.forget(id)
        self._writing.discard(id)
        self.reply = self.reply._replace(wrote=bool(self._writing))
        return self._shown.pop(id, None)

    def _on_retry(self, event: Envelope) -> None:
        status, wait = event.get("error_status"), (event.get("retry_delay_ms") or 0) / 1000
        problem = f"{f'HTTP {status}' if status else 'no answer'} ({event.get('error')})"
        if status in (401, 403) and event.get("attempt") != 1:  # one retry can renew a login
            self.cut(
                "error", f"The API refused the credentials: {problem}. Check the key or login."
            )
        elif wait > MAX_RETRY_SECONDS:
            self.cut("error", f"The API gave {problem} and asks for a wait of {wait:.0f} s.")
        else:
            self._tell(f"  retrying after {problem}")

    def _on_result(self, event: Envelope) -> None:
        self.has_result, said = True, str(event.get("result") or "")
        for denial in _tables(event.get("permission_denials")):
            self._deny(str(denial.get("tool_use_id")))
        self.reply = self.reply._replace(session_cost=event.get("total_cost_usd"))
        if limit := _LIMITS.get(str(event.get("subtype"))):
            self.cut(limit)
        elif event.get("is_error"):  # an API error has the subtype "success"
            cause = said or " ".join(map(str, event.get("errors") or [event.get("subtype")]))
            status = f" (HTTP {status})" if (status := event.get("api_error_status")) else ""
            self.cut("error", f"Claude Code failed{status}: {cause}")
        else:
            self.reply = self.reply._replace(last_message=mask(said)[-MAX_MESSAGE:])


def _may_write(call: Call, checks: Sequence[Check]) -> bool:
    """False of a call that only looks at the files or runs the checks."""
    if call.tool != "Bash":
        return call.tool.startswith(_EDITORS)
    line = str(call.arguments.get("command"))
    for command in ("loopctl check", *(check.run.strip() for check in checks)):
        line = line.replace(command, "true")
    return not only_reads(line)


def _faults(init: Envelope) -> Iterator[str]:
    """The client reports these, and then goes on to exit 0."""
    for error in _tables(init.get("mcp_server_errors")):
        yield f"MCP server {error.get('name')}: {error.get('message')}"
    for error in _tables(init.get("plugin_errors")):
        yield f"plugin {error.get('plugin')}: {error.get('message')}"
    for server in _tables(init.get("mcp_servers")):
        if server.get("status") in ("failed", "needs-auth", "pending"):
            yield f"MCP server {server.get('name')}: {server.get('status')}"


def _tables(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
