"""Runs the checks that are due, in the order written wherever that could matter."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby

from loopctl.checks.coverage.reach import steps_of
from loopctl.checks.execute import Shell
from loopctl.checks.runner import run_check, unready
from loopctl.core.errors import cause_of
from loopctl.core.evidence import Result
from loopctl.core.policy import Check
from loopctl.ledger import running
from loopctl.system.tuples import NamedTuple

SLOW_SECONDS = 10
# Built-ins. A line that is added to a log builds nothing either.
_LEAVES_NOTHING = r"(?:cd|export|set|exit|true|false|sleep|test|\[|echo)(?: (?:[^>]|>>|>&)*)?"

Progress = Callable[[str, Result | None], None]  # called as a check starts, and with its result
Results = dict[str, Result]


class Schedule(NamedTuple):
    shell: Shell
    jobs: int
    progress: Progress
    last_seconds: Mapping[str, float]  # of each check's last full run
    last: Results
    label: Callable[[Check, Result], Result]  # marks what the base had too
    early_red: bool = False  # after a red, the slow checks can wait
    may_focus: bool = False  # the agent is trying to fix what failed last

    def run(self, checks: Sequence[Check]) -> Results:
        """Those that can wait are left out."""
        checks, results = self._quick_first(checks), Results()
        reds = [c for c in checks if c.name in self.last and _has_new_failure(self.last[c.name])]
        # Only the last one: the rest must run, to show whether the agent has made progress.
        focus_on = reds[-1:] if self.early_red and self.may_focus else []

        def step(check: Check) -> None:
            so_far = list(results.values())
            is_cut_short = any(result.how == "focused" for result in so_far)
            if not (is_cut_short or (self._can_wait(check) and any(map(_has_new_failure, so_far)))):
                results[check.name] = self._run(check, focus=check in focus_on)

        for _, group in groupby(checks, lambda c: (self._can_wait(c), c.exclusive and c.name)):
            self._each(step, together := list(group))
            if any(check.name not in results for check in together):
                break  # what follows may need what this would have built
        return results

    def is_slow(self, check: Check) -> bool:
        return self.last_seconds.get(check.name, 0) > SLOW_SECONDS

    def _can_wait(self, check: Check) -> bool:
        return self.early_red and self.is_slow(check)

    def _quick_first(self, checks: Sequence[Check]) -> list[Check]:
        ordered, root = list[Check](), self.shell.repo.root
        for check in checks:
            place = len(ordered)
            while place and self._can_wait(earlier := ordered[place - 1]):
                if self.is_slow(check) or not _may_overtake(root, check, earlier):
                    break
                place -= 1
            ordered.insert(place, check)
        return ordered

    def _each(self, step: Callable[[Check], None], checks: Sequence[Check]) -> None:
        if min(self.jobs, len(checks)) <= 1:
            for check in checks:
                step(check)
            return
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(self.jobs) as pool:
            try:
                list(pool.map(step, checks))
            except BaseException:
                self.shell.abort()
                raise

    def _run(self, check: Check, *, focus: bool) -> Result:
        """A run that fails beside another worktree's may have met it on a port or in a database."""
        self.progress(check.name, None)
        repo, usual = self.shell.repo, self.last_seconds.get(check.name)
        try:
            for alone in (check.exclusive, True):
                with running.place(repo, check.name, usual, self.shell.deadline, alone=alone):
                    started = time.time()
                    focused = self._focused(check) if focus else None
                    result = focused or run_check(self.shell, check, self.last.get(check.name))
                if alone or result.status == "passed" or not running.others_ran(repo, started):
                    break
            result = self.label(check, result)
        except Exception as error:  # it must not cost the other checks their results
            result = Result(check.name, "unverified", note=cause_of(error))
        self.progress(check.name, result)
        return result

    def _focused(self, check: Check) -> Result | None:
        """Its last red again, if that is all but certain. In any doubt the whole check runs."""
        last = self.last[check.name]
        if not check.focus or last.note or unready(self.shell, check):
            return None
        from loopctl.checks import focus

        again = focus.fails_alike(self.shell, check, last)
        if again and (last.how == "focused" or focus.can_pass_alone(self.shell, check, last)):
            return again
        return None


def may_build(root: str, check: Check) -> bool:
    """Whether it could write what another check needs. In doubt, it could."""
    return not _jobs(root, check) <= {"lint", "format", "text", "test"}


def _may_overtake(root: str, later: Check, earlier: Check) -> bool:
    """Tests leave reports and data behind, which only a linter is sure not to read."""
    jobs = _jobs(root, later)
    if jobs and jobs <= {"lint", "format", "types"}:
        return not may_build(root, earlier)
    return not may_build(root, later) and _jobs(root, earlier) <= {"lint", "format", "text"}


def _jobs(root: str, check: Check) -> set[str | None]:
    """None stands for a step that may write anything, such as Maven, which always builds."""
    return {
        None if step.place.writes or not step.tool or step.tool.language == "java" else step.job
        for step in steps_of(root, check)
        if not step.followed and not re.fullmatch(_LEAVES_NOTHING, step.command.node.source)
    }


def _has_new_failure(result: Result) -> bool:
    """Older failures say nothing about the agent's change, which the other checks may."""
    return not all(failure.older for failure in result.failures)
