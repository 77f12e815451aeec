"""Claude Code's record of a session: one file, and one more for each subagent."""

import heapq
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from loopctl.core.events import Call
from loopctl.hosts import record
from loopctl.hosts.record import Journal

WAIT_FOR_RULES, WAIT_FOR_IDLE = record.WAIT_FOR_RULES, record.WAIT_FOR_IDLE
_UNPROVEN = ("backgroundTaskId", "returnCodeInterpretation")
_FILES = ("file_path", "notebook_path")

Envelope = dict[str, Any]


class Transcript(Journal):
    @property
    def waits(self) -> tuple[float, float]:
        return min(WAIT_FOR_RULES, super().waits[0]), min(WAIT_FOR_IDLE, super().waits[1])

    def updates(self, since: int) -> Iterator[Call]:
        return _updates(self._with_subagents(since), self.root)

    def caught_up(self, since: int) -> bool:
        """Whether it holds a prompt and, after it, this stop's last message."""
        prompted, said = False, ""
        for entry in _read(self.path, since):
            texts = [str(block.get("text")) for block in _blocks(entry, "text")]
            if entry["type"] == "user":
                prompted, said = prompted or bool(texts), ""
            else:
                said = "".join([said, *texts])
        wanted = "".join(self.last_message.split())
        return prompted and bool(wanted) and "".join(said.split()).endswith(wanted)

    def writing_at(self, moment: float) -> list[Call]:
        """The shell commands and edits that were under way at a time on the wall clock."""
        earlier = []
        with suppress(OSError, ValueError):
            for entry in self._with_subagents(0):
                if (record.seconds(entry.get("timestamp")) or 0) > moment:
                    break
                earlier.append(entry)
        running = (call for call in calls_in(earlier, self.root) if call.ended is None)
        return [call for call in running if call.tool in ("Bash", "Edit", "Write")]

    def _with_subagents(self, since: int) -> Iterator[Envelope]:
        folders = os.walk(os.path.join(self.path.removesuffix(".jsonl"), "subagents"))
        files = [
            os.path.join(d, n) for d, _, names in folders for n in names if n.endswith(".jsonl")
        ]
        began = _time(next(_read(self.path, since), {})) if files else ""
        inner = ([entry for entry in _read(file, 0) if _time(entry) >= began] for file in files)
        return heapq.merge(_read(self.path, since), *inner, key=_time)


def calls_in(entries: Iterable[Envelope], root: str) -> list[Call]:
    """The tool calls in these messages, in order. A call that was denied never happened."""
    return record.latest(_updates(entries, root))


def succeeded(entry: Envelope, result: dict[str, Any]) -> bool:
    """To the host, neither a command moved to the background nor grep's exit 1 is an error."""
    details = entry.get("toolUseResult") or entry.get("tool_use_result")
    unproven = isinstance(details, dict) and any(details.get(key) for key in _UNPROVEN)
    return not result.get("is_error") and not unproven


def _updates(entries: Iterable[Envelope], root: str) -> Iterator[Call]:
    running: dict[str, Call] = {}
    for entry in entries:
        for use in _blocks(entry, "tool_use"):
            given = use["input"] if isinstance(use.get("input"), dict) else {}
            paths = {key: record.relative(given[key], root) for key in _FILES if key in given}
            call = Call(str(use.get("id")), str(use.get("name")), given | paths, succeeded=False)
            running[call.id] = call
            yield call
        for result in _blocks(entry, "tool_result"):
            if begun := running.pop(str(result.get("tool_use_id")), None):
                yield _ended(begun, entry, result)


def _ended(call: Call, entry: Envelope, result: dict[str, Any]) -> Call:
    if entry.get("toolDenialKind"):
        return call._replace(tool=record.DENIED)
    texts = _blocks({"message": result}, "text") if call.tool == "Bash" else ()
    details = entry.get("toolUseResult")
    detached = isinstance(details, dict) and details.get("backgroundTaskId")
    return call._replace(
        arguments=call.arguments | ({"run_in_background": True} if detached else {}),
        succeeded=succeeded(entry, result),
        output=record.shortened("\n".join(str(block.get("text")) for block in texts)),
        ended=record.seconds(entry["timestamp"]) if "timestamp" in entry else None,
    )


def _read(path: str, since: int) -> Iterator[Envelope]:
    entries = record.lines(path, since, b'"assistant"', b'"user"')
    return (entry for entry in entries if entry.get("type") in ("user", "assistant"))


def _time(entry: Envelope) -> str:
    return str(entry.get("timestamp", ""))


def _blocks(entry: Envelope, kind: str) -> list[dict[str, Any]]:
    message = entry.get("message")
    content = message.get("content") if isinstance(message, dict) else None
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content or []
    return [block for block in blocks if isinstance(block, dict) and block.get("type") == kind]
