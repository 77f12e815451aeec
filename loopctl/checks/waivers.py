"""A waiver hides the one failure that it names, and only where no other could hide behind it."""

import re
from collections.abc import Iterator

from loopctl.checks.readers.ids import migrate
from loopctl.checks.readers.tally import MOST_FAILURES
from loopctl.core.evidence import Failure, Report, Result
from loopctl.core.policy import Check, Policy
from loopctl.shell import disk
from loopctl.shell.steps import Step, walk
from loopctl.workspace import history
from loopctl.workspace.repo import Repo


def unwaived(check: Check, failures: tuple[Failure, ...], tool: str | None) -> tuple[Failure, ...]:
    known = migrate(check.known_failures, [failure.id for failure in failures], tool)
    return tuple(failure for failure in failures if failure.id not in known)


def applied(repo: Repo, check: Check, red: Result) -> Result:
    moved = tuple(_followed(repo, check, red.failures))
    check = check._replace(known_failures=(*check.known_failures, *moved))
    others = unwaived(check, red.failures, red.tool)
    waived = tuple(failure.id for failure in red.failures if failure not in others)
    if not others and (cause := obstacle(repo, check, red)):
        return red._replace(note=f"the waivers do not count, as {cause}")
    return red._replace(status="failed" if others else "passed", failures=others, waived=waived)


def _followed(repo: Repo, check: Check, failures: tuple[Failure, ...]) -> Iterator[str]:
    """The present ids of waived tests that have moved to another file."""
    unused = set(check.known_failures).difference(failure.id for failure in failures)
    for old_file, test in filter(None, map(_file_and_test, unused)):
        namesakes = [f for f in failures if (_file_and_test(f.id) or "  ")[1] == test and f.path]
        if len(namesakes) != 1 or not (parts := _file_and_test(namesakes[0].id)):
            continue
        new = namesakes[0].path or ""
        old = new.removesuffix(parts[0]) + old_file  # an id's path may start at the check's folder
        name = re.split(r"::| > ", test.partition("[")[0])[-1]
        if new.endswith(parts[0]) and history.has_moved(repo, name, old, new):
            yield namesakes[0].id


def _file_and_test(id: str) -> tuple[str, str] | None:
    if found := re.fullmatch(r"(\S+\.\w+)(?:::| > )(.+)", id):
        return found[1], found[2]
    found = re.fullmatch(r"([\w.]+)\.(\w+)\.(test\w*)", id)  # unittest names a module
    return (f"{found[1].replace('.', '/')}.py", f"{found[2]}::{found[3]}") if found else None


def obstacle(repo: Repo, check: Check, result: Result) -> str:
    """Why waiving its failures would not let it pass. Empty if it would."""
    if not result.tool:
        return "no reader knows its runner, so its failures have no ids."
    if not result.complete:
        return (
            "its report is incomplete: it stopped early, or names over "
            f"{MOST_FAILURES:,} failures. Fix those, or narrow its `run`."
        )
    if not ends_with_runner(check.run, repo.path(check.cwd), result.tool):
        return (
            "its runner may not be the command's last step, or may stop early. "
            "Give the runner a check of its own."
        )
    return ""


def would_help(repo: Repo, policy: Policy, report: Report) -> bool:
    checks = {check.name: check for check in policy.checks}
    reds = [result for result in report.results if result.failures]
    return bool(reds) and all(
        red.check in checks and not obstacle(repo, checks[red.check], red) for red in reds
    )


def ends_with_runner(command: str, cwd: str, tool: str) -> bool:
    """Whether `tool` can only have run as the command's last step. In doubt, no."""
    found = walk(command, ".", disk.reader(cwd))
    if not found:
        return False
    *earlier, last = found
    if not last.certain or not _may_report(last, tool) or _stops_early(last, earlier):
        return False
    return all(_is_bystander(step, tool) for step in earlier)


def _may_report(step: Step, tool: str) -> bool:
    if tool == "junit":
        return step.job == "test"
    return step.tool_name == tool


def _is_bystander(step: Step, tool: str) -> bool:
    """It cannot have run the runner, so the report is not its own."""
    if step.job == "shell":
        return True
    if step.followed:
        return step.certain
    is_known = step.job not in (None, "tasks", "container")
    return is_known and not _may_report(step, tool)


def _stops_early(runner: Step, earlier: list[Step]) -> bool:
    """By an option of its own, or one in a variable such as GOFLAGS."""
    if not runner.tool or not runner.tool.fail_fast:
        return False
    variables = [
        word.partition("=")[2]
        for step in (*earlier, runner)
        for word in (step.words if step.program == "export" else step.words[: step.start])
    ]
    return bool(re.search(runner.tool.fail_fast, " ".join(["", *variables, *runner.arguments, ""])))
