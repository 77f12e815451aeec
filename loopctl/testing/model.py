"""A scripted model on loopback."""

import json
import re
import socket
import threading
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from loopctl.system.documents import table
from loopctl.testing import replies
from loopctl.testing.apis import APIS, ModelApi
from loopctl.testing.replies import (
    HttpError,
    JsonReply,
    ModelRequest,
    ScriptedReply,
    ScriptStep,
    Silence,
    Stopped,
    ToolUse,
)

# How a reviewer asks a client that takes no schema.
_SCHEMA_IN_PROSE = r"Answer with JSON alone, in this schema:\s*(\{.*\})"


class Role:
    """The replies of one caller, and the requests that it made. The last reply repeats."""

    def __init__(self, *steps: ScriptStep) -> None:
        self.requests: list[ModelRequest] = []
        self.script(*steps)

    def script(self, *steps: ScriptStep) -> None:
        self._steps = list(steps)

    def reply(self, request: ModelRequest) -> ScriptedReply:
        self.requests.append(request)
        step = self._steps.pop(0) if len(self._steps) > 1 else self._steps[0]
        return step(request) if callable(step) else step

    def heard(self, index: int = -1) -> str:
        """All the text of one request."""
        return "\n".join(_strings(self.requests[index]))


class ScriptedModel:
    """Plays the writer and the reviewing roles, told apart by the schema asked for."""

    def __init__(self) -> None:
        self.writer = Role("Done.")
        self.reviewer = Role(replies.findings())
        self.refuter = Role(replies.rulings(True))
        self.excuser = Role(replies.excuses())
        self.prover = Role(replies.proofs())
        self.other = Role(_dullest_answer)  # the client's own calls, such as titles and `/goal`
        self.paths: list[str] = []  # of every request, which tell the providers apart
        self.closing = threading.Event()
        self._server = _Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self._serving = threading.Thread(target=self._serve, daemon=True)
        self._serving.start()

    def close(self) -> None:
        self.closing.set()
        if self._serving.is_alive():  # it waits for a connection, unless it has just ended
            with suppress(ConnectionError):
                socket.create_connection(("127.0.0.1", self._server.server_port)).close()
            self._serving.join()

    def _serve(self) -> None:
        """`serve_forever` would poll, which costs every test some time at its end."""
        with self._server:
            while not self.closing.is_set():
                self._server.handle_request()

    def role(self, request: ModelRequest) -> Role:
        wanted = _schema(request).get("properties", {})
        if "rulings" in wanted:
            return self.refuter
        if "excuses" in wanted:
            return self.excuser
        if "proofs" in wanted:
            return self.prover
        if "findings" in wanted:
            return self.reviewer
        return self.writer if request.get("tools") else self.other


def _schema(request: ModelRequest) -> dict[str, Any]:
    for api in APIS:
        if found := table(request, *api.schema.split(".")):
            return found
    described = filter(None, (re.search(_SCHEMA_IN_PROSE, text) for text in _strings(request)))
    return _tool_schema(request) or next((json.loads(found[1]) for found in described), {})


def _dullest_answer(request: ModelRequest) -> str:
    """Gemini routes each prompt by a structured call of its own."""

    def dullest(schema: dict[str, Any]) -> object:
        if "properties" in schema:
            return {key: dullest(value) for key, value in schema["properties"].items()}
        plain = {"string": "scripted", "boolean": False, "array": []}
        return schema.get("enum", [plain.get(str(schema.get("type")).lower(), 1)])[0]

    return json.dumps(dullest(schema)) if (schema := _schema(request)) else "Scripted."


def _tool_schema(request: ModelRequest) -> dict[str, Any] | None:
    tools = request.get("tools", [])
    return next((t["input_schema"] for t in tools if t.get("name") == "StructuredOutput"), None)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


class _Server(ThreadingHTTPServer):
    def __init__(self, model: ScriptedModel) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model = model
        self.serial = iter(range(1, 2**31))


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are kept in the roles instead."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.model.paths.append(self.path)
        if "count_tokens" in self.path or "countTokens" in self.path:
            self._send(200, '{"input_tokens": 1000, "totalTokens": 1000}')
            return
        match self.server.model.role(request).reply(request):
            case Silence():
                self.server.model.closing.wait()
            case HttpError(status, kind, headers):
                error = {"type": kind, "message": f"scripted {status}"}
                self._send(status, json.dumps({"type": "error", "error": error}), headers)
            case reply:
                api = next(api for api in APIS if api.path in self.path)
                stream = bool(request.get("stream")) or ":stream" in self.path
                said = _in_terms_of(api, reply, request)
                frames = api.frames(said, request, next(self.server.serial), stream)
                if isinstance(frames, dict):
                    self._send(200, json.dumps(frames))
                else:
                    body = "".join(map(_server_sent, frames))
                    self._send(200, body, {"content-type": "text/event-stream"})

    def _send(self, status: int, body: str, headers: dict[str, str] | None = None) -> None:
        data = body.encode()
        sent = {"content-type": "application/json", "content-length": str(len(data))}
        with suppress(ConnectionError):  # the caller may have given up
            self.send_response(status)
            for name, value in (sent | (headers or {})).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)


def _in_terms_of(
    api: ModelApi, reply: str | ToolUse | JsonReply | Stopped, request: ModelRequest
) -> ToolUse | Stopped:
    match reply:
        case JsonReply(value) if _tool_schema(request):
            return ToolUse("StructuredOutput", value)
        case JsonReply(value):
            return Stopped(json.dumps(value), "end_turn")
        case ToolUse("Bash", arguments) if list(arguments) == ["command"]:
            return api.shell(arguments["command"])
        case ToolUse("run", arguments) if _tool_schema(request):  # Claude Code has it over MCP
            return ToolUse("mcp__loopctl__run", arguments)
        case str():
            return Stopped(reply, "end_turn")
    return reply


def _server_sent(frame: dict[str, Any]) -> str:
    name = f"event: {frame['type']}\n" if "type" in frame else ""
    return f"{name}data: {json.dumps(frame)}\n\n"
