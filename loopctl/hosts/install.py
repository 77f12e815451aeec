"""Merges our hook entries into a host's file and takes them out again, keeping all else."""

import copy
import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loopctl import hosts
from loopctl.core.errors import UsageError
from loopctl.hosts import entries
from loopctl.hosts.entries import PROGRAM, Json, Scope
from loopctl.hosts.host import Host, positive
from loopctl.system import files
from loopctl.workspace import history
from loopctl.workspace.repo import Repo

# The two forms that `init` writes, whichever path and options it gave the program.
_GENERATED = (
    r"(if )?command -v (.+?) >/dev/null(; then| && call=.* \|) \2( --\S+| \$PPID| \w+)* \|\| "
    r"(true|exit 1;( elif \[ -f loopctl\.toml \]; then echo '.*';)? fi)"
)
_OURS_TO_SET = ("type", "command", "bash", "args", "if", "matcher", "async", "asyncRewake")


class SettingsEdit(NamedTuple):
    host: Host
    scope: Scope
    path: Path
    old: bytes | None
    new: bytes | None
    kept: tuple[str, ...] = ()  # events whose entry has a command of the person's

    @property
    def name(self) -> str:
        return self.host.files[self.scope]


def shipped(host: Host, scope: Scope) -> Json:
    """The host's file in `hooks/`, as this scope needs it."""
    content: Json = json.loads(files.packaged(f"hooks/{host.shipped}"))
    program = PROGRAM if scope == "project" else entries.findable(PROGRAM)
    marked = program if scope == "project" else f"{program} --{scope}"
    for groups in content["hooks"].values():
        for hook in (hook for group in groups for hook in group.get("hooks", [group])):
            key = "bash" if "bash" in hook else "command"
            before, looked_for, *runs = hook[key].split(PROGRAM)
            hook[key] = marked.join([f"{before}{program}{looked_for}", *runs])
    return content


def command(host: Host, scope: str) -> str:
    """The one that installs these entries."""
    named = "" if host is hosts.DEFAULT else f" --host {host.name}"
    return f"loopctl init{named}" + ("" if scope == "project" else f" --scope {scope}")


def only_strengthens(host: Host, name: str, old: bytes | None, new: bytes | None) -> bool:
    """Whether an edit only adds entries or leaves just today's, and leaves no off switch."""
    before, after = (entries.lenient(data, comments=host.allows_comments) for data in (old, new))
    had, has, usual = ([*entries.ours(each)] for each in (before, after, shipped(host, "project")))
    has_no_switch = host.digest(name, new or b"") == entries.digest(after, {})
    return has_no_switch and (has == usual or all(entry in has for entry in had))


def installing(repo: Repo, host: Host, scope: Scope) -> SettingsEdit:
    """Renews the entries that `init` wrote. A person's own command or timeout stays."""

    def add_ours(before: Json) -> Json:
        after, ours = _without(_is_generated, before), shipped(host, scope)
        earlier, kept = dict(entries.ours(before)), dict(entries.ours(after))
        hooks = after.setdefault("hooks", {})
        for event, groups in ours.pop("hooks").items():
            if not isinstance(hooks, dict) or not isinstance(hooks.setdefault(event, []), list):
                cause = f'"hooks" in {host.files[scope]} is not a table of lists.'
                raise UsageError(cause + entries.UNTOUCHED)
            for hook in (hook for group in groups for hook in group.get("hooks", [group])):
                hook |= _own_settings(earlier.get(event, {}))
            hooks[event] += [] if event in kept else groups
        same = entries.digest(before, {}) == entries.digest(after, {})
        return before if same else ours | after

    return editing(repo, host, scope, add_ours)


def uninstalling(repo: Repo, host: Host, scope: Scope) -> SettingsEdit:
    """Gives back the file's earlier bytes, if nothing else in it has changed since."""

    def remove_ours(before: Json) -> Json:
        return host.without_extras(_without(entries.is_only_ours, before))

    edit = editing(repo, host, scope, remove_ours)
    if edit.new == edit.old:
        return edit
    header = shipped(host, scope).items()  # such as a version, which came with the entries

    def essence(data: bytes | None) -> Json:
        content = entries.lenient(data)
        hooks = {
            event: groups for event, groups in entries.table(content, "hooks").items() if groups
        }
        return dict(item for item in content.items() if item not in header) | {"hooks": hooks}

    original = entries.read(str(_backup(repo, edit)))
    if essence(edit.new) == essence(original):
        return edit._replace(new=original)
    return edit._replace(new=None) if essence(edit.new) == essence(None) else edit


