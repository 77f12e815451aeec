"""The gate's two questions to a model: did the person ask for this, and is the change correct?"""

from typing import TYPE_CHECKING

from loopctl.checks.select import Files
from loopctl.core.caveats import asked_for
from loopctl.core.evidence import Caveat, Review
from loopctl.core.policy import Reviewer
from loopctl.gate.job import Job, Judged
from loopctl.ledger import running

if TYPE_CHECKING:
    from loopctl.review import Subject


def with_excuses(job: Job, files: Files, judged: Judged, noted: list[Caveat]) -> Judged:
    """A flag on a change that the person asked for becomes a caveat."""
    report, reviewer, asked = judged.report, _reviewer(job), dict(job.checkout.asked)
    new = [flag for flag in report.flags if flag.key not in (*asked, *job.checkout.flagged)]
    if new and reviewer and reviewer.request and job.checkout.prompts:
        from loopctl import review

        with running.announced(files.repo.home, "review"):
            excuses = review.asked(
                _subject(job, files, reviewer),
                new,
                job.checkout.prompts,
                reviewer,
                deadline=job.options.deadline,
                cache=job.project.ledger,
            )
        asked |= excuses.quotes
        report = report._replace(review=Review(usage=excuses.usage) if excuses.usage else None)
    noted += (asked_for(flag, asked[flag.key]) for flag in report.flags if flag.key in asked)
    report = report._replace(flags=tuple(flag for flag in report.flags if flag.key not in asked))
    return judged._replace(report=report, asked=asked)


def with_review(job: Job, files: Files, judged: Judged) -> Judged:
    """The review, with those of a second session's findings that are still open."""
    checkout, reviewer, last = job.checkout, _reviewer(job), job.memory.report
    if reviewer:
        found = _review(job, files, reviewer)
    elif not job.options.review and last and last.tree == files.tree and last.review:
        # What the reviewer said of these very files still stands.
        return judged._replace(report=judged.report._replace(review=last.review._replace(usage=())))
    elif checkout.submitted:
        found = Review()
    else:
        return judged
    still = _recheck(job, files, reviewer)
    findings = {f.key: f for f in (*found.findings, *still.findings)}
    paid = judged.report.review.usage if judged.report.review else ()
    found = found._replace(
        findings=tuple(f for key, f in findings.items() if key not in checkout.accepted),
        usage=(*paid, *found.usage, *still.usage),
    )
    claims = {finding.claim for finding in still.findings}  # a rename changes a key, never this
    fixed = frozenset(finding.key for finding in checkout.submitted if finding.claim not in claims)
    return judged._replace(report=judged.report._replace(review=found), fixed=fixed)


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
