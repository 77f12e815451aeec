"""The short lines around a turn. An idle stop imports this, so it stays light."""

from collections.abc import Collection, Iterator

from loopctl.core.checkout import Checkout
from loopctl.core.decide import Decision, is_idle
from loopctl.core.events import WAY_OUT
from loopctl.core.evidence import Finding
from loopctl.core.policy import POLICY_FILE, Policy
from loopctl.system.text import one_line, plain, without_middle

BRIEF_GIVEN = "this session was given a brief of the last one's failed fixes (`loopctl handoff`)."
POLICY_DIFFERS = f"{POLICY_FILE} differs from the policy in force. `loopctl accept` adopts it."
IF_RIGHT = "`loopctl status` shows it all. If the agent is right, type `loopctl accept`."
NOTHING_TO_REVIEW = "There is no change to review."
PAUSED = "paused, so nothing is checked. `loopctl resume` turns the gate back on."


def join(*lines: str) -> str:
    return "\n".join(f"loopctl: {plain(line)}" for line in dict.fromkeys(lines) if line)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def some(names: Collection[str], limit: int = 5) -> str:
    shown = ", ".join(one_line(name, 120) for name in sorted(names)[:limit])
    return f"{shown} and {len(names) - limit} more" if len(names) > limit else shown


def place(path: str | None, line: int | None) -> str:
    return one_line(f"{path}:{line}" if path and line else path or "", 200)


def beyond(title: str, detail: str) -> str:
    """The detail, less a first line that the title has. A linter's message is part of its id."""
    first, _, rest = detail.partition("\n")
    return rest if f": {first} " in f"{title} " else detail


def conditions(checkout: Checkout) -> Iterator[str]:
    """Lasting reasons why the gate is not what the person may think."""
    if checkout.policy_error:
        yield _broken(checkout)
    if checkout.paused and checkout.policy is not None:
        yield PAUSED
    if checkout.seen.protected.get(POLICY_FILE, checkout.adopted) != checkout.adopted:
        yield POLICY_DIFFERS


def adopted(checkout: Checkout) -> str:
    if checkout.policy_error:
        return _broken(checkout)
    if checkout.policy is None:
        return f"{POLICY_FILE} is gone, so nothing is checked."
    return f"adopted your edit to {POLICY_FILE}."


def awaiting_accept(paths: Collection[str]) -> str:
    return f"{some(paths)} changed during this turn. If that was you, type `loopctl accept`."


def _broken(checkout: Checkout) -> str:
    effect = "the last good policy applies, and nothing passes"
    if checkout.policy is None:
        effect = "nothing is checked"
    if checkout.seen.protected.get(POLICY_FILE) != checkout.adopted:
        return (
            f"your policy is broken, so {effect}. `loopctl accept` adopts the edited {POLICY_FILE}."
        )
    return f"{checkout.policy_error} Until it is fixed, {effect}."


def cut_short(block: int) -> str:
    return f"the last turn was cut short after block {block}, so its work has not passed."


def left_behind(root: str) -> str:
    return f"this turn also changed files in {root}, and those were not checked."


def nothing_ran(decision: Decision) -> str:
    row, checkout = decision.row, decision.after.checkout
    worked = not is_idle(decision.before, decision.evidence)
    given_findings = row == "idle" and decision.before.session.turn.given_findings
    if given_findings and checkout.submitted and decision.stop.last_message:
        return _findings_left(checkout, decision.stop.last_message)
    if checkout.policy_error and (checkout.policy is None or row == "idle"):
        return _broken(checkout)
    if checkout.policy is None:
        return POLICY_DIFFERS if worked and POLICY_FILE in checkout.seen.protected else ""
    if row == "background":
        return "not checked yet: background agents are still running. Their work is checked next."
    if row == "exempt":
        why = "the gate is paused" if checkout.paused else "this is plan mode"
        return f"this turn's changes were not checked, as {why}." if worked else ""
    return _still_open(checkout, decision.evidence.now.tree)


def _still_open(checkout: Checkout, tree: str) -> str:
    last = checkout.last_verdict
    if checkout.submitted:  # they fail the work whatever its last verdict was
        return "nothing ran; a reviewer's findings are still open. See `loopctl status`."
    if not last or last.verdict == "passed":
        return ""
    if checkout.verdict_of(tree) == "unverified":
        return "nothing ran; earlier changes are still unverified. `loopctl status` says why."
    if checkout.verdict_of(tree) == "failed":
        return "nothing ran; the last verdict is still failed. See `loopctl status`."
    earlier = "failed" if last.verdict == "failed" else "was left unverified"
    since = "the policy has" if last.tree == tree else "files have"
    remedy = "`loopctl check` gives a new verdict."
    return f"nothing ran; earlier work {earlier}, and {since} changed since. {remedy}"


def _findings_left(checkout: Checkout, reply: str) -> str:
    """Both positions, for a writer that heard a second session's findings and changed nothing."""
    lines = [
        "failed: the agent changed nothing for the reviewer's findings.",
        *(describe(finding, 400) for finding in checkout.submitted[:3]),
        f"The agent says: {one_line(reply, 500)}",
        IF_RIGHT,
    ]
    return "\n".join(lines)


def introduction(policy: Policy, checkout: Checkout) -> str:
    """What the agent is told at the start of a session."""
    if checkout.paused:
        return ""
    local = [check for check in policy.checks if not check.ci_only]
    checks = "; ".join(f"{c.name} (`{one_line(c.run, 80)}`)" for c in local[:12])
    gates = [checks, *(f"the rule {rule.name}" for rule in policy.rules[:12])]
    gates += ["a review of the diff"] if policy.review else []
    gates += ["a prover that runs it"] if policy.review and policy.review.prove else []
    lines = [
        f"loopctl checks each turn that changes files: {'; '.join(filter(None, gates))}.",
        "Run them with `loopctl check`: if that passes and is the last thing you do, the stop will "
        "not run them again. Never weaken a test, a check or the policy to pass.",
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


def _indented(text: str, limit: int) -> str:
    return "\n".join(
        f"    {line}" for line in without_middle(plain(text).strip(), limit).split("\n")
    )


def describe(finding: Finding, limit: int = 700) -> str:
    where = place(finding.path, finding.line) + (" (deleted line)" if finding.side == "old" else "")
    title = f"criterion {finding.criterion} is not met" if finding.kind == "requirement" else "bug"
    lines = [f"- {title}{' at ' + where if where else ''}: {one_line(finding.claim, limit // 2)}"]
    lines += [f"  Line: {one_line(finding.quote, limit // 4)}"] if finding.quote else []
    lines += [f"  Scenario: {one_line(finding.scenario, limit // 2)}"] if finding.scenario else []
    if proof := finding.proof:
        lines += ["  The proof printed:", _indented(proof.after, limit // 2)]
    if proof and limit >= 700:  # with less room, a piece of it would be no use
        whole = "" if len(proof.script) <= limit else " (`loopctl status` shows it whole)"
        lines += [f"  Its script{whole}:", _indented(proof.script, limit)]
    return "\n".join(lines)
