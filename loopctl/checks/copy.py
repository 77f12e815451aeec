"""Runs a check on the sandbox's copy of a tree, to learn what it does without the agent's work."""

import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from loopctl import sandbox
from loopctl.checks.execute import Shell, own_variables
from loopctl.core.evidence import Result
from loopctl.core.policy import Check
from loopctl.system.secrets import is_secret_file

MAX_OUTPUT_BYTES = 64 * 2**20


@contextmanager
def runner(
    shell: Shell, tree: str, check: Check, builds: Sequence[Check] = ()
) -> Iterator[Callable[[], Result]]:
    """Each call runs the builds and then the check, on a new copy. Without a sandbox it raises."""
    script = "".join(f"{_command(each)} >/dev/null 2>&1\n" for each in builds) + _command(check)

    def run() -> Result:
        seconds = min(check.timeout, (shell.deadline - time.monotonic()) / 3)
        limits, log = sandbox.Limits(seconds=seconds, output=MAX_OUTPUT_BYTES), shell.new_log(check)
        ran = box.run(script, tree, limits=limits, log=log)
        read = shell.read(check, log, ran.code)
        failures = read.failures if ran.code else read.masked  # a pipe can hide the exit code
        if ran.stopped or (read.no_tests and not ran.code):
            return Result(check.name, "unverified", complete=False)
        if not ran.code and not failures:
            return Result(check.name, "passed", counts=read.counts)
        return Result(check.name, "failed", failures, complete=bool(read.tool and read.complete))

    with sandbox.Enclosure(
        shell.repo, leave_out=is_secret_file, reads=shell.readable, environ=shell.variables
    ) as box:
        yield run


def _command(check: Check) -> str:
    words = ("env", *map("=".join, own_variables(check).items()), "sh", "-c", check.run)
    return f"(cd {shlex.quote(f'./{check.cwd}')} && {shlex.join(words)})"
