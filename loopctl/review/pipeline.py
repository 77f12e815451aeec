"""One review, from top to bottom: ask, anchor, refute, converge."""

from collections.abc import Sequence

from loopctl.core.checkout import Rounds
from loopctl.core.errors import LoopctlError
from loopctl.core.evidence import Discarded, Finding, Review
from loopctl.report.notices import some
from loopctl.review import anchoring, prompts
from loopctl.review.inquiry import Inquiry, Outage
from loopctl.review.request import Request
from loopctl.workspace import diffs

_LATE = "It was first raised after round one, on a line that has not changed since."
_UNREAD = "A file that was not read may meet the criterion."

Raised = Finding | Discarded


def review(inquiry: Inquiry, rounds: Rounds | None = None) -> Review:
    """Reviews a change. An outage gives `trouble` and no findings."""
    request = inquiry.request
    blank = unanswered(request)
    if not request.sections and not inquiry.subject.has_goal:
        return blank
    from loopctl.review.answers import Findings

    try:
        answers = inquiry.ask(Findings, prompts.for_review(request))
        entries = [
            anchoring.anchor(item, part, request.criteria)
            for part, answer in zip(request.parts, answers, strict=True)
            for item in answer.findings
        ]
        admitted = _admitted(inquiry, entries, rounds or Rounds())
        # The refuter is given every finding or none, so that its request does not depend on the
        # round, and an unchanged diff is not paid for again.
        if any(isinstance(entry, Finding) for entry in admitted):
            entries = refute(inquiry, entries, at_home=inquiry.reviewer.refute)
    except Outage as outage:
        return blank._replace(trouble=f"{outage} {blank.trouble}".strip())
    both = (a if isinstance(e, Finding) else e for a, e in zip(admitted, entries, strict=True))
    return blank._replace(looked=True).joined(anchoring.sorted_out(both))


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
    shown = [finding for finding in unfixed if finding.path not in hidden]
    try:
        cleared = {c.finding for c in refute(inquiry, shown) if isinstance(c, Discarded)}
    except Outage:
        cleared = set()
    return tuple(finding for finding in unfixed if finding not in cleared)


def refute(inquiry: Inquiry, entries: Sequence[Raised], *, at_home: bool = True) -> list[Raised]:
    """Discards each finding that falls. One with no ruling stands.

    A finding is tried on its own part if `at_home`. An unmet criterion is always tried on every
    other part, since the work that meets it may be there.
    """
    from loopctl.review.answers import Rulings

    request = inquiry.request
    dockets: dict[int, list[tuple[Finding, bool]]] = {}
    for finding in (entry for entry in entries if isinstance(entry, Finding)):
        home = _home(finding, request)
        for part in range(len(request.parts)):
            if at_home if part == home else finding.kind == "requirement":
                dockets.setdefault(part, []).append((finding, part == home))
    answers = inquiry.ask(
        Rulings, [prompts.for_refuter(request, *each) for each in dockets.items()]
    )
    refuted: dict[Raised, Raised] = {
        finding: Discarded(finding, f"Refuted: {ruling.reason[: anchoring.MAX_TEXT]}")
        for docket, answer in zip(dockets.values(), answers, strict=True)
        for number, (finding, _) in enumerate(docket, start=1)
        for ruling in answer.rulings
        if ruling.finding == number and not ruling.holds
    }
    return [refuted.get(entry, entry) for entry in entries]


def _admitted(inquiry: Inquiry, entries: Sequence[Raised], rounds: Rounds) -> list[Raised]:
    """Discards each finding that may not block in this round."""
    subject, known = inquiry.subject, {finding.key for finding in rounds.findings}
    try:
        is_later = entries and rounds.blocks
        changed = diffs.between(subject.repo, rounds.tree, subject.tree) if is_later else None
    except LoopctlError:  # that snapshot is lost; `max_rounds` still ends the review
        changed = None

    def admit(finding: Finding) -> Raised:
        if finding.kind == "requirement":
            may_be_met = inquiry.request.unread and not finding.quote
            return Discarded(finding, _UNREAD) if may_be_met else finding
        if changed is None or finding.key in known:
            return finding
        return anchoring.on_changed_line(finding, changed) or Discarded(finding, _LATE)

    return [admit(entry) if isinstance(entry, Finding) else entry for entry in entries]


def _home(finding: Finding, request: Request) -> int | None:
    """The part that shows its line, or else its file. Missing work belongs to none of several."""

    def fit(part: int) -> tuple[bool, bool]:
        sections = anchoring.sections_of(finding.path, request.parts[part])
        return bool(anchoring.locate(finding, sections)), bool(sections)

    is_missing_work = finding.kind == "requirement" and not finding.path
    return (
        None if is_missing_work and request.parts[1:] else max(range(len(request.parts)), key=fit)
    )


def unanswered(request: Request) -> Review:
    """What is known before a model is asked."""
    named = some([f"{diffs.label(o.path)} ({o.reason})" for o in request.unread])
    trouble = named and (
        f"The reviewer did not read {named}. "
        "Make the change smaller, or list what needs no review in `ignore` under [review]."
    )
    return Review(omitted=request.omitted, trouble=trouble)
