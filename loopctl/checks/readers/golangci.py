"""golangci-lint."""

from collections import Counter
from collections.abc import Iterator

from loopctl.checks.readers.layout import COLUMN, LINE, Layout
from loopctl.checks.readers.tally import Tally

_LAYOUT = Layout(
    starts=(rf"(?P<file>[^\s:]+\.go):{LINE}(?::{COLUMN})?: (?P<text>.+ \([a-z]\w+\))$",),
    totals=r"\d+ issues[.:]$",
    partial=r".* \(typecheck\)$|level=error ",
)
# By default it stops listing at these, and does not say so.
_MOST_ALIKE, _MOST_PER_LINTER = 3, 50


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    yield from _LAYOUT.read(lines, tally)
    texts = Counter(entry.cause[0] for entry in tally.entries)
    linters = Counter(text.rpartition("(")[2] for text in texts.elements())
    tally.partial |= _MOST_ALIKE in texts.values() or _MOST_PER_LINTER in linters.values()
