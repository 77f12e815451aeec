"""Reads the events of `claude -p --output-format stream-json`, one at a time, keeping little."""

import json
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple, Self

from loopctl.hosts.claude.transcript import calls_in
from loopctl.hosts.entries import Json
from loopctl.system.secrets import mask
from loopctl.system.text import one_line

MAX_MESSAGE = 4000
MAX_RETRY_SECONDS = 60

# Why a reply was cut short. After the last two, the work is not judged.
Cut = Literal["turns", "cost", "time", "error", "interrupted"]
Tell = Callable[[str], None]  # gives the person a line of progress

_LIMITS: dict[str, Cut] = {"error_max_turns": "turns", "error_max_budget_usd": "cost"}
_SHOWN = ("command", "file_path", "pattern", "url", "query", "description")


class Denial(NamedTuple):
    tool: str
    argument: str


class Reply:
    """What is known so far of one call of the client."""

    def __init__(self, root: str, tell: Tell) -> None:
        self.last_message, self.has_result = "", False
        self.session_cost: float | None = None  # of all the session's replies, if the client said
        self.messages = set[object]()  # the id of each of the model's turns
        self.denials: list[Denial] = []
        self.cut: Cut | None = None
        self.cause = ""  # of an error
        self._root, self._tell = root, tell
        self._shown: dict[str, Denial] = {}  # what to report of each call, should it be denied

    def read(self, line: bytes) -> None:
        try:
            event = dict(json.loads(line))
        except (TypeError, ValueError, RecursionError):
            return
        match event.get("type"), event.get("subtype"):
            case "assistant", _:
                self._on_assistant(event)
            case "user", _:
                for note in _tables(event.get("tool_result_meta")):
                    if (note.get("permission_decision") or {}).get("decision") == "reject":
                        self._deny(note.get("id"))
            case "result", _:
                self._on_result(event)
            case "system", "init" if faults := list(_faults(event)):
                self.cut_by("error", f"Claude Code did not start properly: {'; '.join(faults)}")
            case "system", "permission_denied":
                self._deny(event.get("tool_use_id"))
            case "system", "api_retry":
                self._on_retry(event)

    def cut_by(self, why: Cut, cause: str = "") -> Self:
        """The first cause stands: what the client says as it is being ended is an effect."""
        if not self.cut or why == "interrupted":
            self.cut, self.cause = why, one_line(mask(cause), 1000)
        return self

    def _on_assistant(self, event: Json) -> None:
        message = event.get("message") or {}
        if not event.get("parent_tool_use_id") and message.get("model") != "<synthetic>":
            self.messages.add(message.get("id"))  # each block comes as its own event
        for call in calls_in([event], self._root):
            argument = next((call.arguments[n] for n in _SHOWN if n in call.arguments), "")
            shown = Denial(one_line(call.tool, 100), one_line(mask(str(argument)), 200))
            self._shown[call.id] = shown
            self._tell(f"  {shown.tool} {shown.argument}")

    def _deny(self, id: object) -> None:
        """Clients differ in which events say so, but the result lists all its own agent's."""
        if shown := self._shown.pop(str(id), None):
            self.denials.append(shown)
            self._tell(f"  denied: {shown.tool} {shown.argument}")

    def _on_retry(self, event: Json) -> None:
        status, wait = event.get("error_status"), (event.get("retry_delay_ms") or 0) / 1000
        problem = f"{f'HTTP {status}' if status else 'no answer'} ({event.get('error')})"
        if status in (401, 403) and event.get("attempt") != 1:  # one retry can renew a login
            cause = f"The API refused the credentials: {problem}. Check the key or login."
            self.cut_by("error", cause)
        elif wait > MAX_RETRY_SECONDS:
            self.cut_by("error", f"The API gave {problem} and asks for a wait of {wait:.0f} s.")
        else:
            self._tell(f"  retrying after {problem}")

    def _on_result(self, event: Json) -> None:
        self.has_result, said = True, str(event.get("result") or "")
        self.session_cost = event.get("total_cost_usd")
        for denial in _tables(event.get("permission_denials")):
            self._deny(denial.get("tool_use_id"))
        if limit := _LIMITS.get(str(event.get("subtype"))):
            self.cut_by(limit)
        elif event.get("is_error"):  # an API error has the subtype "success"
            cause = said or " ".join(map(str, event.get("errors") or [event.get("subtype")]))
            status = f" (HTTP {status})" if (status := event.get("api_error_status")) else ""
            self.cut_by("error", f"Claude Code failed{status}: {cause}")
        else:
            self.last_message = mask(said)[-MAX_MESSAGE:]


def _faults(init: Json) -> Iterator[str]:
    """The client reports these, and then goes on to exit 0."""
    for error in _tables(init.get("mcp_server_errors")):
        yield f"MCP server {error.get('name')}: {error.get('message')}"
    for error in _tables(init.get("plugin_errors")):
        yield f"plugin {error.get('plugin')}: {error.get('message')}"
    for server in _tables(init.get("mcp_servers")):
        if server.get("status") in ("failed", "needs-auth", "pending"):
            yield f"MCP server {server.get('name')}: {server.get('status')}"


def _tables(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
