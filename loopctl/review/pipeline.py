"""One review, from top to bottom: ask, anchor, refute, converge."""

from collections.abc import Sequence
from typing import NamedTuple

from loopctl.core.checkout import Rounds
from loopctl.core.errors import LoopctlError
from loopctl.core.evidence import Discarded, Finding, Review
from loopctl.report.notices import some
from loopctl.review import anchoring, prompts
from loopctl.review.inquiry import Inquiry
from loopctl.review.outages import Outage
from loopctl.review.request import Request
from loopctl.workspace import diffs

_LATE = "It was first raised after round one, on a line that has not changed since."
_UNREAD = "A file that was not read may meet the criterion."


class Raised(NamedTuple):
    finding: Finding
    part: int


def review(inquiry: Inquiry, rounds: Rounds | None = None) -> Review:
    """Reviews a change. An outage gives `trouble` and no findings."""
    request = inquiry.request
    blank = Review(omitted=request.omitted, trouble=_not_read(request))
    if not request.sections and not inquiry.subject.has_goal:
        return blank
    try:
        raised, discarded = _raise_findings(inquiry)
        admitted = _admit(inquiry, raised, rounds or Rounds())
        # The refuter is given every finding or none, so that its request does not depend on the
        # round, and an unchanged diff is not paid for again.
        blocking = any(isinstance(entry, Finding) for entry in admitted)
        refuted = refute(inquiry, raised, at_home=inquiry.reviewer.refute) if blocking else {}
    except Outage as outage:
        return blank._replace(trouble=f"{outage} {blank.trouble}".strip())
    return blank._replace(looked=True).joined(sorted_out([*admitted, *discarded], refuted))


def sorted_out(entries: Sequence[Finding | Discarded], refuted: dict[int, str]) -> Review:
    findings, discarded = [], []
    for index, entry in enumerate(entries):
        if isinstance(entry, Discarded):
            discarded.append(entry)
        elif index in refuted:
            discarded.append(Discarded(entry, refuted[index]))
        else:
            findings.append(entry)
    return Review(anchoring.distinct(findings), tuple(discarded))


def recheck(inquiry: Inquiry, findings: Sequence[Finding], *, may_ask: bool) -> tuple[Finding, ...]:
    """Those of these open findings that the present files have not put right, proofs apart."""
    followed = (
        anchoring.unfixed(f, inquiry.subject, inquiry.request) for f in findings if not f.proof
    )
    unfixed = tuple(filter(None, followed))
    if not unfixed or not may_ask:
        return unfixed
    # A refuter cannot clear a finding about a file that it is not shown.
    hidden = {omission.path for omission in inquiry.request.omitted}
    raised = [with_part(f, inquiry.request) for f in unfixed if f.path not in hidden]
    try:
        cleared = {raised[index].finding for index in refute(inquiry, raised)}
    except Outage:
        cleared = set()
    return tuple(finding for finding in unfixed if finding not in cleared)


def _raise_findings(inquiry: Inquiry) -> tuple[list[Raised], list[Discarded]]:
    from loopctl.review.answers import Findings

    request, raised, discarded = inquiry.request, [], []
    for part, answer in enumerate(inquiry.ask(Findings, prompts.for_review(request))):
        kept, dropped = anchoring.anchor(answer.findings, request.parts[part], request.criteria)
        raised += [Raised(finding, part) for finding in kept]
        discarded += dropped
    return raised, discarded


def _admit(inquiry: Inquiry, raised: Sequence[Raised], rounds: Rounds) -> list[Finding | Discarded]:
    """Each finding if it may block in this round, and otherwise the reason why not."""
    subject, request = inquiry.subject, inquiry.request
    known = {finding.key for finding in rounds.findings}
    try:
        is_later = raised and rounds.blocks
        changed = diffs.between(subject.repo, rounds.tree, subject.tree) if is_later else None
    except LoopctlError:  # that snapshot is lost; `max_rounds` still ends the review
        changed = None

    def admit(finding: Finding) -> Finding | Discarded:
        if finding.kind == "requirement":
            return Discarded(finding, _UNREAD) if request.unread and not finding.quote else finding
        if changed is None or finding.key in known:
            return finding
        return anchoring.on_changed_line(finding, changed) or Discarded(finding, _LATE)

    return [admit(finding) for finding, _ in raised]


def refute(inquiry: Inquiry, raised: Sequence[Raised], *, at_home: bool = True) -> dict[int, str]:
    """The reason for each finding that falls, by index. One with no ruling stands.

    A finding is tried on its own part if `at_home`. An unmet criterion is always tried on every
    other part, since the work that meets it may be there.
    """
    from loopctl.review.answers import Rulings

    request = inquiry.request
    dockets: dict[int, list[int]] = {}
    for part in range(len(request.parts)):
        for index, (finding, home) in enumerate(raised):
            if at_home if home == part else finding.kind == "requirement":
                dockets.setdefault(part, []).append(index)
    messages = [prompts.for_refuter(request, n, [raised[i] for i in d]) for n, d in dockets.items()]
    answers = inquiry.ask(Rulings, messages)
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