def editing(repo: Repo, host: Host, scope: Scope, change: Callable[[Json], Json]) -> SettingsEdit:
    name = host.files[scope]
    path = Path(host.path(repo.root, name)).resolve()
    old = path.read_bytes() if path.exists() else None
    before = entries.parse(old or b"", name, comments=host.allows_comments)
    after = change(before)
    kept = tuple(dict(entries.ours(_without(_is_generated, after))))
    if after == before:
        return SettingsEdit(host, scope, path, old, old, kept)
    text = (old or b"").decode(errors="replace")
    if entries.without_comments(text) != text:
        raise UsageError(
            f"{name} has comments, which an edit would lose. It was left as it is. "
            "Take them out and try again."
        )
    return SettingsEdit(host, scope, path, old, _styled(after, old), kept)


def was_installed_from(repo: Repo, host: Host, scope: Scope) -> bool:
    return _marker(repo, host, scope).exists()


def install(repo: Repo, edit: SettingsEdit) -> None:
    Path(repo.home).mkdir(parents=True, exist_ok=True)
    if not any(entries.ours(entries.lenient(edit.old, comments=True))):
        _marker(repo, edit.host, edit.scope).touch()
        if edit.old is not None:
            files.write(_backup(repo, edit), edit.old, mode=0o600)  # settings can hold secrets
    write(repo, edit)


def uninstall(repo: Repo, edit: SettingsEdit) -> None:
    write(repo, edit)
    _backup(repo, edit).unlink(missing_ok=True)
    _marker(repo, edit.host, edit.scope).unlink(missing_ok=True)


def write(repo: Repo, edit: SettingsEdit) -> None:
    if edit.new == edit.old:
        return
    if edit.new is None:
        edit.path.unlink()
        with suppress(OSError):  # unless it holds something else
            edit.path.parent.rmdir()
        return
    edit.path.parent.mkdir(parents=True, exist_ok=True)
    files.write(edit.path, edit.new)
    # A personal file that loopctl has created is not for the next `git add`.
    if edit.scope == "local" and edit.old is None and not history.is_ignored(repo, edit.name):
        exclude = Path(repo.common_dir, "info", "exclude")
        exclude.parent.mkdir(exist_ok=True)
        rules = exclude.read_bytes() if exclude.exists() else b""
        rules += b"\n" if rules and not rules.endswith(b"\n") else b""
        files.write(exclude, rules + f"/{edit.name}\n".encode())


def _marker(repo: Repo, host: Host, scope: Scope) -> Path:
    owner = "settings" if host is hosts.DEFAULT else host.name
    return Path(repo.home, f"{owner}-{scope}.installed")


def _backup(repo: Repo, edit: SettingsEdit) -> Path:
    return _marker(repo, edit.host, edit.scope).with_suffix(".json")


def _is_generated(hook: Json) -> bool:
    return entries.is_ours(hook) and bool(re.fullmatch(_GENERATED, entries.command(hook)))


def _own_settings(hook: Json) -> Json:
    given = ((key, value) for key, value in hook.items() if key not in _OURS_TO_SET)
    return {key: value for key, value in given if "timeout" not in key or positive(value)}


def _without(unwanted: Callable[[Json], bool], original: Json) -> Json:
    """The settings less these hooks of ours, and less whatever that leaves empty."""

    def rest(group: Json) -> list[Json]:
        if not any(map(unwanted, entries.members(group))):
            return [group]
        others = [h for h in group.get("hooks", ()) if not (isinstance(h, dict) and unwanted(h))]
        return [group | {"hooks": others}] if others else []

    result = copy.deepcopy(original)
    for event in dict(entries.ours(original)):
        result["hooks"][event] = [each for group in result["hooks"][event] for each in rest(group)]
        if not result["hooks"][event]:
            del result["hooks"][event]
        if not result["hooks"]:
            del result["hooks"]
    return result


def _styled(content: Json, old: bytes | None) -> bytes:
    """JSON with the old file's indentation and line endings, to keep the diff small."""
    indent = re.search(rb'\n([ \t]+)"', old or b"")
    text = json.dumps(content, indent=indent[1].decode() if indent else 2, ensure_ascii=False)
    ending = "\r\n" if b"\r\n" in (old or b"") else "\n"
    return f"{text}\n".replace("\n", ending).encode(errors="backslashreplace")
