"""RSpec. An id is `file > full description`."""

import re
from collections.abc import Iterator

from loopctl.checks.readers.ids import without_addresses
from loopctl.checks.readers.layout import Layout
from loopctl.checks.readers.tally import Tally

_LAYOUT = Layout(
    opens=r"Failures:$",
    closes=r"Pending: |Finished in ",
    starts=(r"  \d+\) (?P<name>.*)",),
    body=r"$|    ",
    noise=r"^ +(?:\(compared using .*\)|\^+|# -{3,}.*)$",
    totals=r"\d+ examples?, \d+ failures?(?:, \d+ pending)?",
    partial=r"\d+ examples?, .* occurred outside of examples|SimpleCov failed",
    settings=(".rspec", ".rspec-local", "spec/spec_helper.rb", "spec/rails_helper.rb"),
    fail_fast=r"^[^#\n]*(?:--fail-fast|\.fail_fast *= *(?!false|\s))",
)
_OUTSIDE = Layout(
    starts=(
        r"(?:An error occurred (?:while|in an?)|While(?= loading)) "
        r"(?P<trouble>.+?)(?:\. - Did you mean.|\.)?$",
    ),
    body=r"(?!No examples found|Finished in |Top \d+ slowest)",
    noise=r"^ *rspec \./.*",
)
# The closing list says which file each example is in. Its stack may be a shared example's.
_RERUN = re.compile(r"rspec '?\./(.+?)(?::(\d{1,9})|\[[\d:]+\])'? # ")
_UNTITLED = re.compile(r"(?<=example) at \S+:\d+$")


def read(lines: Iterator[str], tally: Tally) -> Iterator[str]:
    reruns: list[re.Match[str]] = []
    outside = Tally(tally.places)
    for line in _OUTSIDE.read(_LAYOUT.read(lines, tally), outside):
        if len(reruns) < len(tally.entries) and (rerun := _RERUN.match(line)):
            reruns.append(rerun)
        else:
            yield line
    for entry, rerun in zip(tally.entries, reruns, strict=False):
        entry.id = f"{rerun[1]} > {without_addresses(_UNTITLED.sub('', entry.id))}"
        entry.path, entry.line = tally.places.inside(rerun[1]), int(rerun[2] or 0) or None
        entry.locate()
    tally.order_by_place()
    tally.entries += outside.entries
