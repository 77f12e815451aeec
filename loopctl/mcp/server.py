"""MCP on stdio, for tools alone.

A client gives a server about two seconds before its first turn goes ahead without the tools, and
the MCP SDK can take longer than that to import.
"""

import json
import subprocess
import sys
import threading
from typing import Any

from loopctl.core.version import VERSION
from loopctl.mcp.catalog import INSTRUCTIONS, TOOLS

PROTOCOLS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
NOT_JSON, NO_SUCH_METHOD = -32700, -32601

Packet = dict[str, Any]


class Server:
    def __init__(self) -> None:
        self._calls: dict[str, subprocess.Popen[bytes]] = {}  # by the request's id
        self._writing = threading.Lock()

    def serve(self) -> None:
        try:
            for line in filter(bytes.strip, sys.stdin.buffer):
                try:
                    packet = json.loads(line)
                    self._handle(packet.get("id"), packet.get("method"), packet.get("params") or {})
                except (ValueError, AttributeError):
                    self._send(None, error={"code": NOT_JSON, "message": "Not a JSON-RPC message."})
        finally:
            for id in list(self._calls):
                self._cancel(id)

    def _handle(self, id: object, method: object, given: Packet) -> None:
        match method:
            case "notifications/cancelled":
                self._cancel(repr(given.get("requestId")))
            case _ if id is None or method is None:
                pass  # another notification, or a response
            case "initialize":
                self._send(id, result=_introduction(given.get("protocolVersion")))
            case "ping":
                self._send(id, result={})
            case "tools/list":
                self._send(id, result={"tools": TOOLS})
            case "tools/call":
                self._call(id, given)
            case _:
                self._send(id, error={"code": NO_SUCH_METHOD, "message": "Method not found."})

    def _call(self, id: object, given: Packet) -> None:
        """In a process of its own: a thread could not be made to end its checks on a cancel."""
        request = json.dumps([given.get("name"), given.get("arguments") or {}]).encode()
        # -P keeps the project's own files from standing in for our modules.
        argv = (sys.executable, "-P", "-m", "loopctl.mcp.tools")
        process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._calls[repr(id)] = process

        def finish() -> None:
            text = process.communicate(request)[0].decode()
            content = [{"type": "text", "text": text or "unverified: loopctl broke. See its log."}]
            if self._calls.pop(repr(id), None):
                self._send(id, result={"content": content, "isError": bool(process.returncode)})

        threading.Thread(target=finish).start()

    def _cancel(self, id: str) -> None:
        if process := self._calls.pop(id, None):
            process.terminate()

    def _send(self, id: object, **body: object) -> None:
        with self._writing:
            print(json.dumps({"jsonrpc": "2.0", "id": id, **body}), flush=True)


def _introduction(wanted: object) -> Packet:
    return {
        "protocolVersion": wanted if wanted in PROTOCOLS else PROTOCOLS[-1],
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "loopctl", "version": VERSION},
        "instructions": INSTRUCTIONS,
    }
