"""Puts prompts to the chosen backend: side by side, under one deadline, and each only once."""

import hashlib
import json
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from loopctl.core.evidence import Usage
from loopctl.core.policy import Reviewer
from loopctl.review import prompts
from loopctl.review.backends import BACKENDS
from loopctl.review.backends.protocol import Completion, Question, Tool
from loopctl.review.outages import Outage

if TYPE_CHECKING:
    from loopctl.review.answers import ExcuseList, Findings, Proofs, Rulings, Structured

CALLS_AT_ONCE = 4

Shape = TypeVar("Shape", bound="Structured")


class Cache(Protocol):
    """Answers already paid for. It is used only from the thread that asked for the review."""

    def get(self, key: str) -> str | None: ...

    def put(self, key: str, value: str) -> None: ...


class Asker:
    """The calls of one review, and what they used."""

    def __init__(
        self, reviewer: Reviewer, project: str, deadline: float, cache: Cache | None
    ) -> None:
        from loopctl.review import answers  # pydantic comes with it

        self.usage: list[Usage] = []
        self._answers = answers
        self._tool: Tool | None = None
        self._reviewer = reviewer
        self._project = project
        self._deadline = min(deadline, time.monotonic() + reviewer.timeout)
        self._cache = cache

    def review(self, messages: Sequence[str]) -> "list[Findings]":
        return self._ask("reviewer", messages, self._answers.Findings)

    def refute(self, messages: Sequence[str]) -> "list[Rulings]":
        return self._ask("refuter", messages, self._answers.Rulings)

    def excuse(self, messages: Sequence[str]) -> "list[ExcuseList]":
        return self._ask("excuser", messages, self._answers.ExcuseList)

    def prove(self, message: str, tool: Tool) -> "Proofs":
        self._tool = tool
        return self._ask("prover", [message], self._answers.Proofs)[0]

    def _ask(self, role: str, messages: Sequence[str], shape: type[Shape]) -> list[Shape]:
        """An answer to each message, or else an Outage. Either way the good answers are kept."""
        system = prompts.mandate(role)
        keys = [self._key(system, prompt) for prompt in messages]
        answers = {key: answer for key in keys if (answer := self._recall(key, shape))}
        wanted = {k: prompt for k, prompt in zip(keys, messages, strict=True) if k not in answers}
        schema = shape.model_json_schema(mode="serialization")
        outages = []
        with ThreadPoolExecutor(CALLS_AT_ONCE) as pool:
            try:
                calls = {pool.submit(self._call, system, p, schema): k for k, p in wanted.items()}
                for call in as_completed(calls):
                    try:
                        answers[calls[call]] = self._keep(calls[call], call.result(), shape)
                    except Outage as outage:
                        outages.append(outage)
            except BaseException:
                self._deadline = 0  # an interrupt reaches only this thread; this ends the others
                raise
        if outages:
            raise outages[0]
        return [answers[key] for key in keys]

    def _left(self) -> float:
        return self._deadline - time.monotonic()

    def _call(self, system: str, prompt: str, schema: dict[str, Any]) -> Completion:
        if self._left() <= 0:
            return Completion("", "silence")
        call = Question(
            self._reviewer, self._project, system, prompt, schema, self._left, self._tool
        )
        started = time.monotonic()
        outcome = BACKENDS[self._reviewer.backend].ask(call)
        if not outcome.usage:
            return outcome
        model, seconds = outcome.usage.model or call.unknown_usage.model, time.monotonic() - started
        return outcome._replace(usage=outcome.usage._replace(model=model, seconds=seconds))

    def _key(self, system: str, prompt: str) -> str:
        who = self._reviewer
        asked = [who.backend, who.provider, who.model, system, prompt]
        asked += [self._tool.sees] if self._tool else []
        return hashlib.sha256(json.dumps(asked).encode()).hexdigest()

    def _recall(self, key: str, shape: type[Shape]) -> Shape | None:
        if self._cache is not None and (text := self._cache.get(key)):
            with suppress(ValueError):  # a damaged entry is a miss
                return shape.model_validate_json(text)
        return None

    def _keep(self, key: str, outcome: Completion, shape: type[Shape]) -> Shape:
        if outcome.usage:
            self.usage.append(outcome.usage)
        try:
            answer = None if outcome.problem else shape.read(outcome.text)
        except ValueError as error:
            answer, outcome = None, outcome._replace(text=str(error), problem="malformed")
        if answer is None:
            raise Outage(outcome, self._reviewer, proving=bool(self._tool))
        if self._cache is not None and not (self._tool and self._tool.cut_short):
            self._cache.put(key, answer.model_dump_json())
        return answer
