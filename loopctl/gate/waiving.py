"""Whether waiving a check's failures would let it pass."""

from loopctl.checks.readers.tally import MOST_FAILURES
from loopctl.checks.waivers import ends_with_runner
from loopctl.core.evidence import Report, Result
from loopctl.core.policy import Check, Policy
from loopctl.workspace.repo import Repo


def obstacle(repo: Repo, check: Check, result: Result) -> str:
    """Why it would not. Empty if it would."""
    if not result.tool:
        return "no reader knows its runner, so its failures have no ids."
    if not result.complete:
        return (
            "its report is incomplete: it stopped early, or names over "
            f"{MOST_FAILURES:,} failures. Fix those, or narrow its `run`."
        )
    if not ends_with_runner(check.run, repo.path(check.cwd), result.tool):
        return (
            "its runner may not be the command's last step, or may stop early. "
            "Give the runner a check of its own."
        )
    return ""


def would_help(repo: Repo, policy: Policy, report: Report) -> bool:
    checks = {check.name: check for check in policy.checks}
    reds = [result for result in report.results if result.failures]
    return bool(reds) and all(
        red.check in checks and not obstacle(repo, checks[red.check], red) for red in reds
    )
