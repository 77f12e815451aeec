"""From a host's event to the gate, and from the gate's answer back to the host."""

import os
import re
import signal
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise

from loopctl import hosts
from loopctl.core.checkout import protected_edits
from loopctl.core.errors import LoopctlError, cause_of
from loopctl.core.events import BLOCKED, Answer, Caller, Stop
from loopctl.core.policy import POLICY_FILE
from loopctl.core.state import Session
from loopctl.gate import project as projects
from loopctl.gate import retention, turns
from loopctl.gate.project import Project
from loopctl.hosts import entries
from loopctl.hosts.claude.settings import is_plugin
from loopctl.hosts.entries import Json
from loopctl.hosts.host import Event, Host
from loopctl.hosts.record import Journal
from loopctl.ledger import Ledger
from loopctl.report import notices
from loopctl.system import processes
from loopctl.system.text import one_line
from loopctl.system.tuples import NamedTuple
from loopctl.workspace.repo import Repo, upwards

KEPT_SESSIONS = 20

_TYPED = (
    r"status|diff|log|stats|handoff|pause|resume|accept( --failures)?|goal( .+)?"
    r"|rewind( \d+)?( --path .+)?"
)
_COMPARED = 200  # characters of a scheduled prompt, since a host may shorten what it lists


class Deliveries(NamedTuple):
    """The last event of each recent session, and the sets of entries that have delivered it."""

    scopes: dict[str, tuple[str, ...]]


class Introduction(NamedTuple):
    """What a session's start could not tell the agent."""

    session: str
    context: str


def respond(
    sent: Json, arguments: list[str], aside: Callable[[Json], object] = lambda line: None
) -> Json:
    """Nothing that goes wrong here may become a block, a pass or a traceback."""
    if not (sent.get("hook_event_name") or sent.get("sessionId")):
        sent = {}
    if "cursor_version" in sent:
        return {}  # Cursor runs Claude Code's entries, and would take a block with no limit
    named = hosts.BY_NAME.get(_option(arguments, "--host"))
    host = named or next(host for host in hosts.HOSTS if host.recognises(sent))
    event = Event("other", "", "", sent)
    try:
        event = host.event(sent)
        answer = _handle(host, event, arguments)
    except Exception as error:
        answer = Answer(notices.join(f"unverified: {one_line(cause_of(error), 600)}"))
    for line in host.asides(answer):
        aside(line)
    return host.answer(event, answer)


def _handle(host: Host, event: Event, arguments: list[str]) -> Answer:
    if not (repo := _locate(event)):
        if any(os.path.isfile(os.path.join(d, POLICY_FILE)) for d in upwards(event.directory)):
            raise LoopctlError(f"{POLICY_FILE} must be at the root of a git repository.")
        return Answer()
    if not event.sent:
        raise LoopctlError("the hook was not sent a JSON event.")
    if event.occasion == "other":
        return Answer()
    for_any_clone = "--user" in arguments or is_plugin()
    if for_any_clone and not projects.is_trusted(repo) and not _is_a_command(event):
        return _untrusted(host, repo, event)
    project = Project(repo, hosts.wiring)
    with retention.recovering(project):
        if event.occasion == "tool":
            from loopctl.hosts import ask

            return ask.ask_first(project, host.journal(event.sent, repo.root).pending())
        if _is_duplicate(project, event, "plugin" if is_plugin() else " ".join(arguments)):
            return Answer()
        process = _option(arguments, "--pid") or os.environ.get(host.process_variable, "")
        return _dispatch(project, host, event, int(process) if process.isdecimal() else None)


def _locate(event: Event) -> Repo | None:
    """The event's worktree, unless the agent has stepped out of its session's clone."""
    here = projects.find(event.directory)
    home = projects.find(event.start) if event.start and event.start != event.directory else None
    if not home or (here and here.common_dir == home.common_dir):
        return here
    began_there = os.path.isdir(home.objects) and Ledger(home.home).session(event.session)
    return home if began_there else here


def _session_name(project: Project, id: str, process: int | None) -> str:
    """An agent can resume its own session from its shell. That must not end the outer turn."""
    known = project.ledger.session(id)
    if not known or not process or known.process in (None, process):
        return id
    return f"{id}@{process}" if known.turn.open and not turns.is_abandoned(known) else id


def _dispatch(project: Project, host: Host, event: Event, process: int | None) -> Answer:
    record = host.journal(event.sent, project.repo.root)
    caller = Caller(_session_name(project, event.session, process), process, record)
    reviewing = os.environ.get("LOOPCTL_ROLE") == "reviewer"
    match event.occasion:
        case "stop" if not reviewing:
            return _on_stop(project, host, event, caller, record)
        case "prompt":
            return _on_prompt(project, event, caller, reviewing)
        case "start" if reviewing:
            from loopctl.actions import review

            return review.introduction()
        case "start":
            return _on_start(project, host, event, caller)
        case "end":
            return _on_end(project, event, caller)
        case "settings":
            return _on_settings(project, host, caller)
    return Answer()


def _on_start(project: Project, host: Host, event: Event, caller: Caller) -> Answer:
    if event.origin == "compact":
        return turns.remind(project)
    fresh = event.origin not in ("resume", "fork")
    takes_over = event.origin == "clear" or (not fresh and caller.process is not None)
    replaces = takes_over and not host.shares_process
    answer = turns.start_session(project, caller, fresh=fresh, replaces=replaces)
    if event.origin not in host.unheard_starts:
        return answer
    project.ledger.save("introduction", Introduction(caller.session, answer.context))
    return answer._replace(context="")


