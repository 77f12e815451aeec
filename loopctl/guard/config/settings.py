"""Flags for settings of runners, linters and type checkers that were made laxer."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from loopctl.core.evidence import Flag
from loopctl.core.policy import Check
from loopctl.guard import roles
from loopctl.guard.change import Sides, line_of, quote
from loopctl.guard.config import laxness, succession
from loopctl.guard.languages.settings_files import Key, Settings, Value, entries, read_settings

_REMEDY = "Restore the setting and fix the code, or say why the bar should move."
_MANIFESTS = {"package.json", "pyproject.toml", "Cargo.toml"}


def settings_flags(sides: Sides, checks: Sequence[Check]) -> Iterator[Flag]:
    """Each directory's files are read as one, so a setting may move from one to another."""
    directories: dict[str, list[str]] = defaultdict(list)
    for change in sides.changes:
        if roles.is_settings(change.path):
            directories[posixpath.dirname(change.path)].append(change.path)
    for paths in directories.values():
        changes = [sides.changed[path] for path in paths]
        manifests = [change for change in changes if roles.name(change.path) in _MANIFESTS]
        is_new = manifests and "/" in paths[0] and all(c.before is None for c in changes)
        if not is_new and not (manifests and all(c.after is None for c in changes)):
            yield from _directory_flags(paths, sides, checks)


def _directory_flags(paths: list[str], sides: Sides, checks: Sequence[Check]) -> Iterator[Flag]:
    before: Settings = {}
    after: Settings = {}
    homes: dict[Key, str] = {}
    for path in paths:
        old, new = (read_settings(path, t) if t else {} for t in sides.changed[path][1:])
        if old is not None and new is not None:
            before |= old
            after |= new
            homes = dict.fromkeys(old, path) | homes | dict.fromkeys(new, path)
    before |= _shadowed(paths, sides, before)
    before, after = _merge_extensions(before), _merge_extensions(after)
    homes = {_plain(key): path for key, path in homes.items()}
    directory = posixpath.dirname(paths[0])
    changing = succession.changing_tools(directory, before, after, sides, checks)
    moved = _moved(directory, sides)
    for key in {**before, **after}:
        old_value, new_value = before.get(key), after.get(key)
        if old_value and new_value and moved:
            old_value = _follow(old_value, new_value, moved)
        if old_value == new_value or key[0] in changing:
            continue
        if succession.is_new_plugin(key, directory, sides):
            continue
        old_value = succession.still_owed(key, old_value, after)
        if how := laxness.weakened(key, old_value, new_value):
            path = homes.get(key, paths[0])
            message = f"{key[0]}'s {quote('.'.join(key[1:]))} {how}."
            yield Flag("settings", path, line_of(sides.after(path), *key), message, _REMEDY)


def _moved(directory: str, sides: Sides) -> dict[str, str]:
    """Where renamed files and their directories went, as seen from `directory`."""
    added = {c.after: c.path for c in sides.changes if c.before is None}
    moves: dict[str, str] = {}
    for change in sides.changes:
        if change.after is None and change.before and change.before in added:
            old, new = (
                p.removeprefix(f"{directory}/") for p in (change.path, added[change.before])
            )
            moves |= {old: new, posixpath.dirname(old): posixpath.dirname(new)}
    return moves


def _follow(old: Value, new: Value, moved: dict[str, str]) -> Value:
    """The old value, with each path that the new one follows to its new place."""
    now = set(entries(new))
    followed = [moved[e] if e not in now and moved.get(e) in now else e for e in entries(old)]
    return old if followed == entries(old) else followed


def _shadowed(paths: list[str], sides: Sides, known: Settings) -> Settings:
    """A tool's own file, once it exists, replaces that tool's part of a shared one."""
    tools = {roles.settings_tool(path) for path in paths if sides.before(path) is None}
    shadowed: Settings = {}
    for name in ("pyproject.toml", "setup.cfg", "tox.ini"):
        path = posixpath.join(posixpath.dirname(paths[0]), name)
        if tools - {None} and path not in paths and (source := sides.before(path)):
            settings = read_settings(path, source) or {}
            shadowed |= {k: v for k, v in settings.items() if k[0] in tools and k not in known}
    return shadowed


def _plain(key: Key) -> Key:
    if key[0] == "golangci":  # its second version lists formatters apart
        return tuple("linters" if part == "formatters" else part for part in key)
    return (key[0], *(re.sub(r"^extend[-_]", "", part) for part in key[1:] if part != "overrides"))


def _merge_extensions(settings: Settings) -> Settings:
    """`extend-select` and `select` are one list."""
    merged: Settings = {}
    for key, value in settings.items():
        key = _plain(key)
        merged[key] = entries(merged[key]) + entries(value) if key in merged else value
    return merged
