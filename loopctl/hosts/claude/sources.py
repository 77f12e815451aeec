"""The places that Claude Code takes hooks from, and why it would ignore one."""

import os
from collections.abc import Iterator

from loopctl.hosts import entries
from loopctl.hosts.claude import client, settings
from loopctl.hosts.notes import Note, Source, fault
from loopctl.system.documents import table


def with_other_sources(root: str, start: str, files: list[Source]) -> list[Source]:
    """Adds an administrator's files and our plugin to the settings files."""
    files = [source._replace(ignored=_unread(source, root, start)) for source in files]
    if start != root:  # it reads this folder's project file instead
        name = os.path.relpath(settings.path(start, "project"), root)
        own = Source("project", name, settings.load(start, "project"), "Copy the root's entries.")
        files.append(own._replace(ignored=_unread(own, start, start)))
    # The host is more lenient with an administrator's file, in ways that we cannot measure.
    reinstall = "Ask your administrator to copy the entries from hooks/hooks.json again."
    managed = [
        Source("managed", path, entries.lenient(entries.read(path)), reinstall, managed=True)
        for path in settings.managed_paths()
    ]
    given = {"CLAUDE_PROJECT_DIR": start, "CLAUDECODE": "1"}
    return [
        source._replace(
            ignored=source.ignored or next(_shut_out(source, managed), None),
            variables=source.variables | given,
        )
        for source in (*files, *managed, *_plugins([*files, *managed], start))
    ]


def _unread(source: Source, root: str, start: str) -> Note | None:
    name, result = source.name, "so Claude Code silently ignores the whole file, hooks included."
    if source.kind == "project" and start != root and source.is_ours:
        return fault(
            f"Started in this subdirectory, Claude Code does not read the root's {name}.",
            f"Start it in {root}, or run `loopctl init --scope local`, which works anywhere.",
        )
    if keys := ", ".join(f'"{key}"' for key in settings.mistyped(source.content)):
        return fault(f"{name} has a mistyped {keys}, {result}", "Correct or remove that setting.")
    if source.content and client.drops(source.content):
        remedy = 'Run `claude doctor`, and correct what it lists under "Invalid settings".'
        return fault(f"{name} has an invalid setting, {result}", remedy)
    return source.ignored


def _shut_out(source: Source, managed: list[Source]) -> Iterator[Note]:
    for other in managed if source.is_ours else ():
        said = f"in {other.name} shuts out {source.name}."
        locked = other.content.get("strictPluginOnlyCustomization")
        if other.content.get("disableAllHooks") is True:
            yield fault(f'"disableAllHooks" {said}', "Ask your administrator to remove it.")
        elif other.content.get("allowManagedHooksOnly") is True and not source.managed:
            remedy = "Ask your administrator to roll loopctl out in managed settings."
            yield fault(f'"allowManagedHooksOnly" {said}', remedy)
        elif source.kind in settings.FILES and (locked is True or "hooks" in str(locked)):
            yield fault(f'"strictPluginOnlyCustomization" {said}', "Install the loopctl plugin.")


def _plugins(files: list[Source], start: str) -> Iterator[Source]:
    switches = {
        plugin: (file, enabled)
        for file in files
        for plugin, enabled in table(file.content, "enabledPlugins").items()
        if plugin.startswith("loopctl@") and not file.ignored
    }
    installed = client.plugins(start) if switches else None
    for plugin, (file, enabled) in switches.items():
        update = f"Run `claude plugin update {plugin}`."
        source = Source("plugin", f"the plugin {plugin}", {}, update, managed=file.managed)
        copies = [found for found in installed or () if found.get("id") == plugin]
        copy = next((found for found in copies if found.get("enabled")), {})
        install = f"Run `claude plugin marketplace add URL`, then `claude plugin install {plugin}`."
        if not enabled:
            problem = f"is disabled in {file.name}"
            remedy = f"Run `claude plugin enable {plugin} --scope {file.kind}`."
        elif installed is None:
            problem, remedy = "could not be examined", "Make `claude plugin list --json` work here."
        elif not copy:
            problem, remedy = f"is enabled in {file.name}, but is not installed here", install
        elif errors := copy.get("errors"):
            problem, remedy = f"does not load ({'; '.join(map(str, errors))})", install
        else:
            folder = str(copy.get("readFromFolder") or copy.get("installPath"))
            hooks = entries.lenient(entries.read(os.path.join(folder, "hooks", "hooks.json")))
            yield source._replace(content=hooks, variables={"CLAUDE_PLUGIN_ROOT": folder})
            continue
        yield source._replace(ignored=fault(f"The plugin {plugin} {problem}.", remedy))
