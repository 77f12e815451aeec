"""Runs an agent's client once, on its own login, in an empty directory that is then removed."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from loopctl.core.policy import Reviewer
from loopctl.review.backends.protocol import Completion, Lack, Question
from loopctl.system import documents
from loopctl.system.processes import end_group

ROLE = {"LOOPCTL_ROLE": "reviewer"}  # should our hook ever run in the child, it does nothing
STATUS_SECONDS = 30


class Invocation(NamedTuple):
    """How to start a client. `files` go in a scratch directory, and it runs in `work/` there."""

    arguments: list[str]
    stdin: str = ""
    env: Mapping[str, str] = {}
    files: Mapping[str, str] = {}
    meanwhile: AbstractContextManager[None] = nullcontext()


class Printed(NamedTuple):
    code: int | None  # None if it was ended at the deadline
    out: str
    err: str
    report: str  # what it wrote to `report` in the scratch directory, if it was told to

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
    launch: Callable[[Question, Path], Invocation]  # given the scratch directory
    read: Callable[[Printed], Completion]  # a problem that it cannot name is "failed"
    signed_out: str  # a pattern for what it says when it has no login
    http_status: str  # a pattern for the status of a refused request, in all that it prints
    sign_in: str  # the remedy
    # Asks it about its login, given an environment and a project. Exit 0 means that it has one.
    login_status: Callable[[Mapping[str, str], str, Path], Invocation] | None = None
    no_login: Callable[[Printed], Lack | None] = lambda printed: None  # if that proves a lack

    def ask(self, call: Question) -> Completion:
        try:
            printed = self._run(partial(self.launch, call), os.environ, call.left)
        except OSError as error:
            return Completion(str(error), "failed")
        outcome = self.read(printed)
        if outcome.problem == "failed" or (outcome.problem and printed.code is None):
            outcome = self._diagnose(outcome, printed)
        may_be_paid = not outcome.usage and (printed.code is None or not outcome.problem)
        return outcome._replace(usage=call.unknown_usage) if may_be_paid else outcome

    def lacks(self, reviewer: Reviewer, env: Mapping[str, str], project: str) -> Lack | None:
        if self.login_status:
            deadline = time.monotonic() + STATUS_SECONDS
            launch = partial(self.login_status, env, project)
            with suppress(OSError):
                printed = self._run(launch, env, lambda: deadline - time.monotonic())
                if printed.code == 0:
                    return None
                if lack := self.no_login(printed):
                    return lack
        if env.get(self.credentials[0]):
            return None
        text = f"The reviewer's login to {self.title} cannot be examined without a call."
        return Lack(text, "Try it with `loopctl review`.", certain=False)

    def absent(self) -> Lack | None:
        text = f"The reviewer needs `{self.program}`, which is not on PATH."
        remedy = f"Install {self.title}, or set another `backend` under [review]."
        return None if shutil.which(self.program) else Lack(text, remedy)

    def _diagnose(self, outcome: Completion, printed: Printed) -> Completion:
        # A client that is waiting to retry is not silent: it has told us why.
        statuses = re.findall(self.http_status, f"{printed.out}\n{printed.err}")
        said = "" if printed.code is None else outcome.text or printed.err.strip()
        if statuses:
            return outcome._replace(text=said, problem="http", status=int(statuses[-1]))
        if printed.code is None:
            return outcome._replace(text="", problem="silence")
        if re.search(self.signed_out, said):
            return outcome._replace(text="", problem="signed out")
        return outcome._replace(text=said or f"{self.program} ended without an answer")

    def _run(
        self,
        prepare: Callable[[Path], Invocation],
        env: Mapping[str, str],
        left: Callable[[], float],
    ) -> Printed:
        """Files carry the input and output, because they cannot hold us up as pipes can."""
        program = os.path.abspath(shutil.which(self.program) or self.program)
        dropped = (*self.session_variables, "CLAUDE_PROJECT_DIR", "OLDPWD")
        kept = {name: value for name, value in env.items() if not name.startswith(dropped)}
        with tempfile.TemporaryDirectory(prefix="loopctl-", ignore_cleanup_errors=True) as scratch:
            asked, out, err, report, work = (
                Path(scratch, name) for name in ("in", "out", "err", "report", "work")
            )
            work.mkdir()
            launch = prepare(Path(scratch))
            for name, text in {**launch.files, "in": launch.stdin}.items():
                Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, name).write_text(text, encoding="utf-8")
            with (
                asked.open("rb") as stdin,
                out.open("wb") as stdout,
                err.open("wb") as stderr,
                launch.meanwhile,
            ):
                process = subprocess.Popen(
                    [program, *launch.arguments],
                    cwd=work,
                    env={**kept, **launch.env, **ROLE, "PWD": str(work)},
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )
                try:
                    while (code := process.poll()) is None and left() > 0:
                        time.sleep(0.02)
                finally:
                    end_group(process)
            return Printed(code, text_of(out), text_of(err), text_of(report))


def text_of(path: Path) -> str:
    """A file that cannot be read is empty."""
    try:
        return path.read_text("utf-8-sig", "replace")
    except OSError:
        return ""


def settings_in(path: Path) -> dict[str, Any]:
    """A file that does not parse is the client's to report."""
    return documents.table(documents.load(path.name, text_of(path)))


def table(text: str) -> dict[str, Any]:
    return documents.table(documents.load("", text, "json"))


def model_option(call: Question) -> list[str]:
    return [f"--model={call.reviewer.model}"] if call.reviewer.model else []
