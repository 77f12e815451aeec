"""Linters, type checkers and compilers. An id is the file and the message."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from loopctl.checks.readers.layout import COLUMN, FILE, LINE, Layout
from loopctl.checks.readers.log import LONGEST_LINE, above, matches, split, without
from loopctl.checks.readers.tally import Tally

pyright = Layout(
    starts=(rf"  {FILE}(?::{LINE}:{COLUMN} -|:) error: (?P<text>.+)",),
    body=r"  \s",
    totals=r"\d+ errors?(?=, \d+ warnings?, \d+ (?:information|note)s?$)",
)

screenshot = Layout(starts=(r"screenshot: (?P<name>.+)",), body="  ")  # our own

_OFFENSE = r"(?:\[(?:Correctable|Todo)\] )?(?P<text>(?!\[Corrected\]).+)"
rubocop = Layout(
    heading=rf"== {FILE} ==$",
    starts=(
        rf"{FILE}:{LINE}:{COLUMN}: [RCWEF]: {_OFFENSE}",
        rf"[RCWEF]: *{LINE}: *{COLUMN}: {_OFFENSE}",
    ),
    totals=r"\d+ files? inspected, (?:no|\d+) offenses? detected",
    partial=r".* Lint/Syntax: |\d+ errors? occurred:",
)


def _count_tsc(tally: Tally) -> None:
    if tally.entries:  # the plain style has no total, but tsc prints its errors all at once
        tally.state(len({(e.id, e.line, e.column) for e in tally.entries}))


tsc = Layout(
    starts=(
        rf"{FILE}\({LINE},{COLUMN}\): error (?P<text>TS\d+: .*)",
        rf"{FILE}:{LINE}:{COLUMN} - error (?P<text>TS\d+: .*)",
        r"error (?P<trouble>TS.*)",
    ),
    body=r"  ",
    # After an error in syntax or in the options, tsc checks no types.
    partial=r".*error TS(?:1\d{3}|5\d{3}|17\d{3}|6053|2688):",
    after=_count_tsc,
)


def _doubt_a_full_list(tally: Tally) -> None:
    """By default it stops at 3 issues of one text and 50 of one linter, and does not say so."""
    texts = Counter(entry.cause[0] for entry in tally.entries)
    linters = Counter(text.rpartition("(")[2] for text in texts.elements())
    tally.partial |= 3 in texts.values() or 50 in linters.values()


golangci = Layout(
    starts=(rf"(?P<file>[^\s:]+\.go):{LINE}(?::{COLUMN})?: (?P<text>.+ \([a-z]\w+\))$",),
    totals=r"\d+ issues[.:]$",
    partial=r".* \(typecheck\)$|level=error ",
    after=_doubt_a_full_list,
)

eslint = Layout(
    heading=r"(?P<file>/.*)",
    opens=r"/",
    starts=(
        rf" +{LINE}:{COLUMN} +error +(?P<text>.+)",
        rf" +{LINE}:{COLUMN} +warning +(?P<warning>.+)",
    ),
    strict=r"ESLint found (too many warnings)",
    totals=r"✖ \d+ problems? \(\d+ errors?, \d+ warnings?\)$",
    partial=r" +\d+:\d+ +error +Parsing error",
)


def _join_biome(lines: list[str]) -> Iterator[str]:
    """A heading has the place and the rule, and the line below it the level and message."""
    previous = ""
    for line in lines:
        heading = "━" in previous and re.match(r"(\S.*?) ([a-z][\w/]+) +(?:[A-Z]+ +)*━+$", previous)
        if line and heading:
            level, _, text = line.strip().partition(" ")
            # Biome's own words for this differ between `check` and `ci`.
            text = "The file is not formatted." if heading[2] == "format" else text
            yield f"━{level} {heading[1]} ━ {heading[2]}: {text}"
        elif re.match(r"Checked \d+ files? in ", previous) and line.startswith("Found "):
            yield f"━ {line}"  # ruff has a line just like it
        else:
            yield line
        previous = line or previous


_BIOME_PLACE = rf"{FILE}(?::{LINE}:{COLUMN})? ━"
biome = Layout(
    before=_join_biome,
    starts=(rf"━[×✖] {_BIOME_PLACE} (?P<text>.+)", rf"━[!⚠] {_BIOME_PLACE} (?P<warning>.+)"),  # noqa: RUF001
    strict=r"  .*Some (warnings) were emitted",
    totals=r"Checked \d+ files? in |━ Found \d+ errors?\.$",
    partial=r"━[×✖] .* ━ parse: ",  # noqa: RUF001
)

_RUFF_TEXT = r"(?P<text>(?:[A-Z]+\d{3,4}|[a-z]+(?:-[a-z\d]+)+:|unformatted:|SyntaxError:) .+)"
_RUFF_FILE = r"(?P<file>\S.*?\.(?:pyi?|ipynb|toml|md))(?::cell \d+)?"


def _join_ruff(lines: list[str]) -> Iterator[str]:
    """The full style has the place on a line of its own, below the message."""
    for previous, line in pairwise(["", *lines]):
        place = re.match(_RUFF_TEXT, previous) and re.match(rf" *--> ({_RUFF_FILE}:\d+:\d+)$", line)
        if line.startswith("Would reformat: "):
            line = f"{line.partition(': ')[2]}: unformatted: File would be reformatted"
        yield (f"{place[1]}: {previous}" if place else line).replace(" [*] ", " ", 1)


ruff = Layout(
    before=_join_ruff,
    heading=rf"{_RUFF_FILE}:$",
    starts=(
        rf"{_RUFF_FILE}(?::{LINE}:{COLUMN}:|:(?= unformatted)) {_RUFF_TEXT}",
        rf" +{LINE}:{COLUMN} +{_RUFF_TEXT}",
    ),
    body=r" *\d* *\||[ =]*help: |\.\.\.$| *::: ",
    noise=r"^[ =]*(?=help: )|^(?![ =]*help: ).*",
    totals=r"Found \d+ errors?(?:\.$| \(\d+ fixed, (\d+) remaining\))"
    r"|(\d+) files? would be reformatted|All checks passed!$|\d+ files? already formatted$",
    partial=r".*\d:? +(?:invalid-syntax|SyntaxError|E999|E902)|error: Failed to ",
)

_MYPY = r"(\S.*?\.pyi?)(?::(\d{1,9}))?(?::(\d+))?(?::\d+:\d+)?: (error|note):(.*)"
_MYPY_TOTAL = r"Found (\d{1,12}) errors? in \d+ files? \(.+\)$|Success: no issues found in"


def mypy(lines: list[str], tally: Tally) -> list[str]:
    for total in matches(_MYPY_TOTAL, lines):
        tally.state(int(total[1] or 0))
        tally.partial |= "prevented" in total[0]
    place = None
    for message, below in split(_MYPY, lines)[1]:
        file, number, column, level, text = message.groups()
        if level == "error":
            for wrapped in above(f" |$|{_MYPY_TOTAL}", below):  # by --pretty, up to its code
                if len(text) > LONGEST_LINE or re.search(r" \[[a-z-]+\]$", text):
                    break
                text += f" {wrapped}"
            entry, place = tally.diagnostic(file, number, column, text), (file, number)
        elif place == (file, number):
            entry.say(text)
    return without(f"{_MYPY}|{_MYPY_TOTAL}", lines)


_DIAGNOSTIC = (
    r" *([^\s:(][^:(]{0,300}\.[A-Za-z]\w*)"
    r"(?::(\d{1,9})(?::(\d+))?(?::| -)|\((\d{1,9})(?:,(\d+))?\):) +((?:fatal )?error\b:? *)?(.+)"
)
_HARMLESS = r"(?i)\[?(?:\w*warning|warn|note|info|hint|help|remark|debug)\b"


def compiler(lines: list[str], tally: Tally) -> Iterator[str]:
    """`file:line:column: message`, as compilers and most linters print it."""
    diagnostic = re.compile(_DIAGNOSTIC, re.IGNORECASE)
    for line in lines:
        if not tally.full and (found := diagnostic.match(line)):
            file, column, level, text = found[1], found[3] or found[5], found[6], found[7]
            # With no level to go by, a column and a real file tell a linter from a logger.
            if level or (column and not re.match(_HARMLESS, text) and tally.places.is_file(file)):
                tally.diagnostic(file, found[2] or found[4], column, text)
                continue
        yield line
