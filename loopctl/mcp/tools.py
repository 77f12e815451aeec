"""What the MCP server's tools do. Each call is one process, given a name and JSON arguments.

Every caller counts as an agent, so nothing here enters a verdict.
"""

import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt, ValidationError, validate_call

from loopctl import hosts
from loopctl.actions import status as looking
from loopctl.actions.check import check as check_files
from loopctl.checks.execute import INSIDE_CHECK
from loopctl.core.errors import LoopctlError, UsageError
from loopctl.core.evidence import Report
from loopctl.gate.job import Options
from loopctl.gate.project import Project
from loopctl.report import notices
from loopctl.report.formats import Format, render
from loopctl.system.processes import interrupt_on_termination
from loopctl.system.text import plain, without_middle

MAX_CHARACTERS = 20_000
_PAGE = MAX_CHARACTERS - 200  # leaves room to say where the next one starts

Base = Annotated[str | None, Field(pattern=r"^[^\s-]\S*$", max_length=300)]


def status(project: Project) -> str:
    found = looking.status(project, by_agent=True)
    return _document(project, found.report, *found.remarks)


def check(project: Project, base: Base = None) -> str:
    from loopctl.actions import check_base

    if INSIDE_CHECK in os.environ:
        raise UsageError("a check calls the check tool, which would never end. Remove that step.")
    options = Options(review=False)
    if base is None:
        sessions = [session.id for session in project.ledger.open_sessions()]
        session = sessions[0] if len(sessions) == 1 else None
        variables = partial(hosts.server_environment, project.repo.root, session)
        options = options._replace(environment=variables)
        return _document(project, check_files(project, options, by_agent=True))
    options = options._replace(hidden=hosts.CREDENTIALS)
    report = check_base.check(project.repo, base, options, hosts.committed_wiring, strict=False)
    return _document(project, report)


def diff(project: Project, offset: NonNegativeInt = 0) -> str:
    patch, remark = looking.diff(project, by_agent=True, inline=True)
    if not patch:
        return remark
    if offset >= len(patch):
        raise UsageError(f"the diff has only {len(patch)} characters.")
    end = offset + _PAGE
    more = f"\n[{len(patch) - end} more characters: call diff with offset={end}]"
    return patch[offset:end] + (more if end < len(patch) else "")


def log(project: Project, last: Annotated[int, Field(ge=1, le=200)] = 30) -> str:
    return "\n".join(looking.log(project).split("\n")[-last:])


def review(project: Project, base: Base = None) -> str:
    from loopctl.actions import review as reviews

    task = reviews.assignment(project, base, (), by_agent=True)
    if task.is_empty:
        return "There is no change to review. `base` chooses another starting point."
    return _document(project, reviews.review(project, task), "no check was run.")


def _document(project: Project, report: Report, *remarks: str) -> str:
    """Names the worktree, since an agent can leave the one in which the server was started."""
    return f"{notices.join(f'in {project.repo.root}', *remarks)}\n\n{render(report, Format.text)}"


def _call(name: str, arguments: dict[str, Any]) -> str:
    tools: tuple[Callable[..., str], ...] = (status, check, diff, log, review, looking.handoff)
    tool = next(tool for tool in tools if tool.__name__ == name)
    validated = validate_call(config={"arbitrary_types_allowed": True})(tool)
    try:
        return validated(hosts.project_at(os.getcwd(), only_measures=True), **arguments)
    except ValidationError as error:
        problem = error.errors()[0]
        raise UsageError(f"`{problem['loc'][0]}`: {problem['msg']}.") from None


def main() -> None:
    interrupt_on_termination()
    try:
        text, code = _call(sys.argv[1], json.loads(sys.argv[2])), 0
    except (LoopctlError, OSError) as error:
        text, code = str(error), 1
    sys.stdout.buffer.write(without_middle(plain(text), MAX_CHARACTERS).encode())
    sys.exit(code)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):  # the call was cancelled
        main()
    sys.exit(1)
