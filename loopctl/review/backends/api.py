"""The anthropic SDK, directly or through a cloud provider's client."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from loopctl.core.evidence import Usage
from loopctl.core.policy import Reviewer
from loopctl.review.backends.protocol import CallProblem, Completion, Lack, Question
from loopctl.review.backends.sdks import Messages, Sdk, lacks_extra, within_deadline

DEFAULT_MODEL = "claude-sonnet-5-6"
MAX_TOKENS = 20_000  # thinking included

_LIBRARIES = {"bedrock": "botocore", "vertex": "google.auth"}
_STOPS: dict[str | None, CallProblem] = {
    "refusal": "refusal",
    "max_tokens": "cut off",
    "model_context_window_exceeded": "cut off",
}
_NO_MODEL = Lack(
    "Bedrock has its own model ids, and [review] names no model.", "Set `model` under [review]."
)


def _send(call: Question, messages: Messages, enforced: bool) -> Completion:
    import anthropic

    provider, model, tool = call.reviewer.provider, call.reviewer.model, call.tool
    if provider == "bedrock" and not model:
        return _NO_MODEL.as_problem()
    body: dict[str, Any] = {
        "model": model or DEFAULT_MODEL,
        "max_tokens": MAX_TOKENS,
        "system": call.system if enforced else call.system_with_schema,
        "messages": _marked_for_the_cache(messages) if tool else messages,
    }
    if tool:
        offer = {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
        body |= {"tools": [offer], "tool_choice": {"type": "none" if tool.overrun else "auto"}}
    # Bedrock refuses this for some models: anthropics/anthropic-sdk-python#1759.
    if enforced:
        schema = anthropic.transform_schema(call.schema)
        body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    http = anthropic.DefaultHttpxClient(event_hooks=within_deadline(call))
    name = "Anthropic" if provider == "anthropic" else f"Anthropic{provider.title()}"
    with getattr(anthropic, name)(http_client=http, open_telemetry=False) as client:
        message = client.messages.create(**body, timeout=call.left())
    if not isinstance(message, anthropic.types.Message) or not message.usage:
        return Completion("the server's reply was not a message", "failed")  # a proxy's page
    used, cached = message.usage, message.usage.cache_read_input_tokens or 0
    read = used.input_tokens + cached + (used.cache_creation_input_tokens or 0)
    usage = Usage(message.model, read, used.output_tokens, 0, cached_tokens=cached)
    if tool and message.stop_reason == "tool_use":
        results = [
            {"type": "tool_result", "tool_use_id": block.id, "content": tool(block.input)}
            for block in message.content
            if block.type == "tool_use"
        ]
        messages.append({"role": "assistant", "content": message.content})
        messages.append({"role": "user", "content": results})
        return Completion("", "unfinished", usage=usage)
    if message.stop_reason == "end_turn":
        return Completion("".join(b.text for b in message.content if b.type == "text"), usage=usage)
    problem = _STOPS.get(message.stop_reason, "malformed")
    return Completion(f"stop reason {message.stop_reason}", problem, usage=usage)


def _marked_for_the_cache(messages: Messages) -> Messages:
    """The next turn then pays a tenth for all that this one sends."""
    content = messages[-1]["content"]
    *blocks, last = [{"type": "text", "text": content}] if isinstance(content, str) else content
    marked = last | {"cache_control": {"type": "ephemeral"}}
    return [*messages[:-1], {"role": "user", "content": [*blocks, marked]}]


def _lacks(reviewer: Reviewer, env: Mapping[str, str], project: str) -> Lack | None:
    provider = reviewer.provider
    if provider == "anthropic":
        if env.get("ANTHROPIC_API_KEY") or env.get("ANTHROPIC_AUTH_TOKEN") or _has_profile():
            return None
        return Lack("The reviewer cannot sign in.", "Set ANTHROPIC_API_KEY.")
    library = _LIBRARIES.get(provider)
    if library and not (find_spec(library.partition(".")[0]) and find_spec(library)):
        return lacks_extra(provider)
    if provider == "bedrock" and not reviewer.model:
        return _NO_MODEL
    text = f"The reviewer's {provider} credentials cannot be examined without a call."
    return Lack(text, "Try them with `loopctl review`.", certain=False)


def _has_profile() -> bool:
    """The SDK also signs in from files of its own."""
    import anthropic

    try:
        with anthropic.Anthropic() as sdk:
            return sdk.credentials is not None
    except anthropic.AnthropicError:
        return False


BACKEND = Sdk(
    package="anthropic",
    credentials=(
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "ANTHROPIC_FOUNDRY_API_KEY",
        "AWS_BEARER_TOKEN_BEDROCK",
    ),
    send=_send,
    signed_out="Could not resolve authentication",
    sign_in="Set a valid ANTHROPIC_API_KEY, or the credentials of your `provider`.",
    lacks=_lacks,
)
