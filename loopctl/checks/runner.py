"""Runs one check and says what came of it."""

import os
import re
from typing import TYPE_CHECKING

from loopctl.checks.execute import MAX_LOG_BYTES, Exit, Shell
from loopctl.core.evidence import Failure, Result
from loopctl.core.policy import Check

if TYPE_CHECKING:
    from loopctl.checks.readers import Reading

# How launchers that swallow the shell's exit code 127 say that a program is missing.
_MISSING = (
    r"(?m)^.*: (command )?not found$|^make.*: No such file or directory(?=\n.*Error 127)"
    r"|^\S*python[\d.]*: No module named \S+$|^error: Failed to spawn.*|^Command not found: .*"
    r"|^error: no such command: .*"
)


def run_check(shell: Shell, check: Check) -> Result:
    """Runs it, and again up to `reruns` times while it is red."""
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
    if not os.path.isdir(shell.directory(check)):
        return None
    done = shell.run(command, check)
    if done.how != "exited" or done.code == 0:
        return None
    reading = _read_log(shell, check, done)
    failures = tuple(f for f in reading.failures if f.id not in check.known_failures)
    if not reading.tool or not failures:
        return None
    return Result(
        check.name, "failed", failures, "focused", "", done.seconds, done.log, tool=reading.tool
    )


def run_fix(shell: Shell, check: Check) -> Result | None:
    """A formatter's exit code often only says that it changed something, so the check decides."""
    if not check.fix or not os.path.isdir(shell.directory(check)):
        return None
    done = shell.run(check.fix, check)
    cause = _missing_program(done) if done.how == "exited" else "it did not finish in time"
    if not done.code or not cause:
        return None
    note = f"its formatter could not run ({cause}). Install it, or correct `fix` in the policy."
    return Result(check.name, "unverified", note=note, log=done.log)


def _run_once(shell: Shell, check: Check) -> Result:
    if not os.path.isdir(shell.directory(check)):
        note = (
            f'its directory "{check.cwd}" is missing. Restore it, or correct `cwd` in the policy.'
        )
        return Result(check.name, "unverified", note=note)
    earlier_report = _report_stamp(shell, check)
    done = shell.run(check.run, check)
    result = Result(check.name, "passed", seconds=done.seconds, log=done.log)
    if done.how == "deadline":
        note = (
            "loopctl ran out of time before it finished. "
            "Raise the hook's timeout (or `run --timeout`), or shorten it."
        )
        return result._replace(status="unverified", note=note)
    if done.how != "exited":
        limit = (
            f"{check.timeout:g} s"
            if done.how == "timeout"
            else f"{MAX_LOG_BYTES >> 30} GiB of output"
        )
        verb = "timed out" if done.how == "timeout" else "was stopped"
        message = f"`{check.run}` {verb} after {limit}. Its last output:\n{_tail(done.log)[-300:]}"
        return result._replace(status="failed", failures=(Failure(check.name, done.how, message),))
    if done.code == 0 and not os.path.getsize(done.log) and not check.junit:
        return result

    reading = _read_log(shell, check, done)
    if done.code and not reading.tool and (missing := _missing_program(done)):
        note = f"a program is missing ({missing}). Install it, or correct `run` in the policy."
        return result._replace(status="unverified", note=note)
    runner = reading.tool if reading.complete else None
    if _report_stamp(shell, check) not in (earlier_report, None):
        reading = _with_report(shell, check, reading)
    counts = reading.counts if reading.complete or not done.code else None
    result = result._replace(counts=counts, tool=reading.tool)
    return _waive(shell, check, result, reading.failures, runner) if done.code else result


def _waive(
    shell: Shell, check: Check, result: Result, failures: tuple[Failure, ...], runner: str | None
) -> Result:
    """`runner` is the tool whose report is complete, if one is."""
    waived = tuple(failure.id for failure in failures if failure.id in check.known_failures)
    if others := tuple(failure for failure in failures if failure.id not in waived):
        return result._replace(status="failed", failures=others, waived=waived)
    from loopctl.checks.waivers import ends_with_runner

    if runner and ends_with_runner(check.run, shell.directory(check), runner):
        return result._replace(waived=waived)
    why = "the runner is not the command's last step" if runner else "the report is incomplete"
    note = f"the waivers do not count, as {why} and so could hide another failure."
    return result._replace(status="failed", failures=failures, note=note)


def _read_log(shell: Shell, check: Check, done: Exit) -> "Reading":
    from loopctl.checks.readers import read_log

    root, cwd = shell.repo.root, shell.directory(check)
    return read_log(done.log, check=check.name, root=root, cwd=cwd, failed=done.code != 0)


def _with_report(shell: Shell, check: Check, reading: "Reading") -> "Reading":
    """A fresh JUnit report speaks where no reader understood the tests' own output."""
    from loopctl.checks.readers import read_junit

    cwd = shell.directory(check)
    path = os.path.join(cwd, check.junit or "")
    report = read_junit(path, check=check.name, root=shell.repo.root, cwd=cwd)
    if not report or reading.counts or (reading.failures and not report.failures):
        return reading
    return report


def _report_stamp(shell: Shell, check: Check) -> int | None:
    path = os.path.join(shell.directory(check), check.junit or "")
    return os.stat(path).st_ctime_ns if os.path.isfile(path) else None


def _missing_program(done: Exit) -> str | None:
    tail = _tail(done.log)
    if done.code in (126, 127):
        return tail.rpartition("\n")[2] or f"exit code {done.code}"
    by_launcher = re.search(_MISSING, tail)
    if by_launcher and ("not found" not in by_launcher[0][-9:] or "Error 127" in tail):
        return by_launcher[0]
    return None


def _tail(log: str) -> str:
    with open(log, "rb") as file:
        file.seek(max(0, os.path.getsize(log) - 1000))
        return file.read(1000).decode(errors="replace").strip()


def obstacle(shell: Shell, check: Check) -> str | None:
    """Why the check could not run here, as far as that shows without running it."""
    return None
