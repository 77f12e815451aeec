"""Opens and closes turns, and settles whose the changes since the last event are."""

import time
from typing import NamedTuple

from loopctl.core.events import Answer, Caller
from loopctl.core.policy import POLICY_FILE
from loopctl.core.state import Checkout, Counter, Moment, Session, Turn
from loopctl.ledger import Checkpoint
from loopctl.processes import is_alive
from loopctl.project import Project
from loopctl.report import notices
from loopctl.workspace import base, trees

EXPIRY_SECONDS = 4 * 3600
MAX_REQUEST_CHARACTERS = 2000


class Settled(NamedTuple):
    checkout: Checkout
    now: Moment
    notices: tuple[str, ...] = ()


def start_session(project: Project, caller: Caller, *, fresh: bool, replaces: bool) -> Answer:
    """`fresh` is a session with no history; `replaces` one that took over its host process."""
    with project.transaction():
        checkout, now, said = _settle_for(project, caller, replaces=replaces)
        context = []
        if checkout.policy is not None and not checkout.policy_error:
            context.append(notices.introduction(project.policy(checkout), checkout))
        stuck = project.ledger.session(checkout.stuck) if checkout.stuck else None
        if context and stuck and fresh and stuck.id != caller.session:
            from loopctl.report.brief import brief

            context.append(brief(project, checkout, stuck))
            said += (notices.BRIEF_GIVEN,)
            checkout = checkout._replace(stuck=None)
            heir = Session(
                caller.session, Turn(now, open=False), Counter(stuck.counter.requests[:1])
            )
            project.ledger.save_session(heir)
        project.save(checkout)
    return Answer(notices.join(*said, *notices.conditions(checkout)), "\n\n".join(context))


def remind(project: Project) -> Answer:
    """After compaction, which can come in the middle of a turn."""
    checkout = project.ledger.load("checkout", Checkout)
    if not checkout or checkout.policy is None or checkout.policy_error:
        return Answer()
    return Answer(context=notices.introduction(project.policy(checkout), checkout))


def start_turn(project: Project, caller: Caller, request: str) -> Answer:
    """A person's prompt: the only thing that resets the budget."""
    with project.transaction():
        checkout, now, said = _settle_for(project, caller)
        turn = Turn(now, request[:MAX_REQUEST_CHARACTERS], caller.record.mark())
        session = project.ledger.session(caller.session) or Session(caller.session, turn)
        if session.turn.background:  # its work has not been checked yet
            turn = turn._replace(start=session.turn.start, mark=session.turn.mark, background=True)
        turn = turn._replace(given_goal=checkout.new_goal)
        project.ledger.save_session(session._replace(turn=turn, process=caller.process))
        project.save(checkout._replace(new_goal=False, undelivered=False))
        project.checkpoint(Checkpoint("prompt", now.tree, request[:200], session=caller.session))
    return Answer(notices.join(*said), notices.news(checkout))


def continue_turn(project: Project, caller: Caller) -> None:
    """A prompt that no person wrote, such as a task's notification."""
    with project.transaction():
        if session := project.ledger.session(caller.session):
            turn = session.turn._replace(open=True)
            project.ledger.save_session(session._replace(turn=turn, process=caller.process))


def end_turn(project: Project, caller: Caller) -> Settled:
    """Closes a turn that no stop will follow. What has changed until now is the agent's."""
    with project.transaction():
        settled = _settle_for(project, caller)
        project.save(settled.checkout)
    return settled


def follow(project: Project, caller: Caller) -> tuple[str, ...]:
    """Brings a turn here, budget and goals included, from the worktree in which it began."""
    here = project.ledger.session(caller.session)
    for other in () if here and here.turn.open else project.others():
        with other.transaction():
            session = other.ledger.session(caller.session)
            if not session or not session.turn.open:
                continue
            there = settle(other, agents=True)
            left, _ = _interrupt(
                other, there, session._replace(turn=session.turn._replace(held=False))
            )
            other.save(left._replace(goals=()))
        with project.transaction():
            checkout = project.checkout(project.look(), mid_turn=True)
            project.save(checkout._replace(goals=(*checkout.goals, *left.goals)))
            turn = session.turn._replace(start=checkout.seen)
            project.ledger.save_session(Session(session.id, turn, process=caller.process))
        moved = session.turn.start.tree != there.now.tree
        return (notices.left_behind(other.repo.root),) if moved else ()
    return ()


def view(project: Project, *, agents: bool = False) -> Settled:
    """Where things stand for a command, which closes no turn. Nothing is saved."""
    first_sight = project.repo.linked and not project.ledger.load("checkout", Checkout)
    watched = (project, *project.others()) if first_sight else (project,)
    return settle(project, agents=agents or any(p.ledger.open_sessions() for p in watched))


def settle(project: Project, *, agents: bool, now: Moment | None = None) -> Settled:
    """Accounts for what changed since the last event. `agents`: one may have been at work."""
    now = now or project.look()
    before = project.checkout(now, mid_turn=agents)
    changed = _differing(before.seen.bar, now.bar)
    if agents:
        checkout = base.carry_during_turn(project.repo, before, now)
        theirs = changed & trees.changed_paths(project.repo, before.base, checkout.base)
        theirs -= trees.changed_paths(project.repo, checkout.base, now.tree) if theirs else set()
    else:
        checkout = base.carry_between_turns(project.repo, before, now)
        # A person's edit on top of an agent's does not vouch for the agent's.
        theirs = changed - bar_edits(before, before.seen)
    kept = {path: text for path, text in checkout.bar.items() if path not in theirs}
    checkout = checkout._replace(bar=kept | {p: now.bar[p] for p in theirs & now.bar.keys()})
    text = now.bar.get(POLICY_FILE)
    if POLICY_FILE not in theirs or text == checkout.policy:
        return Settled(checkout, now)
    if agents:
        return Settled(checkout, now, (notices.POLICY_DIFFERS,))
    checkout = project.adopt(checkout, text)
    return Settled(checkout, now, (notices.adopted(checkout),))


def vouch_for(project: Project, path: str) -> None:
    """A person wrote this settings file through loopctl, so it is theirs even during a turn."""
    with project.transaction():
        if checkout := project.ledger.load("checkout", Checkout):
            digests = project.wiring(project.repo.root)
            project.save(checkout._replace(bar=checkout.bar | {path: digests[path]}))


def bar_edits(checkout: Checkout, moment: Moment) -> set[str]:
    """The policy and settings files that are not as a person left them."""
    in_force = moment.bar.get(POLICY_FILE) == checkout.policy
    return _differing(checkout.bar, moment.bar) - ({POLICY_FILE} if in_force else set())


def _differing(old: dict[str, str], new: dict[str, str]) -> set[str]:
    return {path for path in old.keys() | new.keys() if old.get(path) != new.get(path)}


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
        project.checkpoint(Checkpoint("interrupted", tree, summary, verdict, session.id))
    closed = turn._replace(open=False, held=False, background=False)
    project.ledger.save_session(session._replace(turn=closed, counter=counter))
    return checkout, (notices.cut_short(turn.blocks),) if turn.held else ()
