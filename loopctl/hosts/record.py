"""A host's record of a session, kept as files of JSON lines that can lag behind its events."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from loopctl.core.events import READ_ONLY_TOOLS, Call
from loopctl.hosts.entries import Json
from loopctl.system.documents import table
from loopctl.system.text import without_middle

# A rule cannot do without the record; idleness merely saves a run.
WAIT_FOR_RULES, WAIT_FOR_IDLE = 2.0, 0.3
MAX_OUTPUT = 24_000  # characters kept of a shell command's output
TAIL_BYTES = 2**20  # in which a last message is looked for

DENIED = ""  # the tool of a call that turned out never to have happened


class Journal:
    """The `Record` of any host. Each says how its lines read, in the names that rules use."""

    words: tuple[bytes, ...]  # a line with none of them is not worth parsing
    tools: Mapping[str, str] = {}  # by the host's name for each
    arguments: Mapping[str, str] = {}  # likewise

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

    def has_agents(self, patience: float) -> bool:
        """Whether one is at work in the background. It may wait some seconds for that to end."""
        return False

    def last_message(self) -> str:
        return str(self.sent.get("last_assistant_message") or "")

    def pending(self) -> list[Call]:
        """What the agent is about to do, if the event is of a tool."""
        return [self.begun("", self.sent.get("tool_name"), table(self.sent, "tool_input"))]

    def mark(self) -> int:
        return os.path.getsize(self.path) if os.path.isfile(self.path) else 0

    def may_have_written(self, since: int) -> bool:
        try:
            if any(call.tool in ("Edit", "Write") for call in self.updates(since)):
                return True
            is_whole = wait_until(lambda: self.caught_up(since), WAIT_FOR_IDLE)
            return not is_whole or not all(map(_only_reads, latest(self.updates(since))))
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
        own = read_lines(self.path, since, *self.words)
        if not (files := self.subagents()):
            return own
        from heapq import merge

        began = next(filter(None, map(_time, read_lines(self.path, since, b""))), "")
        inner = ([x for x in read_lines(f, 0, *self.words) if _time(x) >= began] for f in files)
        return merge(own, *inner, key=_time)

    def last_lines(self, kind: str) -> Iterator[Json]:
        """The lines of one type near the end, latest first, for as long as they can be read."""
        with suppress(OSError, ValueError), open(self.path, "rb") as file:
            start = file.seek(max(self.mark() - TAIL_BYTES, 0))
            whole = file.read().split(b"\n")[1 if start else 0 : -1]
            lines = (json.loads(line) for line in reversed(whole) if kind.encode() in line)
            yield from (line for line in lines if table(line).get("type") == kind)

    def begun(self, id: object, tool: object, given: Json) -> Call:
        arguments = {self.arguments.get(key, key): value for key, value in given.items()}
        for key in ("file_path", "notebook_path"):
            if isinstance(path := arguments.get(key), str):
                arguments[key] = _relative(path, self.root)
        return Call(str(id), self.tools.get(str(tool), str(tool)), arguments, succeeded=False)

    def patch(self, id: str, paths: Sequence[str]) -> list[Call]:
        """One call for each of its files. The first has the patch's own id."""
        edits = ((f"{id}.{n}" if n else id, path) for n, path in enumerate(paths))
        return [self.begun(id, "Edit", {"file_path": path}) for id, path in edits]


def ended(call: Call, line: Json, succeeded: bool, output: object = "") -> Call:
    """`line` says when. Only a shell command's output is kept."""
    kept = without_middle(str(output or ""), MAX_OUTPUT) if call.tool == "Bash" else ""
    return call._replace(succeeded=succeeded, output=kept, ended=seconds(line))


def detached(call: Call) -> Call:
    """A shell command that the host left running."""
    return call._replace(arguments=call.arguments | {"run_in_background": True})


def latest(updates: Iterable[Call]) -> list[Call]:
    """The calls that were carried out, in the order in which they began."""
    return [call for call in {call.id: call for call in updates}.values() if call.tool != DENIED]


def read_lines(path: str, since: int, *words: bytes) -> Iterator[Json]:
    """The whole lines after a mark that hold one of the words."""
    with open(path, "rb") as file:
        file.seek(max(since - 1, 0))
        if since:
            file.readline()  # the mark may have fallen inside a line
        for line in file:
            wanted = line.endswith(b"\n") and any(word in line for word in words)
            if wanted and isinstance(entry := json.loads(line), dict):
                yield entry


def files_under(*folder: str) -> list[str]:
    found = os.walk(os.path.join(*folder))
    return [os.path.join(d, n) for d, _, names in found for n in names if n.endswith(".jsonl")]


def seconds(line: Json) -> float | None:
    from datetime import datetime  # an idle stop reads no times

    with suppress(ValueError):
        return datetime.fromisoformat(_time(line)).timestamp()
    return None


def wait_until(condition: Callable[[], bool], limit: float, pause: float = 0.01) -> bool:
    give_up = time.monotonic() + limit
    while not condition():
        if time.monotonic() > give_up:
            return False
        time.sleep(pause)
    return True


def _only_reads(call: Call) -> bool:
    if call.tool != "Bash":
        return call.tool in READ_ONLY_TOOLS
    from loopctl.shell.reading import only_reads

    return only_reads(str(call.arguments.get("command")))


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
