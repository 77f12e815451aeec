"""Gathers the evidence on one tree: the checks, the rules, the guard, and then the reviewer."""

import os
from collections.abc import Callable, Mapping
from typing import NamedTuple

from loopctl.checks import schedule
from loopctl.checks.execute import Shell
from loopctl.checks.schedule import Files, Progress, Selection
from loopctl.core.events import Record
from loopctl.core.evidence import Report, Result, Review
from loopctl.core.memory import Memory
from loopctl.core.policy import Check, Policy, Reviewer
from loopctl.core.state import Checkout, Moment, Session
from loopctl.gate import flags
from loopctl.gate.project import Project
from loopctl.report.notices import some
from loopctl.workspace import trees


class Options(NamedTuple):
    scope: Selection = "unchecked"
    review: bool = True
    fix: bool = True
    reruns: int = 0  # at least this many
    shortcuts: bool = False  # a red may be reused or focused on, since another stop will follow
    first_run: bool = False  # nobody is editing, so whatever untracked file changes is an output
    alone: bool = True  # no agent is at work meanwhile, so a new file is a check's output
    hidden: tuple[str, ...] = ()  # variables that the checks must not see
    environment: Callable[[], Mapping[str, str]] | None = None  # for the checks, if not our own
    task: str | None = None  # one more criterion
    deadline: float = float("inf")
    progress: Progress = lambda name, result: None


class Job(NamedTuple):
    project: Project
    checkout: Checkout
    policy: Policy
    memory: Memory
    options: Options
    session: Session | None = None  # only at a stop
    record: Record | None = None


class Judged(NamedTuple):
    report: Report
    now: Moment
    covered: bool = False  # no check without a pass has the agent's changes under its paths
    untouched: frozenset[str] = frozenset()  # checks whose paths hold none of the agent's changes
    fixed: frozenset[str] = frozenset()  # keys of the submitted findings that are no longer open


def judge(job: Job, now: Moment) -> Judged:
    results, now = _run_checks(job, now)
    files = Files(job.project.repo, _base_without_leftovers(job, now), now.tree)
    results += _judge_rules(job, files)
    raised = flags.gather(files, job.checkout, now, job.policy, job.memory, results)
    report = Report(now.tree, results, raised)

    untouched = frozenset(c.name for c in job.policy.checks if not files.since(files.base, c.paths))
    covered = all(
        r.status == "passed" or (r.how == "skipped" and r.check in untouched) for r in results
    )
    # A flag's one block comes first. Once it has had that, a person needs the review as well.
    will_block = job.session and any(flag.key not in job.checkout.flagged for flag in raised)
    if not covered or will_block:
        return Judged(report, now, covered, untouched)
    review, fixed = _review(job, files)
    return Judged(report._replace(review=review), now, covered, untouched, fixed)


def _run_checks(job: Job, now: Moment) -> tuple[tuple[Result, ...], Moment]:
    project, options = job.project, job.options
    due, results = _select(job, now)
    if due:
        given = options.environment() if options.environment else None
        shell = Shell(project.repo, options.deadline, options.hidden, given)
        if fixers := [check for check in due if check.fix and options.fix]:
            broken = schedule.fix_all(shell, fixers)
            now = project.look()
            due, results = _select(job, now)
            due, results = [check for check in due if check.name not in broken], results | broken
        ran = _run(job, shell, due, now.tree)
        now, moved = _look_again(job, now)
        if moved:
            note = (
                f"{some(moved)} changed while it ran. "
                "If a check writes there, untrack and ignore it, or move that step to `fix`."
            )
            ran = {
                name: Result(name, "unverified", note=note, log=r.log) for name, r in ran.items()
            }
        results |= ran
    known = (check for check in job.policy.checks if check.name in results)
    return tuple(job.memory.labelled(check, results[check.name]) for check in known), now


def _select(job: Job, now: Moment) -> tuple[list[Check], dict[str, Result]]:
    files, scope = Files(job.project.repo, job.checkout.base, now.tree), job.options.scope
    turn = job.session.turn if job.session else None
    if turn and turn.start.ignore_rules != now.ignore_rules:
        scope = "all"  # the change could be in a file that no snapshot shows
    due, results = [], {}
    for check in job.policy.checks:
        if stand_in := schedule.skipped(check, files, job.memory, scope, turn):
            results[check.name] = stand_in
        else:
            due.append(check)
    return due, results


