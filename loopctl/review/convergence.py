"""Compares findings with the files as they are now, so that rounds of review come to an end."""

from loopctl.core.evidence import Finding
from loopctl.review import omissions
from loopctl.review.anchoring import is_line
from loopctl.review.request import Request, Subject, masked
from loopctl.workspace import diffs, trees
from loopctl.workspace.diffs import File


def changed_since(subject: Subject, tree: str) -> dict[str, File]:
    return {file.path: masked(file) for file in diffs.between(subject.repo, tree, subject.tree)}


def on_changed_line(finding: Finding, changed: dict[str, File]) -> Finding | None:
    """The finding, if one of these edits wrote, deleted or borders a deletion of its line."""
    file = changed.get(finding.path or "")
    if not file:
        return None
    if finding.side == "old":
        return finding if _deletes(file, finding) else None
    lines = file.new.text.split("\n") if file.new else []
    # Deleting a line that the base never had leaves only its neighbours to cite.
    spans = (e.new or range(max(e.new.start - 1, 0), e.new.start + 1) for e in file.edits)
    touched = [n + 1 for span in spans for n in span if n < len(lines)]
    return _nearest(finding, [n for n in touched if is_line(finding.quote or "", lines[n - 1])])


def unfixed(finding: Finding, subject: Subject, request: Request) -> Finding | None:
    """The finding at its present place, unless its line is gone, or is back if it was deleted."""
    if not finding.path or not finding.quote:
        return finding
    files = (section.file for section in request.sections)
    file = next((f for f in files if finding.path in (f.path, f.old and f.old.path)), None)
    path = file.path if file else finding.path
    data = trees.read_path(subject.repo, subject.tree, path) or b""
    if any(omission.path == path for omission in request.unread):
        return finding
    lines = omissions.mask_keys(data.decode(errors="backslashreplace")).split("\n")
    numbers = [n for n, line in enumerate(lines, start=1) if is_line(finding.quote, line)]
    finding = finding._replace(path=path)
    if finding.side == "new":
        return _nearest(finding, numbers)
    # A twin elsewhere in the file is not the deleted line come back.
    return finding if not numbers or (file and _deletes(file, finding)) else None


def _deletes(file: File, finding: Finding) -> bool:
    lines = file.old.text.split("\n") if file.old else []
    return any(is_line(finding.quote or "", lines[n]) for edit in file.edits for n in edit.old)


def _nearest(finding: Finding, numbers: list[int]) -> Finding | None:
    if not numbers:
        return None
    return finding._replace(line=min(numbers, key=lambda n: abs(n - (finding.line or 0))))
