"""Opens and closes sessions and turns."""

import os
import time

from loopctl.core.checkout import Checkout, kept_prompts
from loopctl.core.events import Answer, Caller
from loopctl.core.state import Counter, Session, Snapshot, Turn
from loopctl.core.verdict import verdict
from loopctl.gate import retention
from loopctl.gate.authorship import Attributed, attribute, lost_work, was_created_since
from loopctl.gate.project import Project
from loopctl.ledger import Checkpoint, journal
from loopctl.report import notices
from loopctl.system.processes import is_alive
from loopctl.system.text import without_middle
from loopctl.workspace.repo import siblings

EXPIRY_SECONDS = 4 * 3600
MAX_REQUEST_CHARACTERS = 8000


def start_session(project: Project, caller: Caller, *, fresh: bool, replaces: bool) -> Answer:
    """`fresh` is a session with no history; `replaces` one that took over its host process."""
    elsewhere = follow(project, caller, replaces=replaces)
    with project.transaction():
        checkout, now, said = _close_dead_turns(project, caller, replaces=replaces)
        context = _introduction(project, checkout)
        if fresh and (stuck := _stuck_session(project, checkout, now, caller)):
            from loopctl.gate.handoff import brief

            context = f"{context}\n\n{brief(project, checkout, stuck)}"
            said += (notices.BRIEF_GIVEN,)
            checkout, counter = checkout.with_brief_of(None), Counter(stuck.counter.requests[:1])
            project.ledger.save_session(Session(caller.session, Turn(now, open=False), counter))
        project.save(checkout)
    return Answer(notices.join(*elsewhere, *said, *notices.conditions(checkout)), context)


def remind(project: Project) -> Answer:
    """After compaction, which can come in the middle of a turn."""
    checkout = project.stored_checkout()
    return Answer(context=_introduction(project, checkout) if checkout else "")


def start_turn(project: Project, caller: Caller, request: str, *, trusted: bool = True) -> Answer:
    """A person's prompt: the only thing that resets the budget.

    It is `trusted` if its session could also have typed `loopctl accept`.
    """
    from loopctl.system.secrets import mask

    elsewhere = follow(project, caller)
    request = without_middle(mask(request), MAX_REQUEST_CHARACTERS)
    with project.transaction():
        checkout, now, said = _close_dead_turns(project, caller)
        turn = Turn(
            now,
            request,
            caller.record.mark(),
            given_goal=checkout.new_goal,
            given_findings=checkout.undelivered,
        )
        session = project.ledger.session(caller.session) or Session(caller.session, turn)
        if session.turn.background:
            turn = turn.continuing(session.turn)
        prompt = request if trusted else None
        session = session._replace(prompts=kept_prompts(*session.prompts, prompt))
        project.ledger.save_session(session._replace(turn=turn, process=caller.process))
        project.save(checkout.prompted(prompt))
        checkpoint = Checkpoint("prompt", now.tree, request[:200], session=caller.session)
        retention.checkpoint(project, checkpoint)
    journal.add(project.repo, journal.Happening(turns=1))
    if checkout.policy_error:  # this turn's stop will name it
        said = tuple(line for line in said if line != notices.adopted(checkout))
    return Answer(notices.join(*elsewhere, *said), notices.news(checkout))


def continue_turn(project: Project, caller: Caller) -> Answer:
    """A prompt that no person wrote, such as a task's notification. The budget carries on."""
    with project.transaction():
        session = project.ledger.session(caller.session)
        if session and session.turn.open:
            return Answer()
        checkout, now, said = _close_dead_turns(project, caller)
        session = session or Session(caller.session, Turn(now))
        if session.turn.start.tree != now.tree:
            # A person's edit, or a background shell's: blame nobody, but do not keep quiet.
            checkout = checkout.left_unchecked(now.tree)
        turn = session.turn.restarted(now, caller.record.mark()).opened()
        project.ledger.save_session(session._replace(turn=turn, process=caller.process))
        project.save(checkout)
    return Answer(notices.join(*said))


def end_turn(project: Project, caller: Caller) -> Attributed:
    """Closes a turn that no stop will follow. What has changed until now is the agent's."""
    with project.transaction():
        ended = _close_dead_turns(project, caller, ending=True)
        project.save(ended.checkout)
    return ended


