"""Ties a finding to its line or its criterion, and follows that line as the files change."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import TYPE_CHECKING

from loopctl.core.evidence import Discarded, Finding, Review
from loopctl.review.request import Request, Section, Subject
from loopctl.system.secrets import MASK, mask
from loopctl.workspace import trees
from loopctl.workspace.diffs import DiffSide, File, label

if TYPE_CHECKING:
    from loopctl.review.answers import Reported

MIN_FRAGMENT = 8  # a shorter quote must be a whole line
MAX_QUOTE = 300
MAX_TEXT = 2000

_SIDES: tuple[DiffSide, ...] = ("new", "old")


def anchor(
    item: "Reported", sections: Sequence[Section], criteria: Sequence[str]
) -> Finding | Discarded:
    """Gives a finding its line, or discards it with the reason."""
    finding, cited = as_finding(item), sections_of(item.path, sections)
    if reason := fault(item, criteria):
        return Discarded(finding, reason)
    if placed := locate(finding, cited):
        return placed
    if finding.kind == "bug":
        return Discarded(finding, f"Its {'quote' if cited else 'file'} is not in the diff.")
    # An unmet criterion needs no place, so it loses a wrong one and stands.
    return finding._replace(path=cited[0].file.path if cited else None, quote=None)


def sorted_out(entries: Iterable[Finding | Discarded]) -> Review:
    """Of two findings with one key, the first stays."""
    findings: dict[str, Finding] = {}
    discarded = []
    for entry in entries:
        if isinstance(entry, Discarded):
            discarded.append(entry)
        else:
            findings.setdefault(entry.key, entry)
    return Review(tuple(findings.values()), tuple(discarded))


def as_finding(item: "Reported") -> Finding:
    claim, scenario, quote = (
        mask((text or "").strip())[:MAX_TEXT] for text in (item.claim, item.scenario, item.quote)
    )
    bug = Finding("bug", claim, scenario, item.path, quote or None)
    is_unmet = item.kind == "requirement"
    return bug._replace(kind="requirement", criterion=item.criterion) if is_unmet else bug


def fault(item: "Reported", criteria: Sequence[str]) -> str:
    """Why it is outside the mandate, wherever it points."""
    if item.kind not in ("bug", "requirement"):
        return "It is neither a bug nor an unmet requirement."
    if not item.claim.strip():
        return "It makes no claim."
    if item.kind == "requirement":
        is_stated = 1 <= (item.criterion or 0) <= len(criteria)
        return "" if is_stated else "It names no stated criterion."
    return "" if (item.scenario or "").strip() else "It gives no failing scenario."


def sections_of(path: str | None, sections: Sequence[Section]) -> list[Section]:
    """The sections of the file that a reviewer means, who may copy its name from a header."""
    spelled = [s for s in sections if path in _names(s.file, "")]
    return spelled or [s for s in sections if path in _names(s.file, "a/", "b/", "./")]


def locate(finding: Finding, sections: Sequence[Section]) -> Finding | None:
    """The finding at its best place: a whole line before a fragment, a changed one before context.

    Its quote becomes the file's own line, so that a repeat has the same key.
    """
    rows = [row for row in (finding.quote or "").split("\n") if row.strip()]
    unmarked = [row[1:] if row[0] in "+-" else row for row in rows]
    readings = [(rows, "new")]
    if unmarked != rows:
        readings.append((unmarked, "old" if all(row[0] == "-" for row in rows) else "new"))
    ranked = [
        ((*rank, placed.side == side), placed)
        for reading, side in readings
        if (wanted := [text for text in map(squeeze, reading) if text])
        for rank, placed in _matches(finding, wanted, sections)
    ]
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def squeeze(text: str) -> str:
    """A line without the spacing, line ending or byte order mark that a quote may lose."""
    return " ".join(text.replace("\ufeff", "").split())


def on_changed_line(finding: Finding, changed: Sequence[File]) -> Finding | None:
    """The finding, if one of these edits wrote, deleted or borders a deletion of its line."""
    file = next((file for file in changed if file.path == finding.path), None)
    if not file or finding.side == "old":
        return finding if file and _deletes(file, finding) else None
    # Deleting a line that the base never had leaves only its neighbours to cite.
    spans = [edit.new or range(edit.new.start - 1, edit.new.start + 1) for edit in file.edits]
    numbers = _numbers(finding, file.new.text if file.new else "")
    return _nearest(finding, [n for n in numbers if any(n - 1 in span for span in spans)])


def unfixed(finding: Finding, subject: Subject, request: Request) -> Finding | None:
    """The finding at its present place, unless its line is gone, or is back if it was deleted."""
    files = (section.file for section in request.sections)
    file = next((f for f in files if finding.path in (f.path, f.old and f.old.path)), None)
    path = file.path if file else finding.path
    if not finding.quote or any(omission.path == path for omission in request.unread):
        return finding
    finding = finding._replace(path=path)
    numbers = _numbers_in(finding, subject, subject.tree)
    if finding.side == "new":
        return _nearest(finding, numbers)
    # A twin elsewhere in the file is not the deleted line come back.
    return finding if not numbers or (file and _deletes(file, finding)) else None


def is_in_base(finding: Finding, subject: Subject) -> bool:
    """Whether its line was there already, and the change has added no twin of it."""
    before, now = (len(_numbers_in(finding, subject, t)) for t in (subject.base, subject.tree))
    return before >= now > 0


def _numbers_in(finding: Finding, subject: Subject, tree: str) -> list[int]:
    data = trees.read_path(subject.repo, tree, finding.path) if finding.path else None
    return _numbers(finding, (data or b"").decode(errors="backslashreplace"))


def _numbers(finding: Finding, text: str) -> list[int]:
    """The lines, from 1, that its quote stands for."""
    quote = squeeze(finding.quote or "")
    lines = map(squeeze, (mask(text) if MASK in quote else text).split("\n") if quote else ())
    return [
        number
        for number, line in enumerate(lines, start=1)
        if (quote in line if len(line) > MAX_QUOTE else quote == line)
    ]


def _deletes(file: File, finding: Finding) -> bool:
    numbers = _numbers(finding, file.old.text if file.old else "")
    return any(number - 1 in edit.old for number in numbers for edit in file.edits)


def _nearest(finding: Finding, numbers: list[int]) -> Finding | None:
    nearest = min(numbers, key=lambda n: abs(n - (finding.line or 0)), default=None)
    return finding._replace(line=nearest) if nearest else None


def _names(file: File, *prefixes: str) -> set[str]:
    paths = {prefix + v.path for prefix in prefixes for v in (file.old, file.new) if v}
    return {name for path in paths for name in (path, label(path), label(path).strip('"'))}


def _matches(
    finding: Finding, wanted: list[str], sections: Sequence[Section]
) -> Iterator[tuple[tuple[bool, bool], Finding]]:
    """Each run of lines that holds these in order, with whether it is exact and is changed."""
    fragments_count = sum(map(len, wanted)) >= MIN_FRAGMENT
    hunks = [(file.path, hunk) for file, hunks in sections for hunk in hunks]
    for (path, hunk), side in product(hunks, _SIDES):
        lines = [line for line in hunk.side(side) if squeeze(line.text)]
        texts = [squeeze(line.text) for line in lines]
        for start in range(len(lines) - len(wanted) + 1):
            if not all(text in texts[start + n] for n, text in enumerate(wanted)):
                continue
            exact = wanted == texts[start : start + len(wanted)]
            offset = next((n for n in range(len(wanted)) if lines[start + n].changed), 0)
            line = lines[start + offset]
            # A line that both sides share is cited on the new one.
            if (exact or fragments_count) and (line.changed or side == "new"):
                long = len(texts[start + offset]) > MAX_QUOTE
                quote = wanted[offset][:MAX_QUOTE] if long else line.text.strip("\ufeff \t\r")
                placed = finding._replace(path=path, quote=quote, line=line.number, side=side)
                yield (exact, line.changed), placed
