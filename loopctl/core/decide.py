"""What happens at a stop. Pure: the event and the evidence go in, and a decision comes out."""

from typing import Literal

from loopctl.core.checkout import Checkout
from loopctl.core.counter import count
from loopctl.core.coverage import Coverage
from loopctl.core.events import Stop
from loopctl.core.evidence import Caveat, Flag, NewTest, Report, Result, Review, Verdict
from loopctl.core.memory import Memory
from loopctl.core.policy import Policy, Reviewer
from loopctl.core.state import Counter, Session, Snapshot, latest
from loopctl.core.verdict import verdict
from loopctl.system.tuples import NamedTuple

Action = Literal["end", "block", "hand back"]
Situation = Literal[
    "exempt", "idle", "background", "tests first", "older", "red", "trouble", "flags", "findings",
    "set aside", "skipped", "clear",
]  # fmt: skip
Release = Literal["budget", "question", "timeout", "kept", "dispute", "rounds", "idle"]

KEPT_SET_ASIDE = 2000

_BLOCKING = ("older", "red", "flags", "findings")


class State(NamedTuple):
    checkout: Checkout
    session: Session


KEPT_NEW_TESTS = 200


class Evidence:
    """What is known of the files. Each step in `gate/gather.py` fills in its part."""

    def __init__(self, now: Snapshot) -> None:
        self.now = now
        self.changed = True  # the files are not as the turn found them
        self.only_read = False  # the host's record shows nothing that could have written
        self.forced = False  # `loopctl run` judges every stop
        self.earlier = Memory()  # what was known before these steps

        self.checked = False  # every check has its result
        self.base = ""  # the tree that the change is measured from
        self.results: tuple[Result, ...] = ()
        self.untouched: frozenset[str] = frozenset()  # checks whose paths the agent left alone
        self.partial: tuple[str, ...] = ()  # checks that were due, and did not run in full
        self.can_waive = False  # `accept --failures` would turn this red green
        self.set_aside: tuple[str, ...] = ()  # digests of the older failures that it left alone
        self.red_on_request = False  # only new tests fail, and the person asked for that

        self.flags: tuple[Flag, ...] = ()
        self.asked: dict[str, str] = {}  # by a flag's key, the words that asked for it
        self.caveats: tuple[Caveat, ...] = ()
        self.coverage: Coverage | None = None
        self.unmeasured = ""
        self.added_tests: tuple[NewTest, ...] = ()
        self.only_tests = False  # nothing else has changed since the base

        self.review: Review | None = None
        self.fixed: frozenset[str] = frozenset()  # keys of open findings that no longer hold
        self.trouble = ""

    @property
    def green(self) -> bool:
        """Whether no check or rule has anything against the agent's work."""
        return self.checked and all(
            result.status == "passed"
            or result.set_aside
            or (result.how == "skipped" and result.check in self.untouched)
            for result in self.results
        )

    @property
    def report(self) -> Report:
        return Report(
            self.now.tree,
            self.results,
            self.flags,
            self.review,
            self.trouble,
            caveats=self.caveats,
            coverage=self.coverage,
            unmeasured=self.unmeasured,
            base=self.base,
            new_tests=len(self.added_tests),
            added_tests=self.added_tests[:KEPT_NEW_TESTS],
        )

    def add_trouble(self, cause: str) -> None:
        self.trouble = self.report.troubled(cause).trouble


class Decision(NamedTuple):
    """What a stop comes to, and what that rests on."""

    action: Action
    row: Situation
    release: Release | None  # why a row that blocks handed back instead
    stop: Stop
    evidence: Evidence
    policy: Policy
    before: State
    after: State

    @property
    def report(self) -> Report:
        return self.evidence.report

    @property
    def verdict(self) -> Verdict | None:
        """None where nothing is recorded."""
        if self.row in ("exempt", "idle"):
            return None
        return verdict(self.after.checkout, self.evidence.now.tree)

    @property
    def moves_base(self) -> bool:
        if self.row == "set aside":  # unless a failure of the agent's could hide behind those
            return self.evidence.green and self.evidence.can_waive
        return self.row in ("skipped", "clear") and self.evidence.green

    @property
    def fresh(self) -> bool:
        """Whether the fixes keep failing, so that a fresh session would do better."""
        stuck = self.after.session.counter.failed_fixes >= self.policy.loop.fresh_after
        return stuck and self.row in ("red", "findings")

    @property
    def blocks(self) -> int:
        return self.after.session.turn.blocks

    @property
    def max_blocks(self) -> int:
        return _max_blocks(self.stop, self.policy)


def decide(stop: Stop, before: State, evidence: Evidence, policy: Policy) -> Decision:
    row = row_needing_no_run(stop, before, evidence) or _row(before, evidence)
    action: Action = "hand back" if row in ("tests first", "trouble") else "end"
    release = None
    if row in _BLOCKING:
        release = _blocked_enough(row, before, evidence, policy)
        release = release or reason_not_to_block(stop, before.session, policy)
        action = "hand back" if release else "block"
    decision = Decision(action, row, release, stop, evidence, policy, before, after=before)
    decision = decision._replace(after=State(before.checkout, _next_session(decision)))
    return decision._replace(after=State(_next_checkout(decision), decision.after.session))


