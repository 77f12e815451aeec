"""The gate's two questions to a model: did the person ask for this, and is the change correct?"""

from typing import TYPE_CHECKING

from loopctl.checks.select import Files
from loopctl.core.caveats import asked_for
from loopctl.core.decide import Evidence
from loopctl.core.evidence import Review
from loopctl.core.policy import Reviewer
from loopctl.gate.job import Job
from loopctl.ledger import running

if TYPE_CHECKING:
    from loopctl.review import Subject


def excuse_flags(job: Job, evidence: Evidence) -> None:
    """A flag on a change that the person asked for becomes a caveat."""
    asked = evidence.asked = dict(job.checkout.asked)
    new = [flag for flag in evidence.flags if flag.key not in (*asked, *job.checkout.flagged)]
    reviewer = _reviewer(job) if new and evidence.green else None
    if reviewer and reviewer.request and job.checkout.prompts:
        from loopctl import review

        with running.announced(job.project.repo.home, "review"):
            excuses = review.asked(
                _subject(job, job.change(evidence.now), reviewer),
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
    """The review, with those of a second session's findings that are still open."""
    checkout, last = job.checkout, job.memory.report
    new_flag = any(flag.key not in checkout.flagged for flag in evidence.flags)
    if not evidence.green or (job.session and new_flag):
        return  # this stop blocks anyway, so skip the review
    files, reviewer = job.change(evidence.now), _reviewer(job)
    if reviewer:
        found = _review(job, files, reviewer)
    elif not job.options.review and last and last.tree == files.tree and last.review:
        evidence.review = last.review._replace(usage=())  # it was said of these very files
        return
    elif checkout.submitted:
        found = Review()
    else:
        return
    still = _recheck(job, files, reviewer)
    findings = {f.key: f for f in (*found.findings, *still.findings)}
    paid = evidence.review.usage if evidence.review else ()
    evidence.review = found._replace(
        findings=tuple(f for key, f in findings.items() if key not in checkout.accepted),
        usage=(*paid, *found.usage, *still.usage),
    )
    claims = {finding.claim for finding in still.findings}  # a rename changes a key, never this
    evidence.fixed = frozenset(f.key for f in checkout.submitted if f.claim not in claims)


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


def _subject(job: Job, files: Files, reviewer: Reviewer | None) -> "Subject":
    from loopctl.review import Subject

    criteria = (*(reviewer.criteria if reviewer else ()), *_goals(job))
    requests = job.checkout.prompts if reviewer and reviewer.request else ()
    return Subject(*files, criteria, requests)


def _review(job: Job, files: Files, reviewer: Reviewer) -> Review:
    from loopctl import review

    rounds = job.checkout.rounds
    job.options.progress("review", None)
    with running.announced(files.repo.home, "review"):
        return review.review(
            _subject(job, files, reviewer),
            reviewer,
            deadline=job.options.deadline,
            cache=job.project.ledger,
            earlier=review.Earlier(rounds.tree, rounds.findings) if rounds.blocks else None,
            has_goal=bool(_goals(job)),
        )


def _recheck(job: Job, files: Files, reviewer: Reviewer | None) -> Review:
    submitted = job.checkout.submitted
    if not submitted or files.tree == job.checkout.submitted_on:
        return Review(submitted)
    from loopctl import review

    subject, cache = _subject(job, files, reviewer), job.project.ledger
    return review.recheck(subject, submitted, reviewer, deadline=job.options.deadline, cache=cache)
