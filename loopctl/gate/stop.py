"""The one sequence: snapshot, idle?, checks, guard, review, decide, record, answer.

The hook and `loopctl run` enter at `stop`; `loopctl check` and the MCP server at `check`.
"""

from typing import TYPE_CHECKING, NamedTuple

from loopctl.core.decide import Decision, Evidence, Limits, State, decide, way_out
from loopctl.core.errors import LoopctlError
from loopctl.core.events import Answer, Stop
from loopctl.core.evidence import Report
from loopctl.core.policy import Policy, Reviewer
from loopctl.core.state import Checkout, Moment, Session, Turn
from loopctl.gate import authorship, retention, turns
from loopctl.gate.project import Project
from loopctl.ledger import Checkpoint
from loopctl.report import notices

if TYPE_CHECKING:
    from loopctl.gate.gather import Job, Judged, Options


class Outcome(NamedTuple):
    answer: Answer
    decision: Decision
    report: Report


class Arrival(NamedTuple):
    """What is known of a stop before anything has run."""

    state: State
    now: Moment
    evidence: Evidence
    notices: tuple[str, ...]


def stop(project: Project, event: Stop, options: "Options | None" = None) -> Outcome:
    """With `options` the stop is judged even if it is idle or the gate is paused."""
    elsewhere = turns.follow(project, event.caller) + turns.left_behind(project, event.caller)
    while True:
        with project.transaction():
            arrival = _arrive(project, event, elsewhere, forced=options is not None)
            if arrival.evidence.exempt or arrival.evidence.idle or arrival.evidence.background:
                return _end_early(project, event, arrival)
            job = _prepare(project, event, arrival, options)
        judged = _judge_or_explain(job, arrival.now)
        with project.transaction():
            # Read again: while the checks ran, other stops were recorded and people could decide.
            checkout = project.checkout(judged.now, mid_turn=True)
            if _terms(checkout) == _terms(job.checkout):
                return _conclude(project, event, arrival, checkout, job.policy, judged)


def _arrive(project: Project, event: Stop, said: tuple[str, ...], *, forced: bool) -> Arrival:
    caller, now = event.caller, project.look()
    checkout = project.checkout(now, mid_turn=True)
    session = project.ledger.session(caller.session) or Session(caller.session, Turn(checkout.seen))
    turn = session.turn._replace(open=True, given_goal=session.turn.given_goal or checkout.new_goal)
    session = session._replace(turn=turn, process=caller.process, scheduled=event.scheduled)

    owed = forced or turn.held or turn.given_goal or checkout.undelivered
    as_found = turn.start.files == now.files
    only_read = not (
        owed or as_found or turn.background or caller.record.may_have_written(turn.mark)
    )
    settled = authorship.settle(
        project, agents=not (only_read and _is_alone(project, session)), now=now
    )

    checkout = settled.checkout._replace(new_goal=False)
    gate_is_off = checkout.policy is None or bool(checkout.policy_error)
    evidence = Evidence(
        Report(now.tree),
        exempt=gate_is_off or event.plan_mode or (checkout.paused and not forced),
        idle=not owed and (as_found or only_read),
        background=event.background,
    )
    return Arrival(State(checkout, session), now, evidence, said + settled.notices)


def _end_early(project: Project, event: Stop, arrival: Arrival) -> Outcome:
    evidence, now = arrival.evidence, arrival.now
    decision, after = decide(arrival.state, evidence, Limits())
    _record(project, event, after, now)
    line = notices.nothing_ran(decision.row, after.checkout, now.tree, changed=not evidence.idle)
    return Outcome(Answer(notices.join(*arrival.notices, line)), decision, evidence.report)


def _prepare(project: Project, event: Stop, arrival: Arrival, options: "Options | None") -> "Job":
    from loopctl.gate.gather import Job, Options

    checkout, session = arrival.state
    policy = project.policy(checkout)
    project.save(checkout)
    project.ledger.save_session(session)
    options = (options or Options())._replace(
        deadline=event.deadline,
        environment=event.environment,
        shortcuts=way_out(session, event.question, _limits(policy, event)) is None,
        alone=_is_alone(project, session),
    )
    return Job(project, checkout, policy, project.memory(), options, session, event.caller.record)


def _judge_or_explain(job: "Job", now: Moment) -> "Judged":
    """loopctl's own trouble is never the agent's, and never a pass."""
    from loopctl.gate.gather import Judged, judge

    try:
        with retention.recovering(job.project):
            return judge(job, now)
    except (LoopctlError, OSError) as error:
        return Judged(Report(now.tree, trouble=str(error)), now)


def _conclude(
    project: Project,
    event: Stop,
    arrival: Arrival,
    checkout: Checkout,
    policy: Policy,
    judged: "Judged",
) -> Outcome:
    from loopctl.report import feedback

    report, limits = judged.report, _limits(policy, event)
    session = project.ledger.session(event.caller.session) or arrival.state.session
    still_open = tuple(f for f in checkout.submitted if f.key not in judged.fixed)
    checkout = checkout._replace(seen=judged.now, submitted=still_open, undelivered=False)
    evidence = Evidence(report, question=event.question, covered=judged.covered)
    decision, after = decide(State(checkout, session), evidence, limits)

    _record(project, event, after, judged.now)
    memory = project.memory().having_seen(policy, report, judged.untouched)
    project.remember(memory.advanced() if decision.moves_base else memory)
    summary = feedback.summary(decision, report, after.session.turn.blocks)
    retention.checkpoint(
        project, Checkpoint("attempt", report.tree, summary, decision.verdict, session.id)
    )

    had_goal = bool(checkout.goals)
    scene = feedback.Scene(
        decision, report, policy, limits, session, after.session, event, had_goal
    )
    reason = feedback.reason(scene, project.repo) if decision.action == "block" else ""
    notice = notices.join(*arrival.notices, feedback.notice(scene))
    return Outcome(Answer(notice, reason=reason), decision, report)


def _record(project: Project, event: Stop, state: State, now: Moment) -> None:
    checkout, session = state
    if not session.turn.open:  # another hook can still prolong it, and is then judged from here
        turn = session.turn._replace(start=now, mark=event.caller.record.mark())
        session = session._replace(turn=turn)
    project.save(checkout)
    project.ledger.save_session(session)


def _terms(checkout: Checkout) -> object:
    """What the work is judged by. Evidence that was gathered under other terms is void."""
    return (
        checkout.policy,
        checkout.bar,
        checkout.paused,
        checkout.goals,
        checkout.submitted,
        checkout.accepted,
    )


def _is_alone(project: Project, session: Session) -> bool:
    return all(other.id == session.id for other in project.ledger.open_sessions())


def _limits(policy: Policy, event: Stop) -> Limits:
    max_blocks = min(cap for cap in (policy.loop.max_blocks, event.block_cap) if cap is not None)
    return Limits(max_blocks, policy.loop.fresh_after, (policy.review or Reviewer()).max_rounds)
