"""Chat Completions through the openai SDK: a hosted model, or a server of your own."""

import os
from collections.abc import Mapping
from typing import Any

from loopctl.core.evidence import Usage
from loopctl.core.policy import Reviewer
from loopctl.review.backends.protocol import CallProblem, Completion, Lack, Question
from loopctl.review.backends.sdks import Sdk

_STOPS: dict[str, CallProblem] = {"length": "cut off", "content_filter": "refusal"}
_SIGN_IN = "Set a valid OPENAI_API_KEY, or OPENAI_BASE_URL for a server that needs no key."


def _send(call: Question, enforced: bool) -> Completion:
    import openai

    body: dict[str, Any] = {
        "model": call.reviewer.model,
        "messages": [
            {"role": "system", "content": call.system if enforced else call.system_with_schema},
            {"role": "user", "content": call.prompt},
        ],
    }
    if enforced:
        schema = {"name": "answer", "strict": True, "schema": call.strict_schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    # The SDK insists on a key, which a local server does not.
    is_keyless = os.environ.get("OPENAI_BASE_URL") and not os.environ.get("OPENAI_API_KEY")
    with openai.OpenAI(api_key="none" if is_keyless else None, max_retries=0) as client:
        reply = client.chat.completions.create(**body, timeout=call.left())
    if not isinstance(reply, openai.types.chat.ChatCompletion) or not reply.choices:
        return Completion("the server's reply was not a completion", "failed")  # a proxy's page
    choice, usage = reply.choices[0], call.unknown_usage
    if used := reply.usage:
        usage = Usage(reply.model, used.prompt_tokens or 0, used.completion_tokens or 0, 0)
    if choice.message.refusal:
        return Completion(choice.message.refusal, "refusal", usage=usage)
    if problem := _STOPS.get(choice.finish_reason):
        return Completion("", problem, usage=usage)
    return Completion(choice.message.content or "", usage=usage)


def _lacks(reviewer: Reviewer, env: Mapping[str, str]) -> Lack | None:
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
    sign_in=lambda reviewer: _SIGN_IN,
    lacks_set_up=_lacks,
)
