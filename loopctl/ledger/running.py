"""What is running right now: for the status line, a second caller and the other worktrees."""

import fcntl
import json
import os
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from loopctl.core.errors import LoopctlError
from loopctl.system.processes import is_alive
from loopctl.system.tuples import NamedTuple
from loopctl.workspace.repo import Repo, siblings


class Running(NamedTuple):
    name: str
    seconds: float  # so far
    usual: float | None = None
    kind: str = ""  # "check"; "alone" for one that no other may join; "" for other work
    waiting_for: str = ""


@contextmanager
def announced(
    home: str, name: str, usual: float | None = None, kind: str = "", waiting_for: str = ""
) -> Iterator[None]:
    """A file and not a row, since checks run in threads and outside any transaction."""
    id = zlib.crc32(ascii((name, waiting_for)).encode())
    path = os.path.join(home, "running", f"{os.getpid()}-{id}")
    with suppress(OSError):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w") as file:
            json.dump([name, time.time(), usual, kind, waiting_for], file)
    try:
        yield
    finally:
        with suppress(OSError):
            os.unlink(path)


def now(home: str) -> list[Running]:
    directory, found = os.path.join(home, "running"), []
    for entry in sorted(os.listdir(directory)) if os.path.isdir(directory) else ():
        with suppress(OSError, ValueError):  # it has just ended, or is still being written
            if not is_alive(int(entry.partition("-")[0])):
                os.unlink(os.path.join(directory, entry))
            with open(os.path.join(directory, entry)) as file:
                name, started, *rest = json.load(file)
            found.append(Running(name, time.time() - started, *rest))
    return found


@contextmanager
def turn_to_check(repo: Repo, deadline: float) -> Iterator[bool]:
    """Lets one caller at a time run the worktree's checks. Yields whether this one had to wait."""
    with open(os.path.join(_home(repo), "checks.lock"), "w") as lock:

        def holder() -> str:
            try:  # not filelock, whose import would slow every stop
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:  # any other comes from a file system without locks
                return "another run of the checks" if isinstance(error, BlockingIOError) else ""
            return ""

        yield _wait(repo, "checks", deadline, holder)


@contextmanager
def place(
    repo: Repo, name: str, usual: float | None, deadline: float, *, alone: bool
) -> Iterator[None]:
    """Announces a check. One that is `alone` starts and runs with none in the other worktrees."""
    home = _home(repo)
    if not alone or not any(siblings(repo)):
        while True:
            _wait(repo, name, deadline, lambda: _other(repo, "alone"))
            with announced(home, name, usual, "check"):
                if not _other(repo, "alone"):  # it may have come in just before the announcement
                    yield
                    return
    from filelock import FileLock, Timeout

    with ExitStack() as held:

        def holder() -> str:
            with suppress(Timeout):
                held.enter_context(FileLock(f"{repo.common_dir}/loopctl/alone.lock", timeout=0))
                return ""
            return _other(repo, "alone") or "another check"

        _wait(repo, name, deadline, holder)
        held.enter_context(announced(home, name, usual, "alone"))
        _wait(repo, name, deadline, lambda: _other(repo, "check"))
        yield


def others_ran(repo: Repo, since: float) -> bool:
    """Whether another worktree had a check running at any time since then."""
    folders = filter(os.path.isdir, (f"{other.home}/running" for other in siblings(repo)))
    return bool(_other(repo, "check")) or any(os.path.getmtime(f) >= since for f in folders)


def _other(repo: Repo, kind: str) -> str:
    found = ((work, other) for other in siblings(repo) for work in now(other.home))
    return next((f"{work.name} in {other.root}" for work, other in found if work.kind == kind), "")


def _wait(repo: Repo, name: str, deadline: float, in_the_way: Callable[[], str]) -> bool:
    """Until nothing is in the way. Says whether anything was."""
    if not (first := in_the_way()):
        return False
    with announced(_home(repo), name, waiting_for=first):
        while holder := in_the_way():
            if time.monotonic() > deadline:
                raise LoopctlError(f"loopctl ran out of time waiting for {holder}.")
            time.sleep(0.05)
    return True


def _home(repo: Repo) -> str:
    own = repo._replace(scratch=None).home  # even `check --base` runs its checks in the worktree
    return own if os.access(own, os.W_OK) else repo.home
