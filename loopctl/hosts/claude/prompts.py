"""Tells a person's prompts from the rest, and their commands to loopctl from their requests."""

from typing import Any

from loopctl.core.events import BLOCKED
from loopctl.core.state import Session

_AUTOMATIC = (
    "<task-notification>",
    "<agent-message",
    "<teammate-message",
    "Stop hook feedback",
    BLOCKED,
)
_COMMANDS = (["accept"], ["accept", "--failures"], ["pause"], ["resume"], ["status"])
_COMPARED = 200  # characters of a scheduled prompt, since the host may shorten what it lists


def is_a_persons(event: dict[str, Any], session: Session | None) -> bool:
    prompt = str(event.get("prompt") or "").strip()
    if event.get("source") not in (None, "user", "sdk") or prompt.startswith(_AUTOMATIC):
        return False
    echoed = session and session.turn.held and BLOCKED in prompt
    return not echoed and not (session and prompt[:_COMPARED] in session.scheduled)


def is_a_command(event: dict[str, Any]) -> bool:
    program, *words = str(event.get("prompt") or "").split() or [""]
    return program == "loopctl" and (words in _COMMANDS or words[:1] == ["goal"])


def scheduled(stop: dict[str, Any]) -> tuple[str, ...]:
    """The prompts that the agent has arranged to be sent later."""
    crons = (cron for cron in stop.get("session_crons") or () if isinstance(cron, dict))
    return tuple(str(cron.get("prompt")).strip()[:_COMPARED] for cron in crons)
