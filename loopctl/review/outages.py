"""Says why a call brought no answer, and what to do about it."""

from loopctl.core.errors import LoopctlError
from loopctl.core.policy import Reviewer
from loopctl.review.backends.claude import Completion

MAX_DETAIL = 300

_LATER = "Try again later."
_OTHER_MODEL = "Try again, or set another `model` under [review]."


class Outage(LoopctlError):
    """A call that is neither a finding nor a pass."""

    def __init__(self, outcome: Completion, reviewer: Reviewer) -> None:
        cause, remedy = _explain(outcome, reviewer)
        detail = " ".join(outcome.text.split())[:MAX_DETAIL].rstrip(".")
        super().__init__(f"{cause}: {detail}. {remedy}" if detail else f"{cause}. {remedy}")


def _explain(outcome: Completion, reviewer: Reviewer) -> tuple[str, str]:
    match outcome.problem, outcome.status:
        case "missing", _:
            remedy = 'Install Claude Code, or set `backend = "api"` under [review].'
            return "The reviewer needs `claude`, which is not on PATH", remedy
        case "signed out", _:
            return "The reviewer is not logged in", _sign_in(reviewer)
        case "http", 401 | 403 as status:
            return f"The reviewer's credentials were rejected ({status})", _sign_in(reviewer)
        case "http", 404:
            model = f"model {reviewer.model}" if reviewer.model else "default model"
            remedy = "Set `model` under [review] to one that you can use."
            return f"The reviewer's {model} was not found (404)", remedy
        case "http", 429:
            return "The reviewer hit a rate or usage limit (429)", _LATER
        case "http", int(status) if status >= 500:
            state = "overloaded" if status == 529 else "failing"
            return f"The reviewer's service is {state} ({status})", _LATER
        case "http", status:
            remedy = "Check the account, and `model` under [review]."
            return f"The reviewer's request was rejected ({status})", remedy
        case "silence", _:
            remedy = "Try again, or raise `timeout` under [review]."
            return "The reviewer gave no answer before the deadline", remedy
        case "refusal", _:
            return "The reviewer's model refused the request", _OTHER_MODEL
        case "cut off", _:
            return "The reviewer's answer was cut off", _OTHER_MODEL
        case "malformed", _:
            return "The reviewer's answer was not the JSON that was asked for", _OTHER_MODEL
    if reviewer.backend == "claude":
        return "The reviewer's call failed", "Check that `claude -p` works and is up to date."
    return "The reviewer's call failed", f"Check the network and your {reviewer.provider} set-up."


def _sign_in(reviewer: Reviewer) -> str:
    if reviewer.backend == "claude":
        # The host keeps CLAUDE_CODE_OAUTH_TOKEN from its hooks, so that one is no remedy.
        return "Run `claude` and /login, or set a valid ANTHROPIC_API_KEY."
    if reviewer.provider == "anthropic":
        return "Set a valid ANTHROPIC_API_KEY."
    return f"Check your {reviewer.provider} credentials."
