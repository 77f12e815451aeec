"""Counts failed fixes."""

from loopctl.core.evidence import Report
from loopctl.core.state import Attempt, Counter, Turn

KEPT_ATTEMPTS = 8
KEPT_REQUESTS = 4
KEPT_KEYS = 5000


def count(counter: Counter, turn: Turn, report: Report) -> Counter:
    """Adds a red attempt.

    It is a failed fix if the tree changed and something already reported came back, unless the
    failing set only shrank.
    """
    ran = (result for result in report.results if result.how != "skipped")
    failing = {f.key for result in ran for f in result.failures} | {f.key for f in report.findings}
    last = counter.attempts[-1] if counter.attempts else None
    earlier, failed_fix = counter.attempts, False
    if last and last.tree == report.tree:
        earlier, before = earlier[:-1], last.before
    else:
        before = last.tree if last and turn.held else turn.start.tree
        shrank = last is not None and failing < set(last.failing)
        failed_fix = not shrank and not failing.isdisjoint(counter.reported)
    requests = tuple(dict.fromkeys(filter(None, (*counter.requests, turn.request))))
    return counter._replace(
        requests=requests[:1] + requests[1:][1 - KEPT_REQUESTS :],
        attempts=(*earlier, Attempt(before, report.tree, tuple(sorted(failing))))[-KEPT_ATTEMPTS:],
        reported=tuple(dict.fromkeys((*counter.reported, *sorted(failing))))[-KEPT_KEYS:],
        failed_fixes=counter.failed_fixes + failed_fix,
    )
