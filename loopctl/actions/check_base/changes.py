"""Compares two policies: what changed, in words, and whether it may loosen the gate.

A change may loosen the gate if work that was stopped before could now get through, in CI or at a
stop. Where that cannot be told, as with a new command, it may.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from operator import gt, lt
from typing import Any, NamedTuple

from loopctl.policy_file import globs
from loopctl.report.formats.words import quoted

PolicyValues = Mapping[str, Any]  # a policy, or one of its tables, with the defaults filled in
Loosens = Callable[[Any, Any], bool]  # given a key's old value and its new one, which differ


class PolicyChange(NamedTuple):
    table: str  # such as "checks.tests"
    words: str
    may_loosen: bool


def _never(old: object, new: object) -> bool:
    return False


_raised, _lowered = lt, gt  # for a switch: turned on, and turned off


def _is_set(old: object, new: object) -> bool:
    return bool(new)


def _gained(old: list[str], new: list[str]) -> bool:
    return not set(new) <= set(old)


def _lost(old: list[str], new: list[str]) -> bool:
    return _gained(new, old)


def _lost_or_reordered(old: list[Any], new: list[Any]) -> bool:
    rest = iter(new)
    return not all(item in rest for item in old)


def _measures_less(old: object, new: object) -> bool:
    return new is False or bool(old)


def _matches_less(old: list[str] | None, new: list[str] | None) -> bool:
    """Whether some path may match the old patterns and not the new. None matches every path."""
    if old is None or new is None:
        return new is not None
    before, after = globs(old).patterns, globs(new).patterns
    if all(pattern.include for pattern in after):
        return any(pattern.include and pattern not in after for pattern in before)
    # The last match wins, so beside an exclusion the order counts.
    kept = [pattern for pattern in before if pattern.include or pattern in after]
    return kept != [pattern for pattern in after if not pattern.include or pattern in before]


def _matches_more(old: list[str], new: list[str]) -> bool:
    return _matches_less(new, old)


# Any change to a key that is not here may loosen the gate.
LOOSENS: Mapping[str, Mapping[str, Loosens]] = {
    "checks": {
        "paths": _matches_less,
        "timeout": _raised,  # running out of time is a failure
        "known_failures": _gained,
        "fix": _is_set,  # it may rewrite anything before the checks see it
        "reruns": _raised,
        "focus": _never,  # a focused run is never a pass
        "needs": _is_set,
        "coverage": _measures_less,
        "ci_only": _raised,
        "exclusive": _never,
    },
    "setup": {"inputs": _matches_less, "timeout": _raised},
    "loop": {
        "max_blocks": _lowered,
        "fresh_after": _never,
        "jobs": _never,
        "ask_first": _lowered,
        "block_on": _lost,
        "ignore": _matches_more,
    },
    "review": {
        "criteria": _lost,
        "timeout": _lowered,  # a review that runs out of time blocks no stop
        "ignore": _matches_more,
        "refute": _raised,
        "max_rounds": _lowered,
        "criteria_files": _lost,
        "prove": _lowered,
        "prove_steps": _lowered,
        "prove_timeout": _lowered,
    },
    "rules": {"when": _matches_less, "require": _lost_or_reordered, "forbid": _lost},
}


def compare(old: PolicyValues, new: PolicyValues) -> list[PolicyChange]:
    found = [
        *_named_tables("checks", old["checks"], new["checks"]),
        *_named_tables("rules", old["rules"], new["rules"]),
    ]
    for table in ("review", "loop", "setup"):
        found += _table(table, old[table], new[table])
    if old["requires"] != new["requires"]:
        words = f"`requires` {_difference(old['requires'], new['requires'])}."
        found.append(PolicyChange("requires", words, may_loosen=False))
    return found


def renames(old: PolicyValues, new: PolicyValues) -> dict[str, str]:
    """By its new name, the old name of each check or rule of which nothing else changed."""
    found: dict[str, str] = {}
    for name in (name for name in new if name not in old):
        gone = (each for each in old if each not in new and each not in found.values())
        if former := next((each for each in gone if old[each] == new[name]), None):
            found[name] = former
    return found


def _named_tables(kind: str, old: PolicyValues, new: PolicyValues) -> Iterator[PolicyChange]:
    renamed = renames(old, new)
    for name in {**old, **new}:
        table = f"{kind}.{name}"
        if name in renamed:
            words = f"{_title(f'{kind}.{renamed[name]}')} is renamed to {_title(table)}."
            yield PolicyChange(table, words, may_loosen=False)
        elif name not in renamed.values():
            yield from _table(table, old.get(name), new.get(name))


def _table(
    table: str, old: PolicyValues | None, new: PolicyValues | None
) -> Iterator[PolicyChange]:
    kind = table.partition(".")[0]
    if old and new:
        for key in (key for key in new if old[key] != new[key]):
            words = f"In {_title(table)}, `{key}` {_difference(old[key], new[key])}."
            loosens = LOOSENS[kind].get(key)
            yield PolicyChange(table, words, not loosens or loosens(old[key], new[key]))
    elif old:
        yield PolicyChange(table, f"{_title(table)} is removed.", may_loosen=True)
    elif new:
        command = f", and runs {_shown(new['run'])}" if "run" in new else ""
        yield PolicyChange(table, f"{_title(table)} is new{command}.", may_loosen=kind == "setup")


def _difference(old: object, new: object) -> str:
    if isinstance(old, dict) and isinstance(new, dict):
        old, new = ([f"{name}={value}" for name, value in each.items()] for each in (old, new))
    if isinstance(old, list) and isinstance(new, list) and set(old) != set(new):
        parts = (("gains", _only_in(new, old)), ("loses", _only_in(old, new)))
        return " and ".join(f"{verb} {items}" for verb, items in parts if items)
    return f"was {_shown(old)} and is now {_shown(new)}"


def _only_in(items: list[str], others: list[str], limit: int = 5) -> str:
    shown = [_shown(item) for item in items if item not in others]
    more = f" and {len(shown) - limit:,} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + more


def _shown(value: object) -> str:
    if value is None:
        return "not set"
    if isinstance(value, str):
        return quoted(value)
    return quoted(json.dumps(value, ensure_ascii=False).removesuffix(".0"))


def _title(table: str) -> str:
    return quoted(f"[{table}]")
