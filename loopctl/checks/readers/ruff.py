"""ruff check and ruff format --check, in the full, concise and grouped styles."""

import re
from collections.abc import Iterator

from loopctl.checks.readers.layout import COLUMN, LINE, Layout
from loopctl.checks.readers.tally import Tally

_TEXT = r"(?P<text>(?:[A-Z]+\d{3,4}|[a-z]+(?:-[a-z\d]+)+:|unformatted:|SyntaxError:) .+)"
_FILE = r"(?P<file>\S.*?\.(?:pyi?|ipynb|toml|md))(?::cell \d+)?"
_ARROW = re.compile(rf" *--> ({_FILE}:\d+:\d+)$")
_TOTAL = re.compile(
    r"Found (\d{1,12}) errors?\.$|Found \d+ errors? \(\d+ fixed, (\d{1,12}) remaining\)"
    r"|(\d{1,12}) files? would be reformatted|All checks passed!$|\d+ files? already formatted$"
)
_UNFORMATTED = "unformatted: File would be reformatted"
_LAYOUT = Layout(
    heading=rf"{_FILE}:$",
    starts=(rf"{_FILE}:{LINE}:{COLUMN}: {_TEXT}", rf" +{LINE}:{COLUMN} +{_TEXT}"),
    body=r" *\d* *\||[ =]*help: |\.\.\.$| *::: ",
    noise=r"^[ =]*(?=help: )|^(?![ =]*help: ).*",
    partial=r".*\d:? +(?:invalid-syntax|SyntaxError|E999|E902)|error: Failed to ",
)


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    for line in _LAYOUT.read(_concise(lines), tally):
        if line.startswith("Would reformat: "):
            tally.diagnostic(line.partition(": ")[2], None, None, _UNFORMATTED)
        elif total := _TOTAL.match(line):
            tally.state(int(total[1] or total[2] or total[3] or 0))
        else:
            yield line


def _concise(lines: Iterator[str]) -> Iterator[str]:
    """The full style has the place on a line of its own, below the message."""
    previous = ""
    for line in lines:
        place = _ARROW.match(line) if re.match(_TEXT, previous) else None
        yield (f"{place[1]}: {previous}" if place else line).replace(" [*] ", " ", 1)
        previous = line
