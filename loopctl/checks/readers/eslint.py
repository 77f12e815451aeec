"""ESLint's default style."""

import re
from collections.abc import Iterator

from loopctl.checks.readers.layout import COLUMN, LINE, Layout
from loopctl.checks.readers.tally import Draft, Tally

_LAYOUT = Layout(
    heading=r"(?P<file>/.*)",
    opens=r"/",
    starts=(rf" +{LINE}:{COLUMN} +error +(?P<text>.+)",),
    totals=r"✖ \d+ problems? \(\d+ errors?, \d+ warnings?\)$",
    partial=r" +\d+:\d+ +error +Parsing error",
)
_WARNING = re.compile(r" +(\d+):\d+ +warning +(.+)")


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    file = ""
    warnings = Draft()
    for line in _LAYOUT.read(lines, tally):
        if warning := _WARNING.match(line):
            warnings.say(f"{file}:{warning[1]}: {warning[2]}")
        elif line.startswith("ESLint found too many warnings"):
            tally.trouble("too many warnings", line).cause += warnings.cause
        else:
            file = line if line.startswith("/") else file
            yield line
