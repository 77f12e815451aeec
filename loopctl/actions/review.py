"""The reviewer or the prover on its own, and a second session that hands in findings."""

import os
from collections.abc import Callable
from typing import NamedTuple

from loopctl.core.checkout import Checkout
from loopctl.core.errors import UsageError
from loopctl.core.events import Answer
from loopctl.core.evidence import Report, Review
from loopctl.core.policy import PROVER_NEEDS, PROVING_BACKENDS, Check, Policy, Reviewer
from loopctl.gate import authorship
from loopctl.gate.project import Project
from loopctl.gate.reviewing import with_prompts
from loopctl.ledger import journal
from loopctl.report import notices
from loopctl.review import inputs, pipeline, prompts
from loopctl.review.inquiry import Inquiry
from loopctl.review.prover import Prover
from loopctl.review.request import Subject
from loopctl.workspace import history, trees

_ROLE = """\
You are the reviewer of a writer/reviewer pair. loopctl does not gate you. Do not edit the work.
`loopctl review --dry-run` prints the diff and the numbered criteria (add `--base REF` for a whole branch).
Write your findings as JSON to a file outside the repository, and hand it in with `loopctl review --submit FILE`:
{"findings": [{"kind": "bug", "path": "...", "quote": "a line of the diff", "criterion": null, "claim": "...", "scenario": "..."}]}
Your mandate:"""  # noqa: E501


class Assignment(NamedTuple):
    inquiry: Inquiry
    checks: tuple[Check, ...]
    has_writer: bool  # there is a policy in force, and the change is the one that it gates

    @property
    def is_empty(self) -> bool:
        subject = self.inquiry.subject
        return subject.base == subject.tree and not subject.has_goal


def introduction() -> Answer:
    notice = notices.join("this is a reviewer's session, so it is not gated.")
    return Answer(notice, f"{_ROLE}\n\n{prompts.mandate()}")


def assignment(
    project: Project, ref: str | None, criteria: tuple[str, ...], *, by_agent: bool
) -> Assignment:
    """Without `ref`: the unverified change, else the last verified one, else the whole branch."""
    from loopctl.actions.check_base.policies import last_good

    repo = project.repo
    with project.transaction():
        known = project.ledger.load("checkout", Checkout)
        checkout, now, _ = authorship.view(project, agents=by_agent or not known)
        own_policy = project.last_good_policy(checkout) if checkout.policy else Policy()
    at_ref = last_good(repo, history.commit(repo, ref)) if ref else None
    policy = at_ref.policy if at_ref else own_policy
    reviewer, has_writer = policy.review or Reviewer(), bool(checkout.policy) and not ref
    base = checkout.base if checkout.base != now.tree else checkout.previous_base
    if not ref and not (known and base) and now.head:
        ref = history.default_branch(repo) or "HEAD"
    if ref:
        base = trees.overlay(repo, history.merge_base(repo, ref), {})
    own, files = (*checkout.goals, *criteria), (repo, base or checkout.base, now.tree)
    subject = Subject(*files, (*inputs.policy_criteria(reviewer, *files), *own), has_goal=bool(own))
    if reviewer.request and not ref:
        subject = with_prompts(subject, checkout, project.ledger.sessions())
    return Assignment(Inquiry(subject, reviewer, cache=project.ledger), policy.checks, has_writer)


def review(project: Project, task: Assignment) -> Report:
    return _with_cost(project, task, pipeline.review(task.inquiry))


def prover(project: Project, task: Assignment) -> tuple[Prover, str]:
    """With its message, which has the lines that no test ran if a check measured these files."""
    if task.inquiry.reviewer.backend not in PROVING_BACKENDS:
        raise UsageError(PROVER_NEEDS)
    last, proving = project.memory().report, Prover(task.inquiry, task.checks, os.environ)
    measured = last.coverage if last and last.tree == task.inquiry.subject.tree else None
    return proving, proving.message(measured.unrun if measured else {})


def prove(project: Project, task: Assignment, progress: Callable[[str], None]) -> Report:
    """Its proofs reach a writer as a second session's findings do."""
    proving, message = prover(project, task)
    with proving:
        found = _as_submitted(proving.prove(message, progress))
    if task.has_writer:
        _hand_in(project, task, found)
    return _with_cost(project, task, found)


def submit(project: Project, task: Assignment, path: str) -> Report:
    """Can only add findings: it removes none, and an empty file passes nothing."""
    found = _as_submitted(inputs.read_submission(path, task.inquiry.request))
    _hand_in(project, task, found)
    return Report(task.inquiry.subject.tree, review=found, base=task.inquiry.subject.base)


def _as_submitted(found: Review) -> Review:
    return found._replace(findings=tuple(f._replace(submitted=True) for f in found.findings))


def _with_cost(project: Project, task: Assignment, found: Review) -> Report:
    criteria = task.inquiry.request.criteria if found.findings else ()
    found = found._replace(usage=task.inquiry.usage, criteria=criteria)
    report = Report(task.inquiry.subject.tree, review=found, base=task.inquiry.subject.base)
    journal.add(project.repo, journal.Happening(review_costs=journal.costs(report)))
    return report


def _hand_in(project: Project, task: Assignment, found: Review) -> None:
    with project.transaction():
        checkout = project.checkout(project.look(), mid_turn=False)
        project.last_good_policy(checkout)
        known = {*checkout.accepted, *(finding.key for finding in checkout.submitted)}
        if new := tuple(finding for finding in found.findings if finding.key not in known):
            project.save(checkout.with_findings(new, task.inquiry.subject.tree))


def writers_elsewhere(project: Project) -> list[str]:
    """The clone's other worktrees in which a session has worked more recently than here."""

    def last_active(each: Project) -> float:
        return max((session.active for session in each.ledger.sessions()), default=0)

    return [
        other.repo.root for other in project.others() if last_active(other) > last_active(project)
    ]
