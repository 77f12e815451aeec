"""Runs an agent's client once, on its own login, in an empty directory that is then removed."""

import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from loopctl.core.policy import Reviewer
from loopctl.review.backends.protocol import Completion, Lack, ModelCall, unsure
from loopctl.system import documents
from loopctl.system.processes import end_group

ROLE = {"LOOPCTL_ROLE": "reviewer"}  # should our hook ever run in the child, it does nothing
STATUS_SECONDS = 30


class ClientRun:
    """One start of a client, in the folder `work` of a scratch directory."""

    def __init__(
        self, client: "Client", scratch: Path, env: Mapping[str, str], left: Callable[[], float]
    ) -> None:
        self.scratch, self.env = scratch, env
        self._client, self._left = client, left
        self.code: int | None = None  # stays None if it is ended at the deadline
        self.out = self.err = ""

    def file(self, name: str, text: str = "") -> Path:
        path = self.scratch / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def start(self, arguments: list[str], stdin: str = "", env: Mapping[str, str] = {}) -> None:
        """Files carry the input and output, because they cannot hold us up as pipes can."""
        program = os.path.abspath(shutil.which(self._client.program) or self._client.program)
        dropped = (*self._client.session_variables, "CLAUDE_PROJECT_DIR", "OLDPWD")
        kept = {name: value for name, value in self.env.items() if not name.startswith(dropped)}
        work, out, err = (self.scratch / name for name in ("work", "out", "err"))
        work.mkdir(exist_ok=True)
        with self.file("in", stdin).open() as asked, out.open("w") as said, err.open("w") as errors:
            process = subprocess.Popen(
                [program, *arguments],
                cwd=work,
                env={**kept, **env, **ROLE, "PWD": str(work)},
                stdin=asked,
                stdout=said,
                stderr=errors,
                start_new_session=True,
            )
            try:
                while (code := process.poll()) is None and self._left() > 0:
                    time.sleep(0.02)
            finally:
                end_group(process)
        self.code, self.out, self.err = code, text_of(out), text_of(err)

    def events(self, kind: str) -> list[dict[str, Any]]:
        """The lines of JSON that have this `type`."""
        events = []
        for line in self.out.split("\n"):
            if line.startswith("{"):
                with suppress(ValueError):  # a killed client leaves half a line
                    events.append(json.loads(line))
        return [event for event in events if event.get("type") == kind]


class Client(NamedTuple):
    program: str
    title: str
    credentials: tuple[str, ...]
    session_variables: tuple[str, ...]  # prefixes of those that tie a process to the writer
    converse: Callable[[ModelCall, ClientRun], Completion]  # what it cannot name is "failed"
    signed_out: str  # a pattern for what it says when it has no login
    http_status: str  # a pattern for the status of a refused request, in all that it prints
    sign_in: str  # the remedy
    # Asks about its login in a project. Exit 0 proves that it has one, and a Lack that it has not.
    check_login: Callable[[ClientRun, str], Lack | None] = lambda run, project: None

    def ask(self, call: ModelCall) -> Completion:
        try:
            with self._run(os.environ, call.left) as run:
                outcome = self.converse(call, run)
        except OSError as error:
            return Completion(str(error), "failed")
        if run.code is None or not outcome.problem:
            call.spend()
        is_unexplained = outcome.problem == "failed" or (outcome.problem and run.code is None)
        return self._diagnose(outcome, run) if is_unexplained else outcome

    def lacks(self, reviewer: Reviewer, env: Mapping[str, str], project: str) -> Lack | None:
        deadline = time.monotonic() + STATUS_SECONDS
        with suppress(OSError), self._run(env, lambda: deadline - time.monotonic()) as run:
            if (lack := self.check_login(run, project)) or run.code == 0:
                return lack
        if env.get(self.credentials[0]):
            return None
        return unsure(f"The reviewer's login to {self.title} cannot be examined without a call.")

    def absent(self) -> Lack | None:
        text = f"The reviewer needs `{self.program}`, which is not on PATH."
        remedy = f"Install {self.title}, or set another `backend` under [review]."
        return None if shutil.which(self.program) else Lack(text, remedy)

    @contextmanager
    def _run(self, env: Mapping[str, str], left: Callable[[], float]) -> Iterator[ClientRun]:
        with TemporaryDirectory(prefix="loopctl-", ignore_cleanup_errors=True) as scratch:
            yield ClientRun(self, Path(scratch), env, left)

    def _diagnose(self, outcome: Completion, run: ClientRun) -> Completion:
        said = "" if run.code is None else outcome.text or run.err.strip()
        # A client that is waiting to retry is not silent: it has told us why.
        if statuses := re.findall(self.http_status, f"{run.out}\n{run.err}"):
            return Completion(said, int(statuses[-1]))
        if run.code is None:
            return Completion("", "silence")
        if re.search(self.signed_out, said):
            return Completion("", "signed out")
        return Completion(said or f"{self.program} ended without an answer", "failed")


def text_of(path: Path) -> str:
    """A file that cannot be read is empty."""
    try:
        return path.read_text("utf-8-sig", "replace")
    except OSError:
        return ""


def settings_in(path: Path, *keys: str) -> dict[str, Any]:
    """A file that does not parse is the client's to report."""
    return documents.table(documents.load(path.name, text_of(path)), *keys)


def model_option(call: ModelCall) -> list[str]:
    return [f"--model={call.reviewer.model}"] if call.reviewer.model else []
