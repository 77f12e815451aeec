"""The reviewer or the prover on its own, and a second session that hands in findings."""

import os
from collections.abc import Callable

from loopctl.core.checkout import Checkout
from loopctl.core.errors import UsageError
from loopctl.core.events import Answer
from loopctl.core.evidence import Report, Review
from loopctl.core.policy import PROVER_NEEDS, PROVING_BACKENDS, Policy, Reviewer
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


def introduction() -> Answer:
    notice = notices.join("this is a reviewer's session, so it is not gated.")
    return Answer(notice, f"{_ROLE}\n\n{prompts.mandate()}")


class Assignment:
    """Without `ref`: the unverified change, else the last verified one, else the whole branch."""

    def __init__(
        self, project: Project, ref: str | None, criteria: tuple[str, ...], *, by_agent: bool
    ) -> None:
        from loopctl.actions.check_base.policies import last_good

        repo = project.repo
        with project.transaction():
            known = project.ledger.load("checkout", Checkout)
            checkout, now, _ = authorship.view(project, agents=by_agent or not known)
            policy = project.last_good_policy(checkout) if checkout.policy else Policy()
        if ref and (at_ref := last_good(repo, history.commit(repo, ref))):
            policy = at_ref.policy
        self.has_writer = bool(checkout.policy) and not ref  # the gate judges this same change
        base = checkout.base if checkout.base != now.tree else checkout.previous_base
        if not ref and not (known and base) and now.head:
            ref = history.default_branch(repo) or "HEAD"
        if ref:
            base = trees.overlay(repo, history.merge_base(repo, ref), {})
        reviewer, goals = policy.review or Reviewer(), (*checkout.goals, *criteria)
        files = repo, base or checkout.base, now.tree
        standing = inputs.policy_criteria(reviewer, *files)
        subject = Subject(*files, (*standing, *goals), has_goal=bool(goals))
        if reviewer.request and not ref:
            subject = with_prompts(subject, checkout, project.ledger.sessions())
        self._project, self._subject, self._checks = project, subject, policy.checks
        self.inquiry = Inquiry(subject, reviewer, cache=project.ledger)
        self.is_empty = subject.base == subject.tree and not goals

    def review(self) -> Report:
        return self._report(pipeline.review(self.inquiry))

    def prover(self) -> tuple[Prover, str]:
        """With its message, which has the lines that no test ran, if those were measured."""
        if self.inquiry.reviewer.backend not in PROVING_BACKENDS:
            raise UsageError(PROVER_NEEDS)
        last, prover = self._project.memory().report, Prover(self.inquiry, self._checks, os.environ)
        measured = last.coverage if last and last.tree == self._subject.tree else None
        return prover, prover.message(measured.unrun if measured else {})

    def prove(self, progress: Callable[[str], None]) -> Report:
        """Its proofs reach a writer as a second session's findings do."""
        prover, message = self.prover()
        with prover:
            found = _as_submitted(prover.prove(message, progress))
        if self.has_writer:
            self._hand_in(found)
        return self._report(found)

    def submit(self, path: str) -> Report:
        """Can only add findings: it removes none, and an empty file passes nothing."""
        found = _as_submitted(inputs.read_submission(path, self.inquiry.request))
        self._hand_in(found)
        return self._report(found)

    def writers_elsewhere(self) -> list[str]:
        """The clone's other worktrees in which a session has worked more recently than here."""
        here = _last_active(self._project)
        return [other.repo.root for other in self._project.others() if _last_active(other) > here]

    def _hand_in(self, found: Review) -> None:
        project = self._project
        with project.transaction():
            checkout = project.checkout(project.look(), mid_turn=False)
            project.last_good_policy(checkout)  # raises if there is no gate to hand them to
            known = {*checkout.accepted, *(finding.key for finding in checkout.submitted)}
            if new := tuple(finding for finding in found.findings if finding.key not in known):
                project.save(checkout.with_findings(new, self._subject.tree))

    def _report(self, found: Review) -> Report:
        """Also records what it cost."""
        criteria = self.inquiry.request.criteria if found.findings else ()
        found = found._replace(usage=self.inquiry.usage, criteria=criteria)
        report = Report(self._subject.tree, review=found, base=self._subject.base)
        journal.add(self._project.repo, journal.Happening(review_costs=journal.costs(report)))
        return report


def _as_submitted(found: Review) -> Review:
    return found._replace(findings=tuple(f._replace(submitted=True) for f in found.findings))


def _last_active(project: Project) -> float:
    return max((session.active for session in project.ledger.sessions()), default=0)
