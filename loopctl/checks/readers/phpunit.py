"""PHPUnit. An id is `Class::method`, with the name or number of its data set."""

from collections.abc import Iterator

from loopctl.checks.readers.layout import Layout
from loopctl.checks.readers.tally import Tally

_DATA_SET = r'(?: with data set (?:#\d+|".*?")|#\d+|@.*?)'
_PLAIN = Layout(
    opens=r"There (?:was|were) \d+ (?:PHPUnit error|error|failure)s?:$",
    closes=r"There (?:was|were) \d+ |--$|FAILURES!$|ERRORS!$",
    starts=(
        rf"\d+\) (?P<name>\S+::\w+{_DATA_SET}?)(?:(?: with data)? \(.*)?$",
        r"\d+\) (?P<name>\S+)$",
    ),
    body=r"",
    noise=r"^(?:--- Expected|\+\+\+ Actual|@@ @@)$",
    totals=r"Tests: \d+, Assertions: \d+.*\.$|OK \(\d+ tests?, ",
    # Each of these fails the run if the settings say so, and would then hide behind a waiver.
    partial=r"Tests: \d+, Assertions: .*(?:Risky|Warnings|Deprecations|Notices): "
    r"|There (?:was|were) \d+ PHPUnit error",
    finished=r".* \d+ / \d+ \(100%\)$",
    nothing=r"No tests executed!$",
)
_TESTDOX = Layout(
    heading=r"(?:\S.* \((?P<suite>[\w\\]+)\)|(?P<title>[A-Z][\w ]*))$",
    starts=(r" ✘ (?P<name>.+?)(?: +\[?[\d.]+ ms\]?)?$",),
    id="{suite}{title} > {name}",
    body=r"   [│├┐┴╵]",
    noise=r"^   .|(?:--- Expected|\+\+\+ Actual|@@ @@)$",
)


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    testdox = Tally(tally.places)
    yield from _TESTDOX.read(_PLAIN.read(lines, tally), testdox)
    tally.entries = tally.entries or testdox.entries
