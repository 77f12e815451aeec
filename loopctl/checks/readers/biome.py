"""Biome. A heading has the place and the rule, and the line below it the level and message."""

import re
from collections.abc import Iterator

from loopctl.checks.readers.layout import COLUMN, FILE, LINE
from loopctl.checks.readers.tally import Draft, Tally

_HEADING = re.compile(rf"{FILE}(?::{LINE}:{COLUMN})? (?P<rule>[a-z][\w/]+) +(?:[A-Z]+ +)*━+$")
_ERROR, _WARNING = "×✖", "!⚠"  # noqa: RUF001
_CHECKED = re.compile(r"Checked \d+ files? in ")
_TOTAL = re.compile(r"Found (\d{1,12}) errors?\.$")
_UNFORMATTED = "The file is not formatted."  # Biome's own words differ between `check` and `ci`


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    warnings = Draft()
    previous = ""
    for line in lines:
        if line and "━" in previous and (heading := _HEADING.match(previous)):
            _record(heading, line.strip(), warnings, tally)
        elif _CHECKED.match(line):
            tally.state(0)
        elif _CHECKED.match(previous) and (total := _TOTAL.match(line)):  # else it is ruff's
            tally.state(int(total[1]))
        elif line.startswith("  ") and "Some warnings were emitted" in line:
            tally.trouble("warnings", "Warnings count as errors.").cause += warnings.cause
        else:
            yield line
        previous = line or previous


def _record(heading: re.Match[str], message: str, warnings: Draft, tally: Tally) -> None:
    level, rule = message[0], heading["rule"]
    text = f"{rule}: {_UNFORMATTED if rule == 'format' else message[2:]}"
    if level in _ERROR:
        tally.diagnostic(heading["file"], heading["line"], heading["column"], text)
        tally.partial |= rule == "parse"
    elif level in _WARNING:
        warnings.say(f"{heading['file']}:{heading['line']}: {text}")
