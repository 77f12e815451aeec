"""Puts prompts to the chosen backend: side by side, under one deadline, and each only once."""

import hashlib
import json
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Protocol, TypeVar

from loopctl.core.evidence import Usage
from loopctl.core.policy import Reviewer
from loopctl.review import prompts
from loopctl.review.backends import BACKENDS
from loopctl.review.backends.protocol import Completion, Question, ScriptTool
from loopctl.review.outages import Outage
from loopctl.review.request import Request, Subject, build

if TYPE_CHECKING:
    from loopctl.review.answers import Structured

CALLS_AT_ONCE = 4

Shape = TypeVar("Shape", bound="Structured")


class Cache(Protocol):
    """Answers already paid for. It is used only from the thread that asks."""

    def get(self, key: str) -> str | None: ...

    def put(self, key: str, value: str) -> None: ...


class Inquiry:
    """The calls about one change, and what they used."""

    def __init__(
        self,
        subject: Subject,
        reviewer: Reviewer,
        deadline: float = float("inf"),
        cache: Cache | None = None,
    ) -> None:
        self.subject, self.reviewer, self.deadline = subject, reviewer, deadline
        self.usage: tuple[Usage, ...] = ()
        self._cache = cache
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
        blank = Question(self.reviewer, self.subject.repo.root, system, "", schema, left, tool)
        questions = [blank._replace(prompt=message) for message in messages]
        answers = [self._recall(question, shape) for question in questions]
        outages = []
        with ThreadPoolExecutor(CALLS_AT_ONCE) as pool:
            try:
                calls = {
                    pool.submit(_call, q): n for n, q in enumerate(questions) if not answers[n]
                }
                for call in as_completed(calls):
                    try:
                        answers[calls[call]] = self._keep(
                            questions[calls[call]], call.result(), shape
                        )
                    except Outage as outage:
                        outages.append(outage)
            except BaseException:
                until = 0  # an interrupt reaches only this thread; this ends the others
                raise
        self._seconds = self.reviewer.timeout if tool else left()  # proofs are refuted afresh
        if outages:
            raise outages[0]
        return list(filter(None, answers))

    def _recall(self, question: Question, shape: type[Shape]) -> Shape | None:
        if self._cache is not None and (text := self._cache.get(_key(question))):
            with suppress(ValueError):  # a damaged entry is a miss
                return shape.read(text)
        return None

    def _keep(self, question: Question, outcome: Completion, shape: type[Shape]) -> Shape:
        self.usage += (outcome.usage,) if outcome.usage else ()
        try:
            answer = None if outcome.problem else shape.read(outcome.text)
        except ValueError as error:
            answer, outcome = None, outcome._replace(text=str(error), problem="malformed")
        if answer is None:
            raise Outage(outcome, self.reviewer, proving=bool(question.tool))
        if self._cache is not None and not (question.tool and question.tool.cut_short):
            self._cache.put(_key(question), answer.model_dump_json())
        return answer


def _call(question: Question) -> Completion:
    if question.left() <= 0:
        return Completion("", "silence")
    backend, started = BACKENDS[question.reviewer.backend], time.monotonic()
    outcome = lack.as_problem() if (lack := backend.absent()) else backend.ask(question)
    if not outcome.usage:
        return outcome
    model, seconds = outcome.usage.model or question.unknown_usage.model, time.monotonic() - started
    return outcome._replace(usage=outcome.usage._replace(model=model, seconds=seconds))


def _key(question: Question) -> str:
    who, seen = question.reviewer, [question.tool.sees] if question.tool else []
    asked = json.dumps(
        [who.backend, who.provider, who.model, question.system, question.prompt, *seen]
    )
    return hashlib.sha256(asked.encode()).hexdigest()
