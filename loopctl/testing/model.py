"""A scripted Messages API on loopback."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

ModelRequest = dict[str, Any]


@dataclass(frozen=True)
class Tool:
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Answer:
    """Structured output, in whichever way the caller asked for it."""

    value: dict[str, Any]


@dataclass(frozen=True)
class Stopped:
    """Text with a chosen stop reason, such as `refusal` or `max_tokens`."""

    text: str
    reason: str


@dataclass(frozen=True)
class HttpError:
    status: int
    kind: str = "api_error"
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Silence:
    """No answer until the server closes."""


ScriptedReply = str | Tool | Answer | Stopped | HttpError | Silence
ScriptStep = ScriptedReply | Callable[[ModelRequest], ScriptedReply]


def tool(name: str, /, **arguments: Any) -> Tool:
    return Tool(name, arguments)


def bash(command: str) -> Tool:
    return tool("Bash", command=command)


def findings(*found: dict[str, Any]) -> Answer:
    """A reviewer's answer. A finding is a bug unless it says otherwise."""
    blank = {"kind": "bug", "path": None, "quote": None, "criterion": None, "scenario": ""}
    return Answer({"findings": [blank | finding for finding in found]})


def rulings(*holds: bool) -> Answer:
    """A refuter's answer, one ruling for each finding in order."""
    numbered = enumerate(holds, start=1)
    return Answer(
        {"rulings": [{"finding": n, "holds": h, "reason": "scripted"} for n, h in numbered]}
    )


def excuses(*quotes: str | None) -> Answer:
    """For each flag in order, the person's words that asked for it, or None."""
    numbered = enumerate(quotes, start=1)
    return Answer({"excuses": [{"flag": n, "reason": "scripted", "quote": q} for n, q in numbered]})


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
    """Plays the writer, the reviewer and the refuter, told apart by the schema asked for."""

    def __init__(self) -> None:
        self.writer = Role("Done.")
        self.reviewer = Role(findings())
        self.refuter = Role(rulings(True))
        self.excuser = Role(excuses())
        self.other = Role("Scripted.")  # the client's own calls, such as titles and `/goal`
        self.paths: list[str] = []  # of every request, which tell the providers apart
        self.closing = threading.Event()
        self._server = _Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self) -> None:
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def role(self, request: ModelRequest) -> Role:
        schema = _tool_schema(request) or request.get("output_config", {}).get("format", {}).get(
            "schema"
        )
        wanted = (schema or {}).get("properties", {})
        if "rulings" in wanted:
            return self.refuter
        if "excuses" in wanted:
            return self.excuser
        if "findings" in wanted:
            return self.reviewer
        return self.writer if request.get("tools") else self.other


def _tool_schema(request: ModelRequest) -> dict[str, Any] | None:
    tools = request.get("tools", [])
    return next((t["input_schema"] for t in tools if t["name"] == "StructuredOutput"), None)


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
        if "count_tokens" in self.path:
            self._send(200, '{"input_tokens": 1000}')
            return
        match self.server.model.role(request).reply(request):
            case Silence():
                self.server.model.closing.wait()
            case HttpError(status, kind, headers):
                body = {"type": "error", "error": {"type": kind, "message": f"scripted {status}"}}
                self._send(status, json.dumps(body), headers)
            case reply:
                message = _message(reply, request, next(self.server.serial))
                if request.get("stream"):
                    self._send(200, _stream(message), {"content-type": "text/event-stream"})
                else:
                    self._send(200, json.dumps(message))

    def _send(self, status: int, body: str, headers: dict[str, str] | None = None) -> None:
        data = body.encode()
        sent = {"content-type": "application/json", "content-length": str(len(data))}
        with suppress(ConnectionError):  # the caller may have given up
            self.send_response(status)
            for name, value in (sent | (headers or {})).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)


def _message(
    reply: str | Tool | Answer | Stopped, request: ModelRequest, serial: int
) -> dict[str, Any]:
    if isinstance(reply, Answer):
        as_tool = _tool_schema(request)
        reply = Tool("StructuredOutput", reply.value) if as_tool else json.dumps(reply.value)
    if isinstance(reply, str):
        reply = Stopped(reply, "end_turn")
    if isinstance(reply, Tool):
        block = {
            "type": "tool_use",
            "id": f"toolu_{serial}",
            "name": reply.name,
            "input": reply.arguments,
        }
        reason = "tool_use"
    else:
        block, reason = {"type": "text", "text": reply.text}, reply.reason
    return {
        "id": f"msg_{serial}",
        "type": "message",
        "role": "assistant",
        "model": request.get("model", "scripted"),
        "content": [block],
        "stop_reason": reason,
        "stop_sequence": None,
        "usage": {"input_tokens": 1000, "output_tokens": 100},
    }


def _stream(message: dict[str, Any]) -> str:
    [block] = message["content"]
    if block["type"] == "text":
        empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        opening = block | empty
    else:
        opening = block | {"input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    events: dict[str, dict[str, Any]] = {
        "message_start": {"message": message | {"content": [], "stop_reason": None}},
        "content_block_start": {"index": 0, "content_block": opening},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {
            "delta": {"stop_reason": message["stop_reason"]},
            "usage": message["usage"],
        },
        "message_stop": {},
    }
    return "".join(
        f"event: {k}\ndata: {json.dumps({'type': k} | v)}\n\n" for k, v in events.items()
    )
