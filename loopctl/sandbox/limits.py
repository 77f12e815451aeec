"""Runs a confined script, and stops it at its limits."""

import os
import select
import shutil
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import psutil

from loopctl.sandbox.backends import Launch
from loopctl.system.processes import end_group

Limit = Literal["time", "output", "memory", "disk", "processes"]
_LOOK_EVERY, _MEASURE_EVERY = 0.1, 0.5  # seconds; measuring the disk takes a look at each file
# Its input is a pipe that closes when loopctl dies, however that happens.
_WRAPPER = """exec 3<&0 </dev/null
{ read -r _ <&3; kill -KILL 0; } >/dev/null 2>&1 &
ulimit -c 0; cd "$1" || exit 126
"$0" "$2" 3<&-; exit"""


class Limits(NamedTuple):
    seconds: float = 120
    output: int = 2**20  # bytes, as are the next two
    memory: int = 4 * 2**30
    disk: int = 4 * 2**30
    processes: int = 256


class Ran(NamedTuple):
    code: int  # 137 if it was stopped
    output: str  # both streams, up to the limit
    stopped: Limit | None


def run(launch: Launch, script: Path, limits: Limits, growth: Callable[[], int]) -> Ran:
    bash = shutil.which("bash", path=f"{os.defpath}:{launch.env['PATH']}") or "bash"
    argv = [*launch.argv, bash, "-c", _WRAPPER, bash, str(launch.root), str(script)]
    output, pipe = bytearray(), subprocess.PIPE
    with subprocess.Popen(
        argv,
        env=launch.env,
        stdin=pipe,
        stdout=pipe,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as process:
        try:
            stopped = _watch(process, output, limits, growth)
        finally:
            # From the inside out: bubblewrap then exits only when nothing is left that could write.
            for child in _descendants(process):
                with suppress(psutil.Error):
                    child.kill()
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
            end_group(process)
    text = output[: limits.output].decode(errors="replace")
    return Ran(137 if stopped else process.returncode, text, stopped)


def _watch(
    process: "subprocess.Popen[bytes]", output: bytearray, limits: Limits, growth: Callable[[], int]
) -> Limit | None:
    assert process.stdout
    started, pipe = time.monotonic(), select.poll()
    pipe.register(process.stdout, select.POLLIN)
    next_look, next_measure = started + _LOOK_EVERY, started + _MEASURE_EVERY
    while True:
        ended, chunk = process.poll() is not None, b""
        if pipe.poll(0 if ended else _LOOK_EVERY * 1000):
            output += (chunk := os.read(process.stdout.fileno(), 2**16))
        if len(output) > limits.output:
            return "output"
        if ended and not chunk:
            return None
        if (now := time.monotonic()) > started + limits.seconds:
            return "time"
        if now > next_look:
            next_look, children = now + _LOOK_EVERY, _descendants(process)
            if len(children) > limits.processes:
                return "processes"
            if sum(map(_memory, children)) > limits.memory:
                return "memory"
        if now > next_measure:
            if growth() > limits.disk:
                return "disk"
            next_measure = now + max(_MEASURE_EVERY, 5 * (time.monotonic() - now))


def _descendants(process: "subprocess.Popen[bytes]") -> list[psutil.Process]:
    with suppress(psutil.Error):
        if process.poll() is None:
            return psutil.Process(process.pid).children(recursive=True)
    return []


def _memory(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return int(process.memory_info().rss)
    return 0
