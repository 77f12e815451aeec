"""The hooks' share of `init`, and `uninstall` and `doctor`."""

import os
import shutil
import sys
from collections.abc import Iterator
from json import dumps
from pathlib import Path

import typer
from typer import Option

from loopctl import VERSION, hosts
from loopctl.cli import common
from loopctl.cli.common import JSON, say
from loopctl.core.errors import UsageError
from loopctl.core.policy import POLICY_FILE
from loopctl.gate import authorship
from loopctl.gate import project as projects
from loopctl.gate.project import Project
from loopctl.hosts import install
from loopctl.hosts.entries import PROGRAM, Scope
from loopctl.hosts.host import Host
from loopctl.hosts.install import SettingsFile
from loopctl.report.notices import count
from loopctl.system.text import one_line
from loopctl.workspace.repo import Repo

_NAMES = ", ".join(hosts.BY_NAME)

HOST = Option(
    None,
    "--host",
    metavar="NAME",
    help=f"Gate this agent: {_NAMES}. Repeatable. Default: {hosts.DEFAULT.name}.",
)
SCOPE = Option("project", help="Whose settings get the hooks.")

MAX_NOTE = 4000


class Installation:
    """Making one reads the settings and writes nothing, so a bad file stops `init` early."""

    def __init__(self, repo: Repo, names: list[str] | None, scope: Scope) -> None:
        self._hosts = _named(names, scope) or [hosts.DEFAULT]
        self._repo, self._scope, self._plain = repo, scope, not names
        self._read()

    def _read(self) -> None:
        self._files = [SettingsFile(self._repo, host, self._scope) for host in self._hosts]
        for file in self._files:
            file.add_hooks()

    def announce(self) -> None:
        """Before the person is asked whether to go ahead."""
        for file in self._files:
            events = ", ".join(install.shipped(file.host, file.scope)["hooks"])
            adding = f"Adding hooks to {file.name}: {events}."
            say(f"{file.name} already has the hooks." if file.new == file.old else adding)
            _say_kept(file)

    def install(self, project: Project, *, asking: bool) -> None:
        """After the policy is written. `asking` says that a person can answer a question."""
        self._read()  # they may have changed while the person was asked
        for file in self._files:
            file.install()
        if not hosts.by_agent():
            projects.set_trust(project.repo, True)
            for file in self._files:
                authorship.vouch_for(project, file.name)
        if hosts.DEFAULT in self._hosts:
            self._offer_status_line(hosts.DEFAULT, asking=asking)

    def remarks(self) -> list[str]:
        """The last words of `init`, for `notices.join`."""
        steps = [file.host.first_step for file in self._files]
        if self._scope == "project":
            shared = _listed([POLICY_FILE, *(file.name for file in self._files)])
            steps.append(f"Commit {shared} to share the gate.")
        return [*self._warnings(), *self._suggestions(), " ".join(["installed.", *steps])]

    def _offer_status_line(self, host: Host, *, asking: bool) -> None:
        """It goes in a personal file, since a shared one would replace each teammate's own."""
        if any("statusLine" in host.load(self._repo.root, name) for name in host.files.values()):
            return
        scope: Scope = "user" if self._scope == "user" else "local"
        benefit = "A status line shows the verdict, and which check is running."
        if not asking:
            how = "without --yes" if sys.stdin.isatty() else "in a terminal"
            say(f"{benefit} `loopctl init` {how} offers to add one.")
        elif typer.confirm(f"{benefit} Add it to your own {host.files[scope]}?", default=True):
            file = SettingsFile(self._repo, host, scope)  # read now: it may have changed meanwhile
            file.add_status_line()
            file.write()

    def _warnings(self) -> Iterator[str]:
        if self._scope == "project" and not shutil.which(PROGRAM):
            folder = Path(sys.executable).parent
            yield f"{PROGRAM} is not on PATH, so the hooks cannot run. Add {folder}."
        for file in self._files:
            for key in file.host.turned_off(file.name, file.new or b""):
                yield f'"{key}" in {file.name} keeps {file.host.title} from running the hooks.'
        if hosts.by_agent() and self._scope == "user":
            yield "an agent's init grants no trust. A person must run `loopctl accept` here."

    def _suggestions(self) -> Iterator[str]:
        """The hosts that the project shows a sign of, and that have no entries of their own."""
        for host in hosts.HOSTS if self._plain else ():
            signs = [sign for sign in host.signs if os.path.exists(self._repo.path(sign))]
            files = (host.load(self._repo.root, name) for name in host.files.values())
            if signs and not host.stop_hooks(*files):
                command = install.command(host, "project")
                yield f"{signs[0]} suggests {host.title}. For hooks of its own, run `{command}`."


