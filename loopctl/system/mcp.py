"""MCP on stdio, for tools alone.

A client gives a server about two seconds before its first turn goes ahead without the tools, and
the MCP SDK can take longer than that to import.
"""

import json
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any, BinaryIO, TextIO

PROTOCOLS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
NOT_JSON, NOT_A_REQUEST, NO_SUCH_METHOD, BAD_PARAMETERS = -32700, -32600, -32601, -32602

Packet = dict[str, Any]
# Takes a tool's name, its arguments, and a test of whether the client has cancelled the call.
# Gives the text of the answer, and whether it is an error. Each call has a thread of its own.
CallTool = Callable[[str, Packet, Callable[[], bool]], tuple[str, bool]]


class Server:
    def __init__(
        self, version: str, tools: Sequence[Packet], call: CallTool, instructions: str = ""
    ) -> None:
        self._tools, self._call_tool = tools, call
        self._introduction = {
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "loopctl", "version": version},
            "instructions": instructions,
        }
        self._cancelled, self._closed = list[object](), False
        self._writing = threading.Lock()

    def serve(self, calls: BinaryIO | None = None, replies: TextIO | None = None) -> None:
        """Until the input ends, which cancels the calls that are under way. By default on stdio."""
        try:
            for line in filter(bytes.strip, calls or sys.stdin.buffer):
                threading.Thread(target=self._answer, args=(line, replies)).start()
        finally:
            self._closed = True

    def _answer(self, line: bytes, replies: TextIO | None) -> None:
        answer: object
        try:
            sent = json.loads(line)
        except (ValueError, RecursionError):
            answer = _error(None, NOT_JSON, "Not JSON.")
        else:
            is_batch = isinstance(sent, list) and sent  # 2025-03-26 has them
            answer = list(filter(None, map(self._reply, sent))) if is_batch else self._reply(sent)
        if answer:
            with self._writing:
                print(json.dumps(answer), file=replies, flush=True)

    def _reply(self, packet: object) -> Packet | None:
        if not isinstance(packet, dict):
            return _error(None, NOT_A_REQUEST, "Not a JSON-RPC message.")
        id, method, given = packet.get("id"), packet.get("method"), packet.get("params") or {}
        if id is None or method is None:  # a notification, or a response
            if method == "notifications/cancelled" and isinstance(given, dict):
                self._cancelled.append(given.get("requestId"))
            return None
        if not isinstance(given, dict) or not isinstance(given.get("arguments") or {}, dict):
            return _error(id, BAD_PARAMETERS, "`params` and its `arguments` must be objects.")
        match method:
            case "initialize":
                wanted = given.get("protocolVersion")
                agreed = wanted if wanted in PROTOCOLS else PROTOCOLS[-1]
                return _result(id, protocolVersion=agreed, **self._introduction)
            case "ping":
                return _result(id)
            case "tools/list":
                return _result(id, tools=self._tools)
            case "tools/call" if given.get("name") in [tool["name"] for tool in self._tools]:
                return self._call(id, given["name"], given.get("arguments") or {})
            case "tools/call":
                return _error(id, BAD_PARAMETERS, f"Unknown tool: {given.get('name')}")
        return _error(id, NO_SUCH_METHOD, "Method not found.")

    def _call(self, id: object, name: str, arguments: Packet) -> Packet | None:
        def is_cancelled() -> bool:
            return self._closed or id in self._cancelled

        try:
            text, failed = self._call_tool(name, arguments, is_cancelled)
        except Exception as error:  # or the client would wait for ever
            text, failed = f"unverified: loopctl broke ({error!r}).", True
        content = [{"type": "text", "text": text}]
        return None if is_cancelled() else _result(id, content=content, isError=failed)


def _result(id: object, /, **result: object) -> Packet:
    return {"jsonrpc": "2.0", "id": id, "result": result}


def _error(id: object, code: int, message: str) -> Packet:
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}
