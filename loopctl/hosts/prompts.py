"""Tells a person's prompts from the rest, and their commands to loopctl from their requests."""

from loopctl.core.events import BLOCKED, Caller, Stop
from loopctl.core.state import Session
from loopctl.gate import turns
from loopctl.gate.project import Project
from loopctl.hosts.host import Event, Host
from loopctl.system import processes

QUESTIONS = ("status", "diff", "log", "stats", "handoff")
_COMMANDS = (*QUESTIONS, "accept", "accept --failures", "pause", "resume", "rewind")
_COMPARED = 200  # characters of a scheduled prompt, since a host may shorten what it lists


def is_a_persons(event: Event, session: Session | None) -> bool:
    """Some hosts send our reason for a block back as a prompt, alone or with other hooks'."""
    prompt = event.prompt.strip()
    echoed = prompt.startswith(BLOCKED) or (session and session.turn.held and BLOCKED in prompt)
    scheduled = session and prompt[:_COMPARED] in session.scheduled
    return not (event.automatic or echoed or scheduled)


def is_a_command(event: Event) -> bool:
    program, *words = event.prompt.split() or [""]
    is_rewind = len(words) == 2 and words[0] == "rewind" and words[1].isdecimal()
    is_known = " ".join(words) in _COMMANDS or words[:1] == ["goal"] or is_rewind
    return event.occasion == "prompt" and program == "loopctl" and is_known


def may_decide(project: Project, host: Host, caller: Caller) -> bool:
    """False for a session that an agent at work here could have started from its shell."""
    others = [s for s in project.ledger.open_sessions() if s.id != caller.session]
    working = {s.process for s in others if not turns.is_abandoned(s)}
    if not working:
        return True
    attended = host.is_attended()
    if attended is None:
        attended = caller.process is not None and processes.has_terminal(caller.process)
    return attended and working.isdisjoint(processes.ancestors(caller.process))


def with_short_schedule(stop: Stop) -> Stop:
    return stop._replace(scheduled=tuple(text.strip()[:_COMPARED] for text in stop.scheduled))
