"""`file:line:column: message`, as compilers and most linters print it."""

import os
import re
from collections.abc import Iterator

from loopctl.checks.readers.tally import Tally

_DIAGNOSTIC = re.compile(
    r" *([^\s:(][^:(]{0,300}\.[A-Za-z]\w*)"
    r"(?::(\d{1,9})(?::(\d+))?(?::| -)|\((\d{1,9})(?:,(\d+))?\):) +(.+)"
)
_ERROR = re.compile(r"(?:fatal )?error\b:? *", re.IGNORECASE)
_HARMLESS = re.compile(r"\[?(?:\w*warning|warn|note|info|hint|help|remark|debug)\b", re.IGNORECASE)


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    for line in lines:
        found = None if tally.full else _DIAGNOSTIC.match(line)
        if not found or _HARMLESS.match(found[6]):
            yield line
            continue
        file, number, column = found[1], found[2] or found[4], found[3] or found[5]
        if level := _ERROR.match(found[6]):
            tally.diagnostic(file, number, column, found[6][level.end() :])
        elif column and os.path.isfile(os.path.join(tally.places.cwd, file)):
            # With no level to go by, a column and a real file tell a linter from a logger.
            tally.diagnostic(file, number, column, found[6])
        else:
            yield line
