"""The reviewer or the prover on its own, and a second session that hands in findings."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from loopctl import review as reviewing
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
from loopctl.workspace import trees

if TYPE_CHECKING:
    from loopctl.review.prover import Prover

_ROLE = """\
You are the reviewer of a writer/reviewer pair. loopctl does not gate you. Do not edit the work.
`loopctl review --dry-run` prints the diff and the numbered criteria (add `--base REF` for a whole branch).
Write your findings as JSON to a file outside the repository, and hand it in with `loopctl review --submit FILE`:
{"findings": [{"kind": "bug", "path": "...", "quote": "a line of the diff", "criterion": null, "claim": "...", "scenario": "..."}]}
Your mandate:"""  # noqa: E501


class Assignment(NamedTuple):
    subject: reviewing.Subject
    reviewer: Reviewer
    has_goal: bool  # a criterion that an empty diff does not meet
    checks: tuple[Check, ...]


def introduction() -> Answer:
    notice = notices.join("this is a reviewer's session, so it is not gated.")
    return Answer(notice, f"{_ROLE}\n\n{reviewing.mandate()}")


def assignment(
    project: Project, ref: str | None, criteria: tuple[str, ...], *, by_agent: bool
) -> Assignment:
    """Without `ref`: the unverified change, else the last verified one, else the whole branch."""
    from loopctl.actions.check_base.policies import last_good
    from loopctl.workspace import history

    repo = project.repo
    with project.transaction():
        known = project.ledger.load("checkout", Checkout)
        checkout, now, _ = authorship.view(project, agents=by_agent or not known)
        own_policy = project.last_good_policy(checkout) if checkout.policy else Policy()
    at_ref = last_good(repo, history.commit(repo, ref)) if ref else None
    policy = at_ref.policy if at_ref else own_policy
    reviewer = policy.review or Reviewer()
    base = checkout.base if checkout.base != now.tree else checkout.previous_base
    if not ref and not (known and base) and now.head:
        ref = history.default_branch(repo) or "HEAD"
    if ref:
        base = trees.overlay(repo, history.merge_base(repo, ref), {})
    own, files = (*checkout.goals, *criteria), (repo, base or checkout.base, now.tree)
    subject = reviewing.Subject(*files, (*reviewing.policy_criteria(reviewer, *files), *own))
    if reviewer.request and not ref:
        subject = with_prompts(subject, project, checkout)
    return Assignment(subject, reviewer, bool(own), policy.checks)


def review(project: Project, task: Assignment) -> Report:
    subject, reviewer, has_goal, _ = task
    found = reviewing.review(
        subject, reviewer, deadline=float("inf"), cache=project.ledger, has_goal=has_goal
    )
    return _paid_for(project, Report(subject.tree, review=found))


def prover(task: Assignment) -> "Prover":
    from loopctl.review.prover import Prover

    if task.reviewer.backend not in PROVING_BACKENDS:
        raise UsageError(PROVER_NEEDS)
    return Prover(task.subject, task.reviewer, task.checks, deadline=float("inf"))


def prove(
    project: Project, task: Assignment, progress: Callable[[str], None], *, for_writer: bool
) -> Report:
    """Its proofs reach a writer as a second session's findings do, wherever there is a policy."""
    last = project.memory().report
    measured = last.coverage if last and last.tree == task.subject.tree else None
    with prover(task) as proving:
        found = proving.prove(
            cache=project.ledger,
            has_goal=task.has_goal,
            unrun=measured and measured.unrun,
            progress=progress,
        )
    found = found._replace(findings=tuple(f._replace(submitted=True) for f in found.findings))
    if for_writer and (stored := project.stored_checkout()) and stored.policy:
        _hand_in(project, task, found)
    return _paid_for(project, Report(task.subject.tree, review=found))


def _paid_for(project: Project, report: Report) -> Report:
    journal.add(project.repo, journal.Happening(review_costs=journal.costs(report)))
    return report


def submit(project: Project, task: Assignment, path: str) -> Report:
    """Can only add findings: it removes none, and an empty file passes nothing."""
    found = reviewing.read_submission(path, task.subject, task.reviewer)
    _hand_in(project, task, found)
    return Report(task.subject.tree, review=found)


def _hand_in(project: Project, task: Assignment, found: Review) -> None:
    with project.transaction():
        checkout = project.checkout(project.look(), mid_turn=False)
        project.last_good_policy(checkout)
        known = {*checkout.accepted, *(finding.key for finding in checkout.submitted)}
        if new := tuple(finding for finding in found.findings if finding.key not in known):
            project.save(checkout.with_findings(new, task.subject.tree))


def writers_elsewhere(project: Project) -> list[str]:
    """The clone's other worktrees in which a session has worked more recently than here."""

    def last_active(each: Project) -> float:
        return max((session.active for session in each.ledger.sessions()), default=0)

    return [
        other.repo.root for other in project.others() if last_active(other) > last_active(project)
    ]
