"""Pyright and basedpyright."""

from loopctl.checks.readers.layout import COLUMN, FILE, LINE, Layout

read = Layout(
    starts=(rf"  {FILE}(?::{LINE}:{COLUMN} -|:) error: (?P<text>.+)",),
    body=r"  \s",
    totals=r"\d+ errors?(?=, \d+ warnings?, \d+ (?:information|note)s?$)",
).read
