"""The verdict on the files, for the hook, `status`, its one line, `check`, `accept` and MCP.

It is what was recorded for them, made worse by whatever is still open: a second session's
findings, a policy that does not parse, or a goal that no review has judged.
"""

from loopctl.core.checkout import Checkout
from loopctl.core.evidence import Report, Review, Verdict

UNCHECKED = "These files have not been checked."
UNJUDGED_GOAL = "A goal has not been judged. The next stop does it, or `loopctl check --review`."


def verdict(checkout: Checkout, tree: str) -> Verdict:
    recorded = checkout.verdict_of(tree) or "unverified"
    if checkout.submitted:
        return "failed"
    return "unverified" if recorded == "passed" and _doubts(checkout, recorded) else recorded


def explained(checkout: Checkout, tree: str, last: Report | None, remedy: str = "") -> Report:
    """The report behind that verdict. `last` is the latest one, on whichever files."""
    report = last if last and is_current(checkout, tree, last) else None
    report = report or Report(tree, trouble=f"{UNCHECKED} {remedy}".strip())
    for doubt in _doubts(checkout, report.verdict):
        report = report.troubled(doubt)
    listed = {finding.claim for finding in report.findings}  # a rename changes a key, never this
    if unlisted := tuple(f for f in checkout.submitted if f.claim not in listed):
        review = report.review or Review()
        report = report._replace(review=review._replace(findings=review.findings + unlisted))
    return report


def is_current(checkout: Checkout, tree: str, report: Report) -> bool:
    return (report.tree, report.verdict) == (tree, checkout.verdict_of(tree))


def _doubts(checkout: Checkout, recorded: Verdict) -> list[str]:
    doubts = [checkout.policy_error] if checkout.policy_error else []
    judged = checkout.last_verdict.goals if checkout.last_verdict else ()
    if recorded == "passed" and not set(checkout.goals) <= set(judged):
        doubts.append(UNJUDGED_GOAL)
    return doubts
