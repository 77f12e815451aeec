"""The hooks' share of `init`, and `uninstall`."""

import os
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from loopctl.cli import common
from loopctl.cli.common import say
from loopctl.core.policy import POLICY_FILE
from loopctl.gate import authorship
from loopctl.gate import project as projects
from loopctl.gate.project import Project
from loopctl.hosts.claude import settings
from loopctl.hosts.claude.settings import Scope
from loopctl.workspace.repo import Repo

HostOption = Annotated[
    list[str] | None,
    typer.Option("--host", metavar="NAME", help="Gate this agent. Repeatable. Default: claude."),
]
ScopeOption = Annotated[Scope, typer.Option(help="Whose settings get the hooks.")]


class Installation:
    """Making one reads the settings and writes nothing, so a bad file stops `init` early."""

    def __init__(self, repo: Repo, hosts: list[str] | None, scope: Scope) -> None:
        from loopctl.hosts.claude import install

        self._repo, self._scope, self._edit = repo, scope, install.installing(repo, scope)

    def announce(self) -> None:
        """Before the person is asked whether to go ahead."""
        from loopctl.hosts.claude import install

        name, events = settings.name(self._scope), ", ".join(install.shipped_hooks(self._scope))
        same = self._edit.new == self._edit.old
        say(f"{name} already has the hooks." if same else f"Adding hooks to {name}: {events}.")

    def install(self, project: Project, *, asking: bool) -> None:
        """After the policy is written. `asking` says that a person can answer a question."""
        from loopctl.hosts.claude import install

        install.install(self._repo, self._edit)
        if not common.by_agent():
            projects.set_trust(project.repo, True)
            authorship.vouch_for(project, settings.name(self._scope))

    def remarks(self) -> list[str]:
        """The last words of `init`, for `notices.join`."""
        scope, remarks = self._scope, []
        if scope == "project" and not shutil.which(settings.PROGRAM):
            remarks.append(
                f"{settings.PROGRAM} is not on PATH, so the hooks cannot run. "
                f"Add {Path(sys.executable).parent}."
            )
        remarks += [
            f'"{key}" is mistyped, so Claude Code will drop the hooks.'
            for key in settings.mistyped(settings.load(self._repo.root, scope))
        ]
        if common.by_agent() and scope == "user":
            remarks.append(
                "an agent's init grants no trust. A person must run `loopctl accept` here."
            )
        shared = f" Commit {POLICY_FILE} and {settings.name(scope)} to share the gate."
        last = "installed. Start Claude Code at the repository's root."
        return [*remarks, last + (shared if scope == "project" else "")]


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
