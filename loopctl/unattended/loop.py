"""Asks, judges, and asks again, until the gate ends the turn or a limit does."""

import os
import time
import uuid
from contextlib import suppress
from pathlib import Path

from loopctl import hosts
from loopctl.actions import show
from loopctl.checks.execute import Shell
from loopctl.checks.runner import obstacle
from loopctl.core.decide import Decision
from loopctl.core.errors import LoopctlError, UsageError
from loopctl.core.events import Call, Caller, Stop
from loopctl.core.evidence import Report, Result
from loopctl.gate import authorship, turns
from loopctl.gate.handoff import brief
from loopctl.gate.job import Options
from loopctl.gate.project import Project
from loopctl.gate.stop import stop
from loopctl.report import summary
from loopctl.report.story import Story
from loopctl.shell.reading import only_reads
from loopctl.unattended.account import Account, RunLimits, Spent, tell
from loopctl.unattended.headless import Headless
from loopctl.unattended.stream import Cut
from loopctl.workspace import trees

MIN_RESERVE_SECONDS = 5

INTERRUPTED = "The run was interrupted. `loopctl check` judges the files as they were left."
UNCHANGED = (
    "The run changed nothing, and passing checks alone do not show that the task is met. "
    "With a [review] table in the policy, the reviewer judges that."
)

_EDITORS = ("Edit", "Write", "MultiEdit", "NotebookEdit", "mcp__")


