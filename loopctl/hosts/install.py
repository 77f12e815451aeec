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
from loopctl.hosts.host import Host
from loopctl.system import files, resources
from loopctl.workspace import history
from loopctl.workspace.repo import Repo

_FIRST_RELEASE = "ab943647 13 are left"  # the digest of the entries that 0.1.0 wrote


class SettingsEdit(NamedTuple):
    host: Host
    scope: Scope
    path: Path
    old: bytes | None
    new: bytes | None
    kept: tuple[str, ...] = ()  # events whose entry runs loopctl among commands of the person's

    @property
    def name(self) -> str:
        return self.host.files[self.scope]


def shipped(host: Host, scope: Scope) -> Json:
    """The host's file in `hooks/`, as this scope needs it."""
    content: Json = json.loads(resources.read(f"hooks/{host.shipped}"))
    program = PROGRAM if scope == "project" else entries.findable(PROGRAM)
    marked = program if scope == "project" else f"{program} --{scope}"
    for groups in content["hooks"].values():
        for hook in (hook for group in groups for hook in group.get("hooks", [group])):
            key = "bash" if "bash" in hook else "command"
            before, looked_for, *runs = hook[key].split(PROGRAM)
            hook[key] = marked.join([f"{before}{program}{looked_for}", *runs])
    return content


def only_strengthens(host: Host, name: str, old: bytes | None, new: bytes | None) -> bool:
    """Whether an edit adds entries or upgrades those of 0.1.0, and leaves no off switch."""
    before, after = (entries.lenient(data, comments=host.allows_comments) for data in (old, new))
    digest, standard = entries.digest(after, {}), shipped(host, "project")
    if host.digest(name, new or b"") != digest:
        return False
    if entries.digest(before, {}) == _FIRST_RELEASE and digest == entries.digest(standard, {}):
        return True
    had, has, usual = (list(entries.ours(content)) for content in (before, after, standard))
    # A second entry for an event can answer in place of the first, or shorten its timeout.
    rivals = [entry for entry in has if entry[0] in dict(had) and entry not in (*had, *usual)]
    return all(entry in has for entry in had) and not rivals


def installing(repo: Repo, host: Host, scope: Scope) -> SettingsEdit:
    def add_ours(before: Json) -> Json:
        after, ours = _without_ours(before), shipped(host, scope)
        kept = {event for event, _ in entries.ours(after)}
        hooks = after.setdefault("hooks", {})
        for event, groups in ours.pop("hooks").items():
            if not isinstance(hooks, dict) or not isinstance(hooks.setdefault(event, []), list):
                raise UsageError(
                    f'"hooks" in {host.files[scope]} is not a table of lists. It was left as it is.'
                )
            hooks[event] += [] if event in kept else groups
        same = entries.digest(before, {}) == entries.digest(after, {})
        return before if same else ours | after

    return editing(repo, host, scope, add_ours)


def uninstalling(repo: Repo, host: Host, scope: Scope) -> SettingsEdit:
    """Gives back the file's earlier bytes, if nothing else in it has changed since."""
    edit = editing(repo, host, scope, lambda old: host.without_extras(_without_ours(old)))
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
    kept = tuple(dict(entries.ours(_without_ours(after))))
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
    write(edit)


def keep_out_of_git(repo: Repo, edit: SettingsEdit) -> None:
    """A personal file that loopctl has created is not for the next `git add`."""
    if edit.scope != "local" or edit.old is not None or history.is_ignored(repo, edit.name):
        return
    exclude = Path(repo.common_dir, "info", "exclude")
    exclude.parent.mkdir(exist_ok=True)
    rules = exclude.read_bytes() if exclude.exists() else b""
    rules += b"\n" if rules and not rules.endswith(b"\n") else b""
    files.write(exclude, rules + f"/{edit.name}\n".encode())


def uninstall(repo: Repo, edit: SettingsEdit) -> None:
    write(edit)
    _backup(repo, edit).unlink(missing_ok=True)
    _marker(repo, edit.host, edit.scope).unlink(missing_ok=True)


def write(edit: SettingsEdit) -> None:
    if edit.new == edit.old:
        return
    if edit.new is None:
        edit.path.unlink()
        with suppress(OSError):  # unless it holds something else
            edit.path.parent.rmdir()
        return
    edit.path.parent.mkdir(parents=True, exist_ok=True)
    files.write(edit.path, edit.new)


def _marker(repo: Repo, host: Host, scope: Scope) -> Path:
    return Path(
        repo.home, f"{'settings' if host is hosts.DEFAULT else host.name}-{scope}.installed"
    )


def _backup(repo: Repo, edit: SettingsEdit) -> Path:
    return _marker(repo, edit.host, edit.scope).with_suffix(".json")


def _without_ours(original: Json) -> Json:
    result = copy.deepcopy(original)
    for event in dict(entries.ours(original)):
        if groups := [rest for group in result["hooks"][event] for rest in _others(group)]:
            result["hooks"][event] = groups
        else:
            del result["hooks"][event]
        if not result["hooks"]:
            del result["hooks"]
    return result


def _others(group: object) -> list[object]:
    """The group without our hooks, or nothing if they were all of it."""
    if not isinstance(group, dict) or not any(map(entries.is_only_ours, entries.members(group))):
        return [group]
    others = [hook for hook in group.get("hooks", ()) if not entries.is_only_ours(hook)]
    return [group | {"hooks": others}] if others else []


def _styled(content: Json, old: bytes | None) -> bytes:
    """JSON with the old file's indentation and line endings, to keep the diff small."""
    indent = re.search(rb'\n([ \t]+)"', old or b"")
    text = json.dumps(content, indent=indent[1].decode() if indent else 2, ensure_ascii=False)
    ending = "\r\n" if b"\r\n" in (old or b"") else "\n"
    return f"{text}\n".replace("\n", ending).encode(errors="backslashreplace")
