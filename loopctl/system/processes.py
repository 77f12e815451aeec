"""Ending a child together with everything that it started."""

import os
import signal
import subprocess
from contextlib import suppress
from typing import Any

GRACE_SECONDS = 0.5


def end_group(process: "subprocess.Popen[Any]") -> None:
    """Ends the group of a process that was started with `start_new_session`."""
    with suppress(ProcessLookupError, PermissionError):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                process.wait(GRACE_SECONDS)
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def interrupt_on_termination() -> None:
    """Makes SIGTERM and SIGHUP unwind like Ctrl-C, so that children are ended on the way out."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)


def is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass  # another user's
    return True


def ancestors(pid: int | None) -> set[int]:
    import psutil

    try:
        return {parent.pid for parent in psutil.Process(pid).parents()}
    except psutil.Error:
        return set()


def has_terminal(pid: int) -> bool:
    import psutil

    try:
        return psutil.Process(pid).terminal() is not None
    except psutil.Error:
        return False
