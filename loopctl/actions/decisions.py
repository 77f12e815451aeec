"""A person's decisions. No agent surface imports this, so none has these verbs."""

import difflib
from collections.abc import Iterator
from pathlib import Path

import tomlkit

from loopctl.checks.schedule import Files
from loopctl.core.errors import UsageError
from loopctl.core.evidence import Failure, Report, Result
from loopctl.core.memory import Memory
from loopctl.core.policy import POLICY_FILE, Policy
from loopctl.core.state import Checkout, Moment
from loopctl.gate import authorship, flags, retention
from loopctl.gate.project import Project, is_trusted, set_trust
from loopctl.ledger import Checkpoint
from loopctl.report import notices
from loopctl.rules import is_forbidden
from loopctl.system.text import one_line
from loopctl.workspace import trees

MAX_GOAL_CHARACTERS = 4000


def pause(project: Project, paused: bool) -> str:
    with project.transaction():
        checkout, _, said = authorship.view(project)
        project.save(checkout._replace(paused=paused))
    return "\n".join([*said, notices.PAUSED if paused else "resumed; the gate is on."])


def add_goal(project: Project, text: str) -> str:
    if not 0 < len(text := text.strip()) <= MAX_GOAL_CHARACTERS:
        raise UsageError(f"a goal needs between 1 and {MAX_GOAL_CHARACTERS:,} characters.")
    with project.transaction():
        checkout, _, said = authorship.view(project)
        project.policy(checkout)
        goals = tuple(dict.fromkeys((*checkout.goals, text)))
        project.save(checkout.with_goals(goals)._replace(new_goal=True))
    return "\n".join(
        [*said, "goal set. It is judged against the diff at each stop until it is met."]
    )


def clear_goals(project: Project) -> str:
    with project.transaction():
        checkout, _, said = authorship.view(project)
        project.save(checkout.with_goals(())._replace(new_goal=False))
    return "\n".join([*said, f"cleared {notices.count(len(checkout.goals), 'goal')}."])


def accept(project: Project, *, failures: bool = False) -> str:
    """Clears the flags, findings and policy edits, and says what they were."""
    with project.transaction():
        checkout, now, said = authorship.view(project)
        memory = project.memory()
        usable = checkout.policy and not checkout.policy_error
        old = project.policy(checkout) if usable else Policy()
        report = memory.report if checkout.verdict_of(now.tree) else None
        report = report if report and report.tree == now.tree else None

        checkout, lines = _accept_evidence(project, checkout, now, old, memory)
        checkout, edits = _accept_edits(project, checkout, now)
        lines += edits
        if checkout.policy is None and not lines:
            raise UsageError(f"there is no {POLICY_FILE} to accept. Run `loopctl init`.")
        new = project.policy(checkout) if checkout.policy is not None else Policy()
        if report and (old.checks, old.rules) == (new.checks, new.rules):
            checkout = _judge_again(project, checkout, new, memory, report)
        project.save(checkout)
        if failures:
            lines += _waive(project, checkout, new, memory)
        if not is_trusted(project.repo):
            set_trust(project.repo, True)
            lines += _describe_trust(new)
        checkout, now, _ = authorship.view(project)
        verdict = checkout.verdict_of(now.tree)
        if lines:
            retention.checkpoint(
                project, Checkpoint("accept", now.tree, one_line("; ".join(lines), 200), verdict)
            )
    opening = (
        ["accepted:", *(f"  {line}" for line in lines)]
        if lines
        else ["there was nothing to accept."]
    )
    closing = {
        None: "These files have no verdict yet; `loopctl check` gives one.",
        "failed": "The verdict is still failed. `loopctl accept --failures` waives failing tests.",
    }.get(verdict, f"The verdict is {verdict}.")
    return "\n".join([*said, *opening, closing])


