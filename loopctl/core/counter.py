"""Counts failed fixes."""

from collections.abc import Collection, Iterable

from loopctl.core.evidence import Report
from loopctl.core.state import Attempt, Counter, Turn

KEPT_ATTEMPTS = 8
KEPT_REQUESTS = 4
KEPT_KEYS = 5000


def count(counter: Counter, turn: Turn, report: Report, partial: tuple[str, ...] = ()) -> Counter:
    """Adds a red attempt. `partial` are the checks that were due and did not run in full."""
    ran = (result for result in report.results if result.how != "skipped")
    reported = {f.key for result in ran for f in result.failures if not f.set_aside}
    reported |= {finding.key for finding in report.findings}
    last = counter.attempts[-1] if counter.attempts else None
    # What a check reported before is not fixed until a full run says so.
    failing = reported | _of_checks(partial, last.failing if last else ())
    size = sum(failure.size for failure in report.failures)
    if last and last.tree == report.tree:
        earlier, before, failed_fix = counter.attempts[:-1], last.before, False
    else:
        earlier, before = counter.attempts, last.tree if last and turn.held else turn.start.tree
        came_back = not reported.isdisjoint(counter.reported)
        failed_fix = came_back and not (last and _is_progress(counter, last, failing, size))
    unseen = tuple(name for name in partial if not last or _is_unseen(name, last))
    attempt = Attempt(before, report.tree, tuple(sorted(failing)), unseen, size)
    requests = tuple(dict.fromkeys(filter(None, (*counter.requests, turn.request))))
    return counter._replace(
        requests=requests[:1] + requests[1:][1 - KEPT_REQUESTS :],
        attempts=(*earlier, attempt)[-KEPT_ATTEMPTS:],
        reported=tuple(dict.fromkeys((*counter.reported, *sorted(reported))))[-KEPT_KEYS:],
        failed_fixes=counter.failed_fixes + failed_fix,
    )


def _is_progress(counter: Counter, last: Attempt, failing: set[str], size: float) -> bool:
    """Whether what fails only shrank, apart from what the last attempt could not see."""
    first_seen = _of_checks(last.unseen, failing).difference(counter.reported)
    now, before = failing - first_seen, set(last.failing)
    return now < before or (now == before and 0 < size < last.size)


def _is_unseen(check: str, last: Attempt) -> bool:
    """Unless a full run has listed its failures, its next one may report any."""
    return check in last.unseen or not _of_checks([check], last.failing)


def _of_checks(checks: Collection[str], keys: Iterable[str]) -> set[str]:
    prefixes = tuple(f"[{name}] " for name in checks)
    return {key for key in keys if key.startswith(prefixes)}
