"""Runs one check and says what came of it."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from loopctl.checks.coverage.reach import steps_of
from loopctl.checks.coverage.recording import Recording, record
from loopctl.checks.execute import MAX_LOG_BYTES, Exit, Shell, tail
from loopctl.checks.outputs import Outputs
from loopctl.core.errors import cause_of
from loopctl.core.evidence import TIMEOUT, Failure, Result
from loopctl.core.policy import Check
from loopctl.system.text import one_line

if TYPE_CHECKING:
    from loopctl.checks.readers import Reading
    from loopctl.shell.steps import Step

_OUT_OF_TIME = (
    "loopctl ran out of time before it finished. "
    "Raise the hook's timeout (or `run --timeout`), or shorten it."
)


def run_check(shell: Shell, check: Check) -> Result:
    """Runs it, and again up to `reruns` times while it is red."""
    if unready := _unready(shell, check):
        return unready
    result = _run_once(shell, check)
    for _ in range(check.reruns):
        if result.status != "failed":
            break
        again = _run_once(shell, check)
        if again.status != "unverified":
            result = again._replace(
                flaky=again.status == "passed", seconds=result.seconds + again.seconds
            )
    return result


def run_focused(shell: Shell, check: Check, last: Result) -> Result | None:
    """Reruns only the failing tests. None unless every one of them still fails."""
    from loopctl.checks import focus

    command = check.focus and focus.command(check.focus, last.tool, last.failures, cwd=check.cwd)
    again = run_likely(shell, check, command) if command else None
    found = {failure.id: failure for failure in again.failures} if again else {}
    if not again or not all(failure.id in found for failure in last.failures):
        return None
    return again._replace(failures=tuple(found[f.id] for f in last.failures), tool=last.tool)


def run_likely(shell: Shell, check: Check, command: str) -> Result | None:
    """Runs some of the check's tests. None unless it names a failure that is not waived."""
    if _unready(shell, check):
        return None
    done = shell.run(command, check)
    if done.how != "exited" or done.code == 0:
        return None
    from loopctl.checks import obstacles

    reading = _read_log(shell, check, done)
    failures = _unwaived(check, reading.failures)
    if not reading.tool or not failures or obstacles.find(shell, done, failures):
        return None
    return Result(
        check.name, "failed", failures, "focused", "", done.seconds, done.log, tool=reading.tool
    )


def run_fix(shell: Shell, check: Check) -> Result | None:
    """A formatter's exit code often only says that it changed something, so the check decides."""
    if not check.fix or not os.path.isdir(shell.directory(check)):
        return None
    done = shell.run(check.fix, check)
    if not done.code:
        return None
    from loopctl.checks.obstacles import missing_program

    cause = missing_program(shell, done) if done.how == "exited" else "it did not finish in time"
    note = f"its formatter could not run ({cause}). Install it, or correct `fix` in the policy."
    return Result(check.name, "unverified", note=note, log=done.log) if cause else None


def obstacle(shell: Shell, check: Check) -> str | None:
    """Why the check could not run here, as far as that shows without running it."""
    from loopctl.checks.obstacles import absent_program

    if unready := _unready(shell, check):
        return unready.note
    return absent_program(shell, check)


def _unready(shell: Shell, check: Check) -> Result | None:
    """The result of a check that lacks its directory, or what it `needs`."""
    if not os.path.isdir(shell.directory(check)):
        note = (
            f'its directory "{check.cwd}" is missing. Restore it, or correct `cwd` in the policy.'
        )
        return Result(check.name, "unverified", note=note)
    done = shell.run(check.needs, check) if check.needs else None
    if not done or (done.how == "exited" and done.code == 0):
        return None
    if done.how == "exited":
        last_lines = "\n".join(tail(done.log, 2000).split("\n")[-3:])
        outcome = f"failed: {one_line(last_lines, 300)}" if last_lines else "failed."
    else:
        outcome = "did not finish in time."
    note = f"it needs `{one_line(check.needs or '', 100)}`, which {outcome}"
    return Result(check.name, "unverified", note=note, log=done.log)


def _run_once(shell: Shell, check: Check) -> Result:
    junit = Outputs(shell.directory(check), check.junit)
    with record(shell, check) as recording:
        done = shell.run(check.run, check, recording.env if recording else None)
        if done.how != "exited":
            return _cut_short(check, done, recording)
        try:
            result = _judge(shell, check, done, junit.fresh())
        except Exception as error:  # a fault in a reader must not lose what the exit code said
            if not done.code and _piped_steps(shell, check):  # then it said nothing
                return Result(check.name, "unverified", note=cause_of(error), log=done.log)
            result = _by_exit_code(check, done)
        with suppress(Exception):  # nor must a fault in measuring
            if recording and result.status == "failed" and recording.may_have_interfered(done.log):
                return _run_once(shell, check._replace(coverage=False))
            if recording:
                return _with_measurements(result, done, recording)
        return result


def _with_measurements(result: Result, done: Exit, recording: Recording) -> Result:
    if result.status != "unverified" and (note := recording.other_checkout()):
        return Result(result.check, "unverified", note=note, seconds=done.seconds, log=done.log)
    if result.status != "passed":
        return result
    return result._replace(measured=recording.measured(done.log, (result.tool or "").split("+")))


def _by_exit_code(check: Check, done: Exit) -> Result:
    result = Result(check.name, "passed", seconds=done.seconds, log=done.log)
    if not done.code:
        return result
    failure = Failure(check.name, f"exit code {done.code}", tail(done.log, 800))
    return result._replace(status="failed", failures=(failure,), complete=False)


