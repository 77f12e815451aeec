"""ESLint's default style."""

import re
from collections.abc import Iterator

from loopctl.checks.readers.tally import Draft, Tally

_PROBLEM = re.compile(r" +(\d{1,9}):(\d+) +(error|warning) +(.+)")
_TOTAL = re.compile(r"✖ \d+ problems? \((\d{1,12}) errors?, \d+ warnings?\)$")


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    file = ""
    warnings = Draft("too many warnings")
    for line in lines:
        if file and (problem := _PROBLEM.match(line)):
            number, column, level, text = problem.groups()
            if level == "error":
                tally.diagnostic(file, number, column, text)
                tally.partial |= text.startswith("Parsing error")
            else:
                warnings.say(f"{file}:{number}: {text}")
        elif total := _TOTAL.match(line):
            tally.state(int(total[1]))
        elif line.startswith("ESLint found too many warnings"):
            tally.trouble(warnings.id, line).cause += warnings.cause
        else:
            file = line if line.startswith("/") else file
            yield line