def _run(job: Job, shell: Shell, due: list[Check], tree: str) -> dict[str, Result]:
    files, options = Files(job.project.repo, job.checkout.base, tree), job.options
    last = [known for check in due if (known := job.memory.last(check))]
    for old in {files.base, *(known.tree for known in last)}:
        shell.avoid_stale_bytecode(files.since(old))

    results: dict[str, Result] = {}
    reds = [known for known in last if known.result.status == "failed"]
    if reds and options.shortcuts and job.session and job.session.counter.attempts:
        results, still_red = schedule.confirm(shell, reds, tree, job.session.turn)
        if still_red:
            return results
    rest = [c._replace(reruns=max(c.reruns, options.reruns)) for c in due if c.name not in results]
    results |= schedule.run_all(shell, rest, job.policy.loop.jobs, options.progress)
    for check, red_tree, _ in reds:
        if red_tree == tree and results[check.name].status == "passed":
            results[check.name] = results[check.name]._replace(flaky=True)
    return results


def _look_again(job: Job, before: Moment) -> tuple[Moment, set[str]]:
    """The files after the checks, and those that moved under them."""
    reports = {os.path.normpath(os.path.join(c.cwd, c.junit)) for c in job.policy.checks if c.junit}
    snapshots, options = job.project.snapshots, job.options
    known = {*snapshots.cache.leftovers, *reports}
    after = snapshots.take_after_checks(before, lambda path: options.first_run or path in reports)
    changes = trees.changes(job.project.repo, before.tree, after.tree)
    moved = {c.path for c in changes if c.new or c.path not in snapshots.cache.leftovers}
    if not options.alone:
        snapshots.keep_leftovers(known)
    return after, moved


def _base_without_leftovers(job: Job, now: Moment) -> str:
    """A leftover that was once carried into the base must not look deleted."""
    repo, base = job.project.repo, job.checkout.base
    deleted = {change.path for change in trees.changes(repo, base, now.tree) if not change.new}
    gone = deleted & job.project.snapshots.cache.leftovers.keys()
    return trees.overlay(repo, base, dict.fromkeys(gone)) if gone else base


def _judge_rules(job: Job, files: Files) -> tuple[Result, ...]:
    due = [rule for rule in job.policy.rules if not rule.when or files.since(files.base, rule.when)]
    if not due:
        return ()
    from loopctl import rules

    if not job.session or not job.record:
        last = job.memory.report
        last = last if last and last.tree == files.tree else None
        return tuple(rules.unjudged(rule, last) for rule in due)
    counter, turn = job.session.counter, job.session.turn
    calls = job.record.calls(turn.mark if counter.mark is None else counter.mark)
    return tuple(rules.judge(rule, calls, job.checkout.accepted, job.memory.red) for rule in due)


def _review(job: Job, files: Files) -> tuple[Review | None, frozenset[str]]:
    """The review, with a second session's open findings added, and those of them that are fixed."""
    checkout, options, last = job.checkout, job.options, job.memory.report
    goals = (*checkout.goals, *([options.task] if options.task and job.policy.review else []))
    reviewer = job.policy.review or (
        Reviewer() if goals or (options.review and not job.session) else None
    )
    if not options.review:
        # What the reviewer said of these very files still stands.
        same = last.review if last and last.tree == files.tree else None
        same = same and same._replace(usage=())
        if not checkout.submitted or same:
            return same, frozenset()
        reviewer = None
    if not reviewer and not checkout.submitted:
        return None, frozenset()
    from loopctl import review as reviewing

    criteria = (*(reviewer.criteria if reviewer else ()), *goals)
    subject = reviewing.Subject(files.repo, files.base, files.tree, criteria)
    cache, deadline, rounds = job.project.ledger, options.deadline, checkout.rounds
    review = Review()
    if reviewer:
        options.progress("review", None)
        earlier = reviewing.Earlier(rounds.tree, rounds.findings) if rounds.blocks else None
        review = reviewing.review(
            subject, reviewer, deadline=deadline, cache=cache, earlier=earlier, has_goal=bool(goals)
        )
    still = checkout.submitted
    if still and files.tree != checkout.submitted_on:
        still = reviewing.still_open(subject, still, reviewer, deadline=deadline, cache=cache)
    found = {f.key: f for f in (*review.findings, *still) if f.key not in checkout.accepted}
    claims = {finding.claim for finding in still}  # a rename changes a finding's key, never this
    fixed = frozenset(finding.key for finding in checkout.submitted if finding.claim not in claims)
    return review._replace(findings=tuple(found.values())), fixed
