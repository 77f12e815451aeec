"""Jest. An id is `file › suite › test`."""
# ruff: noqa: RUF001, RUF002

from collections.abc import Iterator

from loopctl.checks.readers.layout import Layout
from loopctl.checks.readers.tally import Draft, Tally

_LAYOUT = Layout(
    heading=r" ?FAIL +(?P<file>\S.*?)(?: \([\d.]+ m?s(?:, .*)?\))?$",
    opens=r" ?FAIL +\S",
    closes=r" ?PASS +\S|Test Suites: ",
    starts=(r"  ● (?P<name>.*)",),
    id="{file} › {name}",
    body=r"$|    ",
    noise=r"^ +(?:> )?\d* +\|.*",
    totals=r"Tests: +(?:\d+ \w+, )*\d+ total$",
    partial=r"Test Suites: .* of |  ● Test suite failed to run$",
    nothing=r"No tests found, exiting with code 0",
)


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    tally.repeats = True  # once for each error, and again in the summary of a long run
    for line in _LAYOUT.read(lines, tally):
        if line.startswith("Jest: ") and "overage" in line:
            tally.missed_coverage(line)
        yield line
    tally.entries = [_name(entry, tally) for entry in tally.entries if not _is_console(entry)]


def _is_console(entry: Draft) -> bool:
    return entry.id.endswith(" › Console") and entry.message.startswith("console.")


def _name(entry: Draft, tally: Tally) -> Draft:
    """Drop the project's display name and the `./` that may stand before the path."""
    heading, separator, title = entry.id.partition(" › ")
    words = heading.split(" ")
    tails = (" ".join(words[start:]) for start in range(min(len(words), 5)))
    file = next(filter(tally.places.is_file, tails), heading)
    entry.id = file if title == "Test suite failed to run" else file + separator + title
    entry.id = entry.id.removeprefix("./")
    entry.path = tally.places.inside(file)
    return entry
