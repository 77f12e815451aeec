"""Calls a model through its maker's SDK, under our deadline."""

import os
import re
import threading
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from loopctl.core.policy import Reviewer
from loopctl.review.backends.protocol import Completion, Lack, ModelCall, Setback, unsure
from loopctl.system import documents

DEFAULT_MODEL = "claude-sonnet-5-6"
MAX_TOKENS = 20_000  # thinking included
MAX_PAUSE = 60  # seconds before a retry

_LIBRARIES = {"bedrock": "botocore", "vertex": "google.auth"}
_NO_MODEL = Lack(
    "Bedrock has its own model ids, and [review] names no model.", "Set `model` under [review]."
)
_STOPS: dict[str | None, Setback] = {
    **dict.fromkeys(("refusal", "content_filter"), "refusal"),
    **dict.fromkeys(("max_tokens", "model_context_window_exceeded", "length"), "cut off"),
}

Messages = list[dict[str, Any]]


class Sdk(NamedTuple):
    """The makers' packages name their errors alike. Each takes seconds to load, so loads late."""

    package: str
    credentials: tuple[str, ...]
    # One request, with the schema enforced or only told. It adds the tool's calls and results.
    send: Callable[[ModelCall, Messages, bool], Completion]
    signed_out: str  # what its error says when it has no key
    sign_in: str  # the remedy
    lacks: Callable[[Reviewer, Mapping[str, str], str], Lack | None]

    def ask(self, call: ModelCall) -> Completion:
        # The SDK's timeout restarts with each byte, so another thread keeps the deadline.
        outcomes: list[Completion] = []
        thread = threading.Thread(target=lambda: outcomes.append(self._converse(call)), daemon=True)
        thread.start()
        while thread.is_alive() and call.left() > 0:
            thread.join(0.02)
        outcome = Completion("", "silence") if thread.is_alive() else outcomes[0]
        if outcome.problem == "silence":
            call.spend()
        return outcome

    def absent(self) -> Lack | None:
        return None if find_spec(self.package) else _lacks_extra(self.package)

    def _converse(self, call: ModelCall) -> Completion:
        messages, enforced = [{"role": "user", "content": call.prompt}], True
        for _ in range(call.tool.turns if call.tool else 1):
            outcome = self._send(call, messages, enforced)
            if enforced and _may_refuse_schema(outcome):
                outcome = self._send(call, messages, enforced := False)
            if outcome.problem != "unfinished":
                break
        return outcome

    def _send(self, call: ModelCall, messages: Messages, enforced: bool) -> Completion:
        sdk = import_module(self.package)
        try:
            return self.send(call, messages, enforced)
        except sdk.APIStatusError as error:
            # The server's own sentence. The SDK's is the whole body, as Python would print it.
            body = documents.table(error.body, "error") or documents.table(error.body)
            return Completion(str(body.get("message", error.message)), error.status_code)
        except sdk.APIConnectionError as error:
            if isinstance(error, sdk.APITimeoutError) or call.left() <= 0:
                return Completion("", "silence")
            return Completion(f"no connection: {error.__cause__ or error}", "failed")
        except Exception as error:  # each provider's credential library has errors of its own
            if self.signed_out in str(error):
                return Completion("", "signed out")
            return Completion(str(error), "failed")


def _lacks_extra(extra: str) -> Lack:
    text = f"The reviewer lacks the libraries for {extra}."
    return Lack(text, f"Reinstall loopctl with its `{extra}` extra.")


def _may_refuse_schema(outcome: Completion) -> bool:
    """Servers word that refusal in many ways, and a request that is refused again costs nothing."""
    names_it = re.search(r"(?i)schema|grammar|response_format|output_config", outcome.text)
    return outcome.problem in (400, 422) or (outcome.problem in (500, 501) and bool(names_it))


def _within_deadline(call: ModelCall) -> dict[str, list[Any]]:
    """Hooks for an SDK's HTTP client. Its own rules for retries apply, as long as time allows."""

    def on_request(request: object) -> None:
        if call.left() <= 0:
            raise TimeoutError

    def on_response(response: Any) -> None:
        headers = response.headers
        with suppress(ValueError):  # a date; the deadline still ends our wait
            asked = float(headers.get("retry-after-ms", 0)) / 1000
            if (asked or float(headers.get("retry-after", 0))) >= min(call.left() - 1, MAX_PAUSE):
                headers["x-should-retry"] = "false"

    return {"request": [on_request], "response": [on_response]}


