"""`loopctl check`: the gate once, on the working files. It moves neither the base nor a counter."""

import atexit
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from loopctl import ledger
from loopctl.core import verdict
from loopctl.core.checkout import Checkout
from loopctl.core.decide import Evidence
from loopctl.core.evidence import Report
from loopctl.core.policy import Policy
from loopctl.gate import authorship, retention, turns
from loopctl.gate.gather import gather
from loopctl.gate.job import Job, Options
from loopctl.gate.project import Project
from loopctl.ledger import Checkpoint, Receipt, journal
from loopctl.report import summary
from loopctl.workspace.repo import Repo


def check(project: Project, options: Options, *, by_agent: bool) -> Report:
    """An agent chooses its own environment, so no verdict is recorded while one is at work."""
    with project.transaction():
        checkout, now, _ = authorship.view(project, agents=by_agent)
        policy = project.policy(checkout)
        project.save(project.stored_checkout() or checkout)
        counts = not by_agent and not turns.agent_at_work(project)
    early_red = by_agent and options.scope != "all"
    options = options._replace(alone=counts, early_red=early_red)
    evidence = gather(Job(project, checkout, policy, project.memory(), options), Evidence(now))
    report = evidence.report
    journal.add(project.repo, journal.Happening(review_costs=journal.costs(report)))

    goals = checkout.goals if options.review else checkout.goals_judged(report.tree)
    checkout = checkout.reviewed(report.findings, evidence.fixed, evidence.asked).judged(
        report.verdict, report.tree, goals, report.results
    )
    with project.transaction():
        if counts and not turns.agent_at_work(project):
            _record(project, policy, checkout, evidence)
    return verdict.explained(checkout, report.tree, report)


def with_scratch_home(repo: Repo) -> Repo:
    """Starts from what loopctl has stored, and keeps nothing but the logs that a report names."""
    copy = repo._replace(scratch=tempfile.mkdtemp(prefix="loopctl-"))
    Path(copy.objects, "info").mkdir(parents=True)
    with suppress(FileNotFoundError):
        shutil.copyfile(Path(repo.home, ledger.FILE), Path(copy.home, ledger.FILE))
        Path(copy.objects, "info", "alternates").write_text(f"{repo.objects}\n")

    @atexit.register
    def clean() -> None:
        shutil.rmtree(copy.objects if Path(copy.home, "logs").exists() else copy.home)
        Path(copy.home, ledger.FILE).unlink(missing_ok=True)

    return copy


def _record(project: Project, policy: Policy, checkout: Checkout, evidence: Evidence) -> None:
    report = evidence.report
    project.remember(project.memory().record_report(policy, report, evidence.untouched))
    stored = project.checkout(evidence.now, mid_turn=False)
    stored = stored.reviewed(report.findings, evidence.fixed, evidence.asked)
    project.save(stored.with_verdict_of(checkout))
    recorded = verdict.verdict(checkout, report.tree)
    checkpoint = Checkpoint("check", report.tree, summary.tally(report), recorded)
    retention.checkpoint(project, checkpoint, Receipt(report))
