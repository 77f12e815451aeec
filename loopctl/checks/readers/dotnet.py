"""`dotnet test`, on VSTest and on Microsoft.Testing.Platform. An id is the test's display name."""

import re
from collections.abc import Iterator

from loopctl.checks.readers.layout import COLUMN, LINE, Layout
from loopctl.checks.readers.tally import Tally

_LAYOUT = Layout(
    starts=(
        r"  Failed (?P<name>.+) \[(?:< )?\d[\d a-z]*s?\]$",
        r"  Failed (?P<name>[\w.+]+(?: ?\(.*\))?)$",
        r"failed (?:\(canceled\) )?(?P<name>.+) \(\d[\d a-z]*s\)$",
        rf" *(?P<file>[^(]+)\({LINE},{COLUMN}\): error (?P<text>[A-Z]+\d+: .+?)(?: \[[^[]+\])?$",
    ),
    body=r"(?!  (?:Passed|Skipped) |  Standard \w+|Test [rR]un |\[xUnit"
    r"|(?:passed|skipped) |\S+ -> )",
    noise=r"^  (?:Error Message:|Stack Trace:|from .*\.dll.*)$|^ *--- End of .*",
    totals=r"\w+! +- Failed: +\d+, Passed: +\d+, Skipped: +\d+"
    r"| +(?:Passed|Failed|Skipped|succeeded|failed|skipped): \d+$",
    partial=r".*: error [A-Z]+\d+: |Test Run Aborted|The active test run was aborted|  error: \d",
    nothing=r"No test (?:is available|matches the given)",
)


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    yield from _LAYOUT.read(lines, tally)
    for entry in tally.entries:
        # NUnit and MSTest print a method without its class.
        if entry.frames and not re.match(r"[\w+]+\.", entry.id):
            entry.id = f"{tally.places.from_cwd(entry.path)} > {entry.id}"
    tally.order_by_place()
