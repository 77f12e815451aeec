"""The gate's questions to a model: did the person ask for this, and is the change correct?"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from loopctl.core.caveats import asked_for
from loopctl.core.checkout import Checkout
from loopctl.core.decide import Evidence
from loopctl.core.errors import LoopctlError
from loopctl.core.evidence import Finding, Review
from loopctl.core.policy import Reviewer
from loopctl.core.state import Session
from loopctl.gate.job import Job
from loopctl.ledger import running

if TYPE_CHECKING:
    from loopctl.review.inquiry import Inquiry
    from loopctl.review.prover import Prover
    from loopctl.review.request import Subject


def excuse_flags(job: Job, evidence: Evidence) -> None:
    """A flag on a change that the person asked for becomes a caveat. An outage excuses nothing."""
    asked = evidence.asked = dict(job.checkout.asked)
    new = [flag for flag in evidence.flags if flag.key not in (*asked, *job.checkout.flagged)]
    reviewer = _reviewer(job) if new and evidence.green else None
    if reviewer and reviewer.request and job.checkout.prompts:
        from loopctl.review import excuses

        with _inquiry(job, evidence, reviewer) as inquiry, suppress(LoopctlError):
            asked |= excuses.asked(inquiry, new)
    evidence.caveats += tuple(asked_for(f, asked[f.key]) for f in evidence.flags if f.key in asked)
    evidence.flags = tuple(flag for flag in evidence.flags if flag.key not in asked)


def review_change(job: Job, evidence: Evidence) -> None:
    checkout, last = job.checkout, job.memory.report
    new_flag = any(flag.key not in checkout.flagged for flag in evidence.flags)
    if not evidence.green or (job.session and new_flag):
        return  # this stop blocks anyway, so skip the review
    reviewer = _reviewer(job)
    said = last.review if last and last.tree == evidence.now.tree else None  # of these very files
    if said and not job.options.review:
        evidence.review = said._replace(usage=())
    elif reviewer or checkout.submitted or checkout.open_findings:
        from loopctl.review.prover import Prover

        environ = job.options.environment() if job.options.environment else os.environ
        with (
            _inquiry(job, evidence, reviewer or job.policy.review or Reviewer()) as inquiry,
            Prover(inquiry, job.policy.checks, environ) as prover,
        ):
            _judge(job, evidence, inquiry, prover, may_ask=bool(reviewer))
        if found := evidence.report.findings:
            _add(evidence, Review(criteria=inquiry.request.criteria))
        if said and any(finding.proof for finding in found):
            _add(evidence, Review(looked=said.looked, proving=said.proving))


def _judge(
    job: Job, evidence: Evidence, inquiry: "Inquiry", prover: "Prover", *, may_ask: bool
) -> None:
    """Open proofs, the reviewer, open findings, the prover. Each waits for a clear result."""
    from loopctl.review import anchoring, pipeline

    checkout, subject, progress = job.checkout, inquiry.subject, job.options.progress

    def is_accepted(finding: Finding) -> bool:
        is_known = finding.spot in checkout.accepted_spots
        return finding.key in checkout.accepted or (
            is_known and anchoring.is_in_base(finding, subject)
        )

    def is_clear_with(found: Review) -> bool:
        findings = tuple(finding for finding in found.findings if not is_accepted(finding))
        evidence.fixed |= _keys(found.findings) - _keys(findings)
        review = _add(evidence, found._replace(findings=findings))
        return not (review.findings or review.trouble)

    proofs = [f for f in (*checkout.submitted, *checkout.open_findings) if f.proof]
    rerun, stale = prover.rerun(proofs)
    evidence.fixed = _keys(proofs) - _keys(rerun.findings) - _keys(stale)
    if not is_clear_with(rerun):
        return
    if may_ask:
        progress("review", None)
        is_clear_with(pipeline.review(inquiry, checkout.rounds))
    if not is_clear_with(Review(_still_open(checkout, evidence, inquiry, may_ask=may_ask))):
        return
    if may_ask and (inquiry.reviewer.prove or stale):
        progress("review: the prover", None)
        message = prover.message(evidence.coverage.unrun if evidence.coverage else {}, stale)
        proved = prover.prove(message, lambda step: progress(f"review: the prover, {step}", None))
        evidence.fixed |= frozenset() if proved.trouble else _keys(stale)
        is_clear_with(proved)
    else:
        is_clear_with(Review(stale))  # with no model to ask, they stay open


def _still_open(
    checkout: Checkout, evidence: Evidence, inquiry: "Inquiry", *, may_ask: bool
) -> tuple[Finding, ...]:
    """A finding stays open until its line is gone, or a refuting call clears it."""
    from loopctl.review.pipeline import recheck

    said = evidence.review or Review()
    own = checkout.open_findings if said.looked or not may_ask else ()
    due = [f for f in own if not f.proof and f.key not in _keys(said.findings)]
    submitted = tuple(finding for finding in checkout.submitted if not finding.proof)
    fresh = submitted if evidence.now.tree == checkout.submitted_on else ()
    due += () if fresh else submitted
    still = (*recheck(inquiry, due, may_ask=may_ask), *fresh)
    claims = {f.claim for f in still if f.submitted}  # a rename changes a key, never this
    evidence.fixed |= _keys(due) - {f.key for f in submitted if f.claim in claims}
    return still


def _reviewer(job: Job) -> Reviewer | None:
    """Without a [review] table there is one only for a goal, or for `check --review`."""
    wanted = job.policy.review or job.checkout.goals or not job.session
    if not wanted or not job.options.review:
        return None
    from loopctl.review import backends

    return backends.choose(job.policy.review or Reviewer(), job.options.client)


@contextmanager
def _inquiry(job: Job, evidence: Evidence, reviewer: Reviewer) -> Iterator["Inquiry"]:
    """What it pays for enters the evidence, however it ends."""
    from loopctl.review.inputs import policy_criteria
    from loopctl.review.inquiry import Inquiry
    from loopctl.review.request import Subject

    files, task = job.change(evidence.now), job.options.task
    goals = (*job.checkout.goals, *([task] if task and job.policy.review else []))
    subject = Subject(*files, (*policy_criteria(reviewer, *files), *goals), has_goal=bool(goals))
    if reviewer.request:
        sessions = [job.session] if job.session else job.project.ledger.sessions()
        subject = with_prompts(subject, job.checkout, sessions)
    inquiry = Inquiry(subject, reviewer, job.options.deadline, job.project.ledger)
    try:
        with running.announced(files.repo.home, "review"):
            yield inquiry
    finally:
        if inquiry.usage:
            _add(evidence, Review(usage=inquiry.usage))


def with_prompts(subject: "Subject", checkout: Checkout, sessions: Sequence[Session]) -> "Subject":
    """The earlier ones are those of the first of `sessions`."""
    earlier = (
        text for each in sessions[:1] for text in each.prompts if text not in checkout.prompts
    )
    return subject._replace(requests=checkout.prompts, earlier=tuple(earlier))


def _add(evidence: Evidence, found: Review) -> Review:
    evidence.review = (evidence.review or Review()).joined(found)
    return evidence.review


def _keys(findings: Sequence[Finding]) -> frozenset[str]:
    return frozenset(finding.key for finding in findings)
