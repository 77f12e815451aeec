"""Whether a waived failure could hide a step that never ran."""

import re

from loopctl.shell import disk
from loopctl.shell.steps import Step, walk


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
    return step.tool is not None and step.tool.name == tool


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
