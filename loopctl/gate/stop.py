"""A stop, step by step. The hook and `loopctl run` both enter here."""

import time
from typing import TYPE_CHECKING

from loopctl.core.checkout import Checkout
from loopctl.core.decide import (
    Decision,
    Evidence,
    Facts,
    Limits,
    State,
    decide,
    is_idle,
    reason_not_to_block,
    row_needing_no_run,
)
from loopctl.core.events import Answer, Stop
from loopctl.core.evidence import Report
from loopctl.core.policy import Policy, Reviewer
from loopctl.core.state import Session, Snapshot, Turn
from loopctl.gate import authorship, retention, turns
from loopctl.gate.project import Project
from loopctl.ledger import Checkpoint, journal
from loopctl.report import notices
from loopctl.system.tuples import NamedTuple

if TYPE_CHECKING:  # an idle stop imports none of these
    from loopctl.gate.job import Job, Judged, Options
    from loopctl.report.feedback import Scene

LONG_STOP_SECONDS = 20  # after which the person has probably looked away


class Outcome(NamedTuple):
    answer: Answer
    decision: Decision
    report: Report


class Start(NamedTuple):
    """Where things stand before anything has run."""

    state: State
    now: Snapshot
    facts: Facts
    notices: tuple[str, ...]


def stop(project: Project, event: Stop, options: "Options | None" = None) -> Outcome:
    """With `options` the stop is judged even if it is idle or the gate is paused."""
    said = turns.follow(project, event.caller) + turns.left_behind(project, event.caller)
    while True:
        with project.transaction():
            start = _snapshot(project, event, forced=options is not None)
            said += start.notices
            if row_needing_no_run(start.state, start.facts):
                return _end_without_work(project, event, start, said)
            job = _job(project, event, start, options)

        judged = _check_guard_and_review(job, start.now)

        with project.transaction():
            # Meanwhile other stops were recorded, and a person may have changed the terms.
            checkout = project.checkout(judged.now, mid_turn=True)
            if checkout.terms != job.checkout.terms:
                journal.add(
                    project.repo, journal.Happening(review_costs=journal.costs(judged.report))
                )
                continue
            scene = _decide(job, event, start, checkout, judged)
            _record(project, scene, judged)
        return _messages(project, scene, said, seconds=time.time() - start.now.time)


def _snapshot(project: Project, event: Stop, *, forced: bool) -> Start:
    """Looks at the files, and works out which of the changes are the agent's."""
    caller, now = event.caller, project.look()
    checkout = project.checkout(now, mid_turn=True)
    session = project.ledger.session(caller.session) or Session(caller.session, Turn(checkout.seen))
    turn = session.turn.opened(given_goal=checkout.new_goal)
    session = session._replace(turn=turn, process=caller.process, scheduled=event.scheduled)

    facts = Facts(
        changed=turn.start.files != now.files,
        forced=forced,
        plan_mode=event.plan_mode,
        background=event.background,
        question=event.question,
    )
    # The record is slow to read, so it is asked only where "it only read" would make the stop idle.
    if facts.changed and is_idle(State(checkout, session), facts._replace(only_read=True)):
        facts = facts._replace(only_read=not caller.record.may_have_written(turn.mark))
    by_person = facts.only_read and _is_alone(project, session)
    shell_may_have_edited_policy = (
        by_person and turn.start.protected != now.protected and _used_a_shell(event, turn)
    )
    found = authorship.attribute(
        project, agents=not by_person, now=now, trust_protected=not shell_may_have_edited_policy
    )
    state = State(found.checkout.goal_taken_up(), session)
    return Start(state, found.now, facts, found.notices)


def _end_without_work(
    project: Project, event: Stop, start: Start, said: tuple[str, ...]
) -> Outcome:
    report = Report(start.now.tree)
    decision, after = decide(start.state, Evidence(report, start.facts), Limits())
    _save(project, event, after, start.now)
    worked = not is_idle(start.state, start.facts)
    line = notices.nothing_ran(decision.row, after.checkout, report.tree, worked=worked)
    if decision.row == "idle" and start.state.session.turn.given_findings:
        line = notices.findings_left(after.checkout, event.last_message) or line
    return Outcome(Answer(notices.join(*said, line)), decision, report)


