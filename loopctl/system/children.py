"""Ends all that an agent started. Its shells have their own sessions, so no group holds them."""

import ctypes
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

_PR_SET_CHILD_SUBREAPER = 36


@contextmanager
def contained() -> Iterator[Callable[[], None]]:
    """No process that starts in the block outlives it.

    Linux hands orphans to us. Elsewhere a process is known only if its parent was alive at a
    call of the function that this yields.
    """
    me = psutil.Process()
    older, found = set(me.children()), set[psutil.Process]()

    def look() -> None:
        for child in set(me.children()) - older:
            with suppress(psutil.Error):
                found.update([child, *child.children(recursive=True)])

    def end() -> None:
        look()
        for process in found:
            with suppress(psutil.Error):
                process.kill()
        killed = list(found)
        found.clear()
        _, unkillable = psutil.wait_procs(killed, timeout=1)
        if killed and not unkillable:
            end()  # one may have forked meanwhile

    _adopt_orphans(True)
    try:
        yield look
    finally:
        try:
            end()
        except KeyboardInterrupt:
            end()
            raise
        finally:
            _adopt_orphans(False)


def _adopt_orphans(wanted: bool) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, int(wanted), 0, 0, 0)
