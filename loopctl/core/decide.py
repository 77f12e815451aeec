"""What happens at a stop. Pure: the first row that fits decides."""

from typing import Literal

from loopctl.core.checkout import Checkout
from loopctl.core.counter import count
from loopctl.core.evidence import Report, Verdict
from loopctl.core.state import Counter, Session
from loopctl.core.verdict import verdict
from loopctl.system.tuples import NamedTuple

Action = Literal["end", "block", "hand back"]
Situation = Literal[
    "exempt", "idle", "background", "red", "trouble", "flags", "findings", "skipped", "clear"
]
Release = Literal["budget", "question", "timeout", "kept", "dispute", "rounds"]


class State(NamedTuple):
    checkout: Checkout
    session: Session


class Facts(NamedTuple):
    """What is known of a stop before anything has run."""

    changed: bool = True  # the files are not as the turn found them
    only_read: bool = False  # the host's record shows nothing that could have written
    forced: bool = False  # `loopctl run` judges every stop
    plan_mode: bool = False
    background: bool = False  # agents are still running
    question: str | None = None  # what follows `NEEDS INPUT:`


class Evidence(NamedTuple):
    report: Report  # empty if the facts alone decide
    facts: Facts = Facts()
    all_due_passed: bool = True  # no check without a pass has the agent's changes under its paths
    partial: tuple[str, ...] = ()  # checks that were due, and did not run in full


class Limits(NamedTuple):
    max_blocks: int = 8
    fresh_after: int = 2
    max_rounds: int = 2


class Decision(NamedTuple):
    action: Action
    row: Situation
    release: Release | None = None  # why a row that blocks handed back instead
    moves_base: bool = False
    verdict: Verdict | None = None  # None where nothing is recorded
    fresh: bool = False  # the fixes keep failing, so a fresh session would do better


def decide(state: State, evidence: Evidence, limits: Limits) -> tuple[Decision, State]:
    early = row_needing_no_run(state, evidence.facts)
    decision = Decision("end", early) if early else _row(state, evidence, limits)
    release = reason_not_to_block(state.session, evidence.facts, limits)
    if decision.action == "block" and release:
        decision = decision._replace(action="hand back", release=release)
    session = _next_session(state.session, evidence, decision)
    if decision.row in ("red", "findings"):
        decision = decision._replace(fresh=session.counter.failed_fixes >= limits.fresh_after)
    if decision.row in ("exempt", "idle"):
        return decision, State(state.checkout, session)
    checkout = _next_checkout(state, evidence.report, decision)
    decision = decision._replace(verdict=verdict(checkout, evidence.report.tree))
    return decision, State(checkout, session)


def row_needing_no_run(state: State, facts: Facts) -> Situation | None:
    checkout = state.checkout
    if checkout.policy is None or facts.plan_mode or (checkout.paused and not facts.forced):
        return "exempt"
    if is_idle(state, facts):
        return "idle"
    return "background" if facts.background else None


def is_idle(state: State, facts: Facts) -> bool:
    """A turn that did no work, and owes none."""
    checkout, turn = state.checkout, state.session.turn
    if facts.forced or turn.held or turn.given_goal or checkout.undelivered:
        return False
    # A background agent's calls may be missing from the record.
    return not facts.changed or (facts.only_read and not turn.background)


def reason_not_to_block(session: Session, facts: Facts, limits: Limits) -> Release | None:
    """Why this stop cannot be blocked, if it cannot."""
    if session.turn.blocks and facts.question is not None:
        return "question"
    return "budget" if session.turn.blocks >= limits.max_blocks else None


def _row(state: State, evidence: Evidence, limits: Limits) -> Decision:
    report = evidence.report
    ran = {result.status for result in report.results if result.how != "skipped"}
    if report.timed_out and state.session.turn.timeouts:
        return Decision("hand back", "red", "timeout")
    if "failed" in ran:
        return Decision("block", "red")
    if "unverified" in ran:
        return Decision("hand back", "trouble")
    if any(flag.key not in state.checkout.flagged for flag in report.flags):
        return Decision("block", "flags")
    if report.flags:
        return Decision("hand back", "flags", "kept")
    if report.findings:
        return _on_findings(state, report, limits)
    if report.trouble or (report.review and report.review.trouble):
        return Decision("hand back", "trouble")
    if report.verdict != "passed":
        return Decision("end", "skipped", moves_base=evidence.all_due_passed)
    return Decision("end", "clear", moves_base=True)


def _on_findings(state: State, report: Report, limits: Limits) -> Decision:
    rounds = state.checkout.rounds
    all_heard = {finding.key for finding in report.findings} <= {f.key for f in rounds.findings}
    if state.session.turn.held and rounds.tree == report.tree and all_heard:
        return Decision("hand back", "findings", "dispute")
    if rounds.blocks >= limits.max_rounds:
        return Decision("hand back", "findings", "rounds")
    return Decision("block", "findings")


def _next_session(session: Session, evidence: Evidence, decision: Decision) -> Session:
    turn, counter, report = session.turn, session.counter, evidence.report
    unchanged = bool(counter.attempts) and counter.attempts[-1].tree == report.tree
    if decision.row != "idle":
        counter = counter.begun_in(turn)
    if decision.row in ("red", "findings"):
        counter = count(counter, turn, report, evidence.partial)
    elif decision.moves_base:
        counter = Counter()
    if decision.action == "block":
        turn = turn.blocked(decision.row, unchanged=unchanged, timed_out=report.timed_out)
    else:
        turn = turn.waiting() if evidence.facts.background else turn.closed()
    return session._replace(turn=turn, counter=counter)


def _next_checkout(state: State, report: Report, decision: Decision) -> Checkout:
    checkout, blocked = state.checkout, decision.action == "block"
    if decision.row == "background":
        return checkout.judged("unverified", report.tree)
    goals = checkout.goals if report.review and report.review.looked else ()
    checkout = checkout.judged(report.verdict, report.tree, goals).findings_heard()
    if decision.fresh:
        checkout = checkout.with_brief_of(state.session.id)
    if decision.row == "flags" and blocked:
        checkout = checkout.blocked_for_flags(flag.key for flag in report.flags)
    if decision.row == "findings":
        checkout = checkout.after_round(report.tree, report.findings, blocked=blocked)
    if decision.action == "hand back":
        checkout = checkout.handing_back(report.tree, (f.key for f in report.failures))
    return checkout.advanced(report.tree) if decision.moves_base else checkout
