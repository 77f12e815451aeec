"""The model APIs that the clients speak: what a request offers, and how a reply is framed."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from loopctl.testing.replies import ModelRequest, Stopped, ToolUse

Frame = dict[str, Any]
Frames = Frame | list[Frame]  # a list is sent as a stream


class ModelApi(NamedTuple):
    path: str  # a part of it
    schema: str  # where a request names the schema of its answer
    shell: Callable[[str], ToolUse]
    frames: Callable[[ToolUse | Stopped, ModelRequest, int, bool], Frames]


def _messages(reply: ToolUse | Stopped, request: ModelRequest, serial: int, stream: bool) -> Frames:
    block: Frame
    if isinstance(reply, ToolUse):
        block = {"type": "tool_use", "id": f"toolu_{serial}", "name": reply.name, "input": {}}
        whole: Frame = {"input": reply.arguments}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    else:
        block, whole = {"type": "text", "text": ""}, {"text": reply.text}
        delta = {"type": "text_delta", "text": reply.text}
    reason = "tool_use" if isinstance(reply, ToolUse) else reply.reason
    ending = {"stop_reason": reason, "stop_sequence": None}
    usage = {"usage": {"input_tokens": 1000, "output_tokens": 100}}
    message = {"id": f"msg_{serial}", "type": "message", "role": "assistant"} | usage
    message |= {"model": request.get("model", "scripted")}
    if not stream:
        return message | ending | {"content": [block | whole]}
    return [
        {"type": "message_start", "message": message | {"content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending} | usage,
        {"type": "message_stop"},
    ]


def _responses(
    reply: ToolUse | Stopped, request: ModelRequest, serial: int, stream: bool
) -> Frames:
    item: Frame
    if isinstance(reply, Stopped):
        content = [{"type": "output_text", "text": reply.text}]
        item = {"type": "message", "id": f"msg_{serial}", "role": "assistant", "content": content}
    elif list(reply.arguments) == ["input"]:  # a tool that takes free text
        item = {"type": "custom_tool_call", "input": reply.arguments["input"]}
    else:
        item = {"type": "function_call", "arguments": json.dumps(reply.arguments)}
    if isinstance(reply, ToolUse):
        namespace, _, name = reply.name.rpartition(".")
        item |= {"call_id": f"call_{serial}", "name": name, "namespace": namespace or None}
    usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
    return [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{serial}", "usage": usage}},
    ]


def _chat(reply: ToolUse | Stopped, request: ModelRequest, serial: int, stream: bool) -> Frames:
    message: Frame = {"role": "assistant"}
    if isinstance(reply, ToolUse):
        function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
        call = {"index": 0, "id": f"call_{serial}", "type": "function", "function": function}
        message["tool_calls"], reason = [call], "tool_calls"
    else:
        message["refusal" if reply.reason == "refusal" else "content"] = reply.text
        reason = "length" if reply.reason == "max_tokens" else "stop"
    choice = {"index": 0, "delta" if stream else "message": message, "finish_reason": reason}
    frame = {
        "id": f"chat_{serial}",
        "created": 1,
        "model": request.get("model"),
        "object": "chat.completion.chunk" if stream else "chat.completion",
        "choices": [choice],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100},
    }
    return [frame] if stream else frame


def _contents(reply: ToolUse | Stopped, request: ModelRequest, serial: int, stream: bool) -> Frames:
    part: Frame
    if isinstance(reply, ToolUse):
        part, reason = {"functionCall": {"name": reply.name, "args": reply.arguments}}, "STOP"
    else:
        part = {"text": reply.text}
        reason = {"max_tokens": "MAX_TOKENS", "refusal": "SAFETY"}.get(reply.reason, "STOP")
    frame = {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": reason}],
        "usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 100},
    }
    return [frame] if stream else frame


APIS = (
    ModelApi(
        "/responses",
        "text.format.schema",
        lambda line: ToolUse("exec_command", {"cmd": line, "login": False, "yield_time_ms": 30000}),
        _responses,
    ),
    ModelApi(
        "/chat/completions",
        "response_format.json_schema.schema",
        lambda line: ToolUse("bash", {"command": line, "description": "Run it"}),
        _chat,
    ),
    ModelApi(
        "enerateContent",
        "generationConfig.responseJsonSchema",
        lambda line: ToolUse("run_shell_command", {"command": line}),
        _contents,
    ),
    ModelApi(
        "",
        "output_config.format.schema",
        lambda line: ToolUse("Bash", {"command": line}),
        _messages,
    ),
)
