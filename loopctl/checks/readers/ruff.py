"""ruff check and ruff format --check, in the full, concise and grouped styles."""

import re
from collections.abc import Iterator

from loopctl.checks.readers.tally import Draft, Tally

_TEXT = r"((?:[A-Z]+\d{3,4}|[a-z]+(?:-[a-z\d]+)+:|unformatted:|SyntaxError:) .+)"
_FILE = r"(\S.*?\.(?:pyi?|ipynb|toml|md))(?::cell \d+)?"
_TITLE = re.compile(_TEXT)
_ARROW = re.compile(rf" *--> {_FILE}:(\d{{1,9}}):(\d+)$")
_CONCISE = re.compile(rf"{_FILE}:(\d{{1,9}}):(\d+): {_TEXT}")
_GROUP = re.compile(rf"{_FILE}:$")
_GROUPED = re.compile(rf" +(\d{{1,9}}):(\d+) +{_TEXT}")
_TOTAL = re.compile(
    r"Found (\d{1,12}) errors?\.$|Found \d+ errors? \(\d+ fixed, (\d{1,12}) remaining\)"
    r"|(\d{1,12}) files? would be reformatted|All checks passed!$|\d+ files? already formatted$"
)
_UNFORMATTED = "unformatted: File would be reformatted"


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    def add(file: str, line: str, column: str, text: str) -> Draft:
        tally.partial |= text.startswith(("invalid-syntax", "SyntaxError", "E999", "E902"))
        return tally.diagnostic(file, line, column, text.replace(" [*] ", " ", 1))

    previous = group = ""
    entry: Draft | None = None
    for line in lines:
        if (arrow := _ARROW.match(line)) and _TITLE.match(previous):
            entry = add(arrow[1], arrow[2], arrow[3], previous)
        elif concise := _CONCISE.match(line):
            entry = add(*concise.groups())
        elif group and (grouped := _GROUPED.match(line)):
            add(group, *grouped.groups())
        elif line.startswith("Would reformat: "):
            add(line.partition(": ")[2], "1", "", _UNFORMATTED).line = None
        elif total := _TOTAL.match(line):
            tally.state(int(total[1] or total[2] or total[3] or 0))
            entry, group = None, ""
        elif entry and line.lstrip(" =").startswith("help: "):
            entry.say(line.lstrip(" ="))
        else:
            heading = _GROUP.match(line)
            group = heading[1] if heading else group
            entry = entry if line else None
            tally.partial |= line.startswith("error: Failed to ")
            yield line
        previous = line