class Runner:
    def __init__(
        self, project: Project, limits: RunLimits, extra: list[str], scratch: Path
    ) -> None:
        """Refuses a worktree in which another agent is at work: neither could be judged."""
        with project.transaction():
            if turns.agent_at_work(project):
                raise UsageError(
                    "another agent's turn is open in this worktree. "
                    "End that session, or give this run a worktree of its own (`git worktree add`)."
                )
            self._policy = project.policy(authorship.view(project).checkout)
        self.account = Account()
        self._project, self._limits = project, limits
        self._agent = Headless(project.repo, self._policy, extra, scratch, self.account)
        self._options = Options("all", hidden=hosts.CREDENTIALS, progress=self._progress)
        self._deadline = time.monotonic() + limits.seconds
        known = project.memory().latest.values()
        self._slowest_gate = sum(check.result.seconds for check in known)
        self._first_tree = self._tree = ""  # as the run found the files; as the gate last left them
        self._edited = False

    def perform(self, task: str) -> Report:
        """Whatever happens there is a report, and no turn is left open."""
        try:
            if cause := self._obstacle():
                self.account.ended = "trouble"
                return Report("", trouble=f"{cause} No model was asked.")
            while not (report := self._session(task)):
                self._end_turn()
            self._end_turn()
            return self._conclude(report)
        except KeyboardInterrupt:
            self.account.ended, cause = "interrupted", INTERRUPTED
        except (LoopctlError, OSError) as error:
            self.account.ended, cause = "error", str(error)
        with suppress(LoopctlError, OSError, KeyboardInterrupt):  # the cause in hand matters more
            self._end_turn()
            self._keep_brief()
        return Report(self._tree, trouble=cause)

    def story(self) -> Story | None:
        """The request and the attempts, for the page. None if nothing was judged."""
        ids = [session.id for session in self.account.sessions]
        ours = [c for c in self._project.ledger.checkpoints() if c.session in ids and c.judged_from]
        return show.turn(self._project, ours[-1].number, by_agent=False)[1] if ours else None

    def _progress(self, name: str, result: Result | None) -> None:
        if not result:
            tell(f"Running {name}...")

    def _obstacle(self) -> str | None:
        """No model is paid for work that could not be judged."""
        hidden = self._options.hidden_from(self._policy)
        shell = Shell(self._project.repo, self._deadline, hidden)
        # The checks' programs may be for [setup] to install.
        checks = [self._policy.setup] if self._policy.setup else self._policy.checks
        return next((f"{c.name}: {cause}" for c in checks if (cause := obstacle(shell, c))), None)

    def _session(self, task: str) -> Report | None:
        """The final report, or None if a fresh session should take over."""
        prompt, blocks = self._begin(task), 0
        while True:
            cut = self._ask(prompt)
            prompt, decision = self._judge(task, cap=blocks if cut or self._spent() else None)
            blocks += decision.action == "block"
            if ending := self._ending(decision, cut or self._spent()):
                if not self._is_full(decision.report):
                    _, decision = self._judge(task, cap=blocks)
                self.account.ended = ending
                return decision.report
            if decision.fresh:
                return None

    def _begin(self, task: str) -> str:
        """Opens a session and its turn, and gives the first prompt."""
        self.account.sessions.append(Spent(str(uuid.uuid4())))
        tell(f"Session {len(self.account.sessions)} of at most {self._limits.sessions}")
        project, caller = self._project, self._caller
        opening = turns.start_session(project, caller, fresh=True, replaces=False)
        news = turns.start_turn(project, caller, task, trusted=False)
        with project.transaction():
            checkout = project.stored_checkout()
            assert checkout  # the turn has just saved it
            self._tree = checkout.seen.tree
            if not self._first_tree:
                self._first_tree = self._tree
                project.save(checkout.with_goals(checkout.goals))  # the task is a new criterion
        tell(*opening.notice.splitlines(), *news.notice.splitlines())
        return "\n\n".join(filter(None, (opening.context, news.context, f"The task:\n{task}")))

    def _ask(self, prompt: str) -> Cut | None:
        left = self._limits.turns - self.account.turns, self._limits.cost - self.account.cost
        cut = self._agent.ask(prompt, *left, self._agents_deadline)
        if not self._edited:  # before the gate, since a formatter's changes are not the agent's
            changes = trees.changes(self._project.repo, self._tree, self._project.look().tree)
            # Nor are the caches and reports that appear when the agent merely runs the checks.
            self._edited = any(change.old for change in changes) or bool(changes and self._wrote())
        return cut

    def _wrote(self) -> bool:
        """Whether the agent did more than look at the files and run the checks."""

        def may_write(call: Call) -> bool:
            if call.tool != "Bash":
                return call.succeeded and call.tool.startswith(_EDITORS)
            line = str(call.arguments.get("command"))
            for command in ("loopctl check", *(check.run.strip() for check in self._policy.checks)):
                line = line.replace(command, "true")
            return not only_reads(line)

        calls = self._agent.calls(0)
        return calls is None or any(map(may_write, calls))

    def _judge(self, task: str, *, cap: int | None) -> tuple[str, Decision]:
        """A stop at its `cap` of blocks is the last, and so takes no shortcut."""
        started = time.monotonic()
        event = Stop(self._caller, self._deadline, self.account.last_message, block_cap=cap)
        answer, decision = stop(self._project, event, self._options._replace(task=task))
        report = decision.report
        self._tree = report.tree
        self._slowest_gate = max(self._slowest_gate, time.monotonic() - started)
        for usage in report.review.usage if report.review else ():
            self.account.review_cost_usd += usage.cost_usd or 0
            self.account.cost_complete &= usage.cost_usd is not None
        if decision.release == "question":
            self.account.question = event.question
        # The gate's own notice speaks to a person who is in the session.
        tell(f"Attempt {self.account.sessions[-1].attempts}: {summary.tally(report)}")
        return answer.reason, decision

    def _ending(self, decision: Decision, cut: Cut | None) -> str | None:
        """Why the run ends here, if it does."""
        if decision.release not in (None, "budget"):
            return "flags" if decision.release == "kept" else decision.release
        if decision.action == "end":
            return cut if cut and not self.account.last_message else "finished"
        if decision.row == "trouble":
            return "time" if time.monotonic() >= self._deadline else "trouble"
        if cut:
            return cut
        if decision.fresh:
            return "sessions" if len(self.account.sessions) >= self._limits.sessions else None
        return None if decision.action == "block" else "blocks"

    def _spent(self) -> Cut | None:
        """The limit that leaves no room to ask again."""
        if self.account.turns >= self._limits.turns:
            return "turns"
        if self.account.cost >= self._limits.cost:
            return "cost"
        return "time" if time.monotonic() >= self._agents_deadline else None

    @property
    def _agents_deadline(self) -> float:
        """Early enough to leave time for the full checks."""
        seconds = self._limits.seconds
        reserve = max(MIN_RESERVE_SECONDS, seconds / 10, 2 * self._slowest_gate)
        return self._deadline - min(reserve, seconds / 2)

    def _is_full(self, report: Report) -> bool:
        ran = {result.check for result in report.results if result.how == "ran"}
        return bool(report.trouble) or all(check.name in ran for check in self._policy.checks)

    def _conclude(self, report: Report) -> Report:
        if report.verdict != "passed":
            self._keep_brief()
        elif not self._policy.review and (not self._edited or report.tree == self._first_tree):
            if self.account.ended == "finished":
                self.account.ended = "unchanged"
            return report._replace(trouble=UNCHANGED)
        return report

    def _keep_brief(self) -> None:
        project = self._project
        with project.transaction():
            sessions = (project.ledger.session(s.id) for s in reversed(self.account.sessions))
            if tried := next((s for s in sessions if s and s.counter.attempts), None):
                self.account.brief = brief(project, authorship.view(project).checkout, tried)

    def _end_turn(self) -> None:
        if self.account.sessions:
            with self._project.transaction():
                session = self._project.ledger.session(self._caller.session)
            if session and session.turn.open:
                self._tree = turns.end_turn(self._project, self._caller).now.tree

    @property
    def _caller(self) -> Caller:
        return Caller(self.account.sessions[-1].id, os.getpid(), self._agent)
