"""What happens at a stop. Pure: the first row that fits decides."""

from typing import Literal, NamedTuple

from loopctl.core.counter import count
from loopctl.core.evidence import Report, Verdict
from loopctl.core.state import Checkout, Counter, Rounds, Session

Action = Literal["end", "block", "hand back"]
Situation = Literal[
    "exempt", "idle", "background", "red", "trouble", "flags", "findings", "skipped", "clear"
]
Release = Literal["budget", "question", "kept", "dispute", "rounds"]


class State(NamedTuple):
    checkout: Checkout
    session: Session


class Evidence(NamedTuple):
    report: Report  # empty if one of the next three is true
    exempt: bool = False  # plan mode, or paused
    idle: bool = False
    background: bool = False
    question: str | None = None  # what follows `NEEDS INPUT:`
    covered: bool = True  # no check without a pass has the agent's changes under its paths


class Limits(NamedTuple):
    max_blocks: int = 8
    fresh_after: int = 2
    max_rounds: int = 2


class Decision(NamedTuple):
    action: Action
    row: Situation
    verdict: Verdict | None = None  # None records nothing
    release: Release | None = None  # why a row that blocks handed back instead
    fresh: bool = False  # the fixes keep failing, so a fresh session would do better
    moves_base: bool = False


def decide(state: State, evidence: Evidence, limits: Limits) -> tuple[Decision, State]:
    decision = _row(state, evidence, limits)
    if decision.action == "block" and (
        release := way_out(state.session, evidence.question, limits)
    ):
        decision = decision._replace(action="hand back", release=release)
    session = _next_session(state.session, evidence, decision)
    if decision.row in ("red", "findings"):
        decision = decision._replace(fresh=session.counter.failed_fixes >= limits.fresh_after)
    return decision, State(_next_checkout(state, evidence, decision), session)


def way_out(session: Session, question: str | None, limits: Limits) -> Release | None:
    """Why this stop cannot be blocked, if it cannot."""
    if session.turn.blocks and question is not None:
        return "question"
    return "budget" if session.turn.blocks >= limits.max_blocks else None


def _row(state: State, evidence: Evidence, limits: Limits) -> Decision:
    report, rounds = evidence.report, state.checkout.rounds
    ran = {result.status for result in report.results if result.how != "skipped"}
    if evidence.exempt:
        return Decision("end", "exempt")
    if evidence.idle:
        return Decision("end", "idle")
    if evidence.background:
        return Decision("end", "background", "unverified")
    if "failed" in ran:
        return Decision("block", "red", "failed")
    if "unverified" in ran or report.trouble:
        return Decision("hand back", "trouble", "unverified")
    if any(flag.key not in state.checkout.flagged for flag in report.flags):
        return Decision("block", "flags", "unverified")
    if report.flags:
        return Decision("hand back", "flags", "unverified", "kept")
    if report.review and report.review.trouble and not report.findings:
        return Decision("hand back", "trouble", "unverified")
    if report.findings:
        heard = {finding.key for finding in report.findings} <= {f.key for f in rounds.findings}
        if state.session.turn.held and rounds.tree == report.tree and heard:
            return Decision("hand back", "findings", "failed", "dispute")
        if rounds.blocks >= limits.max_rounds:
            return Decision("hand back", "findings", "failed", "rounds")
        return Decision("block", "findings", "failed")
    if report.verdict != "passed":
        return Decision("end", "skipped", report.verdict, moves_base=evidence.covered)
    return Decision("end", "clear", "passed", moves_base=True)


def _next_session(session: Session, evidence: Evidence, decision: Decision) -> Session:
    turn, counter = session.turn, session.counter
    unchanged = bool(counter.attempts) and counter.attempts[-1].tree == evidence.report.tree
    if decision.row != "idle" and counter.mark is None:
        counter = counter._replace(mark=turn.mark)
    if decision.row in ("red", "findings"):
        counter = count(counter, turn, evidence.report)
    elif decision.moves_base:
        counter = Counter()
    if decision.action == "block":
        repeats = turn.repeats + 1 if turn.held and unchanged else 0
        turn = turn._replace(open=True, held=True, blocks=turn.blocks + 1, repeats=repeats)
    elif evidence.background:
        turn = turn._replace(open=True)  # its work is checked at its next stop
    else:
        turn = turn._replace(open=False, held=False, given_goal=False)
    return session._replace(turn=turn._replace(background=evidence.background), counter=counter)


def _next_checkout(state: State, evidence: Evidence, decision: Decision) -> Checkout:
    checkout, report, blocked = state.checkout, evidence.report, decision.action == "block"
    if decision.verdict:
        checkout = checkout.judged(decision.verdict, report.tree)
    if decision.fresh:
        checkout = checkout._replace(stuck=state.session.id)
    if decision.row == "flags" and blocked:
        keys = {*checkout.flagged, *(flag.key for flag in report.flags)}
        checkout = checkout._replace(flagged=tuple(sorted(keys)))
    if decision.action == "hand back":  # a test is protected as it was when it was first left red
        protected = {key for keys in checkout.handed_back.values() for key in keys}
        if red := tuple(failure.key for failure in report.failures if failure.key not in protected):
            red += checkout.handed_back.get(report.tree, ())
            checkout = checkout._replace(handed_back=checkout.handed_back | {report.tree: red})
    if decision.row == "findings":
        known = {finding.key: finding for finding in (*checkout.rounds.findings, *report.findings)}
        rounds = Rounds(checkout.rounds.blocks + blocked, report.tree, tuple(known.values()))
        checkout = checkout._replace(rounds=rounds)
    if decision.moves_base:
        checkout = checkout.advanced(report.tree)._replace(goals=())
    return checkout
