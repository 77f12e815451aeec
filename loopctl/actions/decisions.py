"""A person's decisions. No agent surface imports this, so none has these verbs."""

import difflib
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Table

from loopctl.checks import waivers
from loopctl.core import verdict
from loopctl.core.checkout import Checkout, protected_edits
from loopctl.core.errors import UsageError
from loopctl.core.evidence import Failure, Report, Result, Verdict
from loopctl.core.memory import Memory
from loopctl.core.policy import POLICY_FILE, Policy
from loopctl.core.state import Snapshot
from loopctl.gate import authorship, flags, retention
from loopctl.gate.job import Files
from loopctl.gate.project import Project, is_trusted, set_trust
from loopctl.ledger import Checkpoint, Receipt
from loopctl.report import notices
from loopctl.rules import is_forbidden
from loopctl.system import files as atomic
from loopctl.system.secrets import mask
from loopctl.system.text import one_line
from loopctl.workspace import trees

MAX_GOAL_CHARACTERS = 4000


def pause(project: Project, paused: bool) -> str:
    with project.transaction():
        checkout, _, said = authorship.view(project)
        project.save(checkout.pausing(paused))
    return "\n".join([*said, notices.PAUSED if paused else "resumed; the gate is on."])


def add_goal(project: Project, text: str) -> str:
    if not 0 < len(text := text.strip()) <= MAX_GOAL_CHARACTERS:
        raise UsageError(f"a goal needs between 1 and {MAX_GOAL_CHARACTERS:,} characters.")
    with project.transaction():
        checkout, _, said = authorship.view(project)
        project.last_good_policy(checkout)
        project.save(checkout.with_goals((*checkout.goals, mask(text)), new=True))
    return "\n".join(
        [*said, "goal set. It is judged against the diff at each stop until it is met."]
    )


def clear_goals(project: Project) -> str:
    with project.transaction():
        checkout, _, said = authorship.view(project)
        project.save(checkout.with_goals(()))
    return "\n".join([*said, f"cleared {notices.count(len(checkout.goals), 'goal')}."])


def accept(project: Project, *, failures: bool = False) -> str:
    """Clears the flags, findings and policy edits, and says what they were."""
    with project.transaction():
        checkout, now, said = authorship.view(project)
        lines = _accept_all(project, checkout, now)
        if failures:
            lines += _waive(project)
        checkout, now, _ = authorship.view(project)
        accepted = tuple(lines)
        if not is_trusted(project.repo):
            set_trust(project.repo, True)
            lines += _describe_trust(_policy(project, checkout))
        found = verdict.verdict(checkout, now.tree)
        if lines:
            summary = one_line("; ".join(lines), 200)
            report = verdict.explained(checkout, now.tree, project.memory().report)
            receipt = Receipt(report, accepted=accepted) if accepted and report.base else None
            retention.checkpoint(project, Checkpoint("accept", now.tree, summary, found), receipt)
        closing = _closing(project, checkout, now, found)
    opening = "accepted:" if lines else "there was nothing to accept."
    return "\n".join([*said, opening, *(f"  {line}" for line in lines), closing])


def _accept_all(project: Project, checkout: Checkout, now: Snapshot) -> list[str]:
    memory, old = project.memory(), _policy(project, checkout)
    last = memory.report
    last = last if last and verdict.is_current(checkout, now.tree, last) else None
    checkout, lines = _accept_evidence(project, checkout, now, old, memory)
    checkout, edits = _accept_edits(project, checkout, now)
    # Only an accepted removal may leave no policy.
    new = _policy(project, checkout) if edits else project.last_good_policy(checkout)
    if last and _criteria(old) == _criteria(new):
        checkout = _judge_again(project, checkout, new, memory, last)
    project.save(checkout)
    return lines + edits


def _criteria(policy: Policy) -> object:
    """What a verdict rests on. If any of it changes, the last verdict no longer holds."""
    review_keys = attrgetter("criteria", "criteria_files", "request", "ignore", "prove")
    review = policy.review and review_keys(policy.review)
    return policy.setup, policy.checks, policy.rules, policy.loop.block_on, review


def _policy(project: Project, checkout: Checkout) -> Policy:
    return Policy() if checkout.policy is None else project.last_good_policy(checkout)


def _closing(project: Project, checkout: Checkout, now: Snapshot, found: Verdict) -> str:
    report = verdict.explained(checkout, now.tree, project.memory().report)
    if not checkout.verdict_of(now.tree) and found != "failed":
        return "These files have no verdict yet; `loopctl check` gives one."
    if found == "failed":
        can_waive = waivers.would_help(project.repo, _policy(project, checkout), report)
        waive = " `loopctl accept --failures` waives failing tests." if can_waive else ""
        return f"The verdict is still failed.{waive}"
    return one_line(f"The verdict is {found}. {' '.join(report.causes)}", 600)


def _accept_evidence(
    project: Project, checkout: Checkout, now: Snapshot, policy: Policy, memory: Memory
) -> tuple[Checkout, list[str]]:
    last = memory.report or Report("")
    current = last if last.tree == now.tree else Report(now.tree)
    files = Files(project.repo, checkout.base, now.tree)
    guarded = flags.examine(files, checkout, now, policy, memory, current.results)
    shown = {
        flag.key: f"flag at {notices.place(flag.path, flag.line) or flag.kind}: {flag.message}"
        for flag in (*guarded.flags, *current.flags)
        if flag.kind not in ("policy", "hooks") and flag.key not in checkout.asked
    }
    for finding in (*last.findings, *checkout.open_findings, *checkout.submitted):
        shown[finding.key] = f"finding {notices.place(finding.path, finding.line)}: {finding.claim}"
    # A call cannot be unmade, so nothing but a person could clear it.
    shown |= {failure.key: failure.message for failure in memory.red if is_forbidden(failure)}
    new = {key: one_line(line, 300) for key, line in shown.items() if key not in checkout.accepted}
    return checkout.accepting(new), list(new.values())


