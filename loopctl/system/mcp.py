"""MCP on stdio, for tools alone.

A client gives a server about two seconds before its first turn goes ahead without the tools, and
the MCP SDK can take longer than that to import.
"""

import json
import sys
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, BinaryIO, TextIO

PROTOCOLS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
NOT_JSON, NOT_A_REQUEST, NO_SUCH_METHOD, BAD_PARAMETERS = -32700, -32600, -32601, -32602

Packet = dict[str, Any]
# Takes a tool's name, its arguments, and an event that is set if the client cancels the call.
# Gives the text of the answer, and whether it is an error. Each call has a thread of its own.
CallTool = Callable[[str, Packet, threading.Event], tuple[str, bool]]
Pending = Callable[[], Packet | None]  # a tool call that has yet to be made


class Server:
    def __init__(
        self, version: str, tools: Sequence[Packet], call: CallTool, instructions: str = ""
    ) -> None:
        self._version, self._tools, self._call_tool = version, tools, call
        self._instructions = instructions
        self._cancelled: dict[str, threading.Event] = {}  # by the id of a call under way
        self._writing = threading.Lock()

    def serve(self, calls: BinaryIO | None = None, replies: TextIO | None = None) -> None:
        """Until the input ends, which cancels the calls that are under way. By default on stdio."""
        self._replies = replies
        try:
            for line in filter(bytes.strip, calls or sys.stdin.buffer):
                self._read(line)
        finally:
            for event in list(self._cancelled.values()):
                event.set()

    def _read(self, line: bytes) -> None:
        try:
            sent = json.loads(line)
        except (ValueError, RecursionError):
            self._send([_error(None, NOT_JSON, "Not JSON.")], batch=False)
            return
        batch = isinstance(sent, list) and bool(sent)  # 2025-03-26 has them
        replies = [self._reply(packet) for packet in (sent if batch else [sent])]
        if any(map(callable, replies)):
            threading.Thread(target=partial(self._send, replies, batch=batch)).start()
        else:
            self._send(replies, batch=batch)

    def _reply(self, packet: object) -> Packet | Pending | None:
        if not isinstance(packet, dict):
            return _error(None, NOT_A_REQUEST, "Not a JSON-RPC message.")
        id, method, given = packet.get("id"), packet.get("method"), packet.get("params") or {}
        if id is None or method is None:  # a notification, or a response
            cancels = method == "notifications/cancelled" and isinstance(given, dict)
            if cancels and (event := self._cancelled.get(repr(given.get("requestId")))):
                event.set()
            return None
        if not isinstance(given, dict) or not isinstance(given.get("arguments") or {}, dict):
            return _error(id, BAD_PARAMETERS, "`params` and its `arguments` must be objects.")
        match method:
            case "initialize":
                return _result(id, **self._introduction(given.get("protocolVersion")))
            case "ping":
                return _result(id)
            case "tools/list":
                return _result(id, tools=self._tools)
            case "tools/call" if given.get("name") in [tool["name"] for tool in self._tools]:
                cancelled = self._cancelled[repr(id)] = threading.Event()
                return partial(self._call, id, given, cancelled)
            case "tools/call":
                return _error(id, BAD_PARAMETERS, f"Unknown tool: {given.get('name')}")
        return _error(id, NO_SUCH_METHOD, "Method not found.")

    def _call(self, id: object, given: Packet, cancelled: threading.Event) -> Packet | None:
        try:
            text, failed = self._call_tool(given["name"], given.get("arguments") or {}, cancelled)
        except Exception as error:  # or the client would wait for ever
            text, failed = f"unverified: loopctl broke ({error!r}).", True
        self._cancelled.pop(repr(id), None)
        content = [{"type": "text", "text": text}]
        return None if cancelled.is_set() else _result(id, content=content, isError=failed)

    def _introduction(self, wanted: object) -> Packet:
        return {
            "protocolVersion": wanted if wanted in PROTOCOLS else PROTOCOLS[-1],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "loopctl", "version": self._version},
            "instructions": self._instructions,
        }

    def _send(self, replies: Sequence[Packet | Pending | None], *, batch: bool) -> None:
        if packets := list(filter(None, (each() if callable(each) else each for each in replies))):
            with self._writing:
                print(json.dumps(packets if batch else packets[0]), file=self._replies, flush=True)


def _result(id: object, /, **result: object) -> Packet:
    return {"jsonrpc": "2.0", "id": id, "result": result}


def _error(id: object, code: int, message: str) -> Packet:
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}
