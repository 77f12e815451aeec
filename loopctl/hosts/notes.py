"""What doctor has to say."""

from typing import Literal, NamedTuple


class Note(NamedTuple):
    # "fault": the gate would be off, or could pass nothing.
    level: Literal["ok", "warning", "fault"]
    text: str
    remedy: str = ""


class Diagnosis(NamedTuple):
    """What doctor found of one host."""

    host: str
    has_entries: bool
    notes: list[Note]
    env: dict[str, str]  # of its hooks
    reviewers_env: dict[str, str]  # the same, less what an untrusted clone could misuse
    stop_timeout: float | None = None


def ok(text: str) -> Note:
    return Note("ok", text)


def warning(text: str, remedy: str) -> Note:
    return Note("warning", text, remedy)


def fault(text: str, remedy: str) -> Note:
    return Note("fault", text, remedy)
