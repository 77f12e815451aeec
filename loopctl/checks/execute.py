"""Runs the policy's commands: closed input, their own process group, output in a log file."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Literal

from loopctl.core.policy import Check
from loopctl.system.processes import end_group
from loopctl.system.text import plain
from loopctl.system.tuples import NamedTuple
from loopctl.workspace.repo import Repo, environment

MAX_LOG_BYTES = 2 * 2**30
KEPT_LOGS, KEPT_LOG_BYTES = 50, 256 * 2**20
INSIDE_CHECK = "LOOPCTL_CHECK"
_PROBE_ANSWERS_IN = 0.2  # seconds


class Exit(NamedTuple):
    how: Literal["exited", "timeout", "deadline", "flood"]
    code: int
    log: str
    seconds: float
    at_work: str | None = None  # the programs that were running when time ran out


def tail(log: str, size: int) -> str:
    """The last `size` bytes of a log, as plain text."""
    with open(log, "rb") as file:
        file.seek(max(0, os.path.getsize(log) - size))
        return plain(file.read(size).decode(errors="replace")).strip()


def checks_environment(given: Mapping[str, str] | None, hidden: Iterable[str]) -> dict[str, str]:
    variables = environment(given)
    hidden = {*hidden, *variables.get("LOOPCTL_HIDE_ENV", "").split()}
    return {name: value for name, value in variables.items() if name not in hidden}


class Shell:
    def __init__(
        self,
        repo: Repo,
        deadline: float,
        hidden: Iterable[str] = (),
        given: Mapping[str, str] | None = None,
    ) -> None:
        """`given` stands in for this process's environment."""
        self.repo, self.deadline = repo, deadline
        self.change: tuple[str, str] | None = None
        self.started, self.work_began = time.time(), float("inf")
        self._env = checks_environment(given, hidden)
        self._logs = os.path.join(repo.home, "logs")
        os.makedirs(self._logs, exist_ok=True)
        self._trim_logs()

    def measure(self, base: str, tree: str, since: float = float("inf")) -> None:
        """From now on, a check's full run records what it ran of the change between these trees.

        `since` is when the work began. An ignored file that is older is not part of it.
        """
        self.change, self.work_began = (base, tree), since

    def environment(self, check: Check) -> dict[str, str]:
        return self._env | {"CI": "true", INSIDE_CHECK: check.name} | dict(check.env)

    def directory(self, check: Check) -> str:
        return os.path.normpath(self.repo.path(check.cwd))

    def run(self, command: str, check: Check, probes: Mapping[str, str] | None = None) -> Exit:
        """`probes` are the variables that make the run record its coverage."""
        name = re.sub(r"[^A-Za-z0-9_-]", "-", check.name)[:40]
        log = os.path.join(self._logs, f"{name}-{os.urandom(3).hex()}.log")
        started = time.monotonic()
        with open(log, "wb") as output:
            process = subprocess.Popen(
                ["/bin/sh", "-c", command],
                cwd=self.directory(check),
                env={**self.environment(check), **(probes or {})},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            try:
                how = self._wait(process, output.fileno(), started + check.timeout)
                seconds = time.monotonic() - started
                at_work = _last_look(process.pid, bool(probes)) if how == "timeout" else None
            finally:
                end_group(process)
        return Exit(how, process.returncode, log, seconds, at_work)

    def abort(self) -> None:
        """Ends the commands that other threads are waiting for."""
        self.deadline = 0

    def avoid_stale_bytecode(self, paths: Iterable[str]) -> None:
        """Python trusts bytecode with its source's size and second, so it misses a quick edit."""
        if any(_outran_bytecode(self.repo.path(path)) for path in paths if path.endswith(".py")):
            nowhere = os.path.join(self.repo.home, "no-bytecode")
            self._env |= {"PYTHONPYCACHEPREFIX": nowhere, "PYTHONDONTWRITEBYTECODE": "1"}

    def _wait(
        self, process: "subprocess.Popen[bytes]", log: int, timeout: float
    ) -> Literal["exited", "timeout", "deadline", "flood"]:
        while (now := time.monotonic()) < min(timeout, self.deadline):
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.05)
                return "exited"
            if os.fstat(log).st_size > MAX_LOG_BYTES:
                return "flood"
        return "timeout" if now >= timeout else "deadline"

    def _trim_logs(self) -> None:
        with suppress(FileNotFoundError):  # another session is doing the same
            logs = sorted(os.scandir(self._logs), key=lambda log: -log.stat().st_mtime)
            total = 0
            for number, log in enumerate(logs):
                total += log.stat().st_size
                if number >= KEPT_LOGS or total > KEPT_LOG_BYTES:
                    os.unlink(log.path)


def _last_look(group: int, has_probes: bool) -> str | None:
    from loopctl.checks.timeouts import programs_at_work

    if has_probes:
        with suppress(OSError):
            os.killpg(group, signal.SIGURG)  # Python's probe answers with the test in progress
            time.sleep(_PROBE_ANSWERS_IN)
    return programs_at_work(group)


def _outran_bytecode(source: str) -> bool:
    directory, name = os.path.split(source)
    with suppress(OSError):
        status = os.stat(source)
        header = [(n % 2**32).to_bytes(4, "little") for n in (int(status.st_mtime), status.st_size)]
        for cached in os.scandir(os.path.join(directory, "__pycache__")):
            if cached.name.startswith(name[:-2]) and cached.stat().st_mtime <= status.st_ctime:
                with open(cached.path, "rb") as file:
                    if file.read(16)[8:] == b"".join(header):
                        return True
    return False
