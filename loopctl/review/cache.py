"""Where answers are kept, so that none is paid for twice."""

from typing import Protocol


class Cache(Protocol):
    """Answers already paid for. It is used only from the thread that asked for the review."""

    def get(self, key: str) -> str | None: ...

    def put(self, key: str, value: str) -> None: ...
