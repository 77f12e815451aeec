"""Keeps the private object store bounded, and notices when it has lost something."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from loopctl.core.errors import LoopctlError
from loopctl.workspace.repo import Repo

# A stop that is still running holds trees which the ledger does not name yet.
GRACE_SECONDS = 3600


def sweep(repo: Repo, kept: Iterable[str]) -> int:
    """Deletes the objects that no kept tree needs, and returns the size of those that one does."""
    needed = set(_objects(repo, kept, "--ignore-missing", "--missing=allow-any"))
    size = 0
    for oid, path in _files(repo):
        with suppress(FileNotFoundError):
            status = os.stat(path)
            if oid in needed:
                size += status.st_size
            elif status.st_mtime < time.time() - GRACE_SECONDS:
                os.unlink(path)
    return size


def intact(repo: Repo, *trees: str) -> bool:
    """Committed files are borrowed from the user's store, which loses them with their commits."""
    try:
        _objects(repo, trees, "--missing=allow-promisor")  # a partial clone can still fetch those
    except LoopctlError:
        return False
    return True


def _objects(repo: Repo, trees: Iterable[str], *options: str) -> list[str]:
    stdin = "".join(f"{tree}\n" for tree in set(trees) if tree).encode()
    listing = ("rev-list", "--objects", "--no-object-names", *options, "--stdin")
    return repo.git(*listing, stdin=stdin).decode().split()


def _files(repo: Repo) -> Iterator[tuple[str, str]]:
    for directory, _, names in os.walk(repo.objects):
        for name in names:
            yield os.path.basename(directory) + name, os.path.join(directory, name)
