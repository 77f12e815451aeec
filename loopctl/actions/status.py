"""Where things stand, for `status`, `log`, `diff` and `handoff`. Nothing here changes a verdict."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from loopctl.core import verdict
from loopctl.core.checkout import Checkout
from loopctl.core.errors import UsageError
from loopctl.core.evidence import EXIT_CODES, Report
from loopctl.core.policy import POLICY_FILE
from loopctl.gate import authorship, turns
from loopctl.gate.project import Project
from loopctl.ledger import Checkpoint, running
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
        last, sessions = project.memory().report, project.ledger.sessions()
        remedy = "The turn's next stop does it."
        if by_agent and not turns.agent_at_work(project):
            remedy = "`loopctl check` judges them, but an agent's run is not recorded."
        elif not turns.agent_at_work(project):
            remedy = "" if checkout.policy_error else "`loopctl check` does it now."
    report = verdict.explained(checkout, now.tree, last, remedy)
    changed = sorted(trees.changed_paths(project.repo, checkout.base, now.tree))
    blocks = sessions[0].turn.blocks if sessions else 0
    failed_fixes = sessions[0].counter.failed_fixes if sessions else 0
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


def find_checkpoint(known: Sequence[Checkpoint], number: int) -> Checkpoint:
    if found := next((each for each in known if each.number == number), None):
        return found
    raise UsageError(f"there is no checkpoint {number}. `loopctl log` lists them.")


def log(project: Project) -> str:
    rows = (
        f"{c.number:>4}  {time.strftime('%b %d %H:%M:%S', time.localtime(c.time))}  "
        f"{c.kind:<11} {c.verdict or '':<10}  {one_line(c.summary, 200)}"
        for c in project.ledger.checkpoints()
    )
    return "\n".join(rows) or "Nothing has been recorded yet."


def diff(project: Project, *, by_agent: bool, inline: bool) -> tuple[str, str]:
    """The unverified change with its unrun lines marked, or else a remark on why there is none."""
    with project.transaction():
        checkout, now, _ = authorship.view(project, agents=by_agent)
        last = project.memory().report
    unrun = last.coverage.unrun if last and last.tree == now.tree and last.coverage else {}
    if unverified := "".join(_patch(project, checkout.base, now.tree, unrun, inline)):
        return unverified, ""
    if unseen := trees.changed_paths(project.repo, checkout.base, now.tree):
        return "", f"{notices.some(unseen)} changed in a way that git does not show."
    remark = "There is no unverified change."
    if unrun and checkout.previous_base:
        verified = "".join(_patch(project, checkout.previous_base, now.tree, unrun, inline=True))
        remark += f" The last verified one has lines that never ran:\n\n{verified}"
    return "", remark


def _patch(
    project: Project, old: str, new: str, unrun: Mapping[str, Sequence[int]], inline: bool
) -> Iterator[str]:
    from loopctl.workspace import diffs

    for file in diffs.between(project.repo, old, new):
        yield diffs.header(file)
        for hunk in diffs.hunks(file):
            yield _marked(hunk.render(), hunk.new_start, unrun.get(file.path, ()), inline)


def _marked(hunk: str, start: int, unrun: Sequence[int], inline: bool) -> str:
    """The header lists the unrun lines, so the patch still applies unless it is `inline`."""
    header, *rows = hunk.split("\n")
    number, missed = start, []
    for index, row in enumerate(rows):
        number += row.startswith(("+", " "))
        if row.startswith("+") and number in unrun:
            missed.append(number)
            if inline:
                rows[index] = f"{row.rstrip()}    <- never ran"
    if missed:
        header += f" never ran: {_spans(missed)}"
    return "\n".join([header, *rows])


def _spans(numbers: Sequence[int]) -> str:
    starts = [number for number in numbers if number - 1 not in numbers]
    ends = [number for number in numbers if number + 1 not in numbers]
    return ", ".join(f"{a}-{b}" if a < b else f"{a}" for a, b in zip(starts, ends, strict=True))


def handoff(project: Project) -> str:
    from loopctl.gate.handoff import brief

    with project.transaction():
        checkout, now, _ = authorship.view(project)
        last = project.memory().report
        tried = next((s for s in project.ledger.sessions() if s.counter.attempts), None)
        failed = last and last.verdict != "passed"
        if not (tried and failed) or verdict.verdict(checkout, now.tree) == "passed":
            return "There is no failed work to hand off."
        return brief(project, checkout, tried)
