"""Runs the policy's commands: closed input, their own process group, output in a log file."""

import os
import re
import signal
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from subprocess import DEVNULL, PIPE, Popen
from typing import TYPE_CHECKING, Literal

from loopctl.core.policy import Check
from loopctl.system.processes import GRACE_SECONDS, end_group
from loopctl.system.text import plain
from loopctl.system.tuples import NamedTuple
from loopctl.workspace.repo import Repo, environment

if TYPE_CHECKING:
    from loopctl.checks.readers import Reading

MAX_LOG_BYTES = 2 * 2**30
KEPT_LOGS, KEPT_LOG_BYTES = 50, 256 * 2**20
INSIDE_CHECK = "LOOPCTL_CHECK"
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp")

Ending = Literal["exited", "timeout", "deadline", "flood"]


class Exit(NamedTuple):
    how: Ending
    code: int
    log: str
    seconds: float
    at_work: str = ""  # the program that was running when time ran out
    pictures: tuple[str, ...] = ()
    listed_files: bool = False  # it asked git which files are tracked


def tail(log: str, size: int) -> str:
    """The last `size` bytes of a log, as plain text with credentials masked."""
    from loopctl.system.secrets import mask

    with open(log, "rb") as file:
        file.seek(max(0, os.path.getsize(log) - size))
        return mask(plain(file.read(size).decode(errors="replace"))).strip()


