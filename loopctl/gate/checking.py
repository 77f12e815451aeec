"""Gets each check's result on files that held still, with no more runs than that takes."""

import math
import posixpath
import time
from collections.abc import Collection
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple

from loopctl.checks import select
from loopctl.checks.execute import Shell, checks_environment
from loopctl.checks.schedule import Results, Schedule, any_red, has_new_failure
from loopctl.checks.select import Files
from loopctl.core.evidence import WAITING, Caveat, Result
from loopctl.core.policy import Check
from loopctl.core.state import Moment
from loopctl.gate import older, reuse
from loopctl.gate.job import Barrier, Job
from loopctl.gate.reuse import FullRun, Runs
from loopctl.ledger import journal, running
from loopctl.report.notices import some

KEPT_FAILURES = 20  # of a run that is remembered only for its time and outcome


class Checked(NamedTuple):
    results: tuple[Result, ...]
    now: Moment
    partial: tuple[str, ...]  # checks that were due, and did not run in full
    deferred: tuple[Caveat, ...]


class Selected(NamedTuple):
    due: list[Check]
    known: Results  # of the checks that need not run
    deferred: list[Caveat]


def run(job: Job, now: Moment, barrier: Barrier) -> Checked:
    selected, arrived = _select(job, now), time.time()
    results = selected.known
    if selected.due:
        with running.turn_to_check(job.project.repo.home, job.options.deadline) as waited:
            work = _Work(job, job.project.look() if waited else now, arrived if waited else None)
            work.perform(barrier)
        results, now, selected = work.results, work.now, work.selected
    with barrier.stage():
        results = older.labelled(job, _files(job, now), results)
    ordered = tuple(results[check.name] for check in job.policy.checks if check.name in results)
    unfinished = tuple(c.name for c in selected.due if not results[c.name].in_full)
    return Checked(ordered, now, unfinished, tuple(selected.deferred))


def base_of(job: Job, now: Moment) -> str:
    return job.project.snapshots.without_leftovers(job.checkout.base, now.tree)


def _files(job: Job, now: Moment) -> Files:
    return Files(job.project.repo, job.checkout.base, now.tree)


def _select(job: Job, now: Moment) -> Selected:
    files, selection, selected = _files(job, now), job.options.scope, Selected([], {}, [])
    turn = job.session.turn if job.session else None
    if turn and turn.start.ignore_rules != now.ignore_rules:
        selection = "all"  # the change could be in a file that no snapshot shows
    for check in job.policy.checks:
        if check.ci_only and job.options.scope == "unchecked":
            known = select.known_from_full_run(check, files, job.memory)
            if not known and (caveat := select.deferred(check, files)):
                selected.deferred.append(caveat)
        elif not (known := select.stand_in(check, files, job.memory, selection, turn)):
            selected.due.append(check)
        if known:
            selected.known[check.name] = known
    return selected


