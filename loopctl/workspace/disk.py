"""What is really at a path in the worktree, whatever git or a snapshot says."""

import filecmp
import os
import stat
import unicodedata
from collections.abc import Iterator
from contextlib import suppress

from loopctl.workspace.index import lineage
from loopctl.workspace.repo import Repo


class Spellings:
    """On some file systems `a` and `A` are one file. Not all give them one inode number."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._names: dict[str, set[str]] = {}  # by folder

    def of(self, path: str) -> str:
        """The path of a file that exists, as its folders list it."""
        spelled = ""
        for name in path.split("/"):
            if spelled not in self._names:
                self._names[spelled] = set(os.listdir(self._repo.path(spelled)))
            names = self._names[spelled]
            if name not in names:
                name = next((other for other in names if folded(other) == folded(name)), name)
            spelled = os.path.join(spelled, name)
        return spelled


def folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()


def occupants(repo: Repo, path: str) -> Iterator[str]:
    """The files that writing `path` would replace."""
    if first := _first_file(repo, path):
        yield first
    elif os.path.isdir(repo.path(path)):
        for name in os.listdir(repo.path(path)):
            yield from occupants(repo, f"{path}/{name}")


def is_file(repo: Repo, path: str) -> bool:
    """Whether anything but a folder is there, with no link on the way to it."""
    return _first_file(repo, path) == path


def is_same(one: str, other: str) -> bool:
    if os.path.islink(one) or os.path.islink(other):
        both = os.path.islink(one) and os.path.islink(other)
        return both and os.readlink(one) == os.readlink(other)
    filecmp.clear_cache()
    return os.access(one, os.R_OK) and filecmp.cmp(one, other, shallow=False)


def permissions(path: str) -> int:
    return stat.S_IMODE(os.lstat(path).st_mode)


def _first_file(repo: Repo, path: str) -> str | None:
    for above in lineage(path):
        with suppress(FileNotFoundError):
            if not stat.S_ISDIR(os.lstat(repo.path(above)).st_mode):
                return above
    return None
