"""`loopctl show`: the evidence on one turn, from the ledger. It runs nothing."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile

from loopctl.actions.status import find_checkpoint, status
from loopctl.core.errors import LoopctlError, UsageError
from loopctl.core.evidence import FileDiff, Report
from loopctl.core.policy import Reviewer
from loopctl.gate.project import Project
from loopctl.ledger import Checkpoint, Receipt
from loopctl.report.story import Story, Try
from loopctl.report.summary import tally
from loopctl.review.request import Subject, readable
from loopctl.workspace import diffs, trees

MAX_ROWS, MAX_CHARACTERS = 25_000, 1_200_000  # of the diff

Recorded = tuple[Checkpoint, Receipt]


def turn(project: Project, number: int | None, *, by_agent: bool) -> tuple[Report, Story]:
    """Without `number`, the latest turn that changed files."""
    checkpoints = project.ledger.checkpoints()
    span = list(_since_the_base(project, checkpoints, _chosen(checkpoints, number)))[::-1]
    last, receipt = span[-1]
    receipts, report = [each for _, each in span], receipt.report
    reviews = [each.report.review for each in receipts if each.report.review]
    now, since = status(project, by_agent=by_agent).report, ""
    if now.tree != report.tree:
        since = f"The files have changed since, and their verdict is now {now.verdict}."
    elif now.verdict != report.verdict:
        since = f"The files are the same, but their verdict is now {now.verdict}."
    passed = {key for each in reviews for key in each.passed_keys}
    passed -= {finding.key for finding in report.findings}  # it has gone wrong again
    proofs = {f.key: f for each in reviews for f in each.findings if f.proof}
    story = Story(
        project=os.path.basename(project.repo.root),
        time=last.time,
        line=receipt.line,
        since=since,
        requests=tuple(dict.fromkeys(request for each in receipts for request in each.requests)),
        accepted=tuple(line for each in receipts for line in each.accepted),
        attempts=tuple(_attempts(project, span)),
        closed=tuple(finding for key, finding in proofs.items() if key in passed),
        usage=tuple(usage for each in reviews for usage in each.usage),
        seconds=sum(r.seconds for c, e in span if c.kind != "accept" for r in e.report.results),
    )
    return with_diff(project, report), story


def with_diff(project: Project, report: Report) -> Report:
    """Files that the reviewer may not see are only named."""
    if not report.base:
        return report
    subject = Subject(project.repo, report.base, report.tree, ())
    files, reasons = readable(subject, (project.kept_policy().review or Reviewer()).ignore)
    withheld = {path: reason.text for path, reason in reasons.items()}
    withheld |= dict(report.review.omitted if report.review else ())
    shown, rows, characters = [], 0, 0
    for file in sorted(files, key=_size):  # so that one huge file does not crowd out the rest
        hunks = tuple(hunk.render() for hunk in diffs.hunks(file))
        rows += sum(hunk.count("\n") for hunk in hunks)
        characters += sum(map(len, hunks))
        if rows > MAX_ROWS or characters > MAX_CHARACTERS:
            withheld.setdefault(file.path, "the change is past the page's limit")
        if file.path not in withheld:
            shown.append(FileDiff(file.path, _change(file), hunks))
    named = (FileDiff(path, withheld=reason) for path, reason in withheld.items())
    return report._replace(diff=tuple(sorted((*shown, *named))))


def _size(file: diffs.File) -> int:
    return sum(len(edit.old) + len(edit.new) for edit in file.edits)


def _change(file: diffs.File) -> str:
    if not file.old or not file.new:
        return "new" if file.new else "deleted"
    if file.old.path != file.path:
        return f"renamed from {file.old.path}"
    return f"mode {file.new.entry.mode[3:]}" if file.old.entry.mode != file.new.entry.mode else ""


def _chosen(checkpoints: Sequence[Checkpoint], number: int | None) -> Checkpoint:
    if number is None:
        changes = [each for each in checkpoints if each.judged_from not in ("", each.tree)]
        if not changes:
            raise LoopctlError(
                "there is nothing to show, as no change has been judged here. Let an agent finish "
                "a turn. For a branch, run `loopctl check --base REF --output html=page.html`."
            )
        return changes[-1]
    chosen = find_checkpoint(checkpoints, number)
    if chosen.kind == "prompt":  # it stands for the last attempt of the turn that it began
        later = (c for c in checkpoints if c.number > number and c.session == chosen.session)
        for attempt in takewhile(lambda each: each.kind == "attempt", later):
            chosen = attempt
    if not chosen.judged_from:
        raise UsageError(f"checkpoint {number} has no evidence. Choose one of the attempts.")
    return chosen


def _since_the_base(
    project: Project, checkpoints: Sequence[Checkpoint], last: Checkpoint
) -> Iterator[Recorded]:
    """Latest first, back to where the base last moved."""
    for each in reversed([each for each in checkpoints if each.number <= last.number]):
        if each is not last and (each.kind == "rewind" or each.base == each.tree):
            return
        if receipt := project.ledger.receipt(each.number):
            yield each, receipt


def _attempts(project: Project, span: Sequence[Recorded]) -> Iterator[Try]:
    tree, before = "", dict[str, str]()
    for checkpoint, receipt in (kept for kept in span if kept[0].kind == "attempt"):
        report, changed = receipt.report, set[str]()
        with suppress(LoopctlError):  # its files were lost with rewritten history
            changed = trees.changed_paths(project.repo, tree or report.base, report.tree)
        now = {f.key: f.id for f in report.failures if not f.older}
        now |= {finding.key: finding.claim for finding in report.findings}
        # What a step that did not run had reported is not known to be fixed.
        unrun = tuple(f"[{r.check}] " for r in report.results if not r.in_full or not r.complete)
        unknown = {
            key: name
            for key, name in before.items()
            if key.startswith(unrun) or not (key.startswith("[") or report.review)
        }
        yield Try(
            checkpoint.number,
            checkpoint.time,
            checkpoint.verdict or report.verdict,
            tally(report) or report.trouble,
            changed=tuple(sorted(changed)),
            failing=tuple(name for key, name in now.items() if key not in before),
            fixed=tuple(name for key, name in before.items() if key not in now | unknown),
        )
        tree, before = report.tree, unknown | now
