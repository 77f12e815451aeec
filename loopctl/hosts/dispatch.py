"""From the host's event to the gate, and from the gate's answer back to the wire."""

import json
import os
import signal
import time
import zlib
from contextlib import suppress
from typing import Any, NamedTuple

from loopctl import hosts
from loopctl.core.errors import LoopctlError
from loopctl.core.events import Answer, Caller, Stop
from loopctl.core.policy import POLICY_FILE
from loopctl.core.state import Checkout
from loopctl.gate import authorship, retention, turns
from loopctl.gate import project as projects
from loopctl.gate import stop as gate
from loopctl.gate.project import Project
from loopctl.hosts.claude import prompts, settings
from loopctl.hosts.claude.transcript import Transcript
from loopctl.ledger import Ledger
from loopctl.report import notices
from loopctl.system.text import one_line
from loopctl.workspace.repo import Repo, upwards

Event = dict[str, Any]


class Deliveries(NamedTuple):
    """The last event of each recent session, and the scopes that have delivered it."""

    scopes: dict[str, tuple[str, ...]]


def respond(raw: bytes, arguments: list[str]) -> dict[str, Any]:
    """Nothing that goes wrong here may become a block, a pass or a traceback."""
    event = _parse(raw)
    try:
        return _wire(event, _answer(event, zlib.crc32(raw), _scope(arguments)))
    except (LoopctlError, OSError) as error:
        cause = str(error)
    except Exception as error:
        cause = f"loopctl broke ({error!r}). Run `loopctl doctor`, and report this."
    return _wire(event, Answer(notices.join(f"unverified: {one_line(cause, 600)}")))


def _answer(event: Event, checksum: int, scope: str) -> Answer:
    directory = str(event.get("cwd") or os.getcwd())
    if not (repo := _locate(directory, str(event.get("session_id")))):
        if any(os.path.isfile(os.path.join(d, POLICY_FILE)) for d in upwards(directory)):
            raise LoopctlError(f"{POLICY_FILE} must be at the root of a git repository.")
        return Answer()
    if not event:
        raise LoopctlError("the hook was not sent a JSON event.")
    if scope != "project" and not projects.is_trusted(repo) and not prompts.is_a_command(event):
        return _untrusted(repo, event)
    project = Project(repo, hosts.wiring)
    with retention.recovering(project):
        return Answer() if _is_twin(project, event, checksum, scope) else _dispatch(project, event)


def _locate(directory: str, session: str) -> Repo | None:
    """The event's worktree, unless the agent has stepped out of its session's clone."""
    here, start = projects.find(directory), os.environ.get("CLAUDE_PROJECT_DIR")
    home = projects.find(start) if start else None
    if not home or (here and here.common_dir == home.common_dir):
        return here
    began_there = os.path.isdir(home.objects) and Ledger(home.home).session(session)
    return home if began_there else here


def _scope(arguments: list[str]) -> str:
    """Who installed the entry that fired. A local entry counts as the project's."""
    if "CLAUDE_PLUGIN_ROOT" in os.environ:
        return "plugin"
    return "user" if "--user" in arguments else "project"


def _dispatch(project: Project, event: Event) -> Answer:
    pid = os.environ.get("CLAUDE_PID", "")
    said = str(event.get("last_assistant_message") or "")
    record = Transcript(str(event.get("transcript_path") or ""), project.repo.root, said)
    caller = Caller(str(event.get("session_id")), int(pid) if pid.isdecimal() else None, record)
    reviewing = os.environ.get("LOOPCTL_ROLE") == "reviewer"
    match event["hook_event_name"]:
        case "Stop" if not reviewing:
            return _on_stop(project, caller, event, said)
        case "UserPromptSubmit":
            return _on_prompt(project, caller, event, reviewing)
        case "SessionStart" if reviewing:
            from loopctl.actions import review

            return review.introduction()
        case "SessionStart":
            return _on_session_start(project, caller, event.get("source"))
        case "ConfigChange":
            return _on_config_change(project, caller)
        case "PreToolUse":
            from loopctl.hosts.claude import ask

            return ask.ask_first(project, event.get("tool_input") or {})
    return Answer()


def _on_session_start(project: Project, caller: Caller, source: object) -> Answer:
    if source == "compact":
        return turns.remind(project)
    replaces = source == "clear" or (source in ("resume", "fork") and caller.process is not None)
    fresh = source not in ("resume", "fork")
    return turns.start_session(project, caller, fresh=fresh, replaces=replaces)


def _on_prompt(project: Project, caller: Caller, event: Event, reviewing: bool) -> Answer:
    by_person = prompts.is_a_persons(event, project.ledger.session(caller.session))
    if by_person and prompts.is_a_command(event):
        from loopctl.hosts.claude import typed

        return typed.answer(project, caller, str(event["prompt"]))
    if reviewing:
        return Answer()
    if by_person:
        return turns.start_turn(project, caller, str(event.get("prompt") or ""))
    return turns.continue_turn(project, caller)