def _cut_short(check: Check, done: Exit, recording: Recording | None) -> Result:
    from loopctl.checks.timeouts import tests_in_progress

    result = Result(check.name, "unverified", seconds=done.seconds, log=done.log)
    if done.how == "deadline":
        return result._replace(note=_OUT_OF_TIME)
    output = tail(done.log, 2**16)
    if done.how == "flood":
        id, message = (
            "flood",
            f"`{check.run}` was stopped after {MAX_LOG_BYTES >> 30} GiB of output",
        )
    else:
        id, message = TIMEOUT, f"`{check.run}` timed out after {check.timeout:g} s"
        asked = recording.test_in_progress() if recording else None
        running = asked or tests_in_progress(output) or done.at_work
        if running and running != f"`{check.run}`":
            message += f" while running {running}"
    message += f". Its last output:\n{output[-300:]}" if output else ". It printed nothing."
    failure = Failure(check.name, id, message)
    return result._replace(status="failed", failures=(failure,), complete=False)


def _judge(shell: Shell, check: Check, done: Exit, reports: list[str]) -> Result:
    if not done.code and not os.path.getsize(done.log) and not reports:
        return _by_exit_code(check, done)
    reading = _read_log(shell, check, done)
    if done.code:
        return _red(shell, check, done, reading, reports)
    if reports:
        reading = _with_report(shell, check, reading, reports)
    if _failed_behind_a_pipe(shell, check, done, reading):
        done = done._replace(code=1)
        result = _red(shell, check, done, _read_log(shell, check, done), reports)
        return result._replace(note=result.note or "a pipe hid its exit code.")
    result = _by_exit_code(check, done)._replace(counts=reading.counts, tool=reading.tool)
    if not (reading.no_tests or reading.masked or reading.cached):
        return result
    from loopctl.checks.green import caveats

    reading = reading._replace(masked=_unwaived(check, reading.masked))
    return result._replace(caveats=tuple(caveats(shell, check, done, reading)))


def _piped_steps(shell: Shell, check: Check) -> "list[Step]":
    steps = steps_of(shell.repo.root, check)
    return [step for step in steps if step.is_piped and not step.followed and step.job != "shell"]


def _failed_behind_a_pipe(shell: Shell, check: Check, done: Exit, reading: "Reading") -> bool:
    piped = _piped_steps(shell, check)
    if not piped:
        return False
    if reading.masked and not all(step.tool and step.tool.is_static for step in piped):
        return bool(_unwaived(check, reading.masked))
    from loopctl.checks import obstacles

    # A linter's errors, or a build that failed before any test ran.
    as_red = _read_log(shell, check, done._replace(code=1))
    reporters = set((as_red.tool or "").split("+")) - {
        "" if reading.counts is None else reading.tool
    }
    if any(step.tool and step.tool.name in reporters for step in piped):
        return bool(_unwaived(check, as_red.failures))
    return not reading.tool and obstacles.is_announced(done.log)


def _red(shell: Shell, check: Check, done: Exit, reading: "Reading", reports: list[str]) -> Result:
    from loopctl.checks import obstacles

    result = Result(check.name, "failed", seconds=done.seconds, log=done.log)
    runner = reading.tool if reading.complete else None
    if reports:
        reading = _with_report(shell, check, reading, reports)
    if note := obstacles.find(shell, done, reading.failures if reading.tool else (), check.cwd):
        return result._replace(status="unverified", note=note)
    counts = reading.counts if reading.complete else None
    result = result._replace(counts=counts, tool=reading.tool, complete=bool(runner))
    return _waive(shell, check, result, reading.failures, runner)


def _waive(
    shell: Shell, check: Check, result: Result, failures: tuple[Failure, ...], runner: str | None
) -> Result:
    """`runner` is the tool whose report is complete, if one is."""
    others = _unwaived(check, failures)
    waived = tuple(failure.id for failure in failures if failure not in others)
    if others:
        return result._replace(failures=others, waived=waived)
    from loopctl.checks.waivers import ends_with_runner

    if runner and ends_with_runner(check.run, shell.directory(check), runner):
        return result._replace(status="passed", waived=waived)
    why = "the runner is not the command's last step" if runner else "the report is incomplete"
    note = f"the waivers do not count, as {why} and so could hide another failure."
    return result._replace(failures=failures, note=note)


def _unwaived(check: Check, failures: tuple[Failure, ...]) -> tuple[Failure, ...]:
    known = set(check.known_failures)
    return tuple(f for f in failures if known.isdisjoint((f.id, f.former_id or f.id)))


def _read_log(shell: Shell, check: Check, done: Exit) -> "Reading":
    from loopctl.checks.readers import read_log

    root, cwd = shell.repo.root, shell.directory(check)
    return read_log(done.log, check=check.name, root=root, cwd=cwd, failed=done.code != 0)


def _with_report(shell: Shell, check: Check, reading: "Reading", reports: list[str]) -> "Reading":
    """Fresh JUnit reports speak where no reader understood the tests' own output."""
    from loopctl.checks.readers import read_junit

    report = read_junit(reports, check=check.name, root=shell.repo.root, cwd=shell.directory(check))
    if not report or (reading.failures and not report.failures):
        return reading
    log_lacks_causes = reading.tool == "gradle" and report.failures
    if reading.counts and not log_lacks_causes:
        return reading
    if reading.failures:
        return report
    ran_nothing = bool(report.counts and not report.counts.ran)
    return report._replace(
        failures=(), masked=report.failures, no_tests=ran_nothing, cached=reading.cached
    )
