"""`loopctl check`: the gate once, on the working files."""

from loopctl.core.evidence import Report
from loopctl.core.state import Checkout
from loopctl.gate import authorship, retention
from loopctl.gate.gather import Job, Options, judge
from loopctl.gate.project import Project
from loopctl.ledger import Checkpoint
from loopctl.report import notices


def check(project: Project, options: "Options", *, by_agent: bool) -> Report:
    """The gate once, moving neither the base nor a counter.

    An agent chooses its own environment, so its run enters no verdict.
    """
    with project.transaction():
        checkout, now, _ = authorship.view(project, agents=by_agent)
        policy = project.policy(checkout)
        project.save(project.ledger.load("checkout", Checkout) or checkout)
        options = options._replace(alone=not by_agent and not project.ledger.open_sessions())
    judged = judge(Job(project, checkout, policy, project.memory(), options), now)
    report = judged.report
    with project.transaction():
        if not by_agent:
            project.remember(project.memory().having_seen(policy, report, judged.untouched))
            standing = checkout.judged(report.verdict, report.tree).standing
            project.save(project.checkout(now, mid_turn=False)._replace(standing=standing))
            summary = notices.tally(report)
            retention.checkpoint(project, Checkpoint("check", report.tree, summary, report.verdict))
    return report