def _accept_evidence(
    project: Project, checkout: Checkout, now: Moment, policy: Policy, memory: Memory
) -> tuple[Checkout, list[str]]:
    last = memory.report or Report("")
    files = Files(project.repo, checkout.base, now.tree)
    results = last.results if last.tree == now.tree else ()
    shown = {
        flag.key: f"flag at {notices.place(flag.path, flag.line)}: {flag.message}"
        for flag in flags.from_guard(files, checkout, policy, memory, results)
    }
    for finding in (*last.findings, *checkout.submitted):
        shown[finding.key] = f"finding {notices.place(finding.path, finding.line)}: {finding.claim}"
    # A call cannot be unmade, so nothing but a person could clear it.
    shown |= {failure.key: failure.message for failure in memory.red if is_forbidden(failure)}
    new = {key: one_line(line, 300) for key, line in shown.items() if key not in checkout.accepted}
    checkout = checkout._replace(
        accepted=(*checkout.accepted, *new), submitted=(), undelivered=False
    )
    return checkout, list(new.values())


def _accept_edits(project: Project, checkout: Checkout, now: Moment) -> tuple[Checkout, list[str]]:
    edited = authorship.bar_edits(checkout, now)
    lines = [f"the edit to {path}" for path in sorted(edited - {POLICY_FILE})]
    text = now.bar.get(POLICY_FILE)
    if text != checkout.policy:
        lines += _describe_edit(checkout.policy or "", text)
        checkout = project.adopt(checkout, text)
    return _as_theirs(project, checkout, now, edited)._replace(set_aside=()), lines


def _as_theirs(project: Project, checkout: Checkout, now: Moment, paths: set[str]) -> Checkout:
    """Carries accepted edits into the base, so that a rewind keeps them."""
    changes = trees.changes(project.repo, checkout.base, now.tree)
    carried = {change.path: change.new for change in changes if change.path in paths}
    return checkout._replace(base=trees.overlay(project.repo, checkout.base, carried), bar=now.bar)


def _describe_edit(old: str, new: str | None) -> Iterator[str]:
    if new is None:
        yield f"the removal of {POLICY_FILE}: nothing is checked now"
        return
    yield f"the edit to {POLICY_FILE}:"
    diff = list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm="", n=0))
    yield from (f"  {line}" for line in diff[2:] if not line.startswith("@@"))


def _describe_trust(policy: Policy) -> Iterator[str]:
    yield "this clone's policy, which runs:"
    for check in policy.checks:
        yield from (f"  {check.name}: {command}" for command in (check.fix, check.run) if command)


def _judge_again(
    project: Project, checkout: Checkout, policy: Policy, memory: Memory, last: Report
) -> Checkout:
    def remaining(result: Result) -> Result:
        failures = tuple(f for f in result.failures if f.key not in checkout.accepted)
        cleared = result.failures and not failures
        return result._replace(failures=failures, status="passed" if cleared else result.status)

    review = last.review._replace(findings=()) if last.review else None
    report = last._replace(results=tuple(map(remaining, last.results)), flags=(), review=review)
    if report.verdict == "passed" and not review and (policy.review or checkout.goals):
        report = report._replace(trouble="It has not been reviewed: `loopctl check --review`.")
    memory, checkout = memory._replace(report=report), checkout.judged(report.verdict, report.tree)
    if report.verdict == "passed":
        memory, checkout = memory.advanced(), checkout.advanced(report.tree)._replace(goals=())
    project.remember(memory)
    return checkout


def _waive(project: Project, checkout: Checkout, policy: Policy, memory: Memory) -> list[str]:
    """Writes the failing ids into the policy file, where the team will see them."""
    results = [known.result for check in policy.checks if (known := memory.last(check))]
    waivable: list[Failure] = [f for result in results if result.tool for f in result.failures]
    waived = {check.name: check.known_failures for check in policy.checks}
    waivable = [failure for failure in waivable if failure.id not in waived[failure.check]]
    if not waivable:
        raise UsageError(
            "no failure with an id of its runner's is on record. Run `loopctl check` first."
        )
    path, document = Path(project.repo.path(POLICY_FILE)), tomlkit.parse(checkout.policy or "")
    for failure in waivable:
        table = document["checks"][failure.check]
        table.setdefault("known_failures", tomlkit.array().multiline(True))
        table["known_failures"].append(failure.id)
    text = tomlkit.dumps(document)
    path.write_text(
        text, encoding="utf-8", newline="\r\n" if b"\r\n" in path.read_bytes() else "\n"
    )
    checkout, now, _ = authorship.view(project)
    project.save(_as_theirs(project, project.adopt(checkout, text), now, {POLICY_FILE}))
    return [f"waiver in {POLICY_FILE}: {one_line(failure.key, 300)}" for failure in waivable]
