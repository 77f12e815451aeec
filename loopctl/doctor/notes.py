"""What doctor has to say."""

from typing import Literal, NamedTuple


class Note(NamedTuple):
    # "fault": the gate would be off, or could pass nothing.
    level: Literal["ok", "warning", "fault"]
    text: str
    remedy: str = ""


def ok(text: str) -> Note:
    return Note("ok", text)


def warning(text: str, remedy: str) -> Note:
    return Note("warning", text, remedy)


def fault(text: str, remedy: str) -> Note:
    return Note("fault", text, remedy)
