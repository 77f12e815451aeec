"""The steps that fill in the evidence on one tree."""

from loopctl.checks import coverage
from loopctl.core import caveats
from loopctl.core.decide import Evidence
from loopctl.core.errors import cause_of
from loopctl.gate import checking, flags, older, reviewing, tests_first
from loopctl.gate.job import Job


def gather(job: Job, evidence: Evidence) -> Evidence:
    evidence.earlier = job.memory
    for step in (
        run_checks,
        older.label_failures,
        older.set_aside,
        check_rules,
        run_guard,
        tests_first.notice_red_on_request,
        reviewing.excuse_flags,
        add_caveats,
        reviewing.review_change,
    ):
        with job.surviving(evidence):
            step(job, evidence)
        if not evidence.checked:
            break
    return evidence


def run_checks(job: Job, evidence: Evidence) -> None:
    checking.run(job, evidence)
    files = job.change(evidence.now)
    untouched = (c.name for c in job.policy.checks if not files.since(files.base, c.paths))
    evidence.base, evidence.untouched, evidence.checked = files.base, frozenset(untouched), True


def check_rules(job: Job, evidence: Evidence) -> None:
    files = job.change(evidence.now)
    due = [rule for rule in job.policy.rules if not rule.when or files.since(files.base, rule.when)]
    if not due:
        return
    from loopctl import rules
    from loopctl.workspace.history import ignores_case

    if job.session:
        calls, accepted, folds = job.calls(), job.checkout.accepted, ignores_case(files.repo)
        found = [rules.judge(r, calls, accepted, job.memory.red, ignore_case=folds) for r in due]
    else:
        last = job.memory.report
        found = [rules.unjudged(r, last if last and last.tree == files.tree else None) for r in due]
    evidence.results += tuple(found)


def run_guard(job: Job, evidence: Evidence) -> None:
    now, results = evidence.now, evidence.results
    found = flags.examine(
        job.change(now), job.checkout, now, job.policy, job.memory, results, job.calls
    )
    evidence.flags, evidence.added_tests = found.flags, found.new_tests
    evidence.only_tests = found.only_tests
    evidence.caveats += tuple(found.caveats)
    evidence.add_trouble(found.trouble)


def add_caveats(job: Job, evidence: Evidence) -> None:
    """Only a pass has caveats."""
    if not evidence.green:
        evidence.caveats = ()
        return
    try:
        measured = coverage.assess(*job.change(evidence.now), job.policy.checks, evidence.results)
    except Exception as error:  # measuring never alters a result
        measured = coverage.Assessment(unmeasured=cause_of(error))
    evidence.coverage, evidence.unmeasured = measured.coverage, measured.unmeasured
    shown = (caveat for result in evidence.results for caveat in result.caveats)
    evidence.caveats, blocking = caveats.sorted_out(
        (*shown, *measured.caveats, *evidence.caveats),
        job.policy.loop.block_on,
        job.checkout.accepted,
    )
    evidence.flags += blocking
