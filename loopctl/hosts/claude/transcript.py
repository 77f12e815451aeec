"""Claude Code's record of a session: one file, and one more for each subagent."""

import os
from collections.abc import Iterable, Iterator

from loopctl.core.events import Call
from loopctl.hosts import record
from loopctl.hosts.entries import Json, table
from loopctl.hosts.record import Journal


class Transcript(Journal):
    words = (b'"tool_use"', b'"tool_result"')

    def updates(self, since: int) -> Iterator[Call]:
        return calls_in(filter(_is_a_message, self.lines(since)), self.root)

    def caught_up(self, since: int) -> bool:
        """Whether it holds a prompt and, after it, this stop's last message."""
        prompted, said = False, ""
        lines = record.read_lines(self.path, since, (b'"assistant"', b'"user"'))
        for entry in filter(_is_a_message, lines):
            texts = [str(block.get("text")) for block in _blocks(entry, "text")]
            if entry["type"] == "user":
                prompted, said = prompted or bool(texts), ""
            else:
                said = "".join([said, *texts])
        wanted = "".join(str(self.sent.get("last_assistant_message") or "").split())
        return prompted and bool(wanted) and "".join(said.split()).endswith(wanted)

    def subagents(self) -> list[str]:
        folders = os.walk(os.path.join(self.path.removesuffix(".jsonl"), "subagents"))
        return [
            os.path.join(d, n) for d, _, names in folders for n in names if n.endswith(".jsonl")
        ]


def calls_in(entries: Iterable[Json], root: str) -> Iterator[Call]:
    """Each call in these messages when it is made, and again when it ends."""
    running: dict[str, Call] = {}
    for entry in entries:
        for use in _blocks(entry, "tool_use"):
            call = record.call(use.get("id"), use.get("name"), table(use, "input"), root)
            running[call.id] = call
            yield call
        for result in _blocks(entry, "tool_result"):
            if begun := running.pop(str(result.get("tool_use_id")), None):
                yield _ended(begun, entry, result)


def _ended(call: Call, entry: Json, result: Json) -> Call:
    if entry.get("toolDenialKind"):
        return call._replace(tool=record.DENIED)
    texts = _blocks({"message": result}, "text") if call.tool == "Bash" else ()
    details = table(entry, "toolUseResult")
    # To the host, neither a command moved to the background nor grep's exit 1 is an error.
    detached, excused = details.get("backgroundTaskId"), details.get("returnCodeInterpretation")
    return call._replace(
        arguments=call.arguments | ({"run_in_background": True} if detached else {}),
        succeeded=not (result.get("is_error") or detached or excused),
        output=record.shortened("\n".join(str(block.get("text")) for block in texts)),
        ended=record.seconds(entry["timestamp"]) if "timestamp" in entry else None,
    )


def _is_a_message(entry: Json) -> bool:
    return entry.get("type") in ("user", "assistant")


def _blocks(entry: Json, kind: str) -> list[Json]:
    content = table(entry, "message").get("content")
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content or []
    return [block for block in blocks if isinstance(block, dict) and block.get("type") == kind]
