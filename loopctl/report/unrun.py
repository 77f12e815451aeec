"""Marks in a patch the lines that no check ran."""

import re
from collections.abc import Iterator, Mapping, Sequence

from unidiff.patch import Hunk, PatchSet

MARK = "never ran"


def marked(patch: str, unrun: Mapping[str, Sequence[int]], *, inline: bool) -> str:
    """Each hunk's header lists them, so it still applies. Marks that are `inline` end that."""
    if not unrun:
        return patch
    lines = patch.split("\n")
    for file in PatchSet(f"{line}\n" for line in lines[:-1]):
        for hunk in file:
            _mark(lines, hunk, unrun.get(file.path, ()), inline)
    return "\n".join(lines)


def _mark(lines: list[str], hunk: Hunk, unrun: Sequence[int], inline: bool) -> None:
    missed = [line for line in hunk if line.is_added and line.target_line_no in unrun]
    if not missed:
        return
    header = (hunk[0].diff_line_no or 0) - 2
    spans = ", ".join(_spans([line.target_line_no or 0 for line in missed]))
    lines[header] = re.sub(r"(?<= @@).*", f" {MARK}: {spans}", lines[header], count=1)
    for line in missed if inline else ():
        index = (line.diff_line_no or 0) - 1
        lines[index] = f"{lines[index].rstrip()}    <- {MARK}"


def _spans(numbers: Sequence[int]) -> Iterator[str]:
    starts = [number for number in numbers if number - 1 not in numbers]
    ends = [number for number in numbers if number + 1 not in numbers]
    for start, end in zip(starts, ends, strict=True):
        yield str(start) if start == end else f"{start}-{end}"
