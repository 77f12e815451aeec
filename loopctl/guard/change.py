"""The guard's input, and the small steps that all its finders take."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from operator import attrgetter
from typing import TypeVar

from loopctl.shell import Read
from loopctl.system.tuples import NamedTuple

T = TypeVar("T")
WAS_FAILING = " was failing, and then "  # follows a test's title in a flag

# The files that hold one of some words, and fit one of some globs.
Search = Callable[[Sequence[str], Sequence[str]], Sequence[str]]


class FileChange(NamedTuple):
    """One changed file. None means absent, so a rename is a deletion and an addition."""

    path: str
    before: str | None
    after: str | None


class Sides:
    """Any file's text before and after the change, with plain line ends."""

    def __init__(
        self, changes: Sequence[FileChange], read: Read, search: Search | None = None
    ) -> None:
        plain = (FileChange(c.path, _plain(c.before), _plain(c.after)) for c in changes)
        self.changes = [change for change in plain if change.before != change.after]
        self.changed = {change.path: change for change in self.changes}
        self._unchanged = cache(lambda path: _plain(read(path)))
        self._search = search

    def before(self, path: str) -> str | None:
        return self.changed[path].before if path in self.changed else self.after(path)

    def after(self, path: str) -> str | None:
        if path in self.changed:
            return self.changed[path].after
        if path.startswith(("/", "../")):  # a script may name a file outside the repository
            return None
        return self._unchanged(path)

    def search(self, words: Sequence[str], globs: Sequence[str]) -> Sequence[str]:
        """Searches the files as they are after the change."""
        return self._search(words, globs) if self._search and words and globs else []


def without(
    items: Iterable[T], others: Iterable[T], key: Callable[[T], Hashable] = attrgetter("key")
) -> list[T]:
    """The items that have no counterpart among the others."""
    available = Counter(map(key, others))
    left = []
    for item in items:
        available[key(item)] -= 1
        if available[key(item)] < 0:
            left.append(item)
    return left


def line_of(text: str | None, *needles: str) -> int | None:
    """The line of the last needle that is found, each being sought from the one before it."""
    text, found = text or "", -1
    for needle in needles:
        found = max(found, text.find(needle, max(found, 0)))
    return text.count("\n", 0, found) + 1 if found >= 0 else None


def quote(code: str, limit: int = 100) -> str:
    """Code for a message. A digest stands for what is cut, so that the flag's key still differs."""
    code = re.sub(r"(?<=[(\[]) |,? (?=[)\]])", "", " ".join(code.split()))  # as if on one line
    return f"`{code}`" if len(code) <= limit else f"`{code[:limit]}…` ({digest(code)})"


def digest(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"


def _plain(text: str | None) -> str | None:
    return text and text.removeprefix("\ufeff").replace("\r\n", "\n")
