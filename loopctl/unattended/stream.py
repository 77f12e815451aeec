"""Follows `claude -p --output-format stream-json`, and enters what it spends in the account."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Literal

from loopctl.hosts.claude import Transcript, blocks
from loopctl.hosts.entries import Json
from loopctl.system.documents import table
from loopctl.system.secrets import mask
from loopctl.system.text import one_line
from loopctl.unattended.account import Account, Denial, tell

GRACE_SECONDS = 2  # for a client that was told to stop to say what it spent
MAX_MESSAGE = 4000
MAX_RETRY_SECONDS = 60

Cut = Literal["turns", "cost", "time", "error"]  # why a reply was cut short

_LIMITS: dict[str, Cut] = {"error_max_turns": "turns", "error_max_budget_usd": "cost"}
_SHOWN = ("command", "file_path", "pattern", "url", "query", "description")


class Reply:
    """What is known so far of one call of the client."""

    def __init__(self, root: str, account: Account) -> None:
        self.has_result = False
        self.cut: Cut | None = None
        self.cause = ""  # of an error
        self._account, self._spent = account, account.sessions[-1]
        self._transcript = Transcript({}, root)
        self._messages = set[object]()  # the id of each of the model's turns
        self._shown: dict[str, Denial] = {}  # what to report of each call, should it be denied

    def follow(self, process: "subprocess.Popen[bytes]", output: IO[bytes], until: float) -> None:
        """Until the client ends, or is cut short. Even an interrupted one says what it spent."""

        def read_after(seconds: float) -> None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(seconds)
            while (line := output.readline()).endswith(b"\n"):
                with suppress(ValueError, RecursionError):
                    self._on_event(table(json.loads(line)))
            output.seek(-len(line), os.SEEK_CUR)  # the rest of it is still to come

        try:
            while not self.cut and process.returncode is None:
                read_after(0.05)
                if time.monotonic() >= until:
                    self.cut_by("time")
        finally:
            if self.cut not in _LIMITS.values():  # at those it ends by itself
                process.send_signal(signal.SIGINT)
            read_after(GRACE_SECONDS)
            self._spent.turns += len(self._messages)
            self._account.cost_complete &= self.has_result or not self._messages

    def cut_by(self, why: Cut, cause: str = "") -> None:
        """The first cause stands: what the client says as it is being ended is an effect."""
        if not self.cut:
            self.cut, self.cause = why, one_line(mask(cause), 1000)

    def _on_event(self, event: Json) -> None:
        match event.get("type"), event.get("subtype"):
            case "assistant", _:
                self._on_assistant(event)
            case "user", _:
                for note in _tables(event, "tool_result_meta"):
                    if table(note, "permission_decision").get("decision") == "reject":
                        self._deny(note.get("id"))
            case "result", _:
                self._on_result(event)
            case "system", "init" if faults := "; ".join(_faults(event)):
                self.cut_by("error", f"Claude Code did not start properly: {faults}")
            case "system", "permission_denied":
                self._deny(event.get("tool_use_id"))
            case "system", "api_retry":
                self._on_retry(event)

    def _on_assistant(self, event: Json) -> None:
        message = table(event, "message")
        if not event.get("parent_tool_use_id") and message.get("model") != "<synthetic>":
            self._messages.add(message.get("id"))  # each block comes as its own event
        for use in blocks(event, "tool_use"):
            call = self._transcript.begun(use.get("id"), use.get("name"), table(use, "input"))
            argument = next((call.arguments[n] for n in _SHOWN if n in call.arguments), "")
            shown = Denial(one_line(call.tool, 100), one_line(mask(str(argument)), 200))
            self._shown[call.id] = shown
            tell(f"  {shown.tool} {shown.argument}")

    def _deny(self, id: object) -> None:
        """Clients differ in which events say so, but the result lists all its own agent's."""
        if shown := self._shown.pop(str(id), None):
            self._account.denials.append(shown)
            tell(f"  denied: {shown.tool} {shown.argument}")

    def _on_retry(self, event: Json) -> None:
        status, wait = event.get("error_status"), (event.get("retry_delay_ms") or 0) / 1000
        problem = f"{f'HTTP {status}' if status else 'no answer'} ({event.get('error')})"
        if status in (401, 403) and event.get("attempt") != 1:  # one retry can renew a login
            cause = f"The API refused the credentials: {problem}. Check the key or login."
            self.cut_by("error", cause)
        elif wait > MAX_RETRY_SECONDS:
            self.cut_by("error", f"The API gave {problem} and asks for a wait of {wait:.0f} s.")
        else:
            tell(f"  retrying after {problem}")

    def _on_result(self, event: Json) -> None:
        self.has_result, said = True, str(event.get("result") or "")
        cost = event.get("total_cost_usd")  # of all the session's replies
        self._spent.cost_usd = max(self._spent.cost_usd, round(cost or 0, 6))
        self._account.cost_complete &= cost is not None
        for denial in _tables(event, "permission_denials"):
            self._deny(denial.get("tool_use_id"))
        if limit := _LIMITS.get(str(event.get("subtype"))):
            self.cut_by(limit)
        elif event.get("is_error"):  # an API error has the subtype "success"
            cause = said or " ".join(map(str, event.get("errors") or [event.get("subtype")]))
            status = f" (HTTP {status})" if (status := event.get("api_error_status")) else ""
            self.cut_by("error", f"Claude Code failed{status}: {cause}")
        else:
            self._account.last_message = mask(said)[-MAX_MESSAGE:]


def _faults(init: Json) -> Iterator[str]:
    """The client reports these, and then goes on to exit 0."""
    for error in _tables(init, "mcp_server_errors"):
        yield f"MCP server {error.get('name')}: {error.get('message')}"
    for error in _tables(init, "plugin_errors"):
        yield f"plugin {error.get('plugin')}: {error.get('message')}"
    for server in _tables(init, "mcp_servers"):
        if server.get("status") in ("failed", "needs-auth", "pending"):
            yield f"MCP server {server.get('name')}: {server.get('status')}"


def _tables(event: Json, key: str) -> list[Json]:
    return list(map(table, listed)) if isinstance(listed := event.get(key), list) else []
