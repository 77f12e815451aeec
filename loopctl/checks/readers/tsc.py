"""The TypeScript compiler, plain and pretty."""

from collections.abc import Iterator

from loopctl.checks.readers.layout import COLUMN, FILE, LINE, Layout
from loopctl.checks.readers.tally import Tally

_LAYOUT = Layout(
    starts=(
        rf"{FILE}\({LINE},{COLUMN}\): error (?P<text>TS\d+: .*)",
        rf"{FILE}:{LINE}:{COLUMN} - error (?P<text>TS\d+: .*)",
        r"error (?P<trouble>TS.*)",
    ),
    body=r"  ",
    # After an error in syntax or in the options, tsc checks no types.
    partial=r".*error TS(?:1\d{3}|5\d{3}|17\d{3}|6053|2688):",
)


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    yield from _LAYOUT.read(lines, tally)
    if tally.entries:  # the plain style has no total, but tsc prints its errors all at once
        tally.state(len({(e.id, e.line, e.column) for e in tally.entries}))