def row_needing_no_run(stop: Stop, state: State, evidence: Evidence) -> Situation | None:
    checkout = state.checkout
    if checkout.policy is None or stop.plan_mode or (checkout.paused and not evidence.forced):
        return "exempt"
    if is_idle(state, evidence) and not checkout.awaits_machine(evidence.now.tree):
        return "idle"
    return "background" if stop.background else None


def is_idle(state: State, evidence: Evidence) -> bool:
    """A turn that did no work, and owes none."""
    if evidence.forced or owes_work(state):
        return False
    # A background agent's calls may be missing from the record.
    return not evidence.changed or (evidence.only_read and not state.session.turn.background)


def owes_work(state: State) -> bool:
    turn = state.session.turn
    return turn.held or turn.given_goal or state.checkout.undelivered


def reason_not_to_block(stop: Stop, session: Session, policy: Policy) -> Release | None:
    if session.turn.blocks and stop.question is not None:
        return "question"
    return "budget" if session.turn.blocks >= _max_blocks(stop, policy) else None


def _max_blocks(stop: Stop, policy: Policy) -> int:
    return min(cap for cap in (policy.loop.max_blocks, stop.block_cap) if cap is not None)


def _row(state: State, evidence: Evidence) -> Situation:
    """The first that fits."""
    report = evidence.report
    ran = [result for result in report.results if result.how != "skipped"]
    if red := [result for result in ran if result.status == "failed" and not result.set_aside]:
        if evidence.red_on_request:
            return "flags" if report.flags else "tests first"
        if state.session.turn.told_older or not all(result.only_older for result in red):
            return "red"
        # The agent must be free to mend a flag without taking on the older failures.
        return "flags" if _has_new_flag(state, report) else "older"
    if any(result.status == "unverified" for result in ran):
        return "trouble"
    if report.flags:
        return "flags"
    if report.findings:
        return "findings"
    if report.trouble or (report.review and report.review.trouble):
        return "trouble"
    if any(result.set_aside for result in ran):
        return "set aside"
    return "clear" if report.verdict == "passed" else "skipped"


def _has_new_flag(state: State, report: Report) -> bool:
    return any(flag.key not in state.checkout.flagged for flag in report.flags)


def _blocked_enough(
    row: Situation, state: State, evidence: Evidence, policy: Policy
) -> Release | None:
    """Why another block for the same thing would not help."""
    report, turn, rounds = evidence.report, state.session.turn, state.checkout.rounds
    if is_idle(state, evidence):
        return "idle"
    if row in ("older", "red"):
        return "timeout" if report.timed_out and turn.timeouts else None
    if row == "flags":
        return None if _has_new_flag(state, report) else "kept"
    all_heard = {finding.key for finding in report.findings} <= {f.key for f in rounds.findings}
    if turn.held and rounds.tree == report.tree and all_heard:
        return "dispute"
    spent = rounds.blocks >= (policy.review or Reviewer()).max_rounds
    return "rounds" if spent and _is_a_round(state.checkout, report) else None


def _is_a_round(checkout: Checkout, report: Report) -> bool:
    """A proof that the agent has heard of is a check, so it uses up no round of review."""
    heard = {finding.key for finding in checkout.rounds.findings}
    return not all(finding.proof and finding.key in heard for finding in report.findings)


def _next_session(decision: Decision) -> Session:
    session, report = decision.before.session, decision.report
    turn, counter = session.turn, session.counter
    if decision.evidence.set_aside:
        turn = turn.past_older()
    if decision.row != "idle":
        counter = counter.begun_in(turn)
    if decision.row in ("older", "red", "findings"):
        counter = count(counter, turn, report, decision.evidence.partial)
    elif decision.moves_base or decision.row == "set aside":
        counter = Counter()
    if decision.action == "block":
        turn = turn.blocked(decision.row, timed_out=report.timed_out)
    else:
        turn = turn.waiting() if decision.stop.background else turn.closed()
    set_aside = latest(KEPT_SET_ASIDE, *session.set_aside, *decision.evidence.set_aside)
    return session._replace(turn=turn, counter=counter, set_aside=set_aside)


def _next_checkout(decision: Decision) -> Checkout:
    checkout, report = decision.before.checkout, decision.report
    blocked = decision.action == "block"
    if decision.row in ("exempt", "idle"):
        return checkout
    if decision.row == "background":
        return checkout.judged("unverified", report.tree)
    goals = checkout.goals if report.review and report.review.looked else ()
    checkout = checkout.judged(report.verdict, report.tree, goals, report.results).findings_heard()
    if decision.fresh:
        checkout = checkout.with_brief_of(decision.before.session.id)
    if decision.row == "flags" and blocked:
        checkout = checkout.blocked_for_flags(flag.key for flag in report.flags)
    if decision.row == "findings":
        counts = blocked and _is_a_round(checkout, report)
        checkout = checkout.after_round(report.tree, report.findings, blocked=counts)
    if decision.action == "hand back":
        if decision.evidence.only_tests and not report.flags:
            # A test that was written first is protected as it was last mended.
            checkout = checkout.carrying(checkout.base, handed_back={})
        checkout = checkout.handing_back(report.tree, (f.key for f in report.failures))
    return checkout.advanced(report.tree) if decision.moves_base else checkout
