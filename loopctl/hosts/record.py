"""A host's record of a session, kept as files of JSON lines that can lag behind its events."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from loopctl.core.events import READ_ONLY_TOOLS, Call
from loopctl.hosts.entries import Json

# A rule cannot do without the record; idleness merely saves a run.
WAIT_FOR_RULES, WAIT_FOR_IDLE = 2.0, 0.3
OUTPUT_HEAD, OUTPUT_TAIL = 4000, 12000  # characters kept of a shell command's output
TAIL_BYTES = 2**20  # in which a last message is looked for

DENIED = ""  # the tool of a call that turned out never to have happened


class Journal:
    """The `Record` of any host. Each says how its lines read, in the names that rules use."""

    words: tuple[bytes, ...] = ()  # a line with none of them is not worth parsing

    def __init__(self, sent: Json, root: str) -> None:
        """`sent` is the event that names it."""
        self.path, self.sent, self.root = str(sent.get("transcript_path") or ""), sent, root

    def updates(self, since: int) -> Iterator[Call]:
        """Each call when it is made, and again when it ends."""
        raise NotImplementedError

    def caught_up(self, since: int) -> bool:
        """Whether it reaches as far as this stop."""
        return True

    def subagents(self) -> list[str]:
        """The files in which their calls are."""
        return []

    def mark(self) -> int:
        return os.path.getsize(self.path) if os.path.isfile(self.path) else 0

    def may_have_written(self, since: int) -> bool:
        try:
            if any(call.tool in ("Edit", "Write") for call in self.updates(since)):
                return True
            is_whole = wait_until(lambda: self.caught_up(since), WAIT_FOR_IDLE)
            return not is_whole or not _only_read(latest(self.updates(since)))
        except (OSError, ValueError):
            return True

    def calls(self, since: int) -> list[Call] | None:
        def is_whole() -> bool:
            return os.path.exists(self.path) and self.caught_up(since)

        try:
            readable = self.path and wait_until(is_whole, WAIT_FOR_RULES)
            return latest(self.updates(since)) if readable else None
        except (OSError, ValueError):
            return None

    def lines(self, since: int) -> Iterator[Json]:
        """The session's and its subagents', in order of time."""
        own = read_lines(self.path, since, self.words)
        if not (files := self.subagents()):
            return own
        from heapq import merge

        began = next(filter(None, map(_time, read_lines(self.path, since, (b"",)))), "")
        inner = ([x for x in read_lines(f, 0, self.words) if _time(x) >= began] for f in files)
        return merge(own, *inner, key=_time)


def call(id: object, tool: object, arguments: Json, root: str) -> Call:
    """A call that has begun."""
    named = (key for key in ("file_path", "notebook_path") if isinstance(arguments.get(key), str))
    paths = {key: _relative(arguments[key], root) for key in named}
    return Call(str(id), str(tool), arguments | paths, succeeded=False)


def edits(id: str, paths: Sequence[str], root: str, *, succeeded: bool) -> list[Call]:
    """A patch, as one call for each of its files."""
    ids = [id, *(f"{id}.{n}" for n in range(1, len(paths)))]
    begun = (call(i, "Edit", {"file_path": p}, root) for i, p in zip(ids, paths, strict=False))
    return [edit._replace(succeeded=succeeded) for edit in begun]


def latest(updates: Iterable[Call]) -> list[Call]:
    """The calls that were carried out, in the order in which they began."""
    return [call for call in {call.id: call for call in updates}.values() if call.tool != DENIED]


def read_lines(path: str, since: int, words: tuple[bytes, ...]) -> Iterator[Json]:
    """The whole lines after a mark that hold one of the words."""
    with open(path, "rb") as file:
        file.seek(max(since - 1, 0))
        if since:
            file.readline()  # the mark may have fallen inside a line
        for line in file:
            wanted = line.endswith(b"\n") and any(word in line for word in words)
            if wanted and isinstance(entry := json.loads(line), dict):
                yield entry


def last_lines(path: str, word: bytes) -> Iterator[Json]:
    """The lines near the end that hold the word, latest first. None if it cannot be read."""
    try:
        with open(path, "rb") as file:
            start = file.seek(max(os.path.getsize(path) - TAIL_BYTES, 0))
            whole = file.read().split(b"\n")[1 if start else 0 : -1]
        yield from (dict(json.loads(line)) for line in reversed(whole) if word in line)
    except (OSError, TypeError, ValueError):
        return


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


def wait_until(condition: Callable[[], bool], limit: float, pause: float = 0.01) -> bool:
    give_up = time.monotonic() + limit
    while not condition():
        if time.monotonic() > give_up:
            return False
        time.sleep(pause)
    return True


def _only_read(calls: list[Call]) -> bool:
    if any(call.tool not in READ_ONLY_TOOLS and call.tool != "Bash" for call in calls):
        return False
    from loopctl.shell.reading import only_reads

    return all(only_reads(str(c.arguments.get("command"))) for c in calls if c.tool == "Bash")


def _relative(path: str, root: str) -> str:
    """A file in the repository as a rule names it, even if the root is spelled in another case."""
    if "\0" in path:
        return path
    real = os.path.realpath(os.path.join(root, path))
    head, inside = real[: len(root)], real[len(root) :]
    is_root = head == root or (os.path.isdir(head) and os.path.samefile(head, root))
    return inside[1:] if is_root and inside.startswith(os.sep) else real


def _time(line: Json) -> str:
    return str(line.get("timestamp", ""))
