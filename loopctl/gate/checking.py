"""Gets each check's result on files that held still, with no more runs than that takes."""

import math
import posixpath
import time
from collections.abc import Collection
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial

from loopctl.checks.execute import Shell, checks_environment
from loopctl.checks.schedule import Results, Schedule, any_red, has_new_failure
from loopctl.checks.select import Files
from loopctl.core.decide import Evidence
from loopctl.core.evidence import WAITING, Result
from loopctl.core.memory import Known
from loopctl.core.policy import Check
from loopctl.core.state import Snapshot
from loopctl.gate import older, reuse
from loopctl.gate.job import Job
from loopctl.gate.reuse import Runs
from loopctl.gate.selection import choose
from loopctl.ledger import journal, running
from loopctl.report.notices import some


def run(job: Job, evidence: Evidence) -> None:
    selected, arrived = choose(job, evidence.now), time.time()
    results = selected.known
    if selected.due:
        with running.turn_to_check(job.project.repo, job.options.deadline) as waited:
            now = job.project.look() if waited else evidence.now
            work = _Work(job, now, arrived if waited else None)
            work.perform(evidence)
        results, evidence.now, selected = work.results, work.now, work.selected
    evidence.results = tuple(results[c.name] for c in job.policy.checks if c.name in results)
    evidence.partial = tuple(c.name for c in selected.due if not _is_conclusive(results[c.name]))
    evidence.caveats += tuple(selected.deferred)


