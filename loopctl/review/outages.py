"""Says why a call brought no answer, and what to do about it."""

import os
import re

from loopctl.core.errors import LoopctlError
from loopctl.core.policy import Reviewer
from loopctl.review.backends import BACKENDS
from loopctl.review.backends.protocol import Completion
from loopctl.system.text import one_line

MAX_DETAIL = 300

_LATER = "Try again later."
_OTHER_MODEL = "Try again, or set another `model` under [review]."
_TOO_LONG = r"(?i)context (size|length|window)|prompt (budget|is too long)|token count .*exceeds"
_UNDER_COPILOT = (
    "Copilot keeps ANTHROPIC_API_KEY from its hooks. Run `claude auth login` for the `claude` "
    "backend, or set another `backend` under [review]."
)
_PROBLEMS = {
    "silence": (
        "The reviewer gave no answer before the deadline",
        "Try again, or raise `timeout` under [review].",
    ),
    "unfinished": ("The reviewer kept running scripts and gave no answer", _OTHER_MODEL),
    "refusal": ("The reviewer's model refused the request", _OTHER_MODEL),
    "cut off": ("The reviewer's answer was cut off", _OTHER_MODEL),
    "malformed": ("The reviewer's answer was not the JSON that was asked for", _OTHER_MODEL),
}


class Outage(LoopctlError):
    """A call that is neither a finding nor a pass."""

    def __init__(self, outcome: Completion, reviewer: Reviewer, *, proving: bool = False) -> None:
        text = _explain(outcome, reviewer)
        if proving:
            text = text.replace("he reviewer", "he prover").replace("`timeout`", "`prove_timeout`")
        super().__init__(text)


def _explain(outcome: Completion, reviewer: Reviewer) -> str:
    remedies = BACKENDS[reviewer.backend].remedies(reviewer)
    if "COPILOT_CLI" in os.environ and "ANTHROPIC_API_KEY" in remedies.sign_in:
        remedies = remedies._replace(sign_in=_UNDER_COPILOT)
    match outcome.problem, outcome.status:
        case "missing", _:
            return outcome.text or f"{remedies.missing.text} {remedies.missing.remedy}"
        case "failed" | "http", None | 400 | 413 if re.search(_TOO_LONG, outcome.text):
            cause = "The change is too long for the reviewer's model"
            remedy = "Make it smaller, or set a `model` with more room under [review]."
        case "signed out", _:
            cause, remedy = "The reviewer is not logged in", remedies.sign_in
        case "http", 401 | 403 as status:
            cause, remedy = f"The reviewer's credentials were rejected ({status})", remedies.sign_in
        case "http", int(status):
            cause, remedy = _refused(status, reviewer)
        case problem, _:
            cause, remedy = _PROBLEMS.get(
                problem or "", ("The reviewer's call failed", remedies.other)
            )
    detail = one_line(outcome.text, MAX_DETAIL).rstrip(".")
    return f"{cause}: {detail}. {remedy}" if detail else f"{cause}. {remedy}"


def _refused(status: int, reviewer: Reviewer) -> tuple[str, str]:
    if status == 404:
        model = f"model {reviewer.model}" if reviewer.model else "default model"
        remedy = (
            "Set `model` under [review] to one that you can use, or check the server's address."
        )
        return f"The reviewer's {model} was not found (404)", remedy
    if status == 429:
        return "The reviewer hit a rate or usage limit (429)", _LATER
    if status >= 500:
        state = "overloaded" if status == 529 else "failing"
        return f"The reviewer's service is {state} ({status})", _LATER
    remedy = "Check the account, and `model` under [review]."
    return f"The reviewer's request was rejected ({status})", remedy
