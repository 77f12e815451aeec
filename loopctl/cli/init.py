import os
import sys
from pathlib import Path
from textwrap import indent
from typing import Annotated

import typer

from loopctl import hosts
from loopctl.actions.check import check as check_files
from loopctl.cli import common
from loopctl.cli.common import YesOption, say
from loopctl.cli.hooks import HostOption, Installation, ScopeOption
from loopctl.cli.hooks import uninstall as uninstall
from loopctl.core.errors import UsageError
from loopctl.core.policy import POLICY_FILE
from loopctl.gate import authorship
from loopctl.gate import project as projects
from loopctl.gate.gather import Options
from loopctl.gate.project import Project
from loopctl.report import notices
from loopctl.report.formats import Format, render
from loopctl.workspace.repo import Repo, around


def init(
    check: Annotated[
        list[str] | None,
        typer.Option(metavar="CMD", help="Use this check, and detect none. Repeatable."),
    ] = None,
    review: Annotated[bool, typer.Option(help="Have a fresh model call review green work.")] = True,
    host: HostOption = None,
    scope: ScopeOption = "project",
    yes: YesOption = False,
) -> None:
    """Write the policy, install the hooks and run the checks once."""
    from loopctl.policy_file import parse

    repo = next(around(os.getcwd()), None) or common.this_repo()
    hooks, kept = Installation(repo, host, scope), projects.read_policy(repo.path(POLICY_FILE))
    text = _draft(repo, check or [], review) if kept is None else kept
    parse(text)

    unused = ", so --check and --no-review do not apply" if check or not review else ""
    say(f"Writing {POLICY_FILE}:" if kept is None else f"Keeping {POLICY_FILE}{unused}:")
    say(f"\n{indent(text.strip(), '    ')}\n")
    hooks.announce()
    asking = not yes and sys.stdin.isatty()
    if asking and not typer.confirm("Go ahead?", default=True):
        return
    if kept is None:
        Path(repo.path(POLICY_FILE)).write_text(text, encoding="utf-8")
    project = Project(repo, hosts.wiring)
    hooks.install(project, asking=asking)
    say(notices.join(*_first_run(project), *hooks.remarks()))


def _draft(repo: Repo, commands: list[str], review: bool) -> str:
    from loopctl.actions import init as starter
    from loopctl.checks.detect import detect

    checks = starter.from_commands(commands) or detect(Path(repo.root))
    if not checks:
        raise UsageError(
            'found no checks in this project. Name one: loopctl init --check "make test"'
        )
    return starter.policy_text(checks, review=review)


def _first_run(project: Project) -> list[str]:
    by_agent = common.by_agent()
    with common.progress() as progress:
        options = Options("all", review=False, fix=False, first_run=True, progress=progress)
        report = check_files(project, options, by_agent=by_agent)
    say(f"\n{render(report, Format.text)}")
    with project.transaction():
        remarks = list(notices.conditions(authorship.view(project, agents=by_agent).checkout))
    if report.failures:
        remarks.append(
            "what fails now will block the agent too. "
            "Fix it, or waive it: `loopctl accept --failures`."
        )
    return remarks
