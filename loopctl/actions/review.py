"""The reviewer on its own, and a second session that hands in findings."""

from typing import NamedTuple

from loopctl import review as reviewing
from loopctl.core.checkout import Checkout
from loopctl.core.events import Answer
from loopctl.core.evidence import Report
from loopctl.core.policy import Policy, Reviewer
from loopctl.gate import authorship
from loopctl.gate.project import Project
from loopctl.ledger import journal
from loopctl.report import notices
from loopctl.workspace import trees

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
    reviewer = (at_ref.policy if at_ref else own_policy).review or Reviewer()
    base = checkout.base if checkout.base != now.tree else checkout.previous_base
    if not ref and not (known and base) and now.head:
        ref = history.default_branch(repo) or "HEAD"
    if ref:
        base = trees.overlay(repo, history.merge_base(repo, ref), {})
    own = (*checkout.goals, *criteria)
    requests = checkout.prompts if reviewer.request and not ref else ()
    criteria = (*reviewer.criteria, *own)
    subject = reviewing.Subject(repo, base or checkout.base, now.tree, criteria, requests)
    return Assignment(subject, reviewer, bool(own))


def review(project: Project, task: Assignment) -> Report:
    subject, reviewer, has_goal = task
    found = reviewing.review(
        subject, reviewer, deadline=float("inf"), cache=project.ledger, has_goal=has_goal
    )
    report = Report(subject.tree, review=found)
    journal.add(project.repo, journal.Happening(review_costs=journal.costs(report)))
    return report


def submit(project: Project, task: Assignment, path: str) -> Report:
    """Can only add findings: it removes none, and an empty file passes nothing."""
    found = reviewing.read_submission(path, task.subject, task.reviewer)
    with project.transaction():
        checkout = project.checkout(project.look(), mid_turn=False)
        project.last_good_policy(checkout)
        known = {*checkout.accepted, *(finding.key for finding in checkout.submitted)}
        if new := tuple(finding for finding in found.findings if finding.key not in known):
            project.save(checkout.with_findings(new, task.subject.tree))
    return Report(task.subject.tree, review=found)


def writers_elsewhere(project: Project) -> list[str]:
    """The clone's other worktrees in which a session has worked more recently than here."""

    def last_active(each: Project) -> float:
        return max((session.active for session in each.ledger.sessions()), default=0)

    return [
        other.repo.root for other in project.others() if last_active(other) > last_active(project)
    ]
