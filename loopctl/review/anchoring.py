"""The mandate in code: a finding counts only if its evidence is in the diff or the criteria."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from loopctl.core.evidence import Discarded, Finding
from loopctl.review.request import Section
from loopctl.workspace.diffs import DiffSide, File, Line, label

if TYPE_CHECKING:
    from loopctl.review.answers import Reported

MIN_FRAGMENT = 8  # a shorter quote must be a whole line
MAX_QUOTE = 300
MAX_TEXT = 2000


class Anchor(NamedTuple):
    path: str
    side: DiffSide
    line: Line
    quote: str


def anchor(
    reported: Iterable["Reported"], sections: Sequence[Section], criteria: int
) -> tuple[list[Finding], list[Discarded]]:
    """Gives each finding its line, or discards it with the reason."""
    kept, discarded = [], []
    for item in reported:
        finding = Finding(
            "requirement" if item.kind == "requirement" else "bug",
            item.claim.strip()[:MAX_TEXT],
            (item.scenario or "").strip()[:MAX_TEXT],
            item.path,
            item.quote and item.quote[:MAX_TEXT],
            item.criterion,
        )
        cited = sections_of(item.path, sections)
        place = locate(item.quote or "", cited)
        if reason := _fault(item.kind, finding, criteria, bool(cited), bool(place)):
            discarded.append(Discarded(finding, reason))
            continue
        if finding.kind == "bug":
            finding = finding._replace(criterion=None)
        # An unmet criterion needs no place, so it loses a wrong one and stands.
        unplaced = finding._replace(path=cited[0].file.path if cited else None, quote=None)
        kept.append(placed(finding, place) if place else unplaced)
    return kept, discarded


def placed(finding: Finding, place: Anchor) -> Finding:
    """The quote becomes the file's own line, so that a repeat has the same key."""
    return finding._replace(
        path=place.path, quote=place.quote, line=place.line.number, side=place.side
    )


def distinct(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    first: dict[str, Finding] = {}
    for finding in findings:
        first.setdefault(finding.key, finding)
    return tuple(first.values())


def sections_of(path: str | None, sections: Sequence[Section]) -> list[Section]:
    """The sections of the file that a reviewer means, who may copy its name from a header."""
    spelled = [s for s in sections if path in _names(s.file, "")]
    return spelled or [s for s in sections if path in _names(s.file, "a/", "b/", "./")]


def locate(quote: str, sections: Sequence[Section]) -> Anchor | None:
    """The best place for a quote: a whole line before a fragment, a changed one before context."""
    rows = [row for row in quote.split("\n") if row.strip()]
    unmarked = [row[1:] if row[0] in "+-" else row for row in rows]
    deleted = all(row[0] == "-" for row in rows)
    readings = [(rows, "new")]
    if unmarked != rows:
        readings.append((unmarked, "old" if deleted else "new"))
    ranked = [
        ((exact, place.line.changed, place.side == side), place)
        for reading, side in readings
        for exact, place in _matches([text for text in map(squeeze, reading) if text], sections)
    ]
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def squeeze(text: str) -> str:
    """A line without the spacing, line ending or byte order mark that a quote may lose."""
    return " ".join(text.replace("\ufeff", "").split())


def is_line(quote: str, text: str) -> bool:
    """Whether the quote of an anchored finding stands for this line."""
    line = squeeze(text)
    return squeeze(quote) in line if len(line) > MAX_QUOTE else squeeze(quote) == line


def _fault(kind: str, finding: Finding, criteria: int, has_file: bool, has_line: bool) -> str:
    if kind != finding.kind:
        return "It is neither a bug nor an unmet requirement."
    if not finding.claim:
        return "It makes no claim."
    if kind == "requirement":
        return "" if 1 <= (finding.criterion or 0) <= criteria else "It names no stated criterion."
    if not has_file:
        return "Its file is not in the diff."
    if not has_line:
        return "Its quote is not in the diff."
    return "" if finding.scenario else "It gives no failing scenario."


def _names(file: File, *prefixes: str) -> set[str]:
    paths = {prefix + v.path for prefix in prefixes for v in (file.old, file.new) if v}
    return {name for path in paths for name in (path, label(path), label(path).strip('"'))}


def _matches(wanted: list[str], sections: Sequence[Section]) -> Iterator[tuple[bool, Anchor]]:
    """Each run of lines that holds the quote's lines in order, and whether it is exactly those."""
    if not wanted:
        return
    fragments_count = sum(map(len, wanted)) >= MIN_FRAGMENT
    for path, side, lines in _runs(sections):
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
                yield exact, Anchor(path, side, line, quote)


def _runs(sections: Sequence[Section]) -> Iterator[tuple[str, DiffSide, list[Line]]]:
    sides: tuple[DiffSide, DiffSide] = ("new", "old")
    for file, hunks, _ in sections:
        for hunk in hunks:
            for side in sides:
                yield file.path, side, [line for line in hunk.side(side) if squeeze(line.text)]
