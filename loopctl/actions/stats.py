"""`loopctl stats`: what the gate did in this clone and its worktrees, and what that cost."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from loopctl.ledger import journal
from loopctl.report.notices import count, duration
from loopctl.system.text import one_line
from loopctl.workspace.repo import Repo

MAX_CHECKS = 8  # so that it fits one screen
MAX_NAMES = 3


class Stats(NamedTuple):
    days: float
    turns: int
    blocks: int
    caught: int  # turns that were blocked, and then passed
    hand_backs: int
    flags: dict[str, int]  # by kind
    findings: int
    caveats: dict[str, int]  # passes that had each kind
    flaky: dict[str, int]  # by test or check
    seconds: dict[str, float]  # by check
    seconds_saved: dict[str, float]
    review_calls: int
    review_cost_usd: float
    review_cost_complete: bool


def stats(repo: Repo, days: float) -> Stats:
    past = list(journal.since(repo, time.time() - days * 24 * 3600))
    costs = [cost for each in past for cost in each.review_costs]
    return Stats(
        days=days,
        turns=sum(each.turns for each in past),
        blocks=sum(each.blocks for each in past),
        caught=sum(each.caught for each in past),
        hand_backs=sum(each.hand_backs for each in past),
        flags=_counted(each.flags for each in past),
        findings=sum(each.findings for each in past),
        caveats=_counted(each.caveats for each in past),
        flaky=_counted(each.flaky for each in past),
        seconds=_summed(each.spent for each in past),
        seconds_saved=_summed(each.saved for each in past),
        review_calls=len(costs),
        review_cost_usd=round(sum(filter(None, costs)), 4),
        review_cost_complete=None not in costs,
    )


def as_text(found: Stats) -> str:
    rows = [
        ("turns", f"{found.turns:,}"),
        ("blocks", f"{found.blocks:,}"),
        ("caught", f"{count(found.caught, 'turn')} blocked, then passed"),
        ("hand-backs", f"{found.hand_backs:,}"),
        ("flags", _breakdown(found.flags)),
        ("findings", f"{found.findings:,}"),
        ("caveats", _breakdown(found.caveats)),
        ("flaky", _breakdown(found.flaky)),
        ("reviews", _cost(found)),
        ("in checks", _time(sum(found.seconds.values()), sum(found.seconds_saved.values()))),
    ]
    for name, seconds in list(found.seconds.items())[:MAX_CHECKS]:
        rows.append((f"  {one_line(name, 20)}", _time(seconds, found.seconds_saved.get(name, 0))))
    width = max(len(label) for label, _ in rows)
    period = "day" if found.days == 1 else f"{found.days:g} days"
    heading = f"In the last {period}, in this clone and its worktrees:\n"
    return "\n".join([heading, *(f"{label:{width}}  {value}" for label, value in rows)])


def _counted(groups: Iterable[Iterable[str]]) -> dict[str, int]:
    return dict(Counter(name for group in groups for name in group).most_common())


def _summed(groups: Iterable[Mapping[str, float]]) -> dict[str, float]:
    totals: dict[str, float] = {}
    for name, seconds in (item for group in groups for item in group.items()):
        totals[name] = round(totals.get(name, 0) + seconds, 3)
    return dict(sorted(totals.items(), key=lambda item: -item[1]))


def _breakdown(counts: Mapping[str, int]) -> str:
    named = [f"{one_line(name, 60)}: {number}" for name, number in counts.items()]
    commonest = ", ".join([*named[:MAX_NAMES], *(["…"] if named[MAX_NAMES:] else [])])
    return f"{sum(counts.values()):,} ({commonest})" if counts else "0"


def _time(spent: float, saved: float) -> str:
    return duration(spent) + (f"; reuse saved {duration(saved)}" if saved else "")


def _cost(found: Stats) -> str:
    calls, cost = count(found.review_calls, "call"), f"${found.review_cost_usd:.2f}"
    if found.review_cost_complete:
        return f"{calls}, {cost}"
    return f"{calls}, at least {cost}" if found.review_cost_usd else f"{calls}, cost unknown"
