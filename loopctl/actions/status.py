"""Where things stand, for `status`, `log`, `diff` and `handoff`. Nothing here changes a verdict."""

import time
from typing import NamedTuple

from loopctl.core import verdict
from loopctl.core.checkout import Checkout
from loopctl.core.errors import UsageError
from loopctl.core.evidence import EXIT_CODES, Report
from loopctl.core.policy import POLICY_FILE
from loopctl.gate import authorship, turns
from loopctl.gate.project import Project
from loopctl.ledger import running
from loopctl.ledger.running import Running
from loopctl.report import notices
from loopctl.system.text import one_line
from loopctl.workspace import trees


class Status(NamedTuple):
    report: Report
    checkout: Checkout
    changed: list[str]  # the paths of the unverified change
    blocks: int  # in the latest turn
    failed_fixes: int
    running: list[Running]

    @property
    def remarks(self) -> list[str]:
        lines = [
            *(f"{_progress(work)}." for work in self.running),
            *notices.conditions(self.checkout),
            *(f"goal: {one_line(g, 300)}" for g in self.checkout.goals),
        ]
        if self.changed:
            lines.append(f"changed since the base: {notices.some(self.changed)} (`loopctl diff`).")
        if self.failed_fixes and self.report.verdict != "passed":
            lines.append(
                f"failed fixes in the latest session: {self.failed_fixes} (`loopctl handoff`)."
            )
        return lines

    @property
    def extra(self) -> dict[str, object]:
        """What the JSON holds besides the report."""
        checkout = self.checkout
        return {
            "paused": checkout.paused,
            "policy_pending": checkout.seen.protected.get(POLICY_FILE) != checkout.adopted,
            "goals": list(checkout.goals),
            "base": checkout.base,
            "changed": self.changed,
            "blocks": self.blocks,
            "failed_fixes": self.failed_fixes,
            "running": [work._asdict() for work in self.running],
        }


def status(project: Project, *, by_agent: bool) -> Status:
    with project.transaction():
        checkout, now, _ = authorship.view(project, agents=by_agent, copy=False)
        if not checkout.policy_error:
            project.policy(checkout)
        last, latest = project.memory().report, project.ledger.sessions()[:1]
        remedy = "The turn's next stop does it."
        if by_agent and not turns.agent_at_work(project):
            remedy = "`loopctl check` judges them, but an agent's run is not recorded."
        elif not turns.agent_at_work(project):
            remedy = "" if checkout.policy_error else "`loopctl check` does it now."
    report = verdict.explained(checkout, now.tree, last, remedy)
    changed = sorted(trees.changed_paths(project.repo, checkout.base, now.tree))
    blocks, failed_fixes = (
        (latest[0].turn.blocks, latest[0].counter.failed_fixes) if latest else (0, 0)
    )
    return Status(report, checkout, changed, blocks, failed_fixes, running.now(project.repo.home))


def line(project: Project) -> tuple[str, int]:
    """A few words for a status line, and the exit code. It reads no more than an idle stop does."""
    with project.transaction():
        checkout, now, _ = authorship.view(project, copy=False)
        held = [s.turn.blocks for s in project.ledger.open_sessions() if s.turn.held]
    if checkout.policy is None and not checkout.policy_error:
        return "", UsageError.exit_code
    found = verdict.verdict(checkout, now.tree)
    parts = [
        found,
        checkout.policy_error and "policy broken",
        checkout.paused and "paused",
        held and f"block {max(held)}",
        checkout.goals and "goal",
        *map(_progress, running.now(project.repo.home)),
    ]
    return f"loopctl: {', '.join(str(part) for part in parts if part)}", EXIT_CODES[found]


def _progress(work: Running) -> str:
    if work.waiting_for:
        return f"{one_line(work.name, 40)} waiting for {one_line(work.waiting_for, 100)}"
    usually = f" (usually {notices.duration(work.usual)})" if work.usual else ""
    return f"running {one_line(work.name, 40)} for {notices.duration(work.seconds)}{usually}"


def checkpoints(project: Project) -> list[dict[str, object]]:
    """The log, for a program."""
    fields = ("number", "time", "kind", "verdict", "summary", "session", "tree", "base")
    return [{name: getattr(c, name) for name in fields} for c in project.ledger.checkpoints()]


def log(project: Project) -> str:
    rows = (
        f"{c.number:>4}  {time.strftime('%b %d %H:%M:%S', time.localtime(c.time))}  "
        f"{c.kind:<11} {c.verdict or '':<10}  {one_line(c.summary, 200)}"
        for c in project.ledger.checkpoints()
    )
    return "\n".join(rows) or "Nothing has been recorded yet."


def diff(project: Project, *, by_agent: bool, inline: bool) -> tuple[str, str]:
    """The unverified change with its unrun lines marked, or else a remark on why there is none."""
    from loopctl.report.unrun import marked
    from loopctl.workspace.diffs import patch

    with project.transaction():
        checkout, now, _ = authorship.view(project, agents=by_agent)
        last = project.memory().report
    unrun = last.coverage.unrun if last and last.tree == now.tree and last.coverage else {}
    if unverified := patch(project.repo, checkout.base, now.tree):
        return marked(unverified, unrun, inline=inline), ""
    if unseen := trees.changed_paths(project.repo, checkout.base, now.tree):
        return "", f"{notices.some(unseen)} changed in a way that git does not show."
    remark = "There is no unverified change."
    if unrun and checkout.previous_base:
        verified = marked(patch(project.repo, checkout.previous_base, now.tree), unrun, inline=True)
        remark += f" The last verified one has lines that never ran:\n\n{verified}"
    return "", remark


def handoff(project: Project) -> str:
    from loopctl.gate.handoff import brief

    with project.transaction():
        checkout, now, _ = authorship.view(project)
        last = project.memory().report
        tried = next((s for s in project.ledger.sessions() if s.counter.attempts), None)
        solved = (
            verdict.verdict(checkout, now.tree) == "passed" or not last or last.verdict == "passed"
        )
        if not tried or solved:
            return "There is no failed work to hand off."
        return brief(project, checkout, tried)
