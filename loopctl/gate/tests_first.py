"""Recognises a turn whose red is what the person asked for."""

import re
from collections.abc import Sequence

from loopctl.core.decide import Evidence
from loopctl.gate import flags
from loopctl.gate.job import Job

_TEST, _WRITE = r"(tests?|specs?)\b", r"\b(write|add|create|start with|need|want|give me)\b"
_ASKS = (
    rf"{_WRITE} ((a|an|the|some|one|two|new|more) )*(failing|red) (\w+ ){{0,2}}{_TEST}",
    rf"{_WRITE}[^.]{{0,40}} {_TEST}[^.]{{0,40}}\b(that|which|should|must) fails?\b",
    rf"{_WRITE}[^.]{{0,30}} {_TEST}.*\b(don.t|do not|without) (implement|fix(ing)? (it|the bug))",
    rf"{_WRITE}[^.]{{0,30}} {_TEST}[^.]{{0,30}} (first\b|reproduc)",
    rf"\breproduc[^.]{{0,60}} {_TEST}",
    r"\btests?-first\b|^tests? first\b|\btdd\b",
)


def notice_red_on_request(job: Job, evidence: Evidence) -> None:
    failures = [f for f in evidence.report.failures if not (f.older or f.set_aside)]
    if failures and job.session and not job.options.task and not job.checkout.goals:
        prompts = (*job.checkout.prompts, job.session.turn.request)
        evidence.red_on_request = asks_for_red(prompts) and flags.only_new_tests_fail(
            job.change(evidence.now), job.policy, failures
        )


def asks_for_red(prompts: Sequence[str]) -> bool:
    """Whether the last prompt does, or only goes on about a test that an earlier one asked for."""
    *earlier, last = (" ".join(prompt.lower().split()) for prompt in prompts)
    if not any(word in last for word in ("test", "spec", "tdd", "typo", "assert")):
        return False  # spares most stops the time to compile the patterns
    if any(re.search(pattern, last) for pattern in _ASKS):
        return True
    moves_on = re.search(r"\b(implement|pass|green|code|bug)", last)
    about_it = re.search(rf"\b({_TEST}|typo|assert)", last) and not moves_on
    return bool(earlier and about_it) and asks_for_red(earlier)
