"""`loopctl stats`: what the gate did in this clone and its worktrees, and what that cost."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from loopctl.ledger import journal
from loopctl.report.notices import count, duration
from loopctl.system.text import one_line
from loopctl.workspace.repo import Repo

MAX_CHECKS = 8  # so that it fits one screen
MAX_NAMES = 3


def stats(repo: Repo, days: float) -> dict[str, Any]:
    """The fields of its JSON."""
    past = list(journal.since(repo, time.time() - days * 24 * 3600))
    costs = [cost for each in past for cost in each.review_costs]
    return {
        "days": days,
        "turns": sum(each.turns for each in past),
        "blocks": sum(each.blocks for each in past),
        "caught": sum(each.caught for each in past),
        "hand_backs": sum(each.hand_backs for each in past),
        "flags": _by_name(each.flags for each in past),
        "findings": sum(each.findings for each in past),
        "caveats": _by_name(each.caveats for each in past),
        "flaky": _by_name(each.flaky for each in past),
        "seconds": _by_name(each.spent for each in past),
        "seconds_saved": _by_name(each.saved for each in past),
        "review_calls": len(costs),
        "review_cost_usd": round(sum(filter(None, costs)), 4),
        "review_cost_complete": None not in costs,
    }


def as_text(found: Mapping[str, Any]) -> str:
    spent, saved = found["seconds"], found["seconds_saved"]
    rows = [
        ("turns", f"{found['turns']:,}"),
        ("blocks", f"{found['blocks']:,}"),
        ("caught", f"{count(found['caught'], 'turn')} blocked, then passed"),
        ("hand-backs", f"{found['hand_backs']:,}"),
        ("flags", _breakdown(found["flags"])),
        ("findings", f"{found['findings']:,}"),
        ("caveats", _breakdown(found["caveats"])),
        ("flaky", _breakdown(found["flaky"])),
        ("reviews", f"{count(found['review_calls'], 'call')}, {_cost(found)}"),
        ("in checks", _time(sum(spent.values()), sum(saved.values()))),
    ]
    for name in list(spent)[:MAX_CHECKS]:
        rows.append((f"  {one_line(name, 20)}", _time(spent[name], saved.get(name, 0))))
    width = max(len(label) for label, _ in rows)
    period = "day" if found["days"] == 1 else f"{found['days']:g} days"
    heading = f"In the last {period}, in this clone and its worktrees:\n"
    return "\n".join([heading, *(f"{label:{width}}  {value}" for label, value in rows)])


def _by_name(groups: Iterable[Iterable[str]]) -> dict[str, float]:
    """Counts lists of names, or adds up tables of seconds. The largest comes first."""
    totals = Counter[str]()
    for group in groups:
        totals.update(group)
    return {name: round(total, 3) for name, total in totals.most_common()}


def _breakdown(counts: Mapping[str, int]) -> str:
    named = [f"{one_line(name, 60)}: {number}" for name, number in counts.items()]
    commonest = ", ".join([*named[:MAX_NAMES], *(["…"] if named[MAX_NAMES:] else [])])
    return f"{sum(counts.values()):,} ({commonest})" if counts else "0"


def _time(spent: float, saved: float) -> str:
    return duration(spent) + (f"; reuse saved {duration(saved)}" if saved else "")


def _cost(found: Mapping[str, Any]) -> str:
    dollars = found["review_cost_usd"]
    if found["review_cost_complete"]:
        return f"${dollars:.2f}"
    return f"at least ${dollars:.2f}" if dollars else "cost unknown"