def own_variables(check: Check) -> dict[str, str]:
    return {"CI": "true", INSIDE_CHECK: check.name} | dict(check.env)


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
        self.unlisted = ""  # as in the snapshot that is being judged
        self.started, self.work_began = time.time(), float("inf")
        self.readable: tuple[str, ...] = ()  # more paths for a run on a copy
        variables = environment(given)
        hidden = {*hidden, *variables.get("LOOPCTL_HIDE_ENV", "").split()}
        self.variables = {name: value for name, value in variables.items() if name not in hidden}
        self._logs = os.path.join(repo.home, "logs")
        os.makedirs(self._logs, exist_ok=True)

    def measure(self, base: str, tree: str, since: float = float("inf")) -> None:
        """From now on, a check's full run records what it ran of the change between these trees.

        `since` is when the work began. An ignored file that is older is not part of it.
        """
        self.change, self.work_began = (base, tree), since

    def environment(self, check: Check) -> dict[str, str]:
        return self.variables | own_variables(check)

    def directory(self, check: Check) -> str:
        return os.path.normpath(self.repo.path(check.cwd))

    def new_log(self, check: Check) -> str:
        name = re.sub(r"[^A-Za-z0-9_-]", "-", check.name)[:40]
        return os.path.join(self._logs, f"{name}-{os.urandom(3).hex()}.log")

    def run(self, command: str, check: Check, extra: Mapping[str, str] | None = None) -> Exit:
        """`extra` are more variables, such as those that make the run record its coverage."""
        log, started = self.new_log(check), time.monotonic()
        artifacts, trace = log.removesuffix(".log"), f"{log}.git"
        os.mkdir(artifacts)
        ours = {"LOOPCTL_ARTIFACTS": artifacts, "GIT_TRACE": trace}
        with open(log, "wb") as output:
            process = Popen(
                ["/bin/sh", "-c", f"read _ || exit; exec </dev/null; {command}"],
                cwd=self.directory(check),
                env={**self.environment(check), **ours, **(extra or {})},
                stdin=PIPE,  # it starts only once it is being watched
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            with _ended_with_us(process):
                how = self._wait(process, output.fileno(), started, check.timeout)
                seconds = time.monotonic() - started
                at_work = _last_look(process.pid, bool(extra)) if how == "timeout" else ""
        pictures = tuple(path for path in _files(artifacts) if path.lower().endswith(_PICTURES))
        with suppress(OSError):  # unless it left something there
            os.rmdir(artifacts)
        return Exit(how, process.returncode, log, seconds, at_work, pictures, _listed_files(trace))

    def read(self, check: Check, log: str, code: int) -> "Reading":
        from loopctl.checks.readers import read_log

        root, cwd = self.repo.root, self.directory(check)
        return read_log(log, check=check.name, root=root, cwd=cwd, failed=code != 0)

    def abort(self) -> None:
        """Ends the commands that other threads are waiting for."""
        self.deadline = 0

    def drop_bytecode(self, paths: Iterable[str]) -> None:
        """Python trusts bytecode with its source's size and second, so it misses a quick edit."""
        for folder, name in (os.path.split(path) for path in paths if path.endswith(".py")):
            for cached in _files(self.repo.path(os.path.join(folder, "__pycache__"))):
                if os.path.basename(cached).startswith(name[:-2]):
                    with suppress(OSError):
                        os.unlink(cached)

    def _wait(self, process: "Popen[bytes]", log: int, started: float, limit: float) -> Ending:
        while process.poll() is None:
            if (now := time.monotonic()) >= min(started + limit, self.deadline):
                return "timeout" if now >= started + limit else "deadline"
            if os.fstat(log).st_size > MAX_LOG_BYTES:
                return "flood"
            time.sleep(min(0.05, (now - started) / 20))  # which adds little to any check's time
        return "exited"

    def trim_logs(self) -> None:
        """A log's folder of artifacts counts towards its size, and goes with it."""
        with suppress(FileNotFoundError):  # another session is doing the same
            logs = [entry.path for entry in os.scandir(self._logs) if entry.is_file()]
            total = 0
            for number, log in enumerate(sorted(logs, key=os.path.getmtime, reverse=True)):
                artifacts = log.removesuffix(".log")
                total += sum(os.lstat(path).st_size for path in (log, *_files(artifacts)))
                if number >= KEPT_LOGS or total > KEPT_LOG_BYTES:
                    os.unlink(log)
                    if os.path.isdir(artifacts):
                        import shutil

                        shutil.rmtree(artifacts, ignore_errors=True)


class Outputs:
    """The files that match a path or a glob. Made before a run, it knows what the run wrote."""

    def __init__(self, directory: str, pattern: str | None) -> None:
        self._directory, self._pattern = directory, pattern
        self.earlier = self._stamps()

    def fresh(self) -> list[str]:
        return sorted(file for file, _ in self._stamps() - self.earlier)

    def _stamps(self) -> set[tuple[str, int]]:
        if not self._pattern:
            return set()
        from glob import glob

        names = glob(self._pattern, root_dir=self._directory, recursive=True)
        # A plain name may hold brackets.
        files = (
            os.path.normpath(os.path.join(self._directory, n)) for n in (self._pattern, *names)
        )
        return {(file, os.stat(file).st_ctime_ns) for file in files if os.path.isfile(file)}


@contextmanager
def _ended_with_us(process: "Popen[bytes]") -> Iterator[None]:
    """Ends its group, even if we are killed: the watcher's input then closes."""
    script = f'read _; kill -TERM -"$0" && sleep {GRACE_SECONDS} && kill -KILL -"$0"'
    with Popen(
        ["/bin/sh", "-c", script, str(process.pid)],
        stdin=PIPE,
        stdout=DEVNULL,
        stderr=DEVNULL,
        start_new_session=True,
    ) as watcher:
        try:
            assert process.stdin
            with suppress(BrokenPipeError), process.stdin as start:
                start.write(b"\n")
            yield
        finally:
            end_group(process)
            watcher.kill()


def _files(folder: str) -> list[str]:
    return sorted(os.path.join(at, name) for at, _, names in os.walk(folder) for name in names)


def _listed_files(trace: str) -> bool:
    with suppress(FileNotFoundError), open(trace, "rb") as lines:
        os.unlink(trace)
        return any(re.search(rb"built-in: git (?:ls-files|grep|diff)\b", line) for line in lines)
    return False


def _last_look(leader: int, has_probes: bool) -> str:
    """The newest program in a process's tree. The others most likely wait for it."""
    import psutil

    from loopctl.system.secrets import mask

    with suppress(psutil.Error, OSError, ValueError):
        if has_probes:
            os.killpg(leader, signal.SIGURG)  # Python's probe answers with the test in progress
            time.sleep(0.2)
        tree = psutil.Process(leader).children(recursive=True)
        return mask(" ".join(max(tree, key=lambda each: (each.create_time(), each.pid)).cmdline()))
    return ""
