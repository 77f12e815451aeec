"""The host's record of a session: a JSON-lines file, and one more for each subagent."""

import json
import os
import time
from collections.abc import Iterable, Iterator
from typing import Any

from loopctl.core.events import Call

# It can lag behind the event. A rule cannot do without it; idleness merely saves a run.
WAIT_FOR_RULES, WAIT_FOR_IDLE = 2.0, 0.3

_READ_ONLY = frozenset({
    "Read", "Glob", "Grep", "LS", "WebFetch", "WebSearch", "ToolSearch", "AskUserQuestion",
    "TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "EnterPlanMode", "ExitPlanMode",
})  # fmt: skip
_UNPROVEN = ("backgroundTaskId", "returnCodeInterpretation")

Envelope = dict[str, Any]


class Transcript:
    def __init__(self, path: str, root: str, last_message: str = "") -> None:
        self._path, self._root, self._last_message = path, root, last_message.strip()

    def mark(self) -> int:
        return os.path.getsize(self._path) if os.path.isfile(self._path) else 0

    def may_have_written(self, since: int) -> bool:
        def writes(entry: Envelope) -> bool:
            return any(call.get("name") not in _READ_ONLY for call in _blocks(entry, "tool_use"))

        give_up = time.monotonic() + WAIT_FOR_IDLE
        try:
            while not any(map(writes, _read(self._path, since))):
                if self._caught_up(since):
                    return any(map(writes, _read(self._path, since)))
                if time.monotonic() > give_up:
                    break
                time.sleep(0.02)
        except (OSError, ValueError):
            pass
        return True

    def calls(self, since: int) -> list[Call] | None:
        give_up = time.monotonic() + WAIT_FOR_RULES
        while True:
            try:
                if self._caught_up(since):
                    return calls_in(self._with_subagents(since), self._root)
            except FileNotFoundError:
                pass  # not written yet
            except (OSError, ValueError):
                return None
            if time.monotonic() > give_up:
                return None
            time.sleep(0.02)

    def _caught_up(self, since: int) -> bool:
        """Whether it holds a prompt and, after it, this stop's last message."""
        prompted, said = False, ""
        for entry in _read(self._path, since):
            texts = [str(block.get("text")) for block in _blocks(entry, "text")]
            if entry["type"] == "user":
                prompted, said = prompted or bool(texts), ""
            else:
                said = "".join([said, *texts])
        wanted = "".join(self._last_message.split())
        return prompted and bool(wanted) and "".join(said.split()).endswith(wanted)

    def _with_subagents(self, since: int) -> list[Envelope]:
        entries = [_without_bulk(entry) for entry in _read(self._path, since)]
        began, inner = str(entries[0].get("timestamp", "")), list[Envelope]()
        for directory, _, names in os.walk(
            os.path.join(self._path.removesuffix(".jsonl"), "subagents")
        ):
            for name in (name for name in names if name.endswith(".jsonl")):
                found = _read(os.path.join(directory, name), 0)
                inner += (_without_bulk(e) for e in found if str(e.get("timestamp", "")) >= began)
        return (
            sorted(entries + inner, key=lambda e: str(e.get("timestamp", ""))) if inner else entries
        )


def calls_in(entries: Iterable[Envelope], root: str) -> list[Call]:
    """The tool calls in these messages, in order. A call that was denied never happened."""
    calls: dict[str, Call] = {}
    for entry in entries:
        for use in _blocks(entry, "tool_use"):
            given = use.get("input")
            arguments = (
                {k: _relative(k, v, root) for k, v in given.items()}
                if isinstance(given, dict)
                else {}
            )
            calls[str(use.get("id"))] = Call(
                str(use.get("id")), str(use.get("name")), arguments, False
            )
        for result in _blocks(entry, "tool_result"):
            if (id := str(result.get("tool_use_id"))) not in calls:
                continue
            if entry.get("toolDenialKind"):
                del calls[id]
            else:
                calls[id] = calls[id]._replace(succeeded=succeeded(entry, result))
    return list(calls.values())


def succeeded(entry: Envelope, result: dict[str, Any]) -> bool:
    """To the host, neither a command moved to the background nor grep's exit 1 is an error."""
    details = entry.get("toolUseResult") or entry.get("tool_use_result")
    unproven = isinstance(details, dict) and any(details.get(key) for key in _UNPROVEN)
    return not result.get("is_error") and not unproven


def _read(path: str, since: int) -> Iterator[Envelope]:
    with open(path, "rb") as file:
        file.seek(max(since - 1, 0))
        if since:
            file.readline()  # the mark may have fallen inside a line
        for line in file:
            if line.endswith(b"\n") and (b'"assistant"' in line or b'"user"' in line):
                entry = json.loads(line)
                if isinstance(entry, dict) and entry.get("type") in ("user", "assistant"):
                    yield entry


def _blocks(entry: Envelope, kind: str) -> list[dict[str, Any]]:
    message = entry.get("message")
    content = message.get("content") if isinstance(message, dict) else None
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content or []
    return [block for block in blocks if isinstance(block, dict) and block.get("type") == kind]


def _without_bulk(entry: Envelope) -> Envelope:
    details = entry.pop("toolUseResult", None)
    if isinstance(details, dict):
        entry["toolUseResult"] = {key: details.get(key) for key in _UNPROVEN}
    for result in _blocks(entry, "tool_result"):
        result.pop("content", None)
    return entry


def _relative(key: str, value: Any, root: str) -> Any:
    if key in ("file_path", "notebook_path") and isinstance(value, str) and "\0" not in value:
        return os.path.realpath(os.path.join(root, value)).removeprefix(root + os.sep)
    return value
