"""`check --base REF`: the gate with the policy of a ref, which the branch cannot weaken."""

import shutil
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from loopctl.actions import show
from loopctl.actions.check_base import policies
from loopctl.core.checkout import Checkout
from loopctl.core.decide import Evidence
from loopctl.core.evidence import Report
from loopctl.core.memory import Memory
from loopctl.core.policy import Policy
from loopctl.core.state import Snapshot
from loopctl.gate.gather import gather
from loopctl.gate.job import Job, Options
from loopctl.gate.project import Project
from loopctl.workspace import history, trees
from loopctl.workspace.repo import Repo

ReadTree = Callable[[str], bytes | None]
# For an old tree and a new one, a digest of each file in which our hooks may have been weakened.
CommittedWiring = Callable[[ReadTree, ReadTree], tuple[dict[str, str], dict[str, str]]]


def check(
    repo: Repo,
    ref: str,
    options: Options,
    wiring: CommittedWiring,
    *,
    strict: bool,
    accepted: bool = False,
    diff: bool = True,
) -> Report:
    """`accepted`: a person said yes on the platform. No command or tool may offer it.

    `diff` is for the page, and cannot be added later, since the snapshots are not kept.
    """
    # A formatter would pass files that are not the ones being merged.
    options = options._replace(
        merging=True, scope="all" if options.scope == "all" else "diff", fix=False
    )
    # Nothing local is read or written: an agent could have edited it.
    scratch, keep_logs = Path(tempfile.mkdtemp(prefix="loopctl-")), False
    project = Project(repo._replace(scratch=str(scratch)), lambda root: {})
    try:
        with closing(project.ledger):
            report = _judge(project, ref, options, wiring, accepted)
            report = show.with_diff(project, report) if diff else report
        keep_logs = any(result.status != "passed" and result.log for result in report.results)
    finally:
        shutil.rmtree(project.repo.objects if keep_logs else scratch)
    if not keep_logs:
        report = report._replace(results=tuple(r._replace(log=None) for r in report.results))
    return report._replace(base="", flags_mean="failed" if strict and not accepted else "warning")


def _judge(
    project: Project, ref: str, options: Options, wiring: CommittedWiring, accepted: bool
) -> Report:
    repo = project.repo
    fork, tip = history.merge_base(repo, ref), history.commit(repo, ref)
    base = policies.last_good(repo, tip)
    expected = base.policy if base else Policy()
    now = _snapshot(project, expected)
    choice = policies.choose(repo, tip, fork, now.tree, reviewed=options.review, accepted=accepted)
    if choice.policy.loop.ignore != expected.loop.ignore:
        project.snapshots.forget()  # or a file that the first one stored would stay
        now = _snapshot(project, choice.policy)

    # The policy is left out of what the gate watches, since `choice` has compared it.
    read = partial(trees.read_path, repo)
    hooks_before, hooks_now = wiring(partial(read, fork), partial(read, now.tree))
    now = now._replace(protected=hooks_now)
    checkout = Checkout(trees.overlay(repo, fork, {}), now, None, hooks_before)
    report = gather(Job(project, checkout, choice.policy, Memory(), options), Evidence(now)).report
    notes = _review_notes(report, choice.policy, asked=options.review)
    edited = trees.changed_paths(repo, trees.overlay(repo, now.head, {}), now.tree)
    return choice.added_to(report._replace(commit="" if edited else now.head or "", notes=notes))


def _snapshot(project: Project, policy: Policy) -> Snapshot:
    project.keep("", policy)  # so that the snapshot leaves out what this policy ignores
    return project.look()


def _review_notes(report: Report, policy: Policy, *, asked: bool) -> tuple[str, ...]:
    if report.review or not (asked or policy.review):
        return ()
    if not asked:
        return ("The review did not run: this run did not ask for it with `--review`.",)
    is_green = all(result.status == "passed" for result in report.results)
    return (f"The review did not run{'' if is_green else ': it waits for the checks to pass'}.",)
