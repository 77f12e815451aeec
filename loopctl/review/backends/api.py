"""The `api` backend: the anthropic SDK, directly or through a cloud provider's client."""

import threading
import time
from collections.abc import Callable
from typing import Any

import anthropic
from anthropic.types import Message

from loopctl.core.evidence import Usage
from loopctl.review.backends.claude import CallProblem, Completion

DEFAULT_MODEL = "claude-sonnet-5-6"
MAX_TOKENS = 20_000  # thinking included
PAUSES = (0.5, 2.0)  # seconds before each retry, unless the server names its own
MAX_PAUSE = 60

_CLIENTS: dict[str, Any] = {
    "anthropic": anthropic.Anthropic,
    "bedrock": anthropic.AnthropicBedrock,
    "vertex": anthropic.AnthropicVertex,
    "foundry": anthropic.AnthropicFoundry,
}
_STOPS: dict[str | None, CallProblem] = {
    "refusal": "refusal",
    "max_tokens": "cut off",
    "model_context_window_exceeded": "cut off",
}


def ask(
    provider: str,
    system: str,
    prompt: str,
    schema: dict[str, Any],
    model: str | None,
    left: Callable[[], float],
) -> Completion:
    """Calls the model until it answers or `left()` has no more seconds to give."""
    if provider == "bedrock" and not model:
        return Completion("Bedrock has its own model ids, and [review] names no model", "failed")
    body = {
        "model": model or DEFAULT_MODEL,
        "max_tokens": MAX_TOKENS,
        "system": system,
        "messages": [{"role": "user", "content": prompt}],
        "output_config": {
            "format": {"type": "json_schema", "schema": anthropic.transform_schema(schema)}
        },
    }
    # The SDK's timeout restarts with each byte, so the deadline is kept from outside its thread.
    outcomes = [Completion("", "silence")]
    thread = threading.Thread(
        target=lambda: outcomes.append(_call(provider, body, left)), daemon=True
    )
    thread.start()
    while thread.is_alive() and left() > 0:
        thread.join(0.02)
    return outcomes[-1]


def _call(provider: str, body: dict[str, Any], left: Callable[[], float]) -> Completion:
    started = time.monotonic()
    try:
        with _CLIENTS[provider](max_retries=0, open_telemetry=False) as client:
            message = _with_retries(lambda: client.messages.create(**body, timeout=left()), left)
        return _outcome(message, time.monotonic() - started)
    except anthropic.APIStatusError as error:
        return Completion(error.message, "http", error.status_code)
    except anthropic.APITimeoutError:
        return Completion("", "silence")
    except anthropic.APIConnectionError as error:
        return Completion(f"no connection: {error.__cause__ or error}", "failed")
    except Exception as error:  # each provider's credential library has errors of its own
        signed_out = "Could not resolve authentication" in str(error)
        return Completion("", "signed out") if signed_out else Completion(str(error), "failed")


def _with_retries(send: Callable[[], object], left: Callable[[], float]) -> object:
    """The SDK's own retries would obey any Retry-After, however far past the deadline."""
    for pause in PAUSES:
        try:
            return send()
        except (anthropic.APIStatusError, anthropic.APIConnectionError) as error:
            if isinstance(error, anthropic.APIStatusError):
                if error.status_code not in (408, 409, 429) and error.status_code < 500:
                    raise
                asked = error.response.headers.get("retry-after", "")
                pause = float(asked) if asked.isdecimal() else pause
            if pause >= min(left() - 1, MAX_PAUSE):
                raise
            time.sleep(pause)
    return send()


def _outcome(message: object, seconds: float) -> Completion:
    if not isinstance(message, Message) or not message.usage:  # a proxy's page, with status 200
        return Completion("the server's reply was not a message", "failed")
    used = message.usage
    cached = (used.cache_read_input_tokens or 0) + (used.cache_creation_input_tokens or 0)
    usage = Usage(message.model, used.input_tokens + cached, used.output_tokens, seconds)
    if message.stop_reason == "end_turn":
        return Completion("".join(b.text for b in message.content if b.type == "text"), usage=usage)
    problem = _STOPS.get(message.stop_reason, "malformed")
    return Completion(f"stop reason {message.stop_reason}", problem, usage=usage)
