"""Calls a model through its maker's SDK, under our deadline and with our own retries."""

import re
import threading
import time
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from loopctl.core.policy import Reviewer
from loopctl.review.backends.protocol import Completion, Lack, Question, Remedies

PAUSES = (0.5, 2.0)  # seconds before each retry, unless the server names its own
MAX_PAUSE = 60


class Sdk(NamedTuple):
    """The makers' packages name their errors alike. Each takes seconds to load, so loads late."""

    package: str
    credentials: tuple[str, ...]
    send: Callable[
        [Question, bool], Completion
    ]  # one request, with the schema enforced or only told
    signed_out: str  # what its error says when it has no key
    sign_in: Callable[[Reviewer], str]  # the remedy
    lacks_set_up: Callable[[Reviewer, Mapping[str, str]], Lack | None]

    def ask(self, call: Question) -> Completion:
        if not find_spec(self.package):
            return Completion("", "missing")
        # The SDK's timeout restarts with each byte, so another thread keeps the deadline.
        outcomes = [Completion("", "silence", usage=call.unknown_usage)]
        thread = threading.Thread(target=lambda: outcomes.append(self._try(call)), daemon=True)
        thread.start()
        while thread.is_alive() and call.left() > 0:
            thread.join(0.02)
        return outcomes[-1]

    def lacks(self, reviewer: Reviewer, env: Mapping[str, str], project: str) -> Lack | None:
        if not find_spec(self.package):
            return self.remedies(reviewer).missing
        return self.lacks_set_up(reviewer, env)

    def remedies(self, reviewer: Reviewer) -> Remedies:
        other = "Check the network, and the server's address."
        return Remedies(lacks_extra(self.package), self.sign_in(reviewer), other)

    def _try(self, call: Question) -> Completion:
        outcome = self._send(call, enforced=True)
        return self._send(call, enforced=False) if _may_refuse_schema(outcome) else outcome

    def _send(self, call: Question, *, enforced: bool) -> Completion:
        sdk = import_module(self.package)
        try:
            return _with_retries(sdk, lambda: self.send(call, enforced), call.left)
        except sdk.APIStatusError as error:
            return Completion(_message(error), "http", error.status_code)
        except sdk.APIConnectionError as error:
            if isinstance(error, sdk.APITimeoutError) or call.left() <= 0:
                return Completion("", "silence", usage=call.unknown_usage)
            return Completion(f"no connection: {error.__cause__ or error}", "failed")
        except Exception as error:  # each provider's credential library has errors of its own
            if self.signed_out in str(error):
                return Completion("", "signed out")
            return Completion(str(error), "failed")


def lacks_extra(extra: str) -> Lack:
    text = f"The reviewer lacks the libraries for {extra}."
    return Lack(text, f"Reinstall loopctl with its `{extra}` extra.")


def _may_refuse_schema(outcome: Completion) -> bool:
    """Servers word that refusal in many ways, and a request that is refused again costs nothing."""
    names_it = re.search(r"(?i)schema|grammar|response_format|output_config", outcome.text)
    return outcome.status in (400, 422) or (outcome.status in (500, 501) and bool(names_it))


def _with_retries(
    sdk: Any, send: Callable[[], Completion], left: Callable[[], float]
) -> Completion:
    """The SDK's own retries would obey any Retry-After, however far past the deadline."""
    for pause in PAUSES:
        try:
            return send()
        except (sdk.APIStatusError, sdk.APIConnectionError) as error:
            if isinstance(error, sdk.APIStatusError):
                if error.status_code not in (408, 409, 429) and error.status_code < 500:
                    raise
                asked = error.response.headers.get("retry-after", "")
                pause = float(asked) if asked.isdecimal() else pause
            if pause >= min(left() - 1, MAX_PAUSE):
                raise
            time.sleep(pause)
    return send()


def _message(error: Any) -> str:
    """The server's own sentence. The SDK's is the whole body, as Python would print it."""
    body = error.body
    inner = body.get("error", body) if isinstance(body, dict) else None
    return str(inner.get("message", error.message) if isinstance(inner, dict) else error.message)
