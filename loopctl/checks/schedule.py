"""Runs the checks that are due, in the order that shows a red soonest."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from loopctl.checks.execute import Shell
from loopctl.checks.runner import run_check, run_fix, run_focused, run_likely
from loopctl.core.errors import cause_of
from loopctl.core.evidence import Result
from loopctl.core.memory import Known
from loopctl.core.policy import Check
from loopctl.ledger import running
from loopctl.system.tuples import NamedTuple

SLOW_SECONDS = 10
# The likely tests are run again in the full run, so they may add only this much to a green stop.
LIKELY_SHARE, LIKELY_SECONDS = 0.1, 3

Progress = Callable[[str, Result | None], None]  # called as a check starts, and with its result
Results = dict[str, Result]


class Schedule(NamedTuple):
    shell: Shell
    jobs: int
    progress: Progress
    last_seconds: Mapping[str, float]  # of each check's last full run
    label: Callable[[Check, Result], Result]  # a timeout that the base had too is no red

    def run_all(self, checks: Sequence[Check]) -> Results:
        if min(self.jobs, len(checks)) <= 1:
            return {check.name: self._run(check) for check in checks}
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(self.jobs) as pool:
            try:
                return {result.check: result for result in pool.map(self._run, checks)}
            except BaseException:
                self.shell.abort()
                raise

    def run_until_red(
        self,
        checks: Sequence[Check],
        try_likely: Callable[[Check], Result | None],
        *,
        already_red: bool,
    ) -> Results:
        """The quick checks, the slow ones' likely tests, then the slow ones, quickest first."""
        slow = sorted(filter(self.is_slow, checks), key=lambda check: self.last_seconds[check.name])

        def steps() -> Iterator[Results]:
            yield self.run_all([check for check in checks if check not in slow])
            yield from ({check.name: red} for check in slow if (red := try_likely(check)))
            for start in range(0, len(slow), self.jobs):
                yield self.run_all(slow[start : start + self.jobs])

        results: Results = {}
        for step in steps():
            results |= step
            if already_red or any_red(step):
                break
        return results

    def run_likely(self, check: Check, command: str) -> Result | None:
        limit = max(LIKELY_SECONDS, LIKELY_SHARE * self.last_seconds[check.name])
        with running.announced(self.shell.repo.home, check.name):
            return run_likely(self.shell, check._replace(timeout=limit), command)

    def still_red(self, reds: Sequence[Known]) -> tuple[Results, bool]:
        """Tries to show cheaply that all that failed last time still does, and says whether it did.

        If not, only the results of the full runs that it made on the way are returned.
        """
        if not any(check.focus and has_new_failure(last) for check, _, last in reds):
            return {}, False
        results: Results = {}
        for check, _, last in reds:
            if again := self._run_again(check, last):
                results[check.name] = again
            if not again or not {f.id for f in last.failures} <= {f.id for f in again.failures}:
                return {name: r for name, r in results.items() if r.how == "ran"}, False
        return results, True

    def fix_all(self, checks: Sequence[Check]) -> Results:
        """Runs the formatters one by one. Only one that could not run gives a result."""
        return {check.name: broken for check in checks if (broken := run_fix(self.shell, check))}

    def is_slow(self, check: Check) -> bool:
        return self.last_seconds.get(check.name, 0) > SLOW_SECONDS

    def _run_again(self, check: Check, last: Result) -> Result | None:
        """Its failing tests alone, or else the whole of it if that is quick."""
        with running.announced(self.shell.repo.home, check.name):
            focused = run_focused(self.shell, check, last) if check.focus else None
        return focused or (None if self.is_slow(check) else self._run(check))

    def _run(self, check: Check) -> Result:
        self.progress(check.name, None)
        try:
            with running.announced(
                self.shell.repo.home, check.name, self.last_seconds.get(check.name)
            ):
                result = run_check(self.shell, check)
            result = self.label(check, result) if result.timed_out else result
        except Exception as error:  # it must not cost the other checks their results
            result = Result(check.name, "unverified", note=cause_of(error))
        self.progress(check.name, result)
        return result


def any_red(results: Results) -> bool:
    return any(result.status == "failed" for result in results.values())


def has_new_failure(result: Result) -> bool:
    """Older failures say nothing about the agent's change, which the full run may."""
    return not all(failure.older for failure in result.failures)
