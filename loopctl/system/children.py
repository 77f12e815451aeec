"""Ends all that an agent or a server started, which a group of processes may not hold."""

import ctypes
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_MARK = "LOOPCTL_RUN"


@contextmanager
def contained() -> Iterator[dict[str, str]]:
    """No process that starts in the block, with the variables that this yields, outlives it.

    Linux hands orphans to us. Elsewhere they are known by those variables.
    """
    me, older, mark = psutil.Process(), set(psutil.process_iter()), os.urandom(8).hex()

    def end(*endings: Callable[[psutil.Process], None]) -> None:
        found = set[psutil.Process]()
        for process in set(psutil.process_iter()) - older:
            with suppress(psutil.Error):
                if process.ppid() == me.pid or process.environ().get(_MARK) == mark:
                    found.update([process, *process.children(recursive=True)])
        alive = list(found)
        for ending in endings:
            for process in alive:
                with suppress(psutil.Error):
                    ending(process)
            _, alive = psutil.wait_procs(alive, timeout=1)
        if found and not alive:
            end(psutil.Process.kill)  # one may have forked meanwhile

    _adopt_orphans(True)
    try:
        yield {_MARK: mark}
    finally:
        try:
            end(psutil.Process.terminate, psutil.Process.kill)  # a server may need to clean up
        except KeyboardInterrupt:
            end(psutil.Process.kill)
            raise
        finally:
            _adopt_orphans(False)


def _adopt_orphans(wanted: bool) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, int(wanted), 0, 0, 0)