def _on_stop(project: Project, caller: Caller, event: Event, said: str) -> Answer:
    # The host ends a late hook silently, so the checks give up first and a stuck loopctl second.
    timeout = settings.stop_timeout(os.environ.get("CLAUDE_PROJECT_DIR") or project.repo.root)
    margin = min(20, 0.4 * timeout)
    signal.signal(signal.SIGALRM, _out_of_time)
    signal.setitimer(signal.ITIMER_REAL, min(timeout - margin / 3, 2**30))

    def environment() -> dict[str, str]:
        from loopctl.hosts.claude.environment import with_exports

        record = Transcript(str(event.get("transcript_path") or ""), project.repo.root)
        return with_exports(project.repo.root, caller.session, record)

    stop = Stop(
        caller,
        deadline=time.monotonic() + timeout - margin,
        last_message=said,
        plan_mode=event.get("permission_mode") == "plan",
        background=any(map(_is_a_running_agent, event.get("background_tasks") or ())),
        scheduled=prompts.scheduled(event),
        block_cap=settings.block_cap(os.environ.get(settings.BLOCK_CAP)),
        environment=environment,
        client="claude",
    )
    try:
        return gate.stop(project, stop).answer
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _is_a_running_agent(task: dict[str, Any]) -> bool:
    """Not a shell or a teammate, which can be listed as running for the whole session."""
    kind = str(task.get("type"))
    return (kind.endswith("agent") or kind == "workflow") and task.get("status") in (
        "running",
        "pending",
    )


def _out_of_time(*_: object) -> None:
    raise LoopctlError("loopctl ran out of time. Raise the Stop hook's timeout.")


def _on_config_change(project: Project, caller: Caller) -> Answer:
    """Settings reload live, so an agent could otherwise switch the gate off in its own turn.

    Any one file's change reloads them all, so it does not matter which file the event names.
    """
    checkout = project.ledger.load("checkout", Checkout)
    if not checkout or checkout.policy is None:
        return Answer()
    session = project.ledger.session(caller.session)
    now = checkout.seen._replace(bar=hosts.wiring(project.repo.root))
    edits = authorship.bar_edits(checkout, now) - {POLICY_FILE}
    if not (session and session.turn.open):  # the host can notice an edit after the last stop
        edits &= authorship.bar_edits(checkout, checkout.seen)
    line = f"an agent's edit to loopctl's hooks in {notices.some(edits)} was not applied."
    # The host shows neither message today, so the flag at the stop says it again.
    return Answer(notices.join(line), reason=notices.join(line)) if edits else Answer()


def _untrusted(repo: Repo, event: Event) -> Answer:
    gated_anyway = any(settings.entries(settings.load(repo.root, "project")))
    has_policy = os.path.exists(repo.path(POLICY_FILE))
    if event["hook_event_name"] != "SessionStart" or gated_anyway or not has_policy:
        return Answer()
    line = (
        f"this clone's {POLICY_FILE} is not trusted, so nothing is checked. "
        "Read it, then type `loopctl accept`."
    )
    return Answer(notices.join(line))


def _is_twin(project: Project, event: Event, checksum: int, scope: str) -> bool:
    """Installed in two scopes, the hook gets each event twice. The first to arrive answers it."""
    session, mark = str(event.get("session_id")), str(checksum)
    with project.ledger.transaction():
        recent = (project.ledger.load("deliveries", Deliveries) or Deliveries({})).scopes
        last = recent.pop(session, ())
        twin = last[:1] == (mark,) and scope not in last
        recent[session] = (*last, scope) if twin else (mark, scope)
        project.ledger.save("deliveries", Deliveries(dict(list(recent.items())[-20:])))
    return twin


def _parse(raw: bytes) -> Event:
    with suppress(ValueError, RecursionError):
        event = json.loads(raw.decode("utf-8-sig", errors="replace"))
        if isinstance(event, dict) and isinstance(event.get("hook_event_name"), str):
            return event
    return {}


def _wire(event: Event, answer: Answer) -> dict[str, Any]:
    """Leaves out what is empty, since one null makes the host drop the whole answer."""
    output: dict[str, Any] = {"systemMessage": answer.notice} if answer.notice else {}
    if answer.reason:
        output |= {"decision": "block", "reason": answer.reason}
        if (
            event["hook_event_name"] == "UserPromptSubmit"
            and os.environ.get(settings.ATTENDED) == "1"
        ):
            # A prompt that is only blocked stays in the input box, and spoils the next one.
            output = {"continue": False, "stopReason": answer.reason}
    specific = {"additionalContext": answer.context} if answer.context else {}
    if answer.ask:
        specific = {"permissionDecision": "ask", "permissionDecisionReason": answer.ask}
    if specific:
        output["hookSpecificOutput"] = {"hookEventName": event["hook_event_name"]} | specific
    return output
