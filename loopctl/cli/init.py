import os
import shutil
import sys
from pathlib import Path
from textwrap import indent
from typing import Annotated

import typer

from loopctl.actions.check import check as check_files
from loopctl.cli import common
from loopctl.cli.common import YesOption, say
from loopctl.core.errors import UsageError
from loopctl.core.policy import POLICY_FILE
from loopctl.gate import authorship
from loopctl.gate import project as projects
from loopctl.gate.gather import Options
from loopctl.gate.project import Project
from loopctl.hosts.claude import settings
from loopctl.hosts.claude.settings import Scope
from loopctl.report import notices
from loopctl.report.formats import Format, render
from loopctl.workspace.repo import Repo, around


def init(
    check: Annotated[
        list[str] | None,
        typer.Option(metavar="CMD", help="Use this check, and detect none. Repeatable."),
    ] = None,
    review: Annotated[bool, typer.Option(help="Have a fresh model call review green work.")] = True,
    scope: Annotated[
        Scope, typer.Option(help="Which of Claude Code's settings files gets the hooks.")
    ] = "project",
    yes: YesOption = False,
) -> None:
    """Write the policy, install the hooks and run the checks once."""
    from loopctl.hosts.claude import install
    from loopctl.policy_file import parse

    repo = next(around(os.getcwd()), None) or common.this_repo()
    edit, kept = install.installing(repo, scope), projects.read_policy(repo.path(POLICY_FILE))
    text = _draft(repo, check or [], review) if kept is None else kept
    parse(text)

    unused = ", so --check and --no-review do not apply" if check or not review else ""
    say(f"Writing {POLICY_FILE}:" if kept is None else f"Keeping {POLICY_FILE}{unused}:")
    say(f"\n{indent(text.strip(), '    ')}\n")
    events = ", ".join(install.shipped_hooks(scope))
    name = settings.name(scope)
    say(
        f"{name} already has the hooks."
        if edit.new == edit.old
        else f"Adding hooks to {name}: {events}."
    )
    if not yes and sys.stdin.isatty() and not typer.confirm("Go ahead?", default=True):
        return
    if kept is None:
        Path(repo.path(POLICY_FILE)).write_text(text, encoding="utf-8")
    install.install(repo, edit)
    _start(Project(repo, settings.wiring), scope)


def _draft(repo: Repo, commands: list[str], review: bool) -> str:
    from loopctl.actions import init as starter
    from loopctl.checks.detect import detect

    checks = starter.from_commands(commands) or detect(Path(repo.root))
    if not checks:
        raise UsageError(
            'found no checks in this project. Name one: loopctl init --check "make test"'
        )
    return starter.policy_text(checks, review=review)


def _start(project: Project, scope: Scope) -> None:
    by_agent = common.by_agent()
    if not by_agent:
        projects.set_trust(project.repo, True)
        authorship.vouch_for(project, settings.name(scope))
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
    if scope == "project" and not shutil.which(settings.PROGRAM):
        remarks.append(
            f"{settings.PROGRAM} is not on PATH, so the hooks cannot run. "
            f"Add {Path(sys.executable).parent}."
        )
    remarks += [
        f'"{key}" is mistyped, so Claude Code will drop the hooks.'
        for key in settings.mistyped(settings.load(project.repo.root, scope))
    ]
    if by_agent and scope == "user":
        remarks.append("an agent's init grants no trust. A person must run `loopctl accept` here.")
    shared = (
        f" Commit {POLICY_FILE} and {settings.name(scope)} to share the gate."
        if scope == "project"
        else ""
    )
    say(notices.join(*remarks, f"installed. Start Claude Code at the repository's root.{shared}"))


def uninstall(
    scope: Annotated[
        Scope | None, typer.Option(help="Default: wherever `init` put them for this clone.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False,
) -> None:
    """Take the hooks out of Claude Code's settings."""
    from loopctl.hosts.claude import install

    repo = common.this_repo()
    own = [s for s in settings.SCOPES if s != "user" or install.was_installed_from(repo, s)]
    edits = [install.uninstalling(repo, each) for each in ([scope] if scope else own)]
    for edit in edits:
        install.uninstall(repo, edit)
    removed = [settings.name(edit.scope) for edit in edits if edit.new != edit.old]
    say(
        f"Removed the hooks from {' and '.join(removed)}."
        if removed
        else "There were no hooks to remove."
    )
    if not scope and not common.by_agent():
        projects.set_trust(repo, False)
    if os.path.isdir(repo.objects):
        say(
            f"{POLICY_FILE} stays, and so do the checkpoints, in {repo.home}. "
            "Delete that to free the space."
        )
