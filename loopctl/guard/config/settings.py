"""Flags for settings of runners, linters and type checkers that were made laxer."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from loopctl.core.evidence import Flag
from loopctl.guard import Guard, roles
from loopctl.guard.change import FileChange, Sides, line_of, quote
from loopctl.guard.config import laxness
from loopctl.guard.languages.settings_files import Key, Settings, read_settings
from loopctl.shell.steps import walk
from loopctl.shell.tools import identify

_REMEDY = "Restore the setting and fix the code, or say why the bar should move."
_MANIFESTS = {"package.json", "pyproject.toml", "Cargo.toml"}
# Settings that hold arguments, and the command that is given them.
_ARGUMENTS = {"addopts": ("pytest", ()), "rustflags": ("cargo", ("clippy",))}
_LINTERS = {"flake8", "pylint", "ruff", "eslint", "biome"}
# No test runner is among them: leaving tests out deserves a look under any runner.
_ANALYSERS = {*_LINTERS, "mypy", "pyright", "prettier"}
_OPAQUE = r"pre.commit|prek|nox"  # these may run any tool
_LINT_GROUPS = ("all", "warnings", "unused", "pedantic")
_PART_OF_STRICT = r"strict|disallow|warn|check|no_implicit|noImplicit(Any|This)"


def find(guard: Guard) -> Iterator[Flag]:
    """Each directory's files are read as one, so a setting may move from one to another."""
    directories: dict[str, list[FileChange]] = defaultdict(list)
    for change in guard.sides.changes:
        if roles.is_settings(change.path):
            directories[posixpath.dirname(change.path)].append(change)
    for directory, changes in directories.items():
        has_manifest = any(roles.name(change.path) in _MANIFESTS for change in changes)
        is_new = directory and all(change.before is None for change in changes)
        if not (has_manifest and (is_new or all(change.after is None for change in changes))):
            yield from _directory_flags(guard, directory, changes)


def _directory_flags(guard: Guard, directory: str, changes: list[FileChange]) -> Iterator[Flag]:
    before = _shadowed(guard.sides, directory, changes)
    after: Settings = {}
    homes: dict[Key, str] = {}
    for path, *texts in changes:
        old, new = (read_settings(path, text) for text in texts)
        if old is not None and new is not None:
            before, after = before | old, after | new
            homes = dict.fromkeys(old, path) | homes | dict.fromkeys(new, path)
    changing = _changing_tools(guard, directory, before, after)
    moved = _moved(guard.sides, directory)
    for key in before | after:
        now = after.get(key, [])
        was = [moved[e] if e not in now and moved.get(e) in now else e for e in before.get(key, [])]
        if was == now or key[0] in changing or _is_new_plugin(guard.sides, directory, key):
            continue
        if how := _weakened(key, was, now, after):
            path = homes.get(key, changes[0].path)
            message = f"{key[0]}'s {quote('.'.join(key[1:]))} {how}."
            yield Flag("settings", path, line_of(guard.sides.after(path), *key), message, _REMEDY)


def _weakened(key: Key, was: list[str], now: list[str], after: Settings) -> str | None:
    def is_strict(name: str) -> bool:
        """Whether a setting of this name, or else `strict`, now does this switch's work."""
        value = after.get((key[0], name), after.get((key[0], "strict"), []))
        return bool(re.match(_PART_OF_STRICT, name)) and " ".join(value).lower() == "true"

    if key[-1] in _ARGUMENTS:
        owed = [word for word in was if not is_strict(word.removeprefix("--").replace("-", "_"))]
        found = laxness.of_arguments(identify(*_ARGUMENTS[key[-1]]), owed, now)
        return next((f"is laxer: {how}" for how in found), None)
    if key[:2] == ("cargo", "lints") and not was:  # a lint that was not named had its group's level
        groups = ((*key[:3], name, *end) for name in _LINT_GROUPS for end in ((), ("level",)))
        was = next((after[group] for group in groups if "deny" in after.get(group, ())), [])
    if not now and is_strict(key[-1]):
        return None
    return laxness.of_setting(key[0], ".".join(key[1:]), was, now)


def _moved(sides: Sides, directory: str) -> dict[str, str]:
    """Where renamed files and their directories went, as seen from `directory`."""
    added = {c.after: c.path for c in sides.changes if c.before is None}
    moves: dict[str, str] = {}
    for path, before, after in sides.changes:
        if after is None and before and before in added:
            old, new = (each.removeprefix(f"{directory}/") for each in (path, added[before]))
            moves |= {old: new, posixpath.dirname(old): posixpath.dirname(new)}
    return moves


def _shadowed(sides: Sides, directory: str, changes: list[FileChange]) -> Settings:
    """A tool's own file, once it exists, replaces that tool's part of a shared one."""
    tools = {roles.settings_tool(c.path) for c in changes if c.before is None} - {None}
    shadowed: Settings = {}
    for name in ("pyproject.toml", "setup.cfg", "tox.ini") if tools else ():
        path = posixpath.join(directory, name)
        settings = read_settings(path, sides.before(path)) or {}
        shadowed |= {key: value for key, value in settings.items() if key[0] in tools}
    return shadowed


def _changing_tools(guard: Guard, directory: str, before: Settings, after: Settings) -> set[str]:
    """Linters that were replaced, and tools that arrive with their first settings.

    Settings alone are no arrival, since a tool may have been running on its defaults.
    """
    had, has = ({key[0] for key in side} & _ANALYSERS for side in (before, after))
    changing = (had - has) & _LINTERS if (has - had) & _LINTERS else set()
    read, successors = guard.sides.before, _LINTERS if changing else ()
    for tool in has - had:
        others = " ".join(f"{key} {value}" for key, value in after.items() if key[0] != tool)
        run = " ".join(step.text for c in guard.checks for step in walk(c.run, c.cwd, read))
        paths = (posixpath.join(d, name) for d in {"", directory} for name in roles.SHARED_SETTINGS)
        earlier = " ".join([run, *(read(path) or "" for path in paths)])
        was_in_use = re.search(rf"\b({_OPAQUE})\b", run) or re.search(rf"\b{tool}\b", earlier)
        if (tool in successors or re.search(rf"\b{tool}\b", others)) and not was_in_use:
            changing.add(tool)
    return changing


def _is_new_plugin(sides: Sides, directory: str, key: Key) -> bool:
    """A rule of an ESLint plugin that arrives with this change was never on."""
    plugin = re.escape(key[-1].rpartition("/")[0].lstrip("@"))
    manifest = sides.changed.get(posixpath.join(directory, "package.json"))
    if key[0] != "eslint" or not plugin or not manifest:
        return False
    package = re.compile(rf"eslint-plugin-{plugin}|{plugin}/eslint-plugin")
    return bool(package.search(manifest.after or "")) and not package.search(manifest.before or "")
