"""A host's record of a session, kept as a file of JSON lines that can lag behind its events."""

import json
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from loopctl.core.events import Call

# A rule cannot do without the record; idleness merely saves a run.
WAIT_FOR_RULES, WAIT_FOR_IDLE = 2.0, 0.3
OUTPUT_HEAD, OUTPUT_TAIL = 4000, 12000  # characters kept of a shell command's output

READ_ONLY = frozenset({
    "Read", "Glob", "Grep", "LS", "WebFetch", "WebSearch", "ToolSearch", "AskUserQuestion",
    "TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "EnterPlanMode", "ExitPlanMode",
})  # fmt: skip
DENIED = ""  # the tool of a call that turned out never to have happened

Line = dict[str, Any]


class Journal(ABC):
    """The `Record` of any host. Each says how its lines read, in the names that rules use."""

    def __init__(self, path: str, root: str, last_message: str = "") -> None:
        self.path, self.root, self.last_message = path, root, last_message.strip()

    @property
    def waits(self) -> tuple[float, float]:
        return WAIT_FOR_RULES, WAIT_FOR_IDLE

    @abstractmethod
    def updates(self, since: int) -> Iterator[Call]:
        """Each call when it is made, and again when it ends."""

    @abstractmethod
    def caught_up(self, since: int) -> bool:
        """Whether it reaches as far as this stop."""

    def mark(self) -> int:
        return os.path.getsize(self.path) if os.path.isfile(self.path) else 0

    def may_have_written(self, since: int) -> bool:
        def is_settled() -> bool:
            return self.caught_up(since) or any_writes(self.updates(since))

        try:
            return not wait_until(is_settled, self.waits[1]) or any_writes(self.updates(since))
        except (OSError, ValueError):
            return True

    def calls(self, since: int) -> list[Call] | None:
        def is_whole() -> bool:
            return os.path.exists(self.path) and self.caught_up(since)

        try:
            return latest(self.updates(since)) if wait_until(is_whole, self.waits[0]) else None
        except (OSError, ValueError):
            return None


def any_writes(calls: Iterable[Call]) -> bool:
    commands = set()
    for call in calls:
        if call.tool == "Bash":
            commands.add(str(call.arguments.get("command")))
        elif call.tool not in READ_ONLY and call.tool != DENIED:
            return True
    if not commands:
        return False
    try:
        from loopctl.shell.reading import only_reads
    except ImportError:
        return True

    return not all(map(only_reads, commands))


def latest(updates: Iterable[Call]) -> list[Call]:
    """The calls that were carried out, in the order in which they began."""
    return [call for call in {call.id: call for call in updates}.values() if call.tool != DENIED]


def lines(path: str, since: int, *words: bytes) -> Iterator[Line]:
    """The whole lines after a mark. Only those with one of the words are parsed."""
    with open(path, "rb") as file:
        file.seek(max(since - 1, 0))
        if since:
            file.readline()  # the mark may have fallen inside a line
        for line in file:
            wanted = line.endswith(b"\n") and any(word in line for word in words)
            if wanted and isinstance(entry := json.loads(line), dict):
                yield entry


def shortened(output: str) -> str:
    if len(output) <= OUTPUT_HEAD + OUTPUT_TAIL:
        return output
    return f"{output[:OUTPUT_HEAD]}\n...\n{output[-OUTPUT_TAIL:]}"


def seconds(timestamp: object) -> float | None:
    from datetime import datetime

    try:
        return datetime.fromisoformat(str(timestamp)).timestamp()
    except ValueError:
        return None


def relative(path: object, root: str) -> object:
    """A file in the repository, as a rule names it."""
    if not isinstance(path, str) or "\0" in path:
        return path
    return os.path.realpath(os.path.join(root, path)).removeprefix(root + os.sep)


def wait_until(condition: Callable[[], bool], limit: float) -> bool:
    give_up = time.monotonic() + limit
    while not condition():
        if time.monotonic() > give_up:
            return False
        time.sleep(0.02)
    return True
