"""Gathers the evidence on one tree: the checks, the rules, the guard, and then the reviewer."""

from loopctl.checks import coverage
from loopctl.checks.select import Files
from loopctl.core import caveats
from loopctl.core.errors import cause_of
from loopctl.core.evidence import Caveat, Report, Result
from loopctl.core.state import Snapshot
from loopctl.gate import checking, flags, reviewing
from loopctl.gate.job import Barrier, Job, Judged
from loopctl.workspace.case import ignores_case


def judge(job: Job, now: Snapshot) -> Judged:
    """Each stage stands behind a barrier, so that a fault in one keeps what the others found."""
    barrier, judged = Barrier(job.project), Judged(Report(now.tree), now)
    with barrier.stage():
        checked = checking.run(job, now, barrier)
        judged = Judged(
            Report(checked.now.tree, checked.results), checked.now, partial=checked.partial
        )
        files = job.change(checked.now)
        judged = _with_scope(job, files, judged)
        judged = _with_rules_guard_and_review(job, files, judged, list(checked.deferred), barrier)
    report = judged.report
    for cause in barrier.causes:
        report = report.troubled(cause)
    return judged._replace(report=report)


def _with_rules_guard_and_review(
    job: Job, files: Files, judged: Judged, noted: list[Caveat], barrier: Barrier
) -> Judged:
    with barrier.stage():
        judged = _with_rules(job, files, judged)
    with barrier.stage():
        judged = _with_guard(job, files, judged, noted)
    if not judged.all_due_passed:
        unexcused = (flag for flag in judged.report.flags if flag.key not in job.checkout.asked)
        return judged._replace(report=judged.report._replace(flags=tuple(unexcused)))
    with barrier.stage():
        judged = reviewing.with_excuses(job, files, judged, noted)
    judged = _with_caveats(job, files, judged, noted)
    # A flag's one block comes first. Once it has had that, a person needs the review as well.
    unheard = any(flag.key not in job.checkout.flagged for flag in judged.report.flags)
    if not (job.session and unheard):
        with barrier.stage():
            judged = reviewing.with_review(job, files, judged)
    return judged


def _with_scope(job: Job, files: Files, judged: Judged) -> Judged:
    """Which checks the agent's work touches, and whether all of those have passed."""
    untouched = frozenset(c.name for c in job.policy.checks if not files.since(files.base, c.paths))
    all_due_passed = all(
        result.status == "passed" or (result.how == "skipped" and result.check in untouched)
        for result in judged.report.results
    )
    return judged._replace(untouched=untouched, all_due_passed=all_due_passed)


def _with_rules(job: Job, files: Files, judged: Judged) -> Judged:
    found = _judge_rules(job, files)
    report = judged.report._replace(results=judged.report.results + found)
    kept = all(result.status == "passed" for result in found)
    return judged._replace(report=report, all_due_passed=judged.all_due_passed and kept)


def _judge_rules(job: Job, files: Files) -> tuple[Result, ...]:
    due = [rule for rule in job.policy.rules if not rule.when or files.since(files.base, rule.when)]
    if not due:
        return ()
    from loopctl import rules

    if not job.session:
        last = job.memory.report
        last = last if last and last.tree == files.tree else None
        return tuple(rules.unjudged(rule, last) for rule in due)
    calls, accepted, folds = job.calls(), job.checkout.accepted, ignores_case(files.repo)
    return tuple(rules.judge(r, calls, accepted, job.memory.red, ignore_case=folds) for r in due)


def _with_guard(job: Job, files: Files, judged: Judged, noted: list[Caveat]) -> Judged:
    report = judged.report
    found = flags.examine(
        files, job.checkout, judged.now, job.policy, job.memory, report.results, job.calls
    )
    noted += found.caveats
    report = report._replace(flags=found.flags, new_tests=found.new_tests).troubled(found.trouble)
    return judged._replace(report=report)


def _with_caveats(job: Job, files: Files, judged: Judged, noted: list[Caveat]) -> Judged:
    report = judged.report
    try:
        measured = coverage.assess(*files, job.policy.checks, report.results)
    except Exception as error:  # measuring never alters a result
        measured = coverage.Assessment(unmeasured=cause_of(error))
    shown = (caveat for result in report.results for caveat in result.caveats)
    report = caveats.with_caveats(
        report._replace(coverage=measured.coverage, unmeasured=measured.unmeasured),
        (*shown, *measured.caveats, *noted),
        job.policy.loop.block_on,
        job.checkout.accepted,
    )
    return judged._replace(report=report)
