"""Drives `claude -p` for `loopctl run`, and reads its stream as it comes."""

import os
import select
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO

from loopctl.core.policy import Policy
from loopctl.hosts.claude import client
from loopctl.hosts.claude.launch import Launch
from loopctl.hosts.claude.stream import Calls, Stream
from loopctl.system.children import contained
from loopctl.unattended.agent import Ask, Reply
from loopctl.workspace.repo import Repo

GRACE_SECONDS = 2  # for a client that was told to stop to say what it spent
MAX_EVENT_BYTES = 64 * 2**20

MISSING = "`claude` is not on PATH. Install Claude Code."

# Without the last, the calls of a subagent's own subagents are left out.
_STREAM = ("-p", "--output-format", "stream-json", "--verbose", "--forward-subagent-text")


class Headless:
    def __init__(
        self,
        repo: Repo,
        policy: Policy,
        extra: Sequence[str],
        scratch: Path,
        tell: Callable[[str], None],
    ) -> None:
        self.record = Calls(policy.rules)
        self._root, self._policy, self._tell = repo.root, policy, tell
        self._launch = Launch(repo, policy, extra, scratch)

    def ask(self, ask: Ask) -> Reply:
        stream = Stream(self._root, self._policy, self.record, self._tell)
        if not (program := shutil.which("claude")):
            return Reply(cut="error", cause=MISSING)
        if not ask.resume and (too_old := client.too_old()):
            return Reply(cut="error", cause=f"{too_old} Run `claude update`.")
        argv = [
            *(os.path.abspath(program), *_STREAM, *self._launch.arguments),
            *("--resume" if ask.resume else "--session-id", ask.session),
            *("--max-turns", str(ask.turns), "--max-budget-usd", f"{max(ask.cost, 1e-6):.6f}"),
            *self._launch.extra,
        ]
        with tempfile.TemporaryFile() as prompt, tempfile.TemporaryFile() as errors:
            prompt.write(ask.prompt.encode(errors="replace"))
            prompt.seek(0)
            with contained() as note_children:
                process = subprocess.Popen(
                    argv,
                    cwd=self._root,
                    env=self._launch.environment,
                    stdin=prompt,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                    start_new_session=True,  # Ctrl-C is ours to pass on
                )
                self._follow(_Output(process, stream), ask.deadline, note_children)
            if not stream.has_result:
                cause = (
                    f"Claude Code ended with code {process.wait()} and no result. {_tail(errors)}"
                )
                stream.cut("error", cause)
        return stream.reply

    def _follow(
        self, output: "_Output", deadline: float, note_children: Callable[[], None]
    ) -> None:
        stream = output.stream
        try:
            while not stream.reply.cut and output.pump():
                if time.monotonic() >= deadline:
                    stream.cut("time")
        except KeyboardInterrupt:
            stream.cut("interrupted")
        if output.client.poll() is None:
            note_children()
            if not stream.has_result or stream.reply.cut in ("time", "interrupted"):
                output.client.send_signal(signal.SIGINT)
        give_up = time.monotonic() + GRACE_SECONDS
        while output.pump() and time.monotonic() < give_up:
            pass
        self.record.readable &= not output.skipped


class _Output:
    """The client's stdout, of which at most one event is in memory."""

    def __init__(self, client: "subprocess.Popen[bytes]", stream: Stream) -> None:
        assert client.stdout
        self.client, self.stream, self.skipped = client, stream, False
        self._pipe, self._line = client.stdout.fileno(), bytearray()

    def pump(self) -> bool:
        """Reads what has come. False once the client has gone: a child may still hold the pipe."""
        gone = self.client.poll() is not None
        ready, _, _ = select.select([self._pipe], [], [], 0 if gone else 0.1)
        if not ready:
            return not gone
        if not (data := os.read(self._pipe, 2**16)):
            time.sleep(0 if gone else 0.002)
            return not gone
        *ends, start = data.split(b"\n")
        for end in ends:
            line, self._line = bytes(self._line + end), bytearray()
            self.stream.read(line)
        self._line += start
        if len(self._line) > MAX_EVENT_BYTES:
            self._line, self.skipped = bytearray(b" "), True
        return True


def _tail(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - 600))
    return file.read().decode(errors="replace")
