"""Calls a model through its maker's SDK, under our deadline."""

import re
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from loopctl.core.evidence import Usage
from loopctl.core.policy import Reviewer
from loopctl.review.backends.protocol import Completion, Lack, Question

MAX_PAUSE = 60  # seconds before a retry

Messages = list[dict[str, Any]]


class Sdk(NamedTuple):
    """The makers' packages name their errors alike. Each takes seconds to load, so loads late."""

    package: str
    credentials: tuple[str, ...]
    # One request, with the schema enforced or only told. It adds the tool's calls and results.
    send: Callable[[Question, Messages, bool], Completion]
    signed_out: str  # what its error says when it has no key
    sign_in: str  # the remedy
    lacks: Callable[[Reviewer, Mapping[str, str], str], Lack | None]

    def ask(self, call: Question) -> Completion:
        # The SDK's timeout restarts with each byte, so another thread keeps the deadline.
        turns: list[Completion] = []
        thread = threading.Thread(target=self._converse, args=(call, turns), daemon=True)
        thread.start()
        while thread.is_alive() and call.left() > 0:
            thread.join(0.02)
        if thread.is_alive():
            turns = [*turns, Completion("", "silence", usage=call.unknown_usage)]
        return turns[-1]._replace(usage=_total([turn.usage for turn in turns if turn.usage]))

    def absent(self) -> Lack | None:
        return None if find_spec(self.package) else lacks_extra(self.package)

    def _converse(self, call: Question, turns: list[Completion]) -> None:
        messages, enforced = [{"role": "user", "content": call.prompt}], True
        for _ in range(call.tool.turns if call.tool else 1):
            outcome = self._send(call, messages, enforced)
            if enforced and _may_refuse_schema(outcome):
                outcome = self._send(call, messages, enforced := False)
            turns.append(outcome)
            if outcome.problem != "unfinished":
                return

    def _send(self, call: Question, messages: Messages, enforced: bool) -> Completion:
        sdk = import_module(self.package)
        try:
            return self.send(call, messages, enforced)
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


def within_deadline(call: Question) -> dict[str, list[Any]]:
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


def _total(turns: list[Usage]) -> Usage | None:
    counts = ("input_tokens", "output_tokens", "cached_tokens")
    sums: dict[str, Any] = {name: sum(getattr(turn, name) for turn in turns) for name in counts}
    return turns[0]._replace(**sums) if turns else None


def _message(error: Any) -> str:
    """The server's own sentence. The SDK's is the whole body, as Python would print it."""
    body = error.body
    inner = body.get("error", body) if isinstance(body, dict) else None
    return str(inner.get("message", error.message) if isinstance(inner, dict) else error.message)
