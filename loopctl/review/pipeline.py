"""One review, from top to bottom: ask, anchor, refute, converge."""

from collections.abc import Sequence
from typing import NamedTuple

from loopctl.core.errors import LoopctlError
from loopctl.core.evidence import Discarded, Finding, Review
from loopctl.core.policy import Globs, Reviewer
from loopctl.report.notices import some
from loopctl.review import anchoring, prompts
from loopctl.review.calls import Asker, Cache
from loopctl.review.outages import Outage
from loopctl.review.request import Request, Subject, build
from loopctl.workspace import diffs

_LATE = "It was first raised after round one, on a line that has not changed since."
_UNREAD = "A file that was not read may meet the criterion."


class Earlier(NamedTuple):
    tree: str  # the last round's
    findings: tuple[Finding, ...]  # every one reported since the base


class Raised(NamedTuple):
    finding: Finding
    part: int


def review(
    subject: Subject,
    reviewer: Reviewer,
    *,
    deadline: float,
    cache: Cache | None = None,
    earlier: Earlier | None = None,
    has_goal: bool = False,
) -> Review:
    """Reviews a change. An outage gives `trouble` and no findings."""
    request = build(subject, reviewer.ignore)
    blank = Review(omitted=request.omitted, trouble=_not_read(request))
    if not request.sections and not has_goal:
        return blank
    asker = Asker(reviewer, subject.repo.root, deadline, cache)
    try:
        raised, discarded = _raise_findings(asker, request)
        admitted = _admit(raised, subject, request, earlier)
        # The refuter is given every finding or none, so that its request does not depend on the
        # round, and an unchanged diff is not paid for again.
        blocking = any(isinstance(entry, Finding) for entry in admitted)
        refuted = refute(asker, request, raised, at_home=reviewer.refute) if blocking else {}
    except Outage as outage:
        trouble = f"{outage} {blank.trouble}".strip()
        return blank._replace(usage=tuple(asker.usage), trouble=trouble)
    findings = []
    for index, entry in enumerate(admitted):
        if isinstance(entry, Discarded):
            discarded.append(entry)
        elif index in refuted:
            discarded.append(Discarded(entry, refuted[index]))
        else:
            findings.append(entry)
    return blank._replace(
        findings=anchoring.distinct(findings),
        discarded=tuple(discarded),
        usage=tuple(asker.usage),
        looked=True,
        criteria=request.criteria[: len(subject.criteria)],
    )


def dry_run(subject: Subject, reviewer: Reviewer) -> str:
    """The system prompt and each message, exactly as they would be sent."""
    return prompts.dry_run("reviewer", prompts.for_review(build(subject, reviewer.ignore)))


def recheck(
    subject: Subject,
    findings: Sequence[Finding],
    reviewer: Reviewer | None,
    *,
    deadline: float,
    cache: Cache | None = None,
) -> Review:
    """Those of these open findings that the present files have not put right, proofs apart."""
    findings = [finding for finding in findings if not finding.proof]
    if not findings:
        return Review()
    request = build(subject, reviewer.ignore if reviewer else Globs())
    unfixed = tuple(filter(None, (anchoring.unfixed(f, subject, request) for f in findings)))
    # A refuter cannot clear a finding about a file that it is not shown.
    hidden = {omission.path for omission in request.omitted}
    raised = [with_part(f, request) for f in unfixed if f.path not in hidden]
    if not reviewer or not raised:
        return Review(unfixed)
    asker = Asker(reviewer, subject.repo.root, deadline, cache)
    try:
        cleared = {raised[index].finding for index in refute(asker, request, raised)}
    except Outage:
        cleared = set()
    return Review(tuple(f for f in unfixed if f not in cleared), usage=tuple(asker.usage))


def _raise_findings(asker: Asker, request: Request) -> tuple[list[Raised], list[Discarded]]:
    raised, discarded = [], []
    for part, answer in enumerate(asker.review(prompts.for_review(request))):
        kept, dropped = anchoring.anchor(
            answer.findings, request.parts[part], len(request.criteria)
        )
        raised += [Raised(finding, part) for finding in kept]
        discarded += dropped
    return raised, discarded


def _admit(
    raised: Sequence[Raised], subject: Subject, request: Request, earlier: Earlier | None
) -> list[Finding | Discarded]:
    """Each finding if it may block in this round, and otherwise the reason why not."""
    known = {finding.key for finding in earlier.findings} if earlier else set()
    try:
        changed = diffs.between(subject.repo, earlier.tree, subject.tree) if earlier else None
    except LoopctlError:  # that snapshot is lost; `max_rounds` still ends the review
        changed = None

    def admit(finding: Finding) -> Finding | Discarded:
        if finding.kind == "requirement":
            return Discarded(finding, _UNREAD) if request.unread and not finding.quote else finding
        if changed is None or finding.key in known:
            return finding
        return anchoring.on_changed_line(finding, changed) or Discarded(finding, _LATE)

    return [admit(finding) for finding, _ in raised]


def refute(
    asker: Asker, request: Request, raised: Sequence[Raised], *, at_home: bool = True
) -> dict[int, str]:
    """The reason for each finding that falls, by index. One with no ruling stands.

    A finding is tried on its own part if `at_home`. An unmet criterion is always tried on every
    other part, since the work that meets it may be there.
    """
    dockets: dict[int, list[int]] = {}
    for part in range(len(request.parts)):
        for index, (finding, home) in enumerate(raised):
            if at_home if home == part else finding.kind == "requirement":
                dockets.setdefault(part, []).append(index)
    answers = asker.refute(
        [prompts.for_refuter(request, part, [raised[i] for i in d]) for part, d in dockets.items()]
    )
    return {
        docket[ruling.finding - 1]: f"Refuted: {ruling.reason[: anchoring.MAX_TEXT]}"
        for docket, answer in zip(dockets.values(), answers, strict=True)
        for ruling in answer.rulings
        if not ruling.holds and 1 <= ruling.finding <= len(docket)
    }


def with_part(finding: Finding, request: Request) -> Raised:
    """With the part that shows a finding's line, or else its file, or else the first."""

    def fit(part: int) -> tuple[bool, bool]:
        sections = anchoring.sections_of(finding.path, request.parts[part])
        return bool(anchoring.locate(finding.quote or "", sections)), bool(sections)

    return Raised(finding, max(range(len(request.parts)), key=fit))


def _not_read(request: Request) -> str:
    named = some([f"{diffs.label(o.path)} ({o.reason})" for o in request.unread])
    return named and (
        f"The reviewer did not read {named}. "
        "Make the change smaller, or list what needs no review in `ignore` under [review]."
    )