def _accept_edits(
    project: Project, checkout: Checkout, now: Snapshot
) -> tuple[Checkout, list[str]]:
    edited = protected_edits(checkout, now)
    lines = [f"the edit to {path}" for path in sorted(edited - {POLICY_FILE})]
    text = now.protected.get(POLICY_FILE)
    if text != checkout.adopted:
        lines += _describe_edit(checkout.adopted or "", text)
        checkout = project.adopt(checkout, text)
        if checkout.policy_error:
            raise UsageError(checkout.policy_error)
    return _carried(project, checkout, now, edited), lines


def _carried(project: Project, checkout: Checkout, now: Snapshot, paths: set[str]) -> Checkout:
    """Carries accepted edits into the base, so that a rewind keeps them."""
    changes = trees.all_changes(project.repo, checkout.base, now.tree)
    carried = {change.path: change.new for change in changes if change.on_disk in paths}
    base = trees.overlay(project.repo, checkout.base, carried)
    return checkout.carrying(base).vouching_for({*checkout.protected, *now.protected}, now)


def _describe_edit(old: str, new: str | None) -> Iterator[str]:
    if new is None:
        yield f"the removal of {POLICY_FILE}: nothing is checked now"
        return
    yield f"the edit to {POLICY_FILE}:"
    diff = list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm="", n=0))
    yield from (f"  {line}" for line in diff[2:] if not line.startswith("@@"))


def _describe_trust(policy: Policy) -> Iterator[str]:
    yield "this clone's policy, which runs:"
    for check in filter(None, (policy.setup, *policy.checks)):
        yield from (f"  {check.name}: {command}" for command in (check.fix, check.run) if command)


def _judge_again(
    project: Project, checkout: Checkout, policy: Policy, memory: Memory, last: Report
) -> Checkout:
    """Gives the last report, less what was accepted, a new verdict. Nothing is run."""

    def remaining(result: Result) -> Result:
        failures = tuple(f for f in result.failures if f.key not in checkout.accepted)
        cleared = result.failures and not failures
        return result._replace(failures=failures, status="passed" if cleared else result.status)

    review = last.review._replace(findings=()) if last.review else None
    caveats = (*last.caveats, *filter(None, (flag.caveat for flag in last.flags)))
    results = tuple(map(remaining, last.results))
    report = last._replace(results=results, flags=(), review=review, caveats=caveats)
    reviewed = review and (review.looked or not (last.flags or last.findings))
    if review and last.findings and policy.review and policy.review.prove:
        reviewed = bool(review.proving)  # the prover waits for a clear review
    if report.verdict == "passed" and policy.review and not reviewed:
        report = report.troubled("It has not been reviewed: `loopctl check --review`.")
    memory = memory._replace(report=report)
    goals = checkout.goals_judged(report.tree)
    checkout = checkout.judged(report.verdict, report.tree, goals, results)
    if verdict.verdict(checkout, report.tree) == "passed":
        memory, checkout = memory.advanced(), checkout.advanced(report.tree)
    project.remember(memory)
    return checkout


def _waive(project: Project) -> list[str]:
    """Writes the failing ids into the policy file, where the team will see them."""
    checkout = authorship.view(project).checkout
    waivable = list(_waivable(project, project.policy(checkout)))
    if not waivable:
        raise UsageError(
            "no failure with an id of its runner's is on record. Run `loopctl check` first."
        )
    path, document = Path(project.repo.path(POLICY_FILE)), tomlkit.parse(checkout.policy or "")
    for failure in waivable:
        table = document["checks"][failure.check]
        ids = table.pop("known_failures", tomlkit.array().multiline(True))
        ids.append(failure.id)
        # The comments that end a table, such as `# [loop]`, are about what follows it.
        body, comments = table.value.body if isinstance(table, Table) else [], list[Any]()
        while body and body[-1][0] is None:
            comments.insert(0, body.pop())
        table["known_failures"] = ids
        body += comments
    text = tomlkit.dumps(document)
    project.policy(checkout := project.adopt(checkout, text))  # too many could pass its size limit
    newline = "\r\n" if b"\r\n" in path.read_bytes() else "\n"
    atomic.write(path, text.replace("\n", newline).encode())
    checkout, now, _ = authorship.view(project)
    project.save(_carried(project, project.adopt(checkout, text), now, {POLICY_FILE}))
    return [f"waiver in {POLICY_FILE}: {one_line(failure.key, 300)}" for failure in waivable]


def _waivable(project: Project, policy: Policy) -> Iterator[Failure]:
    """Refuses waivers that would not count, since the next stop would block all the same."""
    memory = project.memory()
    for check in policy.checks:
        last = memory.last(check)
        if not last or not last.result.tool or not last.result.failures:
            continue
        result = last.result
        if cause := waivers.obstacle(project.repo, check, result):
            raise UsageError(f'waivers would not count for "{check.name}", as {cause}')
        yield from (f for f in result.failures if f.id not in check.known_failures)
