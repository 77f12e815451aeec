"""The gate's questions to a model: did the person ask for this, and is the change correct?"""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import cache
from typing import TYPE_CHECKING

from loopctl.core.caveats import asked_for
from loopctl.core.checkout import Checkout
from loopctl.core.decide import Evidence
from loopctl.core.evidence import Finding, Review
from loopctl.core.policy import Reviewer
from loopctl.core.state import Session
from loopctl.gate.job import Job
from loopctl.gate.project import Project
from loopctl.ledger import running

if TYPE_CHECKING:
    from loopctl.review import Subject
    from loopctl.review.prover import Prover


def excuse_flags(job: Job, evidence: Evidence) -> None:
    """A flag on a change that the person asked for becomes a caveat."""
    asked = evidence.asked = dict(job.checkout.asked)
    new = [flag for flag in evidence.flags if flag.key not in (*asked, *job.checkout.flagged)]
    reviewer = _reviewer(job) if new and evidence.green else None
    if reviewer and reviewer.request and job.checkout.prompts:
        from loopctl import review

        with running.announced(job.project.repo.home, "review"):
            excuses = review.asked(
                _subject(job, evidence, reviewer),
                new,
                job.checkout.prompts,
                reviewer,
                deadline=job.options.deadline,
                cache=job.project.ledger,
            )
        asked |= excuses.quotes
        evidence.review = Review(usage=excuses.usage) if excuses.usage else None
    evidence.caveats += tuple(asked_for(f, asked[f.key]) for f in evidence.flags if f.key in asked)
    evidence.flags = tuple(flag for flag in evidence.flags if flag.key not in asked)


def review_change(job: Job, evidence: Evidence) -> None:
    """Open proofs, the reviewer, then the prover. Each waits until those before it are clear."""
    checkout, last = job.checkout, job.memory.report
    new_flag = any(flag.key not in checkout.flagged for flag in evidence.flags)
    if not evidence.green or (job.session and new_flag):
        return  # this stop blocks anyway, so skip the review
    reviewer = _reviewer(job)
    of_these_files = last.review if last and last.tree == evidence.now.tree else None
    if of_these_files and not job.options.review:
        evidence.review = of_these_files._replace(usage=())
        return
    proofs = [f for f in (*checkout.submitted, *checkout.open_findings) if f.proof]
    if not (reviewer or proofs or checkout.submitted):
        return
    subject = _subject(job, evidence, reviewer)

    def add(found: Review) -> bool:
        """Whether all is still clear."""
        unaccepted = tuple(f for f in found.findings if not _is_accepted(f, job, subject))
        evidence.review = (evidence.review or Review()).joined(found._replace(findings=unaccepted))
        return not (evidence.review.findings or evidence.review.trouble)

    with ExitStack() as stack:
        prover = cache(lambda: stack.enter_context(_prover(job, subject, reviewer)))
        stale: tuple[Finding, ...] = ()
        if proofs:
            with _running(job, "review: open proofs"):
                rerun, stale = prover().rerun(proofs)
            evidence.fixed = _keys(proofs) - _keys(rerun.findings) - _keys(stale)
            if rerun.findings and of_these_files:  # what the models said of them still stands
                add(Review(looked=of_these_files.looked, proving=of_these_files.proving))
            if not add(rerun):
                return
        if reviewer:
            add(_review(job, subject, reviewer))
        if not add(_recheck(job, evidence, subject, reviewer)):
            return
        if reviewer and (reviewer.prove or stale):
            add(proved := _prove(job, evidence, prover(), stale))
            evidence.fixed |= _keys(stale) if proved.proving else frozenset()
        else:
            add(Review(stale))  # with no model to ask, they stay open


def _reviewer(job: Job) -> Reviewer | None:
    """Without a [review] table there is one only for a goal, or for `check --review`."""
    wanted = job.policy.review or job.checkout.goals or not job.session
    if not wanted or not job.options.review:
        return None
    from loopctl.review import backends

    return backends.choose(job.policy.review or Reviewer(), job.options.client)


def _goals(job: Job) -> tuple[str, ...]:
    task = job.options.task
    return (*job.checkout.goals, *([task] if task and job.policy.review else []))


def _subject(job: Job, evidence: Evidence, reviewer: Reviewer | None) -> "Subject":
    from loopctl import review

    files = job.change(evidence.now)
    criteria = review.policy_criteria(reviewer, *files) if reviewer else ()
    subject = review.Subject(*files, (*criteria, *_goals(job)))
    if not reviewer or not reviewer.request:
        return subject
    return with_prompts(subject, job.project, job.checkout, job.session)


def with_prompts(
    subject: "Subject", project: Project, checkout: Checkout, session: Session | None = None
) -> "Subject":
    """Outside a stop, the earlier ones are those of the latest session."""
    sessions = [session] if session else project.ledger.sessions()[:1]
    earlier = tuple(text for s in sessions for text in s.prompts if text not in checkout.prompts)
    return subject._replace(requests=checkout.prompts, earlier=earlier)


def _is_accepted(finding: Finding, job: Job, subject: "Subject") -> bool:
    from loopctl.review import is_in_base

    if finding.key in job.checkout.accepted:
        return True
    return finding.spot in job.checkout.accepted_spots and is_in_base(finding, subject)


def _review(job: Job, subject: "Subject", reviewer: Reviewer) -> Review:
    from loopctl import review

    rounds = job.checkout.rounds
    with _running(job, "review"):
        return review.review(
            subject,
            reviewer,
            deadline=job.options.deadline,
            cache=job.project.ledger,
            earlier=review.Earlier(rounds.tree, rounds.findings) if rounds.blocks else None,
            has_goal=bool(_goals(job)),
        )


def _recheck(job: Job, evidence: Evidence, subject: "Subject", reviewer: Reviewer | None) -> Review:
    """A finding stays open until its line is gone, or a refuting call clears it."""
    from loopctl.review import recheck

    checkout, said = job.checkout, evidence.review or Review()
    own = checkout.open_findings if said.looked else ()
    due = [f for f in own if not f.proof and f.key not in _keys(said.findings)]
    submitted = tuple(finding for finding in checkout.submitted if not finding.proof)
    fresh = submitted if subject.tree == checkout.submitted_on else ()
    due += () if fresh else submitted
    still = recheck(subject, due, reviewer, deadline=job.options.deadline, cache=job.project.ledger)
    still = still.joined(Review(fresh))
    claims = {f.claim for f in still.findings if f.submitted}  # a rename changes a key, never this
    evidence.fixed |= _keys(due) - {f.key for f in submitted if f.claim in claims}
    return still


def _prover(job: Job, subject: "Subject", reviewer: Reviewer | None) -> "Prover":
    from loopctl.review.prover import Prover

    settings, options = reviewer or job.policy.review or Reviewer(), job.options
    environ = options.environment() if options.environment else os.environ
    return Prover(subject, settings, job.policy.checks, deadline=options.deadline, environ=environ)


def _prove(job: Job, evidence: Evidence, prover: "Prover", stale: Sequence[Finding]) -> Review:
    with _running(job, "review: the prover"):
        return prover.prove(
            cache=job.project.ledger,
            has_goal=bool(_goals(job)),
            unrun=evidence.coverage and evidence.coverage.unrun,
            stale=stale,
            progress=lambda step: job.options.progress(f"review: the prover, {step}", None),
        )


def _running(job: Job, name: str) -> AbstractContextManager[None]:
    job.options.progress(name, None)
    return running.announced(job.project.repo.home, name)


def _keys(findings: Sequence[Finding]) -> frozenset[str]:
    return frozenset(finding.key for finding in findings)
