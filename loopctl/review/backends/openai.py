"""Chat Completions through the openai SDK: a hosted model, or a server of your own."""

import os
import zlib
from collections.abc import Mapping
from typing import Any

from loopctl.core.evidence import Usage
from loopctl.core.policy import Reviewer
from loopctl.review.backends.clients import table
from loopctl.review.backends.protocol import CallProblem, Completion, Lack, Question
from loopctl.review.backends.sdks import Messages, Sdk, within_deadline

_STOPS: dict[str, CallProblem] = {"length": "cut off", "content_filter": "refusal"}
_SIGN_IN = "Set a valid OPENAI_API_KEY, or OPENAI_BASE_URL for a server that needs no key."


def _send(call: Question, messages: Messages, enforced: bool) -> Completion:
    import openai

    # Some servers enforce a schema on every turn, and the model could then call no tool.
    tool, is_held = call.tool, enforced and not call.tool
    system = {"role": "system", "content": call.system if is_held else call.system_with_schema}
    body: dict[str, Any] = {"model": call.reviewer.model, "messages": [system, *messages]}
    if tool:
        offer = {"name": tool.name, "description": tool.description, "parameters": tool.schema}
        body["tools"] = [{"type": "function", "function": offer}]
        body["tool_choice"] = "none" if tool.overrun else "auto"
        if enforced:  # a server that refuses this key is asked again without it
            body["prompt_cache_key"] = f"loopctl-{zlib.crc32(call.prompt.encode()):x}"
    if is_held:
        schema = {"name": "answer", "strict": True, "schema": call.strict_schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    # The SDK insists on a key, which a local server does not.
    is_keyless = os.environ.get("OPENAI_BASE_URL") and not os.environ.get("OPENAI_API_KEY")
    http = openai.DefaultHttpxClient(event_hooks=within_deadline(call))
    with openai.OpenAI(api_key="none" if is_keyless else None, http_client=http) as client:
        reply = client.chat.completions.create(**body, timeout=call.left())
    if not isinstance(reply, openai.types.chat.ChatCompletion) or not reply.choices:
        return Completion("the server's reply was not a completion", "failed")  # a proxy's page
    choice, usage = reply.choices[0], call.unknown_usage
    if used := reply.usage:
        cached = getattr(used.prompt_tokens_details, "cached_tokens", 0) or 0
        read, written = used.prompt_tokens or 0, used.completion_tokens or 0
        usage = Usage(reply.model, read, written, 0, cached_tokens=cached)
    if choice.message.refusal:
        return Completion(choice.message.refusal, "refusal", usage=usage)
    if problem := _STOPS.get(choice.finish_reason):
        return Completion("", problem, usage=usage)
    said: dict[str, Any] = choice.message.to_dict(exclude_none=True, warnings=False)
    if tool and (wanted := said.get("tool_calls")):
        messages.append(said)
        for each in wanted:
            result = tool(table(each["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": each["id"], "content": result})
        return Completion("", "unfinished", usage=usage)
    content = said.get("content", "")
    if isinstance(content, list):  # some servers send chunks, with the thinking among them
        content = "".join(chunk["text"] for chunk in content if chunk.get("type") == "text")
    return Completion(str(content), usage=usage)


def _lacks(reviewer: Reviewer, env: Mapping[str, str], project: str) -> Lack | None:
    if env.get("OPENAI_API_KEY"):
        return None
    if not env.get("OPENAI_BASE_URL"):
        return Lack("The reviewer cannot sign in.", _SIGN_IN)
    text = "The reviewer has no key. Only a call can show whether its server needs one."
    return Lack(text, "Try it with `loopctl review`.", certain=False)


BACKEND = Sdk(
    package="openai",
    credentials=("OPENAI_API_KEY",),
    send=_send,
    signed_out="OPENAI_API_KEY",
    sign_in=_SIGN_IN,
    lacks=_lacks,
)
