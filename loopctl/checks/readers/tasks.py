"""Task runners: which task printed each line, and whether any task ran at all."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from io import BytesIO
from typing import NamedTuple

from loopctl.checks.readers.log import Log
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
_CUES = {": cache ", "$ ", "> nx run ", " | ", "Attaching to "}
_CONTAINERS = re.compile(r"Attaching to ([\w.-]+(?:, [\w.-]+)*)$")
_PREFIX = re.compile(r"\S+:(?= |$)|\S+ \S+:(?= |$)|\S+ +\|(?= |$)")
# Nx unless it streams, and Turborepo on GitHub, print a task's output under a heading instead.
_NX_HEADING = re.compile(r".{0,15}> nx run ([^\s:]+):")
_TURBO_HEADING = re.compile(r"(?:::group::)?([^\s:]+):\S+$")
_NPM_HEADING = re.compile(r"> (@?[^\s@]+)@\d\S* \S+$")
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
_SUMMARY_CUES = {" cached, ", " from the cache ", " actionable task", "Executed "}


class TaskLog(NamedTuple):
    name: str  # a package's folder, or else what its runner calls it; "" outside any task
    log: Log
    places: Places

    def claim(self, failures: tuple[Failure, ...]) -> tuple[Failure, ...]:
        """Two packages may each have a test of one name, so the ids say which."""
        if self.name in ("", "."):
            return failures
        return tuple(
            failure._replace(id=f"{self.name}: {failure.id.removeprefix(f'{self.name}/')}")
            for failure in failures
        )


def split(log: Log, places: Places) -> list[TaskLog]:
    """The output of each task on its own, without prefixes. Tasks print at the same time."""
    names = dict(_announced(log))
    grouped = any(line.startswith(_TURBO_START) for line in log.lines(near=_TURBO_START))
    by_npm = not names and not grouped
    if by_npm and len(_npm_workspaces(log, places)) < 2:
        return [TaskLog("", log, places)]
    outputs: dict[tuple[str, str], BytesIO] = defaultdict(BytesIO)
    for section, line in _under_headings(log, _NPM_HEADING if by_npm else _NX_HEADING):
        prefix = found[0] if (found := _PREFIX.match(line)) else ""
        if name := names.get(" ".join(prefix.split())):
            outputs[name, prefix].write(f"{line[len(prefix) + 1 :]}\n".encode())
        else:
            outputs[section, ""].write(f"{line}\n".encode())
    folders = _package_folders(places)
    return [_task(name, Log(outputs[name, p]), places, folders) for name, p in sorted(outputs)]


def all_replayed(log: Log) -> bool:
    """Whether a task runner took every one of its results from a cache."""
    replayed = [
        re.fullmatch(nothing_ran, line)
        for line in log.lines(near=_SUMMARY_CUES)
        for summary, nothing_ran in _SUMMARIES.items()
        if re.fullmatch(summary, line)
    ]
    return bool(replayed) and all(replayed)


def _announced(log: Log) -> Iterator[tuple[str, str]]:
    """Each prefix, with the name of its package or container."""
    announcements = [(re.compile(pattern), prefix) for pattern, prefix in _ANNOUNCEMENTS.items()]
    for line in log.lines(near=_CUES):
        if containers := _CONTAINERS.match(line):
            yield from ((f"{name} |", name) for name in containers[1].split(", "))
        for pattern, prefix in announcements:
            if task := pattern.match(line):
                yield prefix.format_map(task.groupdict()), task["name"] or "."


def _npm_workspaces(log: Log, places: Places) -> set[str]:
    """The folders of the packages below `cwd` whose scripts npm ran."""
    names = {found[1] for line in log.lines(near=["> "]) if (found := _NPM_HEADING.match(line))}
    folders = _package_folders(places) if len(names) > 1 else {}
    return {folders[name] for name in names if name in folders} - {places.cwd}


def _under_headings(log: Log, pattern: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    """Each line, with the package whose heading it stands under, if any."""
    package = previous = ""
    for line in log.lines():
        turbo = _TURBO_HEADING.match(previous) if line.startswith(_TURBO_START) else None
        if heading := turbo or pattern.match(line):
            package = heading[1]
        elif line.startswith(_AFTER_TASKS):
            package = ""
        previous = line
        yield package, line


def _task(name: str, log: Log, places: Places, folders: dict[str, str]) -> TaskLog:
    folder = folders.get(name)
    if not name or not folder:
        return TaskLog(name, log, places)
    return TaskLog(
        os.path.relpath(folder, places.cwd), log, Places(places.root, folder, places.cwd)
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
