"""Drives `claude -p`, and reads its stream as it comes."""

import os
import shutil
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from loopctl.core.events import Call
from loopctl.core.policy import Policy
from loopctl.hosts import record
from loopctl.hosts.claude import client, settings
from loopctl.hosts.claude.transcript import Transcript
from loopctl.system.children import contained
from loopctl.unattended.launch import ClientLaunch
from loopctl.unattended.stream import Reply, Tell
from loopctl.workspace.repo import Repo

GRACE_SECONDS = 2  # for a client that was told to stop to say what it spent


class Ask(NamedTuple):
    session: str
    prompt: str
    turns: int  # what is left of each limit
    cost: float
    deadline: float  # on the monotonic clock


class Transcripts:
    """A run's `Record`. It spans the sessions, since a fresh one inherits what the others did."""

    def __init__(self, root: str) -> None:
        self.root, self.sessions = root, list[str]()

    def mark(self) -> int:
        return 0

    def may_have_written(self, since: int) -> bool:
        return True

    def calls(self, since: int) -> list[Call] | None:
        calls = []
        try:
            for session in self.sessions:
                [path] = Path(settings.home(), "projects").glob(f"*/{session}.jsonl")
                calls += record.latest(Transcript({"transcript_path": path}, self.root).updates(0))
        except (OSError, ValueError):
            return None
        return calls


class Headless:
    def __init__(self, repo: Repo, policy: Policy, extra: Sequence[str], scratch: Path) -> None:
        self.record, self._root, self._scratch = Transcripts(repo.root), repo.root, scratch
        self._launch = ClientLaunch(repo, policy, extra, scratch)

    def ask(self, ask: Ask, tell: Tell) -> Reply:
        """Leaves no process behind. An interrupt comes back as a reply, with what was spent."""
        reply, resume = Reply(self._root, tell), ask.session in self.record.sessions
        if not (program := shutil.which("claude")):
            return reply.cut_by("error", "`claude` is not on PATH. Install Claude Code.")
        if not self.record.sessions and (too_old := client.too_old()):
            return reply.cut_by("error", f"{too_old} Run `claude update`.")
        self.record.sessions += [] if resume else [ask.session]
        argv = [
            *(os.path.abspath(program), *self._launch.arguments),
            *("--resume" if resume else "--session-id", ask.session),
            *("--max-turns", str(ask.turns), "--max-budget-usd", f"{max(ask.cost, 1e-6):.6f}"),
            *self._launch.extra,
        ]
        # Files, since a pipe could be held open by whatever the agent leaves running.
        prompt, events, errors = (self._scratch / name for name in ("in", "out", "err"))
        prompt.write_text(ask.prompt, encoding="utf-8", errors="replace")
        with prompt.open("rb") as stdin, events.open("wb") as out, errors.open("wb") as err:
            with events.open("rb") as output, contained() as mark:
                process = subprocess.Popen(
                    argv,
                    cwd=self._root,
                    env=self._launch.environment | mark,
                    stdin=stdin,
                    stdout=out,
                    stderr=err,
                    start_new_session=True,  # Ctrl-C is ours to pass on
                )
                _follow(process, output, reply, ask.deadline)
            if not reply.has_result:
                said = errors.read_text(errors="replace")[-600:]
                cause = f"Claude Code ended with code {process.wait()} and no result. {said}"
                reply.cut_by("error", cause)
        return reply


def _follow(
    process: "subprocess.Popen[bytes]", output: IO[bytes], reply: Reply, deadline: float
) -> None:
    """Until the client ends, or is cut short."""

    def read_after(seconds: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            process.wait(seconds)
        while (line := output.readline()).endswith(b"\n"):
            reply.read(line)
        output.seek(-len(line), os.SEEK_CUR)  # the rest of it is still to come

    try:
        while not reply.cut and process.returncode is None:
            read_after(0.05)
            if time.monotonic() >= deadline:
                reply.cut_by("time")
    except KeyboardInterrupt:
        reply.cut_by("interrupted")
    if not reply.has_result or reply.cut in ("time", "interrupted"):
        process.send_signal(signal.SIGINT)
    read_after(GRACE_SECONDS)
