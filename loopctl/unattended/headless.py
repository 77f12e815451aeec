"""Starts `claude -p` for each attempt, and reads the record of what it did."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from loopctl.core.errors import LoopctlError
from loopctl.core.events import Call
from loopctl.core.policy import Policy
from loopctl.hosts.claude import Transcript, client, settings
from loopctl.hosts.record import latest
from loopctl.system.children import contained
from loopctl.unattended import launch
from loopctl.unattended.account import Account
from loopctl.unattended.stream import Cut, Reply
from loopctl.workspace.repo import Repo


class Headless:
    """It is also the run's `Record`, which spans the sessions: a fresh one clears no call."""

    def __init__(
        self, repo: Repo, policy: Policy, extra: Sequence[str], scratch: Path, account: Account
    ) -> None:
        """All is fixed before the agent starts, so nothing that it writes changes a resume."""
        self._root, self._scratch, self._account = repo.root, scratch, account
        self._arguments = launch.arguments(repo, policy, extra, scratch)
        self._environment = launch.environment(policy, scratch)

    def ask(self, prompt: str, turns: int, cost: float, deadline: float) -> Cut | None:
        """Gives the limit that stopped the agent, if one did. Leaves no process behind."""
        account, session = self._account, self._account.sessions[-1]
        session.attempts += 1
        account.last_message = ""
        if not (program := shutil.which("claude")):
            raise LoopctlError("`claude` is not on PATH. Install Claude Code.")
        if not account.turns and (too_old := client.too_old()):
            raise LoopctlError(f"{too_old} Run `claude update`.")
        argv = [
            os.path.abspath(program),
            *("--resume" if session.attempts > 1 else "--session-id", session.id),
            *("--max-turns", str(turns), "--max-budget-usd", f"{max(cost, 1e-6):.6f}"),
            *self._arguments,
        ]
        # Files, since a pipe could be held open by whatever the agent leaves running.
        asked, events, errors = (self._scratch / name for name in ("in", "out", "err"))
        asked.write_text(prompt, encoding="utf-8", errors="replace")
        reply = Reply(self._root, account)
        with (
            asked.open("rb") as stdin,
            events.open("wb") as out,
            errors.open("wb") as err,
            events.open("rb") as output,
            contained() as mark,
        ):
            process = subprocess.Popen(
                argv,
                cwd=self._root,
                env=self._environment | mark,
                stdin=stdin,
                stdout=out,
                stderr=err,
                start_new_session=True,  # Ctrl-C is ours to pass on
            )
            reply.follow(process, output, deadline)
        if not reply.has_result:
            said = errors.read_text(errors="replace")[-600:]
            cause = f"Claude Code ended with code {process.wait()} and no result. {said}"
            reply.cut_by("error", cause)
        if reply.cut == "error":
            raise LoopctlError(reply.cause)
        return reply.cut

    def mark(self) -> int:
        return 0

    def may_have_written(self, since: int) -> bool:
        return True

    def calls(self, since: int) -> list[Call] | None:
        calls = []
        try:
            for session in (session for session in self._account.sessions if session.attempts):
                [path] = Path(settings.home(), "projects").glob(f"*/{session.id}.jsonl")
                calls += latest(Transcript({"transcript_path": path}, self._root).updates(0))
        except (OSError, ValueError):
            return None
        return calls
