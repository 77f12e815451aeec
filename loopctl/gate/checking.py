"""Gets each check's result on files that held still, with no more runs than that takes."""

import math
import posixpath
import time
from collections.abc import Collection
from fnmatch import fnmatchcase
from functools import partial

from loopctl.checks.schedule import Results, Schedule
from loopctl.core.decide import Evidence
from loopctl.core.evidence import WAITING, Result
from loopctl.core.policy import Check
from loopctl.gate import installing, older, reuse
from loopctl.gate.job import Files, Job
from loopctl.gate.selection import choose
from loopctl.ledger import journal, running
from loopctl.report.notices import some


def run(job: Job, evidence: Evidence) -> None:
    selected = choose(job, evidence.now, reuse.load(job))
    results, setup, files = selected.known, job.policy.setup, job.files(evidence.now)
    if selected.due or (setup and files.since(files.base, setup.paths)):
        with running.turn_to_check(job.project.repo, job.options.deadline) as waited:
            if waited:
                evidence.now = job.project.look()
            work = _Work(job, evidence)
            work.perform()
        results, selected = work.results, work.selected
    names = (check.name for check in (setup, *job.policy.checks) if check)
    evidence.results = tuple(results[name] for name in names if name in results)
    evidence.partial = tuple(c.name for c in selected.due if not _is_conclusive(results[c.name]))
    evidence.caveats += (*selected.deferred, *installing.uninstalled(job, job.files(evidence.now)))


class _Work:
    """One caller's turn at running the checks. It keeps `evidence.now` up to date."""

    def __init__(self, job: Job, evidence: Evidence) -> None:
        self.job, self.evidence, self._shell = job, evidence, job.shell()
        self._shell.trim_logs()  # before any run, so that each log that is named is there
        self._runs = reuse.load(job)
        self._settled: Results = {}  # of the set-up, and of checks whose formatter could not run
        self._choose()

    def perform(self) -> None:
        """A check that changes a file is like a formatter: the new files must pass as well."""
        by_setup = self._set_up()
        if any(result.status != "passed" for result in self._settled.values()):
            self._leave_waiting(self._not_run())
            return
        formatted = self._fix()
        changed, disturbed = self._run_once()
        if installing.may_be_gone(self.job, self.results):
            installing.record(self.job, None)
            self.perform()
            return
        changed |= by_setup if self.job.options.merging else set()
        may_repeat = not self.evidence.trouble and not (changed and self.job.options.merging)
        is_green = all(self.results[check.name].status == "passed" for check in self.selected.due)
        if (changed or disturbed) and may_repeat and is_green:
            self._choose()
            changed, disturbed = self._run_once()
        if changed or disturbed or self.evidence.trouble:
            self._void_passes(changed | disturbed)
        self.results |= {n: self.results[n]._replace(formatted=f) for n, f in formatted.items()}
        reused = (name for name, result in self.results.items() if result.how == "reused")
        saved = {name: self._runs.seconds.get(name, 0) for name in reused}
        journal.add(self.job.project.repo, journal.Happening(saved=saved))

    def _choose(self) -> None:
        job, now = self.job, self.evidence.now
        self.selected = choose(job, now, self._runs)
        self.results = self.selected.known | self._settled
        wanted = self._conditions()
        for result in reuse.passes(job, self._runs, self._not_run(), wanted):
            self.results[result.check] = result

    def _conditions(self) -> str:
        return reuse.conditions(self.job, self.evidence.now, self._shell.variables)

    def _not_run(self) -> list[Check]:
        return [check for check in self.selected.due if check.name not in self.results]

    def _leave_waiting(self, checks: list[Check]) -> None:
        for check in checks:
            self.results[check.name] = Result(check.name, "unverified", how="skipped", note=WAITING)

    def _set_up(self) -> set[str]:
        """Gives the files that it changed, such as a lock file."""
        result = installing.set_up(self.job, self.job.files(self.evidence.now), self._schedule())
        if not result:
            return set()
        changed, _ = self._look_again()
        if result.status == "passed":
            installing.record(self.job, self.evidence.now.tree)
        self._settled[result.check] = result
        self._choose()
        return changed

    def _fix(self) -> dict[str, tuple[str, ...]]:
        """Gives the files that were formatted, under the name of the first check with a `fix`."""
        fixers = [check for check in self._not_run() if check.fix]
        if not fixers or not self.job.options.fix:
            return {}
        from loopctl.gate import fixing

        before = self.evidence.now.tree
        self._prepare_shell()  # so that a formatter which the change deleted is no missing program
        self._settled |= fixing.run(self.job, self._shell, fixers)
        self.evidence.now = self.job.project.look()
        self._choose()
        files = self.job.change(self.evidence.now)
        return {fixers[0].name: tuple(sorted(files.since(before) & files.since(files.base)))}

    def _run_once(self) -> tuple[set[str], set[str]]:
        """Gives the files that now differ, and those that changed and changed back."""
        job, checks, started = self.job, self._not_run(), time.time()
        if not checks:
            return set(), set()
        files = job.files(self.evidence.now)
        for old in {files.base, *(known.tree for known in job.memory.latest.values())}:
            self._shell.drop_bytecode(files.since(old))
        reuse.begin(job, self._runs, checks)
        ran = self._schedule().run([_as_asked(check, job) for check in checks])
        moved = self._look_again()
        steady = not (any(moved) or self.evidence.trouble)
        if steady:  # the tree can still differ, by an output that no longer counts as work
            ran = {name: _measured_on(job.change(self.evidence.now), r) for name, r in ran.items()}
        wanted = self._conditions() if steady else ""
        flaky: list[str] = []
        for result in [result for result in ran.values() if steady and result.status == "passed"]:
            failing = reuse.flaked(job, self._runs, result, wanted)
            flaky += failing or ([result.check] if result.flaky else [])
            ran[result.check] = result._replace(flaky=result.flaky or bool(failing))
        self._leave_waiting(checks)
        self.results |= ran
        self._runs = reuse.remember(job, self._runs, ran.values(), wanted, started)
        spent = {name: result.seconds for name, result in ran.items()}
        journal.add(job.project.repo, journal.Happening(spent=spent, flaky=tuple(flaky)))
        return moved

    def _look_again(self) -> tuple[set[str], set[str]]:
        job, evidence = self.job, self.evidence
        with job.surviving(evidence):
            is_output, alone = partial(_is_output, job), job.options.alone
            after = job.project.snapshots.after_checks(evidence.now, is_output, alone=alone)
            evidence.now = after.now
            return after.changed, after.disturbed
        return set(), set()

    def _schedule(self) -> Schedule:
        job, options, now = self.job, self.job.options, self.evidence.now
        self._prepare_shell()
        known = [last for check in job.policy.checks if (last := job.memory.last(check))]
        # On unchanged files the whole check runs, to tell a flake or an install from a fault.
        attempts = job.session.counter.attempts if job.session else ()
        return Schedule(
            self._shell,
            job.policy.loop.jobs,
            options.progress,
            self._runs.seconds,
            {last.check.name: last.result for last in known},
            partial(older.label, job.files(now), job.memory, unread=job.checkout.protected),
            early_red=options.early_red,
            may_focus=bool(attempts) and attempts[-1].tree != now.tree,
        )

    def _prepare_shell(self) -> None:
        job, now = self.job, self.evidence.now
        sessions = [job.session] if job.session else job.project.ledger.open_sessions()
        began = min((s.counter.began or s.turn.start.time for s in sessions), default=math.inf)
        self._shell.measure(job.change(now).base, now.tree, began)
        self._shell.unlisted = now.unlisted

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
