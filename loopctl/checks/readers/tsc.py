"""The TypeScript compiler, plain and pretty."""

import re
from collections.abc import Iterator

from loopctl.checks.readers.tally import Draft, Tally, stable

_PLAIN = re.compile(r"(\S.*?)\((\d{1,9}),(\d+)\): error (TS\d+: .*)")
_PRETTY = re.compile(r"(\S.*?):(\d{1,9}):(\d+) - error (TS\d+: .*)")
# After an error in syntax or in the options, tsc checks no types.
_STOPS_THE_CHECK = re.compile(r"TS(?:1\d{3}|5\d{3}|17\d{3}|6053|2688):")


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    entry: Draft | None = None
    for line in lines:
        if "error TS" in line and (error := _PLAIN.match(line) or _PRETTY.match(line)):
            entry = tally.diagnostic(error[1], error[2], error[3], error[4])
            tally.partial |= bool(_STOPS_THE_CHECK.match(error[4]))
        elif line.startswith("error TS"):
            entry = tally.trouble(stable(tally.places.shorten(line[6:])), line[6:])
        elif entry and line.startswith("  "):
            entry.say(line)
        else:
            entry = None
            yield line
    if tally.entries:  # the plain style has no total, but tsc prints its errors all at once
        tally.state(len(tally.entries))