def follow(project: Project, caller: Caller, *, replaces: bool = False) -> tuple[str, ...]:
    """Brings a turn here, budget and goals included, from the worktree in which it began."""
    here = project.ledger.session(caller.session)
    if here and here.turn.open:
        return ()
    for other in project.others():
        for session in other.ledger.open_sessions():
            if session.id == caller.session or (replaces and session.process == caller.process):
                return _move(session, other, project)
    return ()


def left_behind(project: Project, caller: Caller) -> tuple[str, ...]:
    """Takes the base of each worktree that this turn made and left, and names those with work."""
    if not (session := project.ledger.session(caller.session)):
        return ()
    said = []
    for repo in siblings(project.repo):
        if os.path.exists(repo.home) or not was_created_since(repo.git_dir, session.turn.start):
            continue
        other = Project(repo, project.wiring)
        with other.transaction():
            checkout, now, _ = attribute(other, agents=True)
            other.save(checkout)
        if checkout.base != now.tree:
            said.append(notices.left_behind(repo.root))
    return tuple(said)


def is_abandoned(session: Session) -> bool:
    gone = session.process is not None and not is_alive(session.process)
    return gone or time.time() - session.active > EXPIRY_SECONDS


def agent_at_work(project: Project) -> bool:
    return not all(map(is_abandoned, project.ledger.open_sessions()))


def _introduction(project: Project, checkout: Checkout) -> str:
    if checkout.policy is None:
        return ""
    return notices.introduction(project.last_good_policy(checkout), checkout)


def _stuck_session(
    project: Project, checkout: Checkout, now: Snapshot, caller: Caller
) -> Session | None:
    """The earlier session whose failed fixes a fresh one should hear of."""
    solved = verdict(checkout, now.tree) == "passed"
    if solved or checkout.policy is None or checkout.stuck in (None, caller.session):
        return None
    return project.ledger.session(checkout.stuck or "")


def _move(session: Session, source: Project, target: Project) -> tuple[str, ...]:
    with source.transaction():
        there = attribute(source, agents=True)
        left = _interrupt(source, there, session)
        source.save(left.with_goals(()))
    with target.transaction():
        checkout = target.checkout(target.look(), mid_turn=True)
        for prompt in left.prompts:
            checkout = checkout.prompted(prompt)
        target.save(checkout.with_goals((*checkout.goals, *left.goals)))
        turn = session.turn.restarted(checkout.seen)
        target.ledger.save_session(session._replace(turn=turn, counter=Counter()))
    changed = session.turn.start.tree != there.now.tree
    return (notices.left_behind(source.repo.root),) if changed else ()


def _close_dead_turns(
    project: Project, caller: Caller, *, replaces: bool = False, ending: bool = False
) -> Attributed:
    """Attributes the changes, and closes each open turn that can no longer reach a stop."""
    sessions = project.ledger.open_sessions()
    checkout, now, said = attribute(project, agents=bool(sessions))
    for session in sessions:
        own = session.id == caller.session and (ending or not session.turn.background)
        replaced = replaces and session.process == caller.process
        if own or replaced or is_abandoned(session):
            checkout = _interrupt(project, Attributed(checkout, now), session)
            said += (notices.cut_short(session.turn.blocks),) if session.turn.held else ()
            said += lost_work(project, checkout, session.turn, caller.record if own else None)
    return Attributed(checkout, now, said)


def _interrupt(project: Project, found: Attributed, session: Session) -> Checkout:
    checkout, tree, turn, counter = found.checkout, found.now.tree, session.turn, session.counter
    if turn.held or turn.start.tree != tree:
        checkout = checkout.left_unchecked(tree)
        counter = counter.begun_in(turn)
        summary = f"no stop came after block {turn.blocks}" if turn.held else "no stop came"
        checkpoint = Checkpoint("interrupted", tree, summary, verdict(checkout, tree), session.id)
        retention.checkpoint(project, checkpoint)
    project.ledger.save_session(session._replace(turn=turn.closed(), counter=counter))
    return checkout
