"""The places that Claude Code takes hooks from: its settings files and our plugin."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from loopctl.core.errors import UsageError
from loopctl.hosts import entries
from loopctl.hosts.claude import client, settings
from loopctl.hosts.notes import Note, fault
from loopctl.workspace.repo import Repo, environment

Kind = Literal["user", "project", "local", "managed", "plugin"]

_NEVER_GIVEN = ("CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_PLUGIN_ROOT", "CLAUDE_PID")


class Source(NamedTuple):
    kind: Kind
    name: str
    content: dict[str, Any]
    ignored: Note | None = None  # why the host does not use it
    folder: str = ""  # a plugin's
    managed: bool = False  # an administrator put it there

    @property
    def from_clone(self) -> bool:
        return self.kind in ("project", "local")

    @property
    def is_ours(self) -> bool:
        """Whether it is meant to bring our hooks, even if it fails to."""
        return self.kind == "plugin" or any(entries.ours(self.content))

    @property
    def env(self) -> dict[str, str]:
        pairs = ((name, str(value)) for name, value in self.table("env").items())
        return {
            name: value for name, value in pairs if "\0" not in name + value and "=" not in name
        }

    @property
    def reinstall(self) -> str:
        """How to get sound entries back."""
        return {
            "plugin": "Run `claude plugin update loopctl@loopctl`.",
            "managed": "Ask your administrator to copy the entries from hooks/hooks.json again.",
            "project": "Run `loopctl init`.",
        }.get(self.kind, f"Run `loopctl init --scope {self.kind}`.")

    def table(self, key: str) -> dict[str, Any]:
        return entries.table(self.content, key)

    def hook(self, event: str) -> dict[str, Any] | None:
        return next((hook for name, hook in entries.ours(self.content) if name == event), None)


def find(repo: Repo, start: str) -> list[Source]:
    """For a session started in `start`. A later file's values beat an earlier one's."""
    files = [
        *_file("user", settings.path(repo.root, "user"), settings.FILES["user"]),
        *_project(repo, start),
        *_file("local", settings.path(repo.root, "local"), settings.FILES["local"]),
        *(source for path in settings.managed_paths() for source in _file("managed", path, path)),
    ]
    return [*files, *_plugins(files, start)]


def hook_environment(sources: list[Source]) -> dict[str, str]:
    env = environment()
    for source in sources:
        env |= {} if source.ignored else source.env
    return {name: value for name, value in env.items() if name not in _NEVER_GIVEN}


def variable(name: str, sources: list[Source]) -> tuple[str, str]:
    """Its value for a hook, and where that comes from."""
    for source in reversed(sources):
        if name in source.env and not source.ignored:
            return source.env[name], f'"env" in {source.name}'
    return os.environ.get(name, ""), "the environment"


def _project(repo: Repo, start: str) -> Iterator[Source]:
    name = settings.FILES["project"]
    if start != repo.root:
        unread = fault(
            f"Started in this subdirectory, Claude Code does not read the root's {name}.",
            f"Start it in {repo.root}, or run `loopctl init --scope local`, which works anywhere.",
        )
        shared = Source("project", name, settings.load(repo.root, "project"), unread)
        yield from [shared] if shared.is_ours else []
    path = settings.path(start, "project")
    yield from _file("project", path, os.path.relpath(path, repo.root))


def _file(kind: Kind, path: str, name: str) -> Iterator[Source]:
    if not os.path.exists(path):
        return
    source = Source(kind, name, {}, managed=kind == "managed")
    try:
        content = entries.parse(Path(path).read_bytes(), name)
    except (OSError, UsageError) as error:
        cause = str(error).removesuffix(" It was left as it is.").rstrip(".")
        remedy = "Correct the file."
        yield source._replace(ignored=fault(f"{cause}, so Claude Code ignores it.", remedy))
    else:
        # The host is more lenient with an administrator's file, in ways that we cannot measure.
        dropped = None if source.managed else _dropped(name, content)
        yield source._replace(content=content, ignored=dropped)


def _dropped(name: str, content: dict[str, Any]) -> Note | None:
    result = "so Claude Code silently ignores the whole file, hooks included."
    if keys := ", ".join(f'"{key}"' for key in settings.mistyped(content)):
        return fault(f"{name} has a mistyped {keys}, {result}", "Correct or remove that setting.")
    if content and client.drops(content):
        remedy = 'Run `claude doctor`, and correct what it lists under "Invalid settings".'
        return fault(f"{name} has an invalid setting, {result}", remedy)
    return None


def _plugins(files: list[Source], start: str) -> Iterator[Source]:
    switches = {
        plugin: file
        for file in files
        for plugin in file.table("enabledPlugins")
        if plugin.startswith("loopctl@") and not file.ignored
    }
    installed = client.plugins(start) if switches else None
    for plugin, file in switches.items():
        source = Source("plugin", f"the plugin {plugin}", {}, managed=file.managed)
        copies = [found for found in installed or () if found.get("id") == plugin]
        copy = next((found for found in copies if found.get("enabled")), {})
        folder = str(copy.get("readFromFolder") or copy.get("installPath"))
        install = f"Run `claude plugin marketplace add URL`, then `claude plugin install {plugin}`."
        if not file.table("enabledPlugins")[plugin]:
            problem = f"is disabled in {file.name}"
            remedy = f"Run `claude plugin enable {plugin} --scope {file.kind}`."
        elif installed is None:
            problem, remedy = "could not be examined", "Make `claude plugin list --json` work here."
        elif not copy:
            problem, remedy = f"is enabled in {file.name}, but is not installed here", install
        elif errors := copy.get("errors"):
            problem, remedy = f"does not load ({'; '.join(map(str, errors))})", install
        else:
            yield source._replace(content=_plugin_hooks(folder), folder=folder)
            continue
        yield source._replace(ignored=fault(f"The plugin {plugin} {problem}.", remedy))


def _plugin_hooks(folder: str) -> dict[str, Any]:
    try:
        return entries.parse(Path(folder, "hooks", "hooks.json").read_bytes(), folder)
    except (OSError, UsageError):
        return {}
