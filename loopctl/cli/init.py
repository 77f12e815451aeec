import os
import sys
from collections.abc import Callable, Iterator
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer

from loopctl import hosts
from loopctl.actions import rewind
from loopctl.actions.check import check as check_files
from loopctl.cli import common
from loopctl.cli.common import YesOption, say
from loopctl.cli.hooks import HostOption, Installation, ScopeOption
from loopctl.core.errors import UsageError
from loopctl.core.evidence import Report
from loopctl.core.policy import POLICY_FILE
from loopctl.gate import authorship, turns
from loopctl.gate import project as projects
from loopctl.gate.job import Options
from loopctl.gate.project import Project
from loopctl.report import notices
from loopctl.report.formats import Format, render
from loopctl.system.text import one_line, plain
from loopctl.workspace.repo import Repo, around

if TYPE_CHECKING:
    from loopctl.checks.detect import Detected, Detection


def init(
    check: Annotated[
        list[str] | None,
        typer.Option(metavar="CMD", help="Use this check, and detect none. Repeatable."),
    ] = None,
    review: Annotated[bool, typer.Option(help="Have a fresh model call review green work.")] = True,
    host: HostOption = None,
    scope: ScopeOption = "project",
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the policy. Write and run nothing.")
    ] = False,
    yes: YesOption = False,
) -> None:
    """Write the policy, install the hooks and run the checks once."""
    from loopctl.actions import init as starter
    from loopctl.policy_file import parse

    repo = next(around(os.getcwd()), None) or common.this_repo()
    tell = _say_aside if dry_run else say
    hooks = None if dry_run else Installation(repo, host, scope)
    kept = projects.read_policy(repo.path(POLICY_FILE))
    checks = _find(repo, check or [], tell) if kept is None else []
    text = starter.policy_text(checks, review=review) if kept is None else kept
    policy = parse(text)

    if kept is not None:
        unused = ", so --check and --no-review do not apply" if check or not review else ""
        tell(f"Keeping {POLICY_FILE}{unused}:")
    if hooks is None:
        sys.stdout.write(plain(text))
        for warning in starter.warnings(repo, policy):
            tell(notices.join(warning))
        return
    say(f"Writing {POLICY_FILE}:\n" if kept is None else "")
    say(f"{indent(text.strip(), '    ')}\n")
    hooks.announce()
    asking = not yes and sys.stdin.isatty()
    if asking and not typer.confirm("Go ahead?", default=True):
        return
    if kept is None:
        starter.write(repo, text)
    project = Project(repo, hosts.wiring)
    hooks.install(project, asking=asking)

    report, remarks = _trial_run(project, starter.TRIAL_SECONDS if checks else 0)
    remarks += _retime(project, checks, report, review)
    remarks += [*starter.warnings(repo, policy), *starter.advice(policy, report)]
    say(notices.join(*remarks, *hooks.remarks()))


def _say_aside(text: str) -> None:
    typer.echo(plain(text), err=True)


def _find(repo: Repo, commands: list[str], tell: Callable[[str], None]) -> list["Detected"]:
    from loopctl.actions import init as starter

    found = starter.find(repo, commands)
    for line in _not_taken(found):
        tell(line)
    if not found.checks:
        raise UsageError(
            'found no checks in this project. Name one: loopctl init --check "make test"'
        )
    return found.checks


def _not_taken(found: "Detection") -> Iterator[str]:
    for path in found.broken:
        yield f"Skipped {one_line(path, 200)}, which does not parse."
    if found.unexamined:
        yield f"Too many packages. Did not look for checks in {notices.some(found.unexamined)}."
    if found.left_out:
        yield "Left out these steps of CI:"
        for reason in dict.fromkeys(reason for _, reason in found.left_out):
            yield f"\n  It {reason}:"
            yield from (
                f"    {one_line(step, 94)}" for step, why in found.left_out if why == reason
            )
        yield ""


def _trial_run(project: Project, least_timeout: float) -> tuple[Report, list[str]]:
    """Whatever the checks change is put back, even if the person interrupts them."""
    by_agent, before = common.by_agent(), rewind.saved(project)
    # As when merging, a pass on files that a check changed is not one for the files that stay.
    options = Options("all", review=False, fix=False, first_run=True, merging=True)
    try:
        with common.progress() as progress:
            options = options._replace(progress=progress, timeout=least_timeout)
            report = check_files(project, options, by_agent=by_agent)
        say(f"\n{render(report, Format.text)}")
    finally:
        changed, undo = rewind.put_back(project, before)
        if changed:
            put_back = f"put back {notices.some(changed)}, which changed while the checks ran."
            say(notices.join(f"{put_back} If that was you: loopctl rewind {undo}"))
    with project.transaction():
        return report, list(notices.conditions(authorship.view(project, agents=by_agent).checkout))


def _retime(project: Project, checks: list["Detected"], report: Report, review: bool) -> list[str]:
    from loopctl.actions import init as starter

    timeouts = starter.timeouts_after(checks, report)
    with project.transaction():
        is_agents_edit = common.by_agent() or turns.agent_at_work(project)
    if not timeouts or is_agents_edit:  # which would wait for a person's `accept`
        return []
    starter.retime(project, starter.policy_text(checks, review=review, timeouts=timeouts))
    return [
        f'check "{name}" now has `timeout = {seconds}`, from the time that it took.'
        if seconds
        else f'check "{name}" could not be timed, so it has the default timeout.'
        for name, seconds in timeouts.items()
    ]
