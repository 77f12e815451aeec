"""Where things stand, for `status`, `log`, `diff` and `handoff`. Nothing here changes a verdict."""

import time
from typing import NamedTuple

from loopctl.core.evidence import EXIT_CODES, Report, Review
from loopctl.core.policy import POLICY_FILE
from loopctl.core.state import Checkout
from loopctl.gate import authorship
from loopctl.gate.project import Project
from loopctl.report import notices
from loopctl.system.text import one_line
from loopctl.workspace import trees


class Status(NamedTuple):
    report: Report
    checkout: Checkout
    changed: list[str]  # the paths of the unverified change
    blocks: int  # in the latest turn
    failed_fixes: int

    @property
    def remarks(self) -> list[str]:
        lines = [
            *notices.conditions(self.checkout),
            *(f"goal: {one_line(g, 300)}" for g in self.checkout.goals),
        ]
        if self.changed:
            lines.append(f"changed since the base: {notices.some(self.changed)} (`loopctl diff`).")
        if self.failed_fixes:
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
            "policy_pending": checkout.seen.bar.get(POLICY_FILE) != checkout.policy,
            "goals": list(checkout.goals),
            "base": checkout.base,
            "changed": self.changed,
            "blocks": self.blocks,
            "failed_fixes": self.failed_fixes,
        }


def status(project: Project, *, by_agent: bool) -> Status:
    with project.transaction():
        checkout, now, _ = authorship.view(project, agents=by_agent)
        project.policy(checkout)
        last, latest = project.memory().report, project.ledger.sessions()[:1]
    verdict = checkout.verdict_of(now.tree)
    if (
        verdict
        and last
        and last.tree == now.tree
        and (verdict == "passed" or last.verdict != "passed")
    ):
        report = last
    else:
        cause = "These files have not been checked. `loopctl check` does it now."
        report = Report(now.tree, trouble=cause)
    if unlisted := tuple(
        finding for finding in checkout.submitted if finding not in report.findings
    ):
        report = report._replace(
            review=(report.review or Review())._replace(findings=report.findings + unlisted)
        )
    changed = sorted(trees.changed_paths(project.repo, checkout.base, now.tree))
    counts = [(session.turn.blocks, session.counter.failed_fixes) for session in latest] or [(0, 0)]
    return Status(report, checkout, changed, *counts[0])


def line(project: Project) -> tuple[str, int]:
    """A few words for a status line, and the exit code. It reads no more than an idle stop does."""
    with project.transaction():
        checkout, now, _ = authorship.view(project)
        blocks = max(
            (s.turn.blocks for s in project.ledger.open_sessions() if s.turn.held), default=0
        )
    if checkout.policy is None or checkout.policy_error:
        return "loopctl: policy broken" if checkout.policy_error else "", 2
    verdict = "failed" if checkout.submitted else checkout.verdict_of(now.tree) or "unverified"
    parts = [
        verdict,
        checkout.paused and "paused",
        blocks and f"block {blocks}",
        checkout.goals and "goal",
    ]
    return f"loopctl: {', '.join(str(part) for part in parts if part)}", EXIT_CODES[verdict]


def log(project: Project) -> str:
    rows = (
        f"{c.number:>4}  {time.strftime('%b %d %H:%M:%S', time.localtime(c.time))}  "
        f"{c.kind:<11} {c.verdict or '':<10}  {one_line(c.summary, 200)}"
        for c in project.ledger.checkpoints()
    )
    return "\n".join(rows) or "Nothing has been recorded yet."


def diff(project: Project, *, by_agent: bool) -> str:
    from loopctl.workspace.diffs import patch

    with project.transaction():
        checkout, now, _ = authorship.view(project, agents=by_agent)
    return patch(project.repo, checkout.base, now.tree)


def handoff(project: Project) -> str:
    from loopctl.gate.handoff import brief

    with project.transaction():
        checkout, now, _ = authorship.view(project)
        last = project.memory().report
        tried = next((s for s in project.ledger.sessions() if s.counter.attempts), None)
        solved = checkout.verdict_of(now.tree) == "passed" or not last or last.verdict == "passed"
        if not tried or solved:
            return "There is no failed work to hand off."
        return brief(project, checkout, tried)