class _Work:
    """One caller's turn at running the checks."""

    def __init__(self, job: Job, now: Snapshot, waited_since: float | None) -> None:
        self.job, self.now, self._waited_since = job, now, waited_since
        options = job.options
        given = options.environment() if options.environment else None
        self._variables = checks_environment(given, options.hidden_from(job.policy))
        self._runs = job.project.ledger.load("runs", Runs) or Runs()
        shell = Shell(job.project.repo, options.deadline, given=self._variables)
        seconds = self._runs.seconds
        self._schedule = Schedule(
            shell, job.policy.loop.jobs, options.progress, seconds, self._label
        )
        self._broken: Results = {}  # of the checks whose formatter could not run
        self._choose()

    def perform(self, evidence: Evidence) -> None:
        """A check that changes a file is like a formatter: the new files must pass as well."""
        self._fix()
        changed, disturbed = self._run_once(evidence)
        may_repeat = not evidence.trouble and not (changed and self.job.options.merging)
        if (changed or disturbed) and may_repeat and self._is_green():
            self._choose()
            changed, disturbed = self._run_once(evidence)
        if changed or disturbed or evidence.trouble:
            self._void_passes(changed | disturbed)
        self._mark_flakes()
        reused = (name for name, result in self.results.items() if result.how == "reused")
        saved = {name: self._schedule.last_seconds.get(name, 0) for name in reused}
        journal.add(self.job.project.repo, journal.Happening(saved=saved))

    def _choose(self) -> None:
        self.selected = choose(self.job, self.now)
        self.results = self.selected.known | self._broken
        wanted = reuse.conditions(self.job, self.now, self._variables)
        for check in self._not_run():
            run = self._runs.latest.get(check.name)
            if run and reuse.reusable(self.job, run, wanted, self._waited_since):
                self.results[check.name] = run.result._replace(how="reused", seconds=0)

    def _not_run(self) -> list[Check]:
        return [check for check in self.selected.due if check.name not in self.results]

    def _is_green(self) -> bool:
        return all(self.results[check.name].status == "passed" for check in self.selected.due)

    def _fix(self) -> None:
        if fixers := [check for check in self._not_run() if check.fix and self.job.options.fix]:
            self._measure()  # so that a formatter which the change deleted is no missing program
            self._broken = self._schedule.fix_all(fixers)
            self.now = self.job.project.look()
            self._choose()

    def _run_once(self, evidence: Evidence) -> tuple[set[str], set[str]]:
        """Gives the files that now differ, and those that changed and changed back."""
        if not (checks := self._not_run()):
            return set(), set()
        started, moved = time.time(), (set[str](), set[str]())
        ran = self._run(checks)
        for check in checks:
            waiting = Result(check.name, "unverified", how="skipped", note=WAITING)
            self.results[check.name] = ran.get(check.name, waiting)
        with self.job.surviving(evidence):
            snapshots, alone = self.job.project.snapshots, self.job.options.alone
            after = snapshots.after_checks(self.now, partial(_is_output, self.job), alone=alone)
            self.now, moved = after.now, (after.changed, after.disturbed)
        steady = not (any(moved) or evidence.trouble)
        if steady:  # the tree can still differ, by an output that no longer counts as work
            ran = {name: _measured_on(self.job.change(self.now), r) for name, r in ran.items()}
            self.results |= ran
        variables = self._variables if steady else None
        self._runs = reuse.remember(
            self.job, self._runs, ran.values(), self.now, started, variables
        )
        spent = {name: result.seconds for name, result in ran.items()}
        journal.add(self.job.project.repo, journal.Happening(spent=spent))
        return moved

    def _run(self, checks: list[Check]) -> Results:
        job, schedule, files = self.job, self._schedule, self.job.files(self.now)
        last = [known for check in checks if (known := job.memory.last(check))]
        for old in {files.base, *(known.tree for known in last)}:
            schedule.shell.avoid_stale_bytecode(files.since(old))
        self._measure()
        checks = [_as_asked(check, job) for check in checks]
        if not job.options.early_red:
            return schedule.run_all(checks)
        ran, is_still_red = self._try_last_reds([k for k in last if k.result.status == "failed"])
        if is_still_red:
            return ran
        rest = [check for check in checks if check.name not in ran]
        return ran | schedule.run_until_red(rest, self._try_likely, already_red=any_red(ran))

    def _try_last_reds(self, reds: list[Known]) -> tuple[Results, bool]:
        session = self.job.session
        if not reds or not session or not session.counter.attempts:
            return {}, False
        if any(known.tree != self.now.tree for known in reds):
            return self._schedule.still_red(reds)
        # On the same files it is run once more, to tell a flake from a fault, and after an install.
        if not session.turn.repeats or reuse.agent_acted(self.job, self._runs.last_ended):
            return {}, False
        return {k.check.name: k.result._replace(how="reused", seconds=0) for k in reds}, True

    def _try_likely(self, check: Check) -> Result | None:
        """Not after its own red: only a full run can then show that the agent made progress."""
        last, session = self.job.memory.last(check), self.job.session
        was_red = last and last.result.status == "failed" and session and session.counter.attempts
        if not check.focus or was_red:
            return None
        with suppress(Exception):  # a bug in a shortcut must not cost the full run
            from loopctl.checks import likely

            command = likely.command(check, self.job.files(self.now))
            red = self._schedule.run_likely(check, command) if command else None
            return red if red and has_new_failure(self._label(check, red)) else None
        return None

    def _label(self, check: Check, result: Result) -> Result:
        return older.label(self.job.files(self.now), self.job.memory, check, result)

    def _measure(self) -> None:
        job = self.job
        sessions = [job.session] if job.session else job.project.ledger.open_sessions()
        began = min((s.counter.began or s.turn.start.time for s in sessions), default=math.inf)
        self._schedule.shell.measure(job.change(self.now).base, self.now.tree, began)

    def _mark_flakes(self) -> None:
        for check in self.selected.due:
            result = self.results[check.name]
            if result.status != "passed":
                continue
            failing = reuse.flaked(self.job, self._runs, check, self.now.tree)
            self.results[check.name] = result._replace(flaky=result.flaky or bool(failing))
            if failing or (result.flaky and result.how == "ran"):
                journal.add(
                    self.job.project.repo, journal.Happening(flaky=failing or (check.name,))
                )

    def _void_passes(self, moved: Collection[str]) -> None:
        """Passes become unverified, because the files changed during the run. Red stays red."""
        note = "the files could not be looked at again after it ran."
        if moved:
            note = (
                f"{some(moved)} changed while it ran. "
                "If a check writes there, commit what it writes, or untrack and ignore it."
            )
        for name, result in self.results.items():
            if result.status == "passed" and result.how != "skipped":
                self.results[name] = Result(name, "unverified", note=note, log=result.log)


def _measured_on(files: Files, result: Result) -> Result:
    if not result.measured or not result.measured.tree:
        return result
    return result._replace(measured=result.measured._replace(base=files.base, tree=files.tree))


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
    nobody_edits = job.options.first_run or job.options.merging
    return nobody_edits or any(fnmatchcase(path, p.replace("**/", "*")) for p in written)


def _is_conclusive(result: Result) -> bool:
    """Whether a failure that it does not list is gone."""
    return result.in_full and result.status != "unverified" and not result.timed_out
