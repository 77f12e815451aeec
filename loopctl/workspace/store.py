"""Our private object store: reads and writes it, bounds it, and notices when it loses something."""

import atexit
import fcntl
import os
import sys
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from typing import TYPE_CHECKING

from loopctl.core.errors import LoopctlError
from loopctl.workspace.repo import Repo

if TYPE_CHECKING:
    from subprocess import Popen

# A stop that is still running holds trees which the ledger does not name yet.
GRACE_SECONDS = 3600
_CLOCK_SECONDS = 2  # the coarsest that a file's time can be

_idle: "dict[Repo, Popen[bytes]]" = {}  # the last reader, unless a thread is using it


def oid_of(repo: Repo, data: bytes, kind: str = "blob") -> str:
    import hashlib

    digest = hashlib.new(_algorithm(repo.common_dir), _header(kind, data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


def put(repo: Repo, data: bytes, kind: str = "blob") -> str:
    """Writes a loose object.

    Git would skip one that the user's store has and may drop. Kept from seeing that store, it
    would fetch every entry of a tree in a partial clone.
    """
    import zlib

    oid = oid_of(repo, data, kind)
    path = os.path.join(repo.objects, oid[:2], oid[2:])
    with suppress(OSError):
        os.utime(path)  # so that a sweep sees it as new
        return oid
    draft = f"{path}.{os.urandom(4).hex()}"
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(draft, "wb") as file:
            file.write(zlib.compress(_header(kind, data) + data, 1))
        os.replace(draft, path)
    except OSError as error:
        with suppress(OSError):
            os.unlink(draft)
        raise LoopctlError(
            f"cannot write a snapshot to {repo.objects}: {error.strerror}."
        ) from None
    return oid


def read(
    repo: Repo, names: Collection[str], limit: int = sys.maxsize, total: int = sys.maxsize
) -> dict[str, bytes]:
    """These objects, from our store or the user's, less those past a limit in bytes."""
    if not names:
        return {}
    found = {}
    with _reader(repo) as git:
        for name in names:
            if (data := _ask(git, name, min(limit, total))) is not None:
                found[name], total = data, total - len(data)
    return found


def expect_reads(repo: Repo) -> None:
    """Lets git start up while we do other work."""
    with _reader(repo):
        pass


@atexit.register
def end_reads() -> None:
    """Git would end with us anyway, but in a container nothing may be there to reap it."""
    for repo in list(_idle):
        if git := _idle.pop(repo, None):
            with git:
                git.kill()


class Lease:
    """For as long as it lives, tells other processes that this one may hold unnamed objects."""

    def __init__(self, repo: Repo) -> None:
        os.makedirs(repo.objects, exist_ok=True)
        self._since = time.time() - _CLOCK_SECONDS
        self._folder = os.open(repo.objects, os.O_RDONLY)
        self._lock(fcntl.LOCK_SH)

    def __del__(self) -> None:
        with suppress(AttributeError):  # the folder could not be opened
            os.close(self._folder)

    @contextmanager
    def unheld_before(self) -> Iterator[float]:
        """A time before which no object is held by a process."""
        is_alone = self._lock(fcntl.LOCK_EX | fcntl.LOCK_NB)
        try:
            yield max(time.time() - GRACE_SECONDS, self._since if is_alone else 0)
        finally:
            self._lock(fcntl.LOCK_SH)

    def _lock(self, kind: int) -> bool:
        with suppress(OSError):  # it is taken, or the file system has no locks
            fcntl.flock(self._folder, kind)
            return True
        return False


def sweep(repo: Repo, kept: Iterable[str], lease: Lease) -> int:
    """Deletes the objects that nothing kept needs, and returns the size of those that it does."""
    needed = set(_objects(repo, kept, "--ignore-missing", "--missing=allow-any"))
    size = 0
    with lease.unheld_before() as limit:
        for oid, path in _files(repo):
            with suppress(FileNotFoundError):
                status = os.stat(path)
                if oid in needed:
                    size += status.st_size
                elif status.st_mtime < limit:
                    os.unlink(path)
    return size


def intact(repo: Repo, *trees: str) -> bool:
    """Committed files are borrowed from the user's store, which loses them with their commits."""
    try:
        _objects(repo, trees, "--missing=allow-promisor")  # a partial clone can still fetch those
    except LoopctlError:
        return False
    return True


@contextmanager
def _reader(repo: Repo) -> Iterator["Popen[bytes]"]:
    """One git process serves read after read, until one fails or is for another repository."""
    git, sees_our_store = _idle.get(repo), os.path.isdir(repo.objects)
    is_alive = git and git.poll() is None  # a signal to our process group ends it too
    git = _idle.pop(repo, None) if is_alive else None
    end_reads()
    with ExitStack() as ending:
        git = ending.enter_context(git or repo.start("cat-file", "--batch"))
        yield git
        if sees_our_store and _idle.setdefault(repo, git) is git:
            ending.pop_all()


def _ask(git: "Popen[bytes]", name: str, limit: float) -> bytes | None:
    assert git.stdin and git.stdout
    git.stdin.write(f"{name}\n".encode())
    git.stdin.flush()
    size = git.stdout.readline().rpartition(b" ")[2].strip()
    if not size.isdigit():
        raise LoopctlError("git could not read an object of a snapshot.")
    if int(size) <= limit:
        return git.stdout.read(int(size) + 1)[:-1]
    for left in range(int(size) + 1, 0, -(2**20)):
        git.stdout.read(min(2**20, left))
    return None


def _header(kind: str, data: bytes) -> bytes:
    return f"{kind} {len(data)}\0".encode()


@lru_cache
def _algorithm(common_dir: str) -> str:
    with suppress(FileNotFoundError), open(os.path.join(common_dir, "config"), "rb") as config:
        if b"objectformat=sha256" in b"".join(config.read().lower().split()):
            return "sha256"
    return "sha1"


def _objects(repo: Repo, trees: Iterable[str], *options: str) -> list[str]:
    stdin = "".join(f"{tree}\n" for tree in set(trees) if tree).encode()
    listing = ("rev-list", "--objects", "--no-object-names", *options, "--stdin")
    return repo.git(*listing, stdin=stdin).decode().split()


def _files(repo: Repo) -> Iterator[tuple[str, str]]:
    for directory, _, names in os.walk(repo.objects):
        for name in names:
            yield os.path.basename(directory) + name, os.path.join(directory, name)
