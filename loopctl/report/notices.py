"""The short lines around a turn. An idle stop imports this, so it stays light."""

from collections.abc import Collection, Iterator

from loopctl.core.events import WAY_OUT
from loopctl.core.evidence import Finding, Report, Result
from loopctl.core.policy import POLICY_FILE, Policy
from loopctl.core.state import Checkout
from loopctl.system.text import one_line, plain

BRIEF_GIVEN = "this session was given a brief of the last one's failed fixes (`loopctl handoff`)."
POLICY_DIFFERS = f"{POLICY_FILE} differs from the policy in force. `loopctl accept` adopts it."
PAUSED = "paused, so nothing is checked. `loopctl resume` turns the gate back on."


def join(*lines: str) -> str:
    return "\n".join(f"loopctl: {plain(line)}" for line in dict.fromkeys(lines) if line)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Collection[str], limit: int = 5) -> str:
    shown = ", ".join(one_line(name, 120) for name in sorted(names)[:limit])
    return f"{shown} and {len(names) - limit} more" if len(names) > limit else shown


def place(path: str | None, line: int | None) -> str:
    return one_line(f"{path}:{line}" if path and line else path or "", 200)


def tally(report: Report) -> str:
    """One line on how the checks went, with trouble first and the uneventful only counted."""
    results = sorted(report.results, key=lambda result: result.status == "passed")
    parts = [_outcome(result) for result in results]
    for word in ("passed", "skipped"):
        plain_ones = [f"{result.check} {word}" for result in results]
        if (number := sum(part in plain_ones for part in parts)) > 2:
            parts = [part for part in parts if part not in plain_ones] + [f"{number} checks {word}"]
    parts += [count(len(report.flags), "flag")] if report.flags else []
    if report.review and (report.findings or not report.review.trouble):
        parts.append(count(len(report.findings), "finding") if report.findings else "review clear")
    return one_line("; ".join(parts), 300)


def _outcome(result: Result) -> str:
    if result.how == "skipped":
        return f"{result.check} skipped"
    waived = f", {len(result.waived)} waived" if result.waived else ""
    flaky = " but is flaky (it failed, then passed, on the same files)" if result.flaky else ""
    return f"{result.check} {result.status}{waived}{flaky}"


def conditions(checkout: Checkout) -> Iterator[str]:
    """Standing reasons why the gate is not what the person may think."""
    if checkout.policy_error:
        yield _broken(checkout)
    if checkout.paused and checkout.policy is not None:
        yield PAUSED
    if checkout.seen.bar.get(POLICY_FILE, checkout.policy) != checkout.policy:
        yield POLICY_DIFFERS


def adopted(checkout: Checkout) -> str:
    if checkout.policy is None:
        return f"{POLICY_FILE} is gone, so nothing is checked."
    return _broken(checkout) if checkout.policy_error else f"adopted your edit to {POLICY_FILE}."


def _broken(checkout: Checkout) -> str:
    if checkout.seen.bar.get(POLICY_FILE) != checkout.policy:
        return (
            "the policy in force is broken, so nothing is checked. "
            f"`loopctl accept` adopts the edited {POLICY_FILE}."
        )
    return f"{checkout.policy_error} Nothing is checked until it is fixed."


def cut_short(block: int) -> str:
    return f"the last turn was cut short after block {block}, so its work has not passed."


def left_behind(root: str) -> str:
    return f"this turn also changed files in {root}, and those were not checked."


def nothing_ran(row: str, checkout: Checkout, tree: str, *, changed: bool) -> str:
    last = checkout.standing
    if checkout.policy is None:
        return POLICY_DIFFERS if changed and POLICY_FILE in checkout.seen.bar else ""
    if checkout.policy_error:
        return _broken(checkout)
    if row == "background":
        return (
            "unverified for now: background agents are still running. Their work is checked next."
        )
    if row == "exempt":
        why = "the gate is paused" if checkout.paused else "this is plan mode"
        return f"this turn's changes were not checked, as {why}." if changed else ""
    if checkout.submitted:  # they fail the work whatever its last verdict was
        return "nothing ran; a reviewer's findings are still open. See `loopctl status`."
    if not last or last.verdict == "passed":
        return ""
    if last.tree == tree and last.verdict == "unverified":
        return "nothing ran; earlier changes are still unverified. `loopctl status` says why."
    if last.tree == tree:
        return f"nothing ran; the last verdict is still {last.verdict}. See `loopctl status`."
    return f"nothing ran; the last verdict was {last.verdict}, on other files. Try `loopctl check`."


def introduction(policy: Policy, checkout: Checkout) -> str:
    """What the agent is told at the start of a session."""
    if checkout.paused:
        return ""
    checks = "; ".join(f"{c.name} (`{one_line(c.run, 80)}`)" for c in policy.checks[:12])
    gates = [checks, *(f"the rule {rule.name}" for rule in policy.rules[:12])]
    gates += ["a review of the diff"] if policy.review else []
    lines = [
        f"loopctl checks each turn that changes files: {'; '.join(filter(None, gates))}.",
        "`loopctl check` runs the checks now. Never weaken a test, a check or the policy to pass.",
        f'If you are blocked and need the person, end your reply with a line "{WAY_OUT} ...".',
        *(f"Goal: {one_line(goal, 300)}" for goal in checkout.goals[-3:]),
    ]
    return plain("\n".join(lines))


def news(checkout: Checkout) -> str:
    """What the agent is told with a prompt."""
    lines = []
    if checkout.new_goal:
        lines.append(
            "The person set a goal, which is judged against your diff when you stop. Work on it:"
        )
        lines += checkout.goals[-3:]
    if checkout.undelivered:
        lines.append("A reviewer submitted findings. Your work cannot pass until they are fixed:")
        lines += [describe(finding) for finding in checkout.submitted[:10]]
    return plain("\n".join(lines))[:9000]


def describe(finding: Finding, limit: int = 700) -> str:
    where = place(finding.path, finding.line) + (" (deleted line)" if finding.side == "old" else "")
    title = f"criterion {finding.criterion} is not met" if finding.kind == "requirement" else "bug"
    lines = [f"- {title}{' at ' + where if where else ''}: {one_line(finding.claim, limit // 2)}"]
    lines += [f"  Line: {one_line(finding.quote, limit // 4)}"] if finding.quote else []
    lines += [f"  Scenario: {one_line(finding.scenario, limit // 2)}"] if finding.scenario else []
    return "\n".join(lines)