def _job(project: Project, event: Stop, start: Start, options: "Options | None") -> "Job":
    from loopctl.gate.job import Job, Options

    checkout, session = start.state
    policy = project.last_good_policy(checkout)
    project.save(checkout)
    project.ledger.save_session(session)
    # A hand-back needs full runs, and after one timeout any stop may be a hand-back.
    will_block = not reason_not_to_block(session, start.facts, _limits(policy, event))
    alone = _is_alone(project, session)
    options = (options or Options(reuse=alone, environment=event.environment))._replace(
        deadline=event.deadline,
        client=event.client,
        early_red=will_block and not session.turn.timeouts,
        alone=alone,
    )
    return Job(project, checkout, policy, project.memory(), options, session, event.caller.record)


def _check_guard_and_review(job: "Job", now: Snapshot) -> "Judged":
    from loopctl.gate.gather import judge

    judged = judge(job, now)
    return judged._replace(report=judged.report.troubled(job.checkout.policy_error))


def _decide(job: "Job", event: Stop, start: Start, checkout: Checkout, judged: "Judged") -> "Scene":
    from loopctl.report.feedback import Scene

    session = job.project.ledger.session(event.caller.session) or start.state.session
    before = State(
        checkout.record_snapshot(judged.now).reviewed(judged.fixed, judged.asked), session
    )
    evidence = Evidence(judged.report, start.facts, judged.all_due_passed, judged.partial)
    limits = _limits(job.policy, event)
    decision, after = decide(before, evidence, limits)
    scene = Scene(decision, judged.report, job.policy, job.memory, limits, before, after, event)
    if decision.action == "hand back" and decision.row == "red":
        from loopctl.gate import waiving

        return scene._replace(
            can_waive=waiving.would_help(job.project.repo, job.policy, scene.report)
        )
    return scene


def _record(project: Project, scene: "Scene", judged: "Judged") -> None:
    from loopctl.report import summary

    decision, report, (checkout, session) = scene.decision, scene.report, scene.after
    session = session.record_told(caveat.key for caveat in summary.caveats_to_tell(scene))
    _save(project, scene.stop, State(checkout, session), judged.now)
    memory = project.memory().record_report(scene.policy, report, judged.untouched)
    project.remember(memory.advanced() if decision.moves_base else memory)
    entry = Checkpoint("attempt", report.tree, summary.for_log(scene), decision.verdict, session.id)
    retention.checkpoint(project, entry)
    journal.add(project.repo, journal.of_stop(decision, scene.before, report))


def _messages(project: Project, scene: "Scene", said: tuple[str, ...], seconds: float) -> Outcome:
    from loopctl.report import feedback, summary

    action, line = scene.decision.action, summary.for_person(scene)
    reason = feedback.reason(scene, project.repo) if action == "block" else ""
    alert = summary.alert(scene) if action == "hand back" and seconds > LONG_STOP_SECONDS else ""
    answer = Answer(notices.join(*said, line), reason=reason, alert=alert)
    return Outcome(answer, scene.decision, scene.report)


def _save(project: Project, event: Stop, state: State, now: Snapshot) -> None:
    checkout, session = state
    if not session.turn.open:  # another hook can still prolong it, and is then judged from here
        session = session._replace(turn=session.turn.restarted(now, event.caller.record.mark()))
    project.save(checkout)
    project.ledger.save_session(session)


def _used_a_shell(event: Stop, turn: Turn) -> bool:
    """Settings can make even `git log` run a program, which could have edited the policy."""
    calls = event.caller.record.calls(turn.mark)
    return calls is None or any(call.tool == "Bash" for call in calls)


def _is_alone(project: Project, session: Session) -> bool:
    return all(other.id == session.id for other in project.ledger.open_sessions())


def _limits(policy: Policy, event: Stop) -> Limits:
    max_blocks = min(cap for cap in (policy.loop.max_blocks, event.block_cap) if cap is not None)
    return Limits(max_blocks, policy.loop.fresh_after, (policy.review or Reviewer()).max_rounds)
