"""What doctor examines of a host, and what it has to say."""

from typing import Literal

from loopctl.hosts import entries
from loopctl.hosts.entries import Json
from loopctl.system.documents import table
from loopctl.system.tuples import NamedTuple


class Note(NamedTuple):
    # "fault": the gate would be off, or could pass nothing.
    level: Literal["ok", "warning", "fault"]
    text: str
    remedy: str = ""


class Source(NamedTuple):
    """A place from which a host takes hooks and their variables."""

    kind: str  # a scope, "managed" or "plugin"
    name: str
    content: Json
    reinstall: str  # how to get sound entries back
    ignored: Note | None = None  # why the host does not use it
    variables: dict[str, str] = {}  # noqa: RUF012  # that only its own hooks are given
    managed: bool = False  # an administrator put it there, so no user's setting turns it off

    @property
    def from_clone(self) -> bool:
        return self.kind in ("project", "local")

    @property
    def is_ours(self) -> bool:
        """Whether it is meant to bring our hooks, even if it fails to."""
        return self.kind == "plugin" or any(entries.ours(self.content))

    @property
    def env(self) -> dict[str, str]:
        given = {} if self.ignored else table(self.content, "env")
        return {name: str(value) for name, value in given.items()}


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
