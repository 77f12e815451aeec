"""Merges our hook entries into a settings file and takes them out again, keeping all else."""

import copy
import json
import re
import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from loopctl.core.errors import UsageError
from loopctl.hosts.claude import settings
from loopctl.hosts.claude.settings import PROGRAM, Scope
from loopctl.system import resources
from loopctl.workspace.repo import Repo


class SettingsEdit(NamedTuple):
    scope: Scope
    path: Path
    old: bytes | None
    new: bytes | None


def shipped_hooks(scope: Scope) -> dict[str, list[dict[str, Any]]]:
    """The entries of `hooks/hooks.json`, as this scope needs them."""
    hooks: dict[str, list[dict[str, Any]]] = json.loads(resources.read("hooks/hooks.json"))["hooks"]
    beside = Path(sys.executable).with_name(PROGRAM)
    # A file that is never committed may name a program that is not on PATH.
    named = scope != "project" and not shutil.which(PROGRAM) and beside.exists()
    program = shlex.quote(str(beside)) if named else PROGRAM
    for hook in (hook for groups in hooks.values() for group in groups for hook in group["hooks"]):
        command = (
            hook["command"].replace(" || ", " --user || ") if scope == "user" else hook["command"]
        )
        hook["command"] = command.replace(PROGRAM, program)
    return hooks


def installing(repo: Repo, scope: Scope) -> SettingsEdit:
    path, old, before = _read(repo, scope)
    after = _without_ours(before)
    hooks = after.setdefault("hooks", {})
    for event, groups in shipped_hooks(scope).items():
        if not isinstance(hooks, dict) or not isinstance(hooks.setdefault(event, []), list):
            raise UsageError(
                f'"hooks" in {settings.name(scope)} is not a table of lists. It was left as it is.'
            )
        hooks[event] += groups
    same = settings.digest(before) == settings.digest(after)
    return SettingsEdit(scope, path, old, old if same else _styled(after, old))


def uninstalling(repo: Repo, scope: Scope) -> SettingsEdit:
    path, old, before = _read(repo, scope)
    after, backup = _without_ours(before), _backup(repo, scope)
    if after == before:
        return SettingsEdit(scope, path, old, old)
    if backup.exists():
        original = backup.read_bytes()
        if _without_empty_hooks(settings.parse(original, str(backup))) == _without_empty_hooks(
            after
        ):
            return SettingsEdit(scope, path, old, original)
    return SettingsEdit(scope, path, old, _styled(after, old) if after else None)


def was_installed_from(repo: Repo, scope: Scope) -> bool:
    return _backup(repo, scope).with_suffix(".installed").exists()


def install(repo: Repo, edit: SettingsEdit) -> None:
    backup = _backup(repo, edit.scope)
    backup.parent.mkdir(parents=True, exist_ok=True)
    if not any(settings.entries(settings.parse(edit.old or b"", str(edit.path)))):
        backup.with_suffix(".installed").touch()
        if edit.old is not None:
            backup.touch(0o600)  # settings can hold secrets
            backup.write_bytes(edit.old)
    _write(edit)


def uninstall(repo: Repo, edit: SettingsEdit) -> None:
    _write(edit)
    for kept in (_backup(repo, edit.scope), _backup(repo, edit.scope).with_suffix(".installed")):
        kept.unlink(missing_ok=True)


def _read(repo: Repo, scope: Scope) -> tuple[Path, bytes | None, dict[str, Any]]:
    path = Path(settings.path(repo.root, scope)).resolve()
    old = path.read_bytes() if path.exists() else None
    return path, old, settings.parse(old or b"", settings.name(scope))


def _write(edit: SettingsEdit) -> None:
    if edit.new == edit.old:
        return
    if edit.new is None:
        edit.path.unlink()
        with suppress(OSError):  # unless it holds something else
            edit.path.parent.rmdir()
        return
    edit.path.parent.mkdir(parents=True, exist_ok=True)
    draft = edit.path.with_name(f"{edit.path.name}.loopctl")
    draft.touch()
    if edit.old is not None:
        shutil.copymode(edit.path, draft)
    draft.write_bytes(edit.new)
    draft.replace(edit.path)


def _backup(repo: Repo, scope: Scope) -> Path:
    return Path(repo.home, f"settings-{scope}.json")


def _without_ours(original: dict[str, Any]) -> dict[str, Any]:
    result = copy.deepcopy(original)
    for event in {event for event, _ in settings.entries(original)}:
        groups = result["hooks"][event]
        for group in [g for g in groups if any(settings.entries({"hooks": {event: [g]}}))]:
            group["hooks"] = [hook for hook in group["hooks"] if not settings.is_ours(hook)]
            if not group["hooks"]:
                groups.remove(group)
        if not groups:
            del result["hooks"][event]
        if not result["hooks"]:
            del result["hooks"]
    return result


def _without_empty_hooks(original: dict[str, Any]) -> dict[str, Any]:
    return original | {
        "hooks": {event: groups for event, groups in original.get("hooks", {}).items() if groups}
    }


def _styled(content: dict[str, Any], old: bytes | None) -> bytes:
    """JSON with the old file's indentation and line endings, to keep the diff small."""
    indent = re.search(rb'\n([ \t]+)"', old or b"")
    text = (
        json.dumps(content, indent=indent[1].decode() if indent else 2, ensure_ascii=False) + "\n"
    )
    return text.replace("\n", "\r\n" if b"\r\n" in (old or b"") else "\n").encode(
        errors="backslashreplace"
    )
