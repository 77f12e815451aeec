"""The one sequence: snapshot, idle?, checks, guard, review, decide, record, answer.

The hook and `loopctl run` enter at `stop`; `loopctl check` and the MCP server at `check`.
"""

from typing import TYPE_CHECKING, NamedTuple

from loopctl import turns
from loopctl.core.errors import LoopctlError
from loopctl.core.events import Answer, Stop
from loopctl.core.evidence import Report
from loopctl.core.policy import Policy, Reviewer
from loopctl.core.state import Moment, Session, Turn
from loopctl.decide import Decision, Evidence, Limits, State, decide, way_out
from loopctl.ledger import Checkpoint
from loopctl.project import Project
from loopctl.report import notices

if TYPE_CHECKING:
    from loopctl.judge import Job, Judged, Options


class Outcome(NamedTuple):
    answer: Answer
    decision: Decision
    report: Report


def stop(project: Project, event: Stop, options: "Options | None" = None) -> Outcome:
    """With `options` the stop is judged even if it is idle or the gate is paused."""
    said = turns.follow(project, event.caller)
    with project.transaction():
        state, now, early, more = _arrive(project, event, forced=options is not None)
        if early:
            return _end_early(project, event, state, early, now, said + more)
        policy = project.policy(state.checkout)
        project.save(state.checkout)
        project.ledger.save_session(state.session)

    from loopctl.judge import Job, Options
    from loopctl.report import feedback

    limits = _limits(policy, event)
    last_stop = way_out(state.session, event.question, limits) is not None
    options = (options or Options())._replace(deadline=event.deadline, shortcuts=not last_stop)
    job = Job(
        project,
        state.checkout,
        policy,
        project.memory(),
        options,
        state.session,
        event.caller.record,
    )
    judged = _judge_or_explain(job, now)

    with project.transaction():  # reloaded, since other stops may have been recorded meanwhile
        checkout = project.checkout(now, mid_turn=True)._replace(seen=judged.now, undelivered=False)
        checkout = checkout._replace(
            submitted=tuple(f for f in checkout.submitted if f.key not in judged.fixed)
        )
        before = State(checkout, project.ledger.session(state.session.id) or state.session)
        evidence = Evidence(judged.report, question=event.question, covered=judged.covered)
        decision, after = decide(before, evidence, limits)
        memory = project.memory().having_seen(policy, judged.report, judged.untouched)
        if decision.moves_base:
            memory = memory.advanced()
        elif decision.action == "hand back":
            memory = memory.protecting(judged.report)
        project.ledger.save("memory", memory)
        _record(project, event, after, judged.now)
        summary = feedback.summary(decision, judged.report, after.session.turn.blocks)
        project.checkpoint(
            Checkpoint("attempt", judged.now.tree, summary, decision.verdict, state.session.id)
        )

    scene = feedback.Scene(
        decision, judged.report, policy, limits, before.session, after.session, event
    )
    reason = feedback.reason(scene, project.repo) if decision.action == "block" else ""
    notice = notices.join(*said, *more, feedback.notice(scene))
    return Outcome(Answer(notice, reason=reason), decision, judged.report)


def check(project: Project, options: "Options", *, by_agent: bool) -> Report:
    """The gate once, moving neither the base nor a counter.

    An agent chooses its own environment, so its run enters no verdict.
    """
    from loopctl.judge import Job, judge

    with project.transaction():
        checkout, now, _ = turns.view(project, agents=by_agent)
        policy = project.policy(checkout)
        project.save(project.ledger.load("checkout", type(checkout)) or checkout)
    judged = judge(Job(project, checkout, policy, project.memory(), options), now)
    report = judged.report
    with project.transaction():
        if not by_agent:
            project.ledger.save(
                "memory", project.memory().having_seen(policy, report, judged.untouched)
            )
            standing = checkout.judged(report.verdict, report.tree).standing
            project.save(project.checkout(now, mid_turn=False)._replace(standing=standing))
            project.checkpoint(
                Checkpoint("check", report.tree, notices.tally(report), report.verdict)
            )
    return report


def _arrive(
    project: Project, event: Stop, *, forced: bool
) -> tuple[State, Moment, Evidence | None, tuple[str, ...]]:
    """Takes the snapshot. Gives the evidence too if it is already clear that nothing will run."""
    caller, now = event.caller, project.look()
    checkout = project.checkout(now, mid_turn=True)
    session = project.ledger.session(caller.session) or Session(caller.session, Turn(checkout.seen))
    turn = session.turn._replace(open=True, given_goal=session.turn.given_goal or checkout.new_goal)

    owed = forced or turn.held or turn.given_goal or checkout.undelivered
    as_found = _files(turn.start) == _files(now)
    persons = not (owed or as_found or turn.background or caller.record.may_have_written(turn.mark))
    alone = persons and all(other.id == session.id for other in project.ledger.open_sessions())
    checkout, _, said = turns.settle(project, agents=not alone, now=now)

    exempt = event.plan_mode or (checkout.paused and not forced)
    exempt = exempt or checkout.policy is None or bool(checkout.policy_error)
    idle = not owed and (as_found or persons)
    early = Evidence(Report(now.tree), exempt, idle, event.background)
    state = State(
        checkout._replace(new_goal=False), session._replace(turn=turn, process=caller.process)
    )
    return state, now, early if exempt or idle or event.background else None, said


def _files(moment: Moment) -> object:
    return moment.tree, moment.ignore_rules, moment.bar


def _end_early(
    project: Project,
    event: Stop,
    state: State,
    evidence: Evidence,
    now: Moment,
    said: tuple[str, ...],
) -> Outcome:
    decision, after = decide(state, evidence, Limits())
    _record(project, event, after, now)
    line = notices.nothing_ran(decision.row, after.checkout, now.tree, changed=not evidence.idle)
    return Outcome(Answer(notices.join(*said, line)), decision, evidence.report)


def _judge_or_explain(job: "Job", now: Moment) -> "Judged":
    """loopctl's own trouble is never the agent's, and never a pass."""
    from loopctl.judge import Judged, judge

    try:
        with job.project.recovering():
            return judge(job, now)
    except (LoopctlError, OSError) as error:
        return Judged(Report(now.tree, trouble=str(error)), now)


def _record(project: Project, event: Stop, state: State, now: Moment) -> None:
    checkout, session = state
    if not session.turn.open:  # another hook can still prolong it, and is then judged from here
        turn = session.turn._replace(start=now, mark=event.caller.record.mark())
        session = session._replace(turn=turn)
    project.save(checkout)
    project.ledger.save_session(session)


def _limits(policy: Policy, event: Stop) -> Limits:
    max_blocks = min(cap for cap in (policy.loop.max_blocks, event.block_cap) if cap is not None)
    return Limits(max_blocks, policy.loop.fresh_after, (policy.review or Reviewer()).max_rounds)
