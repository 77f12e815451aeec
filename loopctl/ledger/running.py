"""What is running in the worktree right now: for the status line, and for a second caller."""

import fcntl
import json
import os
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from loopctl.core.errors import LoopctlError
from loopctl.system.processes import is_alive
from loopctl.system.tuples import NamedTuple
from loopctl.workspace.repo import Repo


class Running(NamedTuple):
    name: str
    seconds: float  # so far
    usual: float | None


@contextmanager
def announced(home: str, name: str, usual: float | None = None) -> Iterator[None]:
    """A file and not a row, since checks run in threads and outside any transaction."""
    path = os.path.join(home, "running", f"{os.getpid()}-{zlib.crc32(ascii(name).encode())}")
    with suppress(OSError):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w") as file:
            json.dump([name, time.time(), usual], file)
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
                name, started, usual = json.load(file)
            found.append(Running(name, time.time() - started, usual))
    return found


@contextmanager
def turn_to_check(repo: Repo, deadline: float) -> Iterator[bool]:
    """Lets one caller at a time run the worktree's checks. Yields whether this one had to wait."""
    own = repo._replace(scratch=None).home  # even `check --base` runs them in the worktree
    home = own if os.access(own, os.W_OK) else repo.home
    with open(os.path.join(home, "checks.lock"), "w") as lock:
        waited = False
        while not _take(lock.fileno()):
            if time.monotonic() > deadline:
                raise LoopctlError("loopctl ran out of time waiting for another run of the checks.")
            waited = True
            time.sleep(0.05)
        yield waited


def _take(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        pass  # a file system without locks
    return True
