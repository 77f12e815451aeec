"""Starting children cheaply, and ending one together with everything that it started."""

import os
import select
import signal
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import subprocess

GRACE_SECONDS = 0.5


def start(argv: list[str], env: Mapping[str, str]) -> Callable[[], tuple[int, bytes, bytes]]:
    """Gives a function that waits for its exit code and output. `subprocess` is slow to import."""
    (out, to_out), (err, to_err) = os.pipe(), os.pipe()
    streams = [
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_DUP2, to_out, 1),
        (os.POSIX_SPAWN_DUP2, to_err, 2),
    ]
    with open(to_out, "wb", 0), open(to_err, "wb", 0):
        pid = os.posix_spawnp(argv[0], argv, env, file_actions=streams, setsigdef=[signal.SIGPIPE])

    def wait() -> tuple[int, bytes, bytes]:
        said, unfinished = {out: bytearray(), err: bytearray()}, {out, err}
        pipes = select.poll()  # `select` fails in a process with over 1,024 open files
        for pipe in unfinished:
            pipes.register(pipe, select.POLLIN)
        with open(out, "rb", 0), open(err, "rb", 0):
            while unfinished:
                for pipe, _ in pipes.poll():
                    said[pipe] += (chunk := os.read(pipe, 2**16))
                    if not chunk:
                        unfinished.remove(pipe)
                        pipes.unregister(pipe)
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), bytes(said[out]), bytes(said[err])

    return wait


def end_group(process: "subprocess.Popen[Any]") -> None:
    """Ends the group of a process that was started with `start_new_session`."""
    from subprocess import TimeoutExpired

    with suppress(ProcessLookupError, PermissionError):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGTERM)
            with suppress(TimeoutExpired):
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
