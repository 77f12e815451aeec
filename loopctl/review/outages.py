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
_ACCOUNT = "Check the account, and `model` under [review]."
# By problem, or by the status of an "http" one. With no remedy, it is to sign in.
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
    "http": ("'s request was rejected", _ACCOUNT),
    "signed out": (" is not logged in", ""),
    **dict.fromkeys((401, 403), ("'s credentials were rejected", "")),
    404: ("'s model was not found", "Set `model` under [review], or check the server's address."),
    429: (" hit a rate or usage limit", _LATER),
    **dict.fromkeys(range(500, 600), ("'s service is overloaded or failing", _LATER)),
}


class Outage(LoopctlError):
    """A call that is neither a finding nor a pass."""

    def __init__(self, outcome: Completion, reviewer: Reviewer, *, proving: bool = False) -> None:
        problem: object = outcome.problem
        may_be_size = problem in ("failed", "http") and outcome.status in (None, 400, 413)
        if may_be_size and re.search(_TOO_LONG, outcome.text):
            problem = "too long"
        cause, remedy = _CAUSES.get(outcome.status) or _CAUSES.get(problem, ("", ""))
        remedy = remedy or BACKENDS[reviewer.backend].sign_in
        if "COPILOT_CLI" in os.environ and "ANTHROPIC_API_KEY" in remedy:
            remedy = _UNDER_COPILOT
        cause += f" ({outcome.status})" if outcome.status else ""
        detail = one_line(outcome.text, MAX_DETAIL).rstrip(".")
        text = f"The reviewer{cause}{detail and ': '}{detail}. {remedy}"
        text = outcome.text if problem == "missing" else text
        if proving:
            text = text.replace("The reviewer", "The prover").replace(
                "`timeout`", "`prove_timeout`"
            )
        super().__init__(text)
