"""Puts prompts to the chosen backend: side by side, under one deadline, and each only once."""

import hashlib
import json
import os
import re
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from loopctl.core.errors import LoopctlError
from loopctl.core.evidence import Usage
from loopctl.core.policy import Reviewer
from loopctl.ledger import Ledger
from loopctl.review import prompts
from loopctl.review.backends import BACKENDS
from loopctl.review.backends.protocol import Completion, ModelCall, ScriptTool
from loopctl.review.request import Request, Subject, build
from loopctl.system.text import one_line

if TYPE_CHECKING:
    from loopctl.review.answers import Structured

CALLS_AT_ONCE = 4
MAX_DETAIL = 300

Shape = TypeVar("Shape", bound="Structured")

_LATER = "Try again later."
_OTHER_MODEL = "Try again, or set another `model` under [review]."
_TOO_LONG = r"(?i)context (size|length|window)|prompt (budget|is too long)|token count .*exceeds"
_UNDER_COPILOT = (
    "Copilot keeps ANTHROPIC_API_KEY from its hooks. Run `claude auth login` for the `claude` "
    "backend, or set another `backend` under [review]."
)
_REJECTED = ("'s request was rejected", "Check the account, and `model` under [review].")
# The cause and the remedy of each problem. With no remedy, it is to sign in.
_CAUSES: dict[object, tuple[str, str]] = {
    "silence": (
        " gave no answer before the deadline",
        "Try again, or raise `timeout` under [review].",
    ),
    "unfinished": (" kept running scripts and gave no answer", _OTHER_MODEL),
    "refusal": ("'s model refused the request", _OTHER_MODEL),
    "cut off": ("'s answer was cut off", _OTHER_MODEL),
    "malformed": ("'s answer was not the JSON that was asked for", _OTHER_MODEL),
    "too long": ("'s model has no room for the change", "Make it smaller, or set another `model`."),
    "failed": ("'s call failed", "Check the network, and that its client or server works."),
    "signed out": (" is not logged in", ""),
    **dict.fromkeys((401, 403), ("'s credentials were rejected", "")),
    404: ("'s model was not found", "Set `model` under [review], or check the server's address."),
    429: (" hit a rate or usage limit", _LATER),
    **dict.fromkeys(range(500, 600), ("'s service is overloaded or failing", _LATER)),
}


class Outage(LoopctlError):
    """A call that is neither a finding nor a pass. It says why, and what to do about it."""

    def __init__(self, outcome: Completion, reviewer: Reviewer, *, proving: bool = False) -> None:
        said, problem = outcome
        is_too_long = problem in ("failed", 400, 413) and re.search(_TOO_LONG, said)
        cause, remedy = _CAUSES.get("too long" if is_too_long else problem, _REJECTED)
        remedy = remedy or BACKENDS[reviewer.backend].sign_in
        if "COPILOT_CLI" in os.environ and "ANTHROPIC_API_KEY" in remedy:
            remedy = _UNDER_COPILOT
        cause += f" ({problem})" if isinstance(problem, int) else ""
        detail = one_line(said, MAX_DETAIL).rstrip(".")
        text = f"The reviewer{cause}{detail and ': '}{detail}. {remedy}"
        text = said if problem == "missing" else text
        if proving:
            text = text.replace("The reviewer", "The prover")
            text = text.replace("`timeout`", "`prove_timeout`")
        super().__init__(text)


class Inquiry:
    """The calls about one change, and what they used."""

    def __init__(
        self,
        subject: Subject,
        reviewer: Reviewer,
        deadline: float = float("inf"),
        cache: Ledger | None = None,
    ) -> None:
        self.subject, self.reviewer, self.deadline = subject, reviewer, deadline
        self.usage: tuple[Usage, ...] = ()
        self._cache = cache  # of answers already paid for; only the thread that asks may use it
        self._seconds = reviewer.timeout  # that are left of it

    @cached_property
    def request(self) -> Request:
        return build(self.subject, self.reviewer.ignore)

    def ask(
        self, shape: type[Shape], messages: Sequence[str], tool: ScriptTool | None = None
    ) -> list[Shape]:
        """An answer to each message, or else an Outage. Either way the good answers are kept."""
        until = min(self.deadline, time.monotonic() + (tool.seconds if tool else self._seconds))

        def left() -> float:
            return until - time.monotonic()

        system, schema = prompts.mandate(shape.role), shape.model_json_schema(mode="serialization")
        root = self.subject.repo.root
        calls = [
            ModelCall(self.reviewer, root, system, text, schema, left, tool) for text in messages
        ]
        answers: dict[ModelCall, object] = {call: self._recall(call, shape) for call in calls}
        unasked = [call for call in calls if not answers[call]]
        with ThreadPoolExecutor(CALLS_AT_ONCE) as pool:
            try:
                sent = {pool.submit(_send, call): call for call in unasked}
                for future in as_completed(sent):  # so that an interrupt loses none
                    answers[sent[future]] = self._keep(sent[future], future.result(), shape)
            except BaseException:
                until = 0  # an interrupt reaches only this thread; this ends the others
                raise
        self._seconds = self.reviewer.timeout if tool else left()  # proofs are refuted afresh
        for answer in answers.values():
            if isinstance(answer, Completion):
                raise Outage(answer, self.reviewer, proving=bool(tool))
        return [answer for answer in answers.values() if isinstance(answer, shape)]

    def _recall(self, call: ModelCall, shape: type[Shape]) -> Shape | None:
        if self._cache is not None and (text := self._cache.get(_key(call))):
            with suppress(ValueError):  # a damaged entry is a miss
                return shape.read(text)
        return None

    def _keep(self, call: ModelCall, outcome: Completion, shape: type[Shape]) -> Shape | Completion:
        """The answer, or else the problem."""
        self.usage += (call.usage,) if call.usage else ()
        if outcome.problem:
            return outcome
        try:
            answer = shape.read(outcome.text)
        except ValueError as error:
            return Completion(str(error), "malformed")
        if self._cache is not None and not (call.tool and call.tool.cut_short):
            self._cache.put(_key(call), answer.model_dump_json())
        return answer


def _send(call: ModelCall) -> Completion:
    if call.left() <= 0:
        return Completion("", "silence")
    backend, started = BACKENDS[call.reviewer.backend], time.monotonic()
    outcome = lack.as_problem() if (lack := backend.absent()) else backend.ask(call)
    call.usage = call.usage and call.usage._replace(seconds=time.monotonic() - started)
    return outcome


def _key(call: ModelCall) -> str:
    who, seen = call.reviewer, [call.tool.sees] if call.tool else []
    asked = json.dumps([who.backend, who.provider, who.model, call.system, call.prompt, *seen])
    return hashlib.sha256(asked.encode()).hexdigest()