class _Work:
    """One caller's turn at running the checks."""

    def __init__(self, job: Job, now: Moment, waited_since: float | None) -> None:
        self.job, self.now, self._waited_since = job, now, waited_since
        options = job.options
        given = options.environment() if options.environment else None
        self._variables = checks_environment(given, options.hidden_from(job.policy))
        self._runs = job.project.ledger.load("runs", Runs) or Runs()
        shell = Shell(job.project.repo, options.deadline, given=self._variables)
        self._schedule = Schedule(shell, job.policy.loop.jobs, options.progress, self._runs.seconds)
        self._flaky: set[str] = set()  # checks whose flaky tests are already in the journal
        self._choose()

    def perform(self, barrier: Barrier) -> None:
        """A check that changes a file is like a formatter: the new files must pass as well."""
        broken = self._fix()
        for is_last in (False, True):
            self.results |= broken
            if not (checks := self._not_run()):
                break
            started, before = time.time(), self.now
            self._run(checks)
            changed, disturbed = self._look_again(barrier)
            steady = not (changed or disturbed or barrier.causes)
            self._remember(checks, started, before if steady else None)
            if steady:
                break
            is_green = all(self.results[check.name].status == "passed" for check in checks)
            if is_last or not is_green or barrier.causes or (changed and self.job.options.merging):
                self._void_passes(changed | disturbed)
                break
            self._choose()
        reused = (name for name, result in self.results.items() if result.how == "reused")
        saved = {name: self._schedule.usual.get(name, 0) for name in reused}
        journal.add(self.job.project.repo, journal.Happening(saved=saved))

    def _choose(self) -> None:
        self.selected = _select(self.job, self.now)
        self.results = dict(self.selected.known)
        wanted = reuse.conditions(self.job, self.now, self._variables)
        for check in self.selected.due:
            run = self._runs.latest.get(check.name)
            if run and reuse.reusable(self.job, run, wanted, self._waited_since):
                self.results[check.name] = run.result._replace(how="reused", seconds=0)

    def _not_run(self) -> list[Check]:
        return [check for check in self.selected.due if check.name not in self.results]

    def _fix(self) -> Results:
        if not (fixers := [c for c in self._not_run() if c.fix and self.job.options.fix]):
            return {}
        self._measure()  # so that a formatter which the change deleted is no missing program
        broken = self._schedule.fix_all(fixers)
        self.now = self.job.project.look()
        self._choose()
        return broken

    def _run(self, checks: list[Check]) -> None:
        job, schedule, files = self.job, self._schedule, _files(self.job, self.now)
        last = [known for check in checks if (known := job.memory.last(check))]
        for old in {files.base, *(known.tree for known in last)}:
            schedule.shell.avoid_stale_bytecode(files.since(old))
        self._measure()

        reds = [known for known in last if known.result.status == "failed"]
        ran: Results = {}
        still_red = False
        if reds and job.options.early_red and job.session and job.session.counter.attempts:
            ran, still_red = schedule.confirm(reds, files.tree, job.session.turn)
        rest = [_as_asked(check, job) for check in checks if check.name not in ran]
        if not job.options.early_red:
            ran |= schedule.run_all(rest)
        elif not still_red:
            ran |= schedule.run_until_red(rest, self._try_likely, already_red=any_red(ran))
        for check in checks:
            waiting = Result(check.name, "unverified", how="skipped", note=WAITING)
            self.results[check.name] = self._marked_if_flaky(check, ran.get(check.name, waiting))

    def _measure(self) -> None:
        job = self.job
        sessions = [job.session] if job.session else job.project.ledger.open_sessions()
        began = min((s.counter.began or s.turn.start.time for s in sessions), default=math.inf)
        self._schedule.shell.measure(base_of(job, self.now), self.now.tree, began)

    def _try_likely(self, check: Check) -> Result | None:
        """Not after its own red: only a full run can then show that the agent made progress."""
        last = self.job.memory.last(check)
        was_red = last and last.result.status == "failed" and self._is_mid_fix()
        if not check.focus or was_red:
            return None
        from loopctl.checks import likely

        command = likely.command(check, _files(self.job, self.now))
        red = self._schedule.run_likely(check, command) if command else None
        return red if red and has_new_failure(self.job.memory.labelled(check, red)) else None

    def _is_mid_fix(self) -> bool:
        return bool(self.job.session and self.job.session.counter.attempts)

    def _marked_if_flaky(self, check: Check, result: Result) -> Result:
        """It failed on these same files before, at a stop or in the agent's own run."""
        last, run = self.job.memory.last(check), self._runs.latest.get(check.name)
        earlier = [last.result] if last and last.tree == self.now.tree else []
        if run and run.conditions == reuse.conditions(self.job, self.now, self._variables):
            earlier.append(run.result)
        if result.status != "passed" or not (reds := [r for r in earlier if r.status == "failed"]):
            return result
        names = tuple(failure.key for failure in reds[0].failures[:KEPT_FAILURES])
        journal.add(self.job.project.repo, journal.Happening(flaky=names))
        self._flaky.add(check.name)
        return result._replace(flaky=True)

    def _look_again(self, barrier: Barrier) -> tuple[set[str], set[str]]:
        """The files that now differ, and those that changed and changed back."""
        with barrier.stage():
            snapshots, alone = self.job.project.snapshots, self.job.options.alone
            after = snapshots.after_checks(self.now, partial(_is_output, self.job), alone=alone)
            self.now = after.now
            return after.changed, after.disturbed
        return set(), set()

    def _remember(self, checks: list[Check], started: float, steady_on: Moment | None) -> None:
        job, ended = self.job, time.time()
        full = [result for c in checks if (result := self.results[c.name]).how == "ran"]
        fit_for_reuse = steady_on and not job.options.reruns
        conditions = reuse.conditions(job, self.now, self._variables) if fit_for_reuse else ""
        untracked = reuse.untracked(job)
        latest = {c.name: run for c in job.policy.checks if (run := self._runs.latest.get(c.name))}
        for result in full:
            kept = result._replace(failures=result.failures[:KEPT_FAILURES])
            latest[result.check] = FullRun(
                kept, conditions, started, ended, bool(job.session), untracked
            )
        self._runs = Runs(latest)
        job.project.ledger.save("runs", self._runs)
        spent = {check.name: self.results[check.name].seconds for check in checks}
        flaky = tuple(r.check for r in full if r.flaky and r.check not in self._flaky)
        journal.add(job.project.repo, journal.Happening(spent=spent, flaky=flaky))

    def _void_passes(self, moved: Collection[str]) -> None:
        """Red stays red."""
        note = "the files could not be looked at again after it ran."
        if moved:
            note = (
                f"{some(moved)} changed while it ran. "
                "If a check writes there, commit what it writes, or untrack and ignore it."
            )
        for name, result in self.results.items():
            if result.status == "passed" and result.how != "skipped":
                self.results[name] = Result(name, "unverified", note=note, log=result.log)


def _as_asked(check: Check, job: Job) -> Check:
    reruns, timeout = max(check.reruns, job.options.reruns), max(check.timeout, job.options.timeout)
    return check._replace(reruns=reruns, timeout=timeout)


def _is_output(job: Job, path: str) -> bool:
    written = (
        posixpath.normpath(posixpath.join(check.cwd, pattern))
        for check in job.policy.checks
        for pattern in (check.junit, check.coverage)
        if pattern
    )
    return job.options.first_run or any(fnmatchcase(path, p.replace("**/", "*")) for p in written)
