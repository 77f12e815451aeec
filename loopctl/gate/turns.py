"""Opens and closes sessions and turns."""

import os
import time

from loopctl.core.events import Answer, Caller
from loopctl.core.state import Checkout, Counter, Session, Turn
from loopctl.gate import retention
from loopctl.gate.authorship import Settled, settle, was_created_since
from loopctl.gate.project import Project
from loopctl.ledger import Checkpoint
from loopctl.report import notices
from loopctl.system.processes import is_alive
from loopctl.workspace.repo import siblings

EXPIRY_SECONDS = 4 * 3600
MAX_REQUEST_CHARACTERS = 2000


def start_session(project: Project, caller: Caller, *, fresh: bool, replaces: bool) -> Answer:
    """`fresh` is a session with no history; `replaces` one that took over its host process."""
    elsewhere = follow(project, caller, replaces=replaces)
    with project.transaction():
        checkout, now, said = _settle_for(project, caller, replaces=replaces)
        context = []
        if checkout.policy is not None and not checkout.policy_error:
            context.append(notices.introduction(project.policy(checkout), checkout))
        unsolved = checkout.verdict_of(now.tree) != "passed"
        stuck = project.ledger.session(checkout.stuck) if checkout.stuck and unsolved else None
        if context and stuck and fresh and stuck.id != caller.session:
            from loopctl.gate.handoff import brief

            context.append(brief(project, checkout, stuck))
            said += (notices.BRIEF_GIVEN,)
            checkout, counter = checkout._replace(stuck=None), Counter(stuck.counter.requests[:1])
            project.ledger.save_session(Session(caller.session, Turn(now, open=False), counter))
        project.save(checkout)
    notice = notices.join(*elsewhere, *said, *notices.conditions(checkout))
    return Answer(notice, "\n\n".join(context))


def remind(project: Project) -> Answer:
    """After compaction, which can come in the middle of a turn."""
    checkout = project.ledger.load("checkout", Checkout)
    if not checkout or checkout.policy is None or checkout.policy_error:
        return Answer()
    return Answer(context=notices.introduction(project.policy(checkout), checkout))


def start_turn(project: Project, caller: Caller, request: str, *, trusted: bool = True) -> Answer:
    """A person's prompt: the only thing that resets the budget.

    It is `trusted` if its session could also have typed `loopctl accept`.
    """
    elsewhere = follow(project, caller)
    with project.transaction():
        checkout, now, said = _settle_for(project, caller)
        turn = Turn(now, request[:MAX_REQUEST_CHARACTERS], caller.record.mark())
        session = project.ledger.session(caller.session) or Session(caller.session, turn)
        if session.turn.background:  # its work has not been checked yet
            turn = turn._replace(start=session.turn.start, mark=session.turn.mark, background=True)
        turn = turn._replace(given_goal=checkout.new_goal)
        project.ledger.save_session(session._replace(turn=turn, process=caller.process))
        project.save(checkout._replace(new_goal=False, undelivered=False))
        retention.checkpoint(
            project, Checkpoint("prompt", now.tree, request[:200], session=caller.session)
        )
    return Answer(notices.join(*elsewhere, *said), notices.news(checkout))


def continue_turn(project: Project, caller: Caller) -> Answer:
    """A prompt that no person wrote, such as a task's notification. The budget carries on."""
    with project.transaction():
        session = project.ledger.session(caller.session)
        if session and session.turn.open:
            return Answer()
        checkout, now, said = _settle_for(project, caller)
        turn = session.turn if session else Turn(now)
        if turn.start.tree != now.tree and not checkout.verdict_of(now.tree):
            # A person's edit, or a background shell's: blame nobody, but do not keep quiet.
            checkout = checkout.judged("unverified", now.tree)
        turn = turn._replace(open=True, start=now, mark=caller.record.mark())
        session = session or Session(caller.session, turn)
        project.ledger.save_session(session._replace(turn=turn, process=caller.process))
        project.save(checkout)
    return Answer(notices.join(*said))


def end_turn(project: Project, caller: Caller) -> Settled:
    """Closes a turn that no stop will follow. What has changed until now is the agent's."""
    with project.transaction():
        settled = _settle_for(project, caller)
        project.save(settled.checkout)
    return settled


def follow(project: Project, caller: Caller, *, replaces: bool = False) -> tuple[str, ...]:
    """Brings a turn here, budget and goals included, from the worktree in which it began."""
    here = project.ledger.session(caller.session)
    for other in () if here and here.turn.open else project.others():
        for session in other.ledger.open_sessions():
            if session.id == caller.session or (replaces and session.process == caller.process):
                return _move(session, other, project)
    return ()


def left_behind(project: Project, caller: Caller) -> tuple[str, ...]:
    """Takes the base of each worktree that this turn made and left, and names those with work."""
    session, said = project.ledger.session(caller.session), []
    for repo in siblings(project.repo) if session else ():
        if (
            session
            and not os.path.exists(repo.home)
            and was_created_since(repo.git_dir, session.turn.start)
        ):
            other = Project(repo, project.wiring)
            with other.transaction():
                checkout, now, _ = settle(other, agents=True)
                other.save(checkout)
            said += [notices.left_behind(repo.root)] if checkout.base != now.tree else []
    return tuple(said)


def _move(session: Session, source: Project, target: Project) -> tuple[str, ...]:
    with source.transaction():
        there = settle(source, agents=True)
        leaving = session._replace(turn=session.turn._replace(held=False))
        left, _ = _interrupt(source, there, leaving)
        source.save(left._replace(goals=()))
    with target.transaction():
        checkout = target.checkout(target.look(), mid_turn=True)
        target.save(checkout._replace(goals=(*checkout.goals, *left.goals)))
        turn = session.turn._replace(start=checkout.seen)
        target.ledger.save_session(session._replace(turn=turn, counter=Counter()))
    changed = session.turn.start.tree != there.now.tree
    return (notices.left_behind(source.repo.root),) if changed else ()


def _settle_for(project: Project, caller: Caller, *, replaces: bool = False) -> Settled:
    """Settles, and closes each open turn that can no longer reach a stop."""
    sessions = project.ledger.open_sessions()
    settled = settle(project, agents=bool(sessions))
    for session in sessions:
        own = session.id == caller.session and not session.turn.background
        if own or (replaces and session.process == caller.process) or is_abandoned(session):
            checkout, said = _interrupt(project, settled, session)
            settled = Settled(checkout, settled.now, settled.notices + said)
    return settled


def is_abandoned(session: Session) -> bool:
    gone = session.process is not None and not is_alive(session.process)
    return gone or time.time() - session.active > EXPIRY_SECONDS


def _interrupt(
    project: Project, settled: Settled, session: Session
) -> tuple[Checkout, tuple[str, ...]]:
    checkout, tree, turn = settled.checkout, settled.now.tree, session.turn
    counter = session.counter
    if turn.held or turn.start.tree != tree:
        verdict = checkout.verdict_of(tree) or "unverified"
        checkout = checkout.judged(verdict, tree)
        counter = counter._replace(mark=turn.mark if counter.mark is None else counter.mark)
        summary = f"no stop came after block {turn.blocks}" if turn.held else "no stop came"
        retention.checkpoint(project, Checkpoint("interrupted", tree, summary, verdict, session.id))
    closed = turn._replace(open=False, held=False, background=False)
    project.ledger.save_session(session._replace(turn=closed, counter=counter))
    return checkout, (notices.cut_short(turn.blocks),) if turn.held else ()