def uninstall(
    scope: Scope | None = Option(None, help="Default: wherever `init` put them for this clone."),
    host: list[str] | None = Option(
        None, metavar="NAME", help="Only this agent's. Repeatable. Default: all."
    ),
) -> None:
    """Take the hooks out of the agents' settings."""
    repo = common.this_repo()
    files: list[SettingsFile] = []
    for each in _named(host, scope) or hosts.BY_NAME.values():
        # The user's file serves other clones too, so it is left unless it was written from here.
        usual = [s for s in each.files if s != "user" or install.marker(repo, each, s).exists()]
        wanted = [scope] if scope else usual
        files += (SettingsFile(repo, each, s) for s in wanted if s in each.files)
    for file in files:
        file.remove_ours()
    for file in files:  # only now, since any of them may have been refused
        file.uninstall()
        _say_kept(file)
    removed = [file for file in files if file.new != file.old]
    names = _listed([file.name for file in removed])
    say(f"Removed loopctl from {names}." if removed else "There were no hooks to remove.")
    for file in (file for file in removed if file.scope == "user"):
        say(f"Every other clone that relied on {file.name} is now ungated too.")
    if any(file.scope == "project" for file in removed):
        say("If you commit this, your teammates lose the hooks too.")
    if scope or host:
        return
    if not hosts.by_agent() and projects.is_trusted(repo):
        projects.set_trust(repo, False)
        say("This clone is no longer trusted, so a plugin or your user settings run nothing in it.")
    if os.path.isdir(repo.objects):
        say(f"{POLICY_FILE} stays. The checkpoints stay too: delete {repo.home} to free the space.")


def _named(names: list[str] | None, scope: Scope | None) -> list[Host]:
    for name in names or ():
        if not (host := hosts.BY_NAME.get(name)):
            raise UsageError(f'there is no host "{name}". Choose from {_NAMES}.')
        if scope and scope not in host.files:
            scopes = " or ".join(host.files)
            raise UsageError(f"{host.title} has no {scope} settings. Use --scope {scopes}.")
    return [hosts.BY_NAME[name] for name in dict.fromkeys(names or ())]


def _say_kept(file: SettingsFile) -> None:
    for event in file.kept:
        say(f"The {event} hook in {file.name} has a command of your own, so it stays.")


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def doctor(json: bool = JSON) -> None:
    """Prove that the gate is on for a session started here. Exits 1 if it is not."""
    from loopctl.doctor import Note, examine

    notes = [
        Note(level, one_line(text, MAX_NOTE), one_line(remedy, MAX_NOTE))
        for level, text, remedy in examine(common.this_repo(), os.getcwd())
    ]
    faults = sum(note.level == "fault" for note in notes)
    if json:
        listed = [note._asdict() for note in notes]
        typer.echo(dumps({"on": not faults, "version": VERSION, "notes": listed}))
    else:
        for level, text, remedy in notes:
            typer.echo(f"{common.coloured(level.ljust(8))} {text}")
            if remedy:
                typer.echo(f"{'':8} {remedy}")
        state = f"not working: {count(faults, 'fault')}" if faults else "on"
        typer.echo(f"\nThe gate is {state}.")
    raise typer.Exit(1 if faults else 0)