def _on_prompt(project: Project, event: Event, caller: Caller, reviewing: bool) -> Answer:
    by_person = _is_a_persons(event, project.ledger.session(caller.session))
    if by_person and _is_a_command(event):
        from loopctl.hosts import typed

        answer = typed.answer(project, caller, event.prompt, _may_decide(project, event, caller))
    elif reviewing:
        return Answer()
    elif by_person:
        trusted = _may_decide(project, event, caller)
        answer = turns.start_turn(project, caller, event.prompt, trusted=trusted)
    else:
        return turns.continue_turn(project, caller)
    owed = None if answer.reason else project.ledger.load("introduction", Introduction)
    if not owed or owed.session != caller.session:
        return answer
    project.ledger.save("introduction", Introduction("", ""))
    return answer._replace(context=f"{owed.context}\n\n{answer.context}".strip())


def _is_a_persons(event: Event, session: Session | None) -> bool:
    """Some hosts send our reason for a block back as a prompt, alone or with other hooks'."""
    prompt = event.prompt.strip()
    echoed = prompt.startswith(BLOCKED) or (session and session.turn.held and BLOCKED in prompt)
    scheduled = session and prompt[:_COMPARED] in session.scheduled
    return not (event.automatic or echoed or scheduled)


def _is_a_command(event: Event) -> bool:
    program, *words = event.prompt.split() or [""]
    is_ours = event.occasion == "prompt" and program == "loopctl"
    return is_ours and bool(re.fullmatch(_TYPED, " ".join(words)))


def _may_decide(project: Project, event: Event, caller: Caller) -> bool:
    """False for a session that an agent at work here could have started from its shell."""
    others = [s for s in project.ledger.open_sessions() if s.id != caller.session]
    working = {s.process for s in others if not turns.is_abandoned(s)}
    if not working:
        return True
    if (attended := event.attended) is None:
        attended = caller.process is not None and processes.has_terminal(caller.process)
    return attended and working.isdisjoint(processes.ancestors(caller.process))


def _on_stop(project: Project, host: Host, event: Event, caller: Caller, record: Journal) -> Answer:
    from loopctl.gate.stop import stop

    # The host ends a late hook silently. So the checks stop at the deadline, and an alarm ends a
    # stuck loopctl just before the host would.
    timeout = host.stop_timeout(project.repo.root)
    margin = min(20, 0.4 * timeout)
    signal.signal(signal.SIGALRM, _out_of_time)
    signal.setitimer(signal.ITIMER_REAL, min(timeout - margin / 3, 2**30))
    try:
        described = Stop(
            caller,
            deadline=time.monotonic() + timeout - margin,
            last_message=record.last_message(),
            plan_mode=event.plan_mode,
            background=record.has_agents(patience=(timeout - margin) / 2),
            block_cap=event.block_cap,
            scheduled=tuple(text.strip()[:_COMPARED] for text in event.scheduled),
            environment=partial(host.environment, project.repo.root, event.session),
            client=host.name,
        )
        return stop(project, described)[0]
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _on_end(project: Project, event: Event, caller: Caller) -> Answer:
    """No stop will come, and edits from now on are the person's."""
    session = project.ledger.session(caller.session)
    if not session or not session.turn.open or (event.provisional and session.turn.background):
        return Answer()
    return Answer(notices.join(*turns.end_turn(project, caller).notices))


def _on_settings(project: Project, host: Host, caller: Caller) -> Answer:
    """Settings reload live, so an agent could otherwise switch the gate off in its own turn.

    Any one file's change reloads them all, so it does not matter which file the event names.
    """
    checkout = project.stored_checkout()
    if not checkout or not checkout.adopted:
        return Answer()
    session = project.ledger.session(caller.session)
    now = checkout.seen._replace(protected=hosts.wiring(project.repo.root))
    edits = protected_edits(checkout, now) & set(host.files.values())
    if not (session and session.turn.open):  # the host can notice an edit after the last stop
        edits &= protected_edits(checkout, checkout.seen)
    if not edits:
        return Answer()
    line = notices.join(f"an agent's edit to {notices.some(edits)} was not applied.")
    return Answer(line, reason=line)  # the host shows neither, so the stop's flag says it again


def _untrusted(host: Host, repo: Repo, event: Event) -> Answer:
    gated_anyway = host.stop_hooks(host.load(repo.root, host.files["project"]))
    if event.occasion != "start" or gated_anyway or not os.path.exists(repo.path(POLICY_FILE)):
        return Answer()
    line = (
        f"this clone's {POLICY_FILE} is not trusted, so nothing is checked. "
        "Read it, then type `loopctl accept`."
    )
    return Answer(notices.join(line))


def _is_duplicate(project: Project, event: Event, scope: str) -> bool:
    """With two sets of entries, the hook gets each event twice. The first to arrive answers it."""
    mark = event.identity or entries.checksum(event.sent)
    with project.ledger.transaction():
        recent = dict((project.ledger.load("deliveries", Deliveries) or Deliveries({})).scopes)
        last = recent.pop(event.session, ())
        duplicate = last[:1] == (mark,) and scope not in last
        recent[event.session] = (*last, scope) if duplicate else (mark, scope)
        project.ledger.save("deliveries", Deliveries(dict(list(recent.items())[-KEPT_SESSIONS:])))
    return duplicate


def _option(arguments: list[str], name: str) -> str:
    return dict(pairwise(arguments)).get(name, "")


def _out_of_time(*_: object) -> None:
    raise LoopctlError("loopctl ran out of time. Raise the Stop hook's timeout.")
