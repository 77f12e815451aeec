"""Runs one check and says what came of it."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from loopctl.checks.coverage.reach import steps_of
from loopctl.checks.coverage.recording import Recording, record
from loopctl.checks.execute import MAX_LOG_BYTES, Exit, Outputs, Shell, tail
from loopctl.core.errors import cause_of
from loopctl.core.evidence import TIMEOUT, Failure, Result
from loopctl.core.policy import Check
from loopctl.system.text import one_line
from loopctl.workspace import index, trees

if TYPE_CHECKING:
    from loopctl.checks.readers import Reading
    from loopctl.shell.steps import Step

_FLOOD = "flood"


def run_check(shell: Shell, check: Check, last: Result | None = None) -> Result:
    """Runs it, and again up to `reruns` times while it is red. `last` is its previous result."""
    if lacking := unready(shell, check):
        return lacking
    result = _run_measured(shell, check, last)
    for _ in range(check.reruns):
        if result.status != "failed":
            break
        again = _run_measured(shell, check, last)
        if again.status != "unverified":
            result = again._replace(
                flaky=again.status == "passed", seconds=result.seconds + again.seconds
            )
    return _with_new_files_listed(shell, check, result)


def obstacle(shell: Shell, check: Check) -> str | None:
    """Why the check could not run here, as far as that shows without running it."""
    from loopctl.checks.obstacles import absent_program

    lacking = unready(shell, check)
    return lacking.note if lacking else absent_program(shell, check)


def unready(shell: Shell, check: Check) -> Result | None:
    """The result of a check that lacks its directory, or what it `needs`."""
    if not os.path.isdir(shell.directory(check)):
        remedy = "Restore it, or correct `cwd` in the policy."
        note = f'its directory "{check.cwd}" is missing. {remedy}'
        return Result(check.name, "unverified", note=note, machine=True)
    done = shell.run(check.needs, check) if check.needs else None
    if not done or (done.how == "exited" and done.code == 0):
        return None
    if done.how == "exited":
        last_lines = "\n".join(tail(done.log, 2000).split("\n")[-3:])
        outcome = f"failed: {one_line(last_lines, 300)}" if last_lines else "failed."
    else:
        outcome = "did not finish in time."
    note = f"it needs `{one_line(check.needs or '', 100)}`, which {outcome}"
    return Result(check.name, "unverified", note=note, log=done.log, machine=True)


def _run_measured(shell: Shell, check: Check, last: Result | None) -> Result:
    """A red under the coverage probe counts only once it has been seen without."""
    if last and last.timed_out:  # the probe may be what made it too slow
        return _run(shell, check, last)
    with record(shell, check) as recording:
        probed = _run(shell, check, last, recording)
    if not (recording and recording.env) or probed.status != "failed":
        return probed
    if probed.timed_out or probed.failures[0].id == _FLOOD:  # too costly to have twice
        return probed
    from loopctl.checks import focus

    is_known = probed.tool and last and focus.is_among(probed.failures, last.failures)
    if is_known or focus.fails_alike(shell, check, probed):
        return probed
    plain = _run(shell, check, last)
    if plain.status != "passed":
        return plain
    # Either the probe failed it, or it is flaky, and a flake's red is as true as its pass.
    with record(shell, check) as recording:
        return probed if _run(shell, check, last, recording).status == "passed" else plain


def _with_new_files_listed(shell: Shell, check: Check, result: Result) -> Result:
    """A check that goes by git's list of files must also pass with this work's new files on it."""
    if result.status != "passed" or not result.unlisted or not shell.change:
        return result
    added = [change.path for change in trees.changes(shell.repo, *shell.change) if not change.old]
    steps = [step for step in steps_of(shell.repo.root, check) if not step.followed]
    if not added or not all(map(_only_lists_or_reads, steps)):
        return result
    with index.also_listing(shell.repo, added) as copy:
        listing = check._replace(env=(*check.env, ("GIT_INDEX_FILE", copy)))
        again = _run(shell, listing, None)
    note = "it fails once this work's new files are added to git."
    return again._replace(note=note) if again.status == "failed" else result


def _only_lists_or_reads(step: "Step") -> bool:
    """Tests make repositories of their own, and GIT_INDEX_FILE would point those at our copy."""
    if step.program == "git":
        return step.arguments[:1] in (["grep"], ["ls-files"], ["rev-parse"])
    return bool(step.tool and (step.tool.is_static or step.tool.name == "pre-commit"))


def _run(
    shell: Shell, check: Check, last: Result | None, recording: Recording | None = None
) -> Result:
    junit = Outputs(shell.directory(check), check.junit)
    done = shell.run(check.run, check, recording.env if recording else None)
    if done.how != "exited":
        return _cut_short(check, done, recording)
    try:
        result = _judge(shell, check, done, junit.fresh(), last)
    except Exception as error:  # a fault in a reader must not lose what the exit code said
        if not done.code and _piped_steps(shell, check):  # then it said nothing
            return Result(check.name, "unverified", note=cause_of(error), log=done.log)
        result = _by_exit_code(check, done)
    with suppress(Exception):  # nor must a fault in measuring
        if recording and result.status != "unverified" and (note := recording.other_checkout()):
            return Result(check.name, "unverified", note=note, log=done.log, machine=True)
        if recording and result.status == "passed":
            tools = (result.tool or "").split("+")
            result = result._replace(measured=recording.measured(done.log, tools))
    unlisted = shell.unlisted if done.listed_files else None
    return result._replace(pictures=done.pictures, unlisted=unlisted)


def _cut_short(check: Check, done: Exit, recording: Recording | None) -> Result:
    result = Result(check.name, "unverified", seconds=done.seconds, log=done.log)
    if done.how == "deadline":
        remedy = "Raise the hook's timeout (or `run --timeout`), or shorten it."
        return result._replace(note=f"loopctl ran out of time before it finished. {remedy}")
    id, message = _FLOOD, f"was stopped after {MAX_LOG_BYTES >> 30} GiB of output"
    if done.how == "timeout":
        id, message = TIMEOUT, f"timed out after {check.timeout:g} s"
        if running := (recording and recording.test_in_progress()) or one_line(done.at_work, 150):
            message += f" while running {running}"
    output = tail(done.log, 2000)[-300:]
    ending = f"Its last output:\n{output}" if output else "It printed nothing."
    failure = Failure(check.name, id, f"`{check.run}` {message}. {ending}")
    return result._replace(status="failed", failures=(failure,), complete=False)


def _by_exit_code(check: Check, done: Exit) -> Result:
    result = Result(check.name, "passed", seconds=done.seconds, log=done.log)
    if not done.code:
        return result
    failure = Failure(check.name, f"exit code {done.code}", tail(done.log, 800))
    return result._replace(status="failed", failures=(failure,), complete=False)


def _judge(
    shell: Shell, check: Check, done: Exit, reports: list[str], last: Result | None
) -> Result:
    if not done.code and not os.path.getsize(done.log) and not reports:
        return _by_exit_code(check, done)
    if done.code:
        return _red(shell, check, done, reports, last)
    reading = _with_report(shell, check, shell.read(check, done.log, done.code), reports)
    if _failed_behind_a_pipe(shell, check, done, reading):
        result = _red(shell, check, done._replace(code=1), reports, last)
        return result._replace(note=result.note or "a pipe hid its exit code.")
    result = _by_exit_code(check, done)._replace(counts=reading.counts, tool=reading.tool)
    if not (reading.no_tests or reading.masked or reading.cached):
        return result
    from loopctl.checks.green import caveats

    return result._replace(caveats=tuple(caveats(shell, check, done, reading)))


def _piped_steps(shell: Shell, check: Check) -> "list[Step]":
    steps = steps_of(shell.repo.root, check)
    return [step for step in steps if step.is_piped and not step.followed and step.job != "shell"]


def _failed_behind_a_pipe(shell: Shell, check: Check, done: Exit, reading: "Reading") -> bool:
    piped = _piped_steps(shell, check)
    if not piped:
        return False
    from loopctl.checks import obstacles, waivers

    if reading.masked and not all(step.tool and step.tool.is_static for step in piped):
        return bool(waivers.unwaived(check, reading.masked, reading.tool))
    # A linter's errors, or a build that failed before any test ran.
    as_red = shell.read(check, done.log, 1)
    reporters = set((as_red.tool or "").split("+")) - {
        "" if reading.counts is None else reading.tool
    }
    if any(step.tool and step.tool.name in reporters for step in piped):
        return bool(waivers.unwaived(check, as_red.failures, as_red.tool))
    return not reading.tool and obstacles.is_announced(done.log)


def _red(shell: Shell, check: Check, done: Exit, reports: list[str], last: Result | None) -> Result:
    from loopctl.checks import obstacles, waivers

    logged = shell.read(check, done.log, done.code)
    reading = _with_report(shell, check, logged, reports)
    red = Result(
        check.name,
        "failed",
        reading.failures,
        seconds=done.seconds,
        log=done.log,
        counts=reading.counts if reading.complete else None,
        tool=reading.tool,
        complete=bool(logged.tool and logged.complete),  # a report does not show a crash
    )
    red = waivers.applied(shell.repo, check, red)
    return red if red.status == "passed" else obstacles.attributed(shell, done, red, last)


def _with_report(shell: Shell, check: Check, reading: "Reading", reports: list[str]) -> "Reading":
    """Fresh JUnit reports speak where no reader understood the tests' own output."""
    log_lacks_causes = reading.tool == "gradle"
    if not reports or (reading.counts and not log_lacks_causes):
        return reading
    from loopctl.checks.readers.junit import read_junit

    report = read_junit(reports, check=check.name, root=shell.repo.root, cwd=shell.directory(check))
    if not report or ((reading.failures or reading.counts) and not report.failures):
        return reading
    if reading.failures:
        return report
    ran_nothing = bool(report.counts and not report.counts.ran)
    return report._replace(
        failures=(), masked=report.failures, no_tests=ran_nothing, cached=reading.cached
    )
