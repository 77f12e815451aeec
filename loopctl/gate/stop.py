"""A stop, step by step. The hook and `loopctl run` both enter here."""

import time
from typing import TYPE_CHECKING

from loopctl.core.decide import (
    Decision,
    Evidence,
    State,
    decide,
    owes_work,
    reason_not_to_block,
    row_needing_no_run,
)
from loopctl.core.events import Answer, Stop
from loopctl.core.policy import Policy
from loopctl.core.state import Session, Turn
from loopctl.gate import authorship, retention, turns
from loopctl.gate.project import Project
from loopctl.ledger import Checkpoint, Receipt, journal
from loopctl.report import notices

if TYPE_CHECKING:  # an idle stop does not import it
    from loopctl.gate.job import Job, Options

LONG_STOP_SECONDS = 20  # after which the person has probably looked away


def stop(
    project: Project, event: Stop, options: "Options | None" = None
) -> tuple[Answer, Decision]:
    """With `options` the stop is judged even if it is idle or the gate is paused."""
    said = [*turns.follow(project, event.caller), *turns.left_behind(project, event.caller)]
    started = time.monotonic()
    while True:
        with project.transaction():
            evidence = Evidence(project.look())
            evidence.forced = options is not None
            state = _find_whose_changes(project, event, evidence, said)
            if row_needing_no_run(event, state, evidence):
                decision = decide(event, state, evidence, Policy())
                _save(project, decision)
                return Answer(notices.join(*said, notices.nothing_ran(decision))), decision
            job = _job(project, event, state, options)

        from loopctl.gate.gather import gather

        gather(job, evidence).add_trouble(job.checkout.policy_error)

        with project.transaction():
            # Meanwhile other stops were recorded, and a person may have changed the terms.
            checkout = project.checkout(evidence.now, mid_turn=True)
            if checkout.terms != job.checkout.terms:
                costs = journal.costs(evidence.report)
                journal.add(project.repo, journal.Happening(review_costs=costs))
                continue
            checkout = checkout.record_snapshot(evidence.now).reviewed(
                evidence.report.findings, evidence.fixed, evidence.asked
            )
            session = project.ledger.session(event.caller.session) or state.session
            decision = decide(event, State(checkout, session), evidence, job.policy)
            _record(project, decision)
        return _answer(project, decision, said, seconds=time.monotonic() - started), decision


def _find_whose_changes(
    project: Project, event: Stop, evidence: Evidence, said: list[str]
) -> State:
    """Carries what is not the agent's into the base."""
    caller, now = event.caller, evidence.now
    checkout = project.checkout(now, mid_turn=True)
    session = project.ledger.session(caller.session) or Session(caller.session, Turn(checkout.seen))
    turn = session.turn.opened(given_goal=checkout.new_goal)
    session = session._replace(turn=turn, process=caller.process, scheduled=event.scheduled)

    evidence.changed = turn.start.files != now.files
    # The record is slow to read, so ask it only where "it only read" would make the stop idle.
    must_judge = evidence.forced or turn.background or owes_work(State(checkout, session))
    if evidence.changed and not must_judge:
        evidence.only_read = not caller.record.may_have_written(turn.mark)
    by_person = evidence.only_read and _is_alone(project, session)
    shell_may_have_edited_policy = (
        by_person and turn.start.protected != now.protected and _used_a_shell(event, turn)
    )
    found = authorship.attribute(
        project, agents=not by_person, now=now, trust_protected=not shell_may_have_edited_policy
    )
    evidence.now = found.now
    said += found.notices
    if not by_person:
        said += authorship.lost_work(project, found.checkout, turn, caller.record)
    return State(found.checkout.goal_taken_up(), session)


def _job(project: Project, event: Stop, state: State, options: "Options | None") -> "Job":
    from loopctl.gate.job import Job, Options
    from loopctl.gate.tests_first import asks_for_red

    checkout, session = state
    policy = project.last_good_policy(checkout)
    project.save(checkout)
    project.ledger.save_session(session)
    # A turn that ends red needs full runs.
    may_end_red = (
        reason_not_to_block(event, session, policy)
        or session.turn.timeouts
        or session.turn.held_for == "older"
        or session.set_aside
        or asks_for_red([*checkout.prompts, session.turn.request])
    )
    alone = _is_alone(project, session)
    options = (options or Options(reuse=alone, environment=event.environment))._replace(
        deadline=event.deadline,
        client=event.client,
        early_red=not may_end_red,
        alone=alone,
    )
    return Job(project, checkout, policy, project.memory(), options, session, event.caller.record)


def _record(project: Project, decision: Decision) -> None:
    from loopctl.report import summary

    report, (checkout, session) = decision.report, decision.after
    session = session.record_told(caveat.key for caveat in summary.caveats_to_tell(decision))
    _save(project, decision._replace(after=State(checkout, session)))
    memory = project.memory().record_report(decision.policy, report, decision.evidence.untouched)
    project.remember(memory.advanced() if decision.moves_base else memory)
    requests = tuple(filter(None, (session.turn.request, *decision.before.checkout.goals)))
    retention.checkpoint(
        project,
        Checkpoint("attempt", report.tree, summary.for_log(decision), decision.verdict, session.id),
        Receipt(report, summary.for_page(decision), requests),
    )
    journal.add(project.repo, journal.of_stop(decision))


def _answer(project: Project, decision: Decision, said: list[str], seconds: float) -> Answer:
    from loopctl.report import summary

    handed_back = decision.action == "hand back"
    if handed_back and decision.row in ("older", "red"):
        from loopctl.checks import waivers

        can_waive = waivers.would_help(project.repo, decision.policy, decision.report)
        decision.evidence.can_waive = can_waive
    told = notices.join(*said, summary.for_person(decision))
    if decision.action == "block":
        from loopctl.report import feedback

        return Answer(told, reason=feedback.reason(decision, project.repo))
    is_unwatched = handed_back and seconds > LONG_STOP_SECONDS
    return Answer(told, alert=f"handed the turn back: {decision.verdict}" if is_unwatched else "")


def _save(project: Project, decision: Decision) -> None:
    checkout, session = decision.after
    if not session.turn.open:  # another hook can still prolong it, and is then judged from here
        mark = decision.stop.caller.record.mark()
        session = session._replace(turn=session.turn.restarted(decision.evidence.now, mark))
    project.save(checkout)
    project.ledger.save_session(session)


def _used_a_shell(event: Stop, turn: Turn) -> bool:
    """Settings can make even `git log` run a program, which could have edited the policy."""
    calls = event.caller.record.calls(turn.mark)
    return calls is None or any(call.tool == "Bash" for call in calls)


def _is_alone(project: Project, session: Session) -> bool:
    return all(other.id == session.id for other in project.ledger.open_sessions())