def _send_to_anthropic(call: ModelCall, messages: Messages, enforced: bool) -> Completion:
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
    http = anthropic.DefaultHttpxClient(event_hooks=_within_deadline(call))
    name = "Anthropic" if provider == "anthropic" else f"Anthropic{provider.title()}"
    with getattr(anthropic, name)(http_client=http, open_telemetry=False) as client:
        message = client.messages.create(**body, timeout=call.left())
    if not isinstance(message, anthropic.types.Message) or not message.usage:
        return Completion("the server's reply was not a message", "failed")  # a proxy's page
    used, cached = message.usage, message.usage.cache_read_input_tokens or 0
    read = used.input_tokens + cached + (used.cache_creation_input_tokens or 0)
    call.spend(message.model, read, used.output_tokens, cached)
    if tool and message.stop_reason == "tool_use":
        results = [
            {"type": "tool_result", "tool_use_id": block.id, "content": tool(block.input)}
            for block in message.content
            if block.type == "tool_use"
        ]
        messages.append({"role": "assistant", "content": message.content})
        messages.append({"role": "user", "content": results})
        return Completion("", "unfinished")
    if message.stop_reason == "end_turn":
        return Completion("".join(b.text for b in message.content if b.type == "text"))
    problem = _STOPS.get(message.stop_reason, "malformed")
    return Completion(f"stop reason {message.stop_reason}", problem)


def _marked_for_the_cache(messages: Messages) -> Messages:
    """The next turn then pays a tenth for all that this one sends."""
    content = messages[-1]["content"]
    *blocks, last = [{"type": "text", "text": content}] if isinstance(content, str) else content
    marked = last | {"cache_control": {"type": "ephemeral"}}
    return [*messages[:-1], {"role": "user", "content": [*blocks, marked]}]


def _anthropic_lacks(reviewer: Reviewer, env: Mapping[str, str], project: str) -> Lack | None:
    provider = reviewer.provider
    if provider == "anthropic":
        if env.get("ANTHROPIC_API_KEY") or env.get("ANTHROPIC_AUTH_TOKEN") or _has_profile():
            return None
        return Lack("The reviewer cannot sign in.", "Set ANTHROPIC_API_KEY.")
    library = _LIBRARIES.get(provider)
    if library and not (find_spec(library.partition(".")[0]) and find_spec(library)):
        return _lacks_extra(provider)
    if provider == "bedrock" and not reviewer.model:
        return _NO_MODEL
    return unsure(f"The reviewer's {provider} credentials cannot be examined without a call.")


def _has_profile() -> bool:
    """The SDK also signs in from files of its own."""
    import anthropic

    with suppress(anthropic.AnthropicError), anthropic.Anthropic() as sdk:
        return sdk.credentials is not None
    return False


ANTHROPIC = Sdk(
    package="anthropic",
    credentials=(
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "ANTHROPIC_FOUNDRY_API_KEY",
        "AWS_BEARER_TOKEN_BEDROCK",
    ),
    send=_send_to_anthropic,
    signed_out="Could not resolve authentication",
    sign_in="Set a valid ANTHROPIC_API_KEY, or the credentials of your `provider`.",
    lacks=_anthropic_lacks,
)


def _send_to_openai(call: ModelCall, messages: Messages, enforced: bool) -> Completion:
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
    http = openai.DefaultHttpxClient(event_hooks=_within_deadline(call))
    with openai.OpenAI(api_key="none" if is_keyless else None, http_client=http) as client:
        reply = client.chat.completions.create(**body, timeout=call.left())
    if not isinstance(reply, openai.types.chat.ChatCompletion) or not reply.choices:
        return Completion("the server's reply was not a completion", "failed")  # a proxy's page
    if used := reply.usage:
        cached = getattr(used.prompt_tokens_details, "cached_tokens", 0) or 0
        call.spend(reply.model, used.prompt_tokens or 0, used.completion_tokens or 0, cached)
    else:
        call.spend()
    choice = reply.choices[0]
    if choice.message.refusal:
        return Completion(choice.message.refusal, "refusal")
    if problem := _STOPS.get(choice.finish_reason):
        return Completion("", problem)
    said: dict[str, Any] = choice.message.to_dict(exclude_none=True, warnings=False)
    if tool and (wanted := said.get("tool_calls")):
        messages.append(said)
        for each in wanted:
            result = tool(documents.load("", each["function"]["arguments"], "json"))
            messages.append({"role": "tool", "tool_call_id": each["id"], "content": result})
        return Completion("", "unfinished")
    content = said.get("content", "")
    if isinstance(content, list):  # some servers send chunks, with the thinking among them
        content = "".join(chunk["text"] for chunk in content if chunk.get("type") == "text")
    return Completion(str(content))


def _openai_lacks(reviewer: Reviewer, env: Mapping[str, str], project: str) -> Lack | None:
    if env.get("OPENAI_API_KEY"):
        return None
    if not env.get("OPENAI_BASE_URL"):
        return Lack("The reviewer cannot sign in.", OPENAI.sign_in)
    return unsure("The reviewer has no key. Only a call can show whether its server needs one.")


OPENAI: Sdk = Sdk(
    package="openai",
    credentials=("OPENAI_API_KEY",),
    send=_send_to_openai,
    signed_out="OPENAI_API_KEY",
    sign_in="Set a valid OPENAI_API_KEY, or OPENAI_BASE_URL for a server that needs no key.",
    lacks=_openai_lacks,
)
