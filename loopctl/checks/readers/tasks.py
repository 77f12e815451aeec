"""Task runners: which task printed each line, and whether any task ran at all."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from loopctl.checks.readers.log import matches
from loopctl.checks.readers.places import Places
from loopctl.core.evidence import Failure
from loopctl.system import documents

# The line that announces a task, and the prefix that its output then has.
# A prefix is never guessed, because `a.py: ` before every line may be a linter's own style.
_ANNOUNCEMENTS = {
    r"(?P<task>(?:(?P<name>\S+?):)?\S+): cache (?:miss|hit|bypass)\b": "{task}:",  # Turborepo
    r"(?P<task>(?P<name>\S+) [\w:.-]+)\$ ": "{task}:",  # pnpm
    r"(?:::group::)?(?:\S+ +)?> nx run (?P<name>[^\s:]+):": "{name}:",  # Nx
    r"(?P<name>[a-z\d][\w.-]*[-_]\d+) +\|(?: |$)": "{name} |",  # Compose
}
_CUES = re.compile(r": cache |\$ |> nx run | \|")  # far quicker to look for
_CONTAINERS = r"Attaching to ([\w.-]+(?:, [\w.-]+)*)$"
_PREFIX = re.compile(r"\S+:(?= |$)|\S+ \S+:(?= |$)|\S+ +\|(?= |$)")
# Nx unless it streams, and Turborepo on GitHub, print a task's output under a heading instead.
_NX_HEADING = r".{0,15}> nx run ([^\s:]+):"
_TURBO_HEADING = r"(?:::group::)?([^\s:]+):\S+$"
_NPM_HEADING = r"> (@?[^\s@]+)@\d\S* \S+$"
_TURBO_START = ("cache miss, ", "cache hit, ", "cache bypass, ")
_AFTER_TASKS = (" NX  ", " Tasks: ")

# The line with which each runner sums up, and the form that it takes when nothing ran.
# Go's test cache is not here: its key is what the tests really read, so it cannot be stale.
_SUMMARIES = {
    r" *Cached: +\d+ cached, \d+ total": r" *Cached: +([1-9]\d*) cached, \1 total",  # Turborepo
    r" *(?:Nx|Lerna.*) read the output from the cache .*": r".* for (\d+) out of \1 tasks\.",
    r"\d+ actionable tasks?: .*": r"(?!.* executed).*",  # Gradle
    r"Executed \d+ out of \d+ tests?: .*": r"Executed 0 out of [1-9].*",  # Bazel
}


class TaskLog(NamedTuple):
    name: str  # a package's folder, or else what its runner calls it; "" outside any task
    lines: list[str]
    places: Places

    def claim(self, failures: tuple[Failure, ...]) -> tuple[Failure, ...]:
        """Two packages may each have a test of one name, so the ids say which."""
        if self.name in ("", "."):
            return failures
        return tuple(
            failure._replace(id=f"{self.name}: {failure.id.removeprefix(f'{self.name}/')}")
            for failure in failures
        )


def split(lines: list[str], places: Places) -> list[TaskLog]:
    """The output of each task on its own, without prefixes. Tasks print at the same time."""
    names = dict(_announced(lines))
    by_npm = not names and not any(line.startswith(_TURBO_START) for line in lines)
    if by_npm and len(_npm_workspaces(lines, places)) < 2:
        return [TaskLog("", lines, places)]
    outputs: dict[tuple[str, str], list[str]] = defaultdict(list)
    package = ""  # whose heading the line stands under
    for previous, line in pairwise(["", *lines]):
        turbo = line.startswith(_TURBO_START) and re.match(_TURBO_HEADING, previous)
        if heading := turbo or re.match(_NPM_HEADING if by_npm else _NX_HEADING, line):
            package = heading[1]
        elif line.startswith(_AFTER_TASKS):
            package = ""
        prefix = found[0] if (found := _PREFIX.match(line)) else ""
        if name := names.get(" ".join(prefix.split())):
            outputs[name, prefix].append(line[len(prefix) + 1 :])
        else:
            outputs[package, ""].append(line)
    folders = _package_folders(places)
    return [_task(name, outputs[name, p], places, folders) for name, p in sorted(outputs)]


def all_replayed(lines: list[str]) -> bool:
    """Whether a task runner took every one of its results from a cache."""
    replayed = [
        re.fullmatch(nothing_ran, found.string)
        for summary, nothing_ran in _SUMMARIES.items()
        for found in matches(f"{summary}$", lines)
    ]
    return bool(replayed) and all(replayed)


def _announced(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Each prefix, with the name of its package or container."""
    for containers in matches(_CONTAINERS, lines):
        yield from ((f"{name} |", name) for name in containers[1].split(", "))
    for line in filter(_CUES.search, lines):
        for pattern, prefix in _ANNOUNCEMENTS.items():
            if task := re.match(pattern, line):
                yield prefix.format_map(task.groupdict()), task["name"] or "."


def _npm_workspaces(lines: list[str], places: Places) -> set[str]:
    """The folders of the packages below `cwd` whose scripts npm ran."""
    names = {heading[1] for heading in matches(_NPM_HEADING, lines)}
    folders = _package_folders(places) if len(names) > 1 else {}
    return {folders[name] for name in names if name in folders} - {places.cwd}


def _task(name: str, lines: list[str], places: Places, folders: dict[str, str]) -> TaskLog:
    if not name or not (folder := folders.get(name)):
        return TaskLog(name, lines, places)
    return TaskLog(
        os.path.relpath(folder, places.cwd), lines, Places(places.root, folder, places.cwd)
    )


def _package_folders(places: Places) -> dict[str, str]:
    """Each package's folder, by its name (Turborepo, Nx) and by its path (pnpm)."""
    folders: dict[str, str] = {}
    for manifest in places.ending_in("project.json") + places.ending_in("package.json"):
        folder = os.path.dirname(manifest)
        folders[os.path.relpath(folder, places.cwd)] = folder
        name = documents.table(documents.load(manifest, places.read(manifest))).get("name")
        folders.setdefault(str(name), folder)
    return folders
