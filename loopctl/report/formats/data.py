"""For programs. Nothing is cut."""

import json
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from loopctl.core.evidence import Failure, Report, without_row
from loopctl.system.secrets import mask_each
from loopctl.system.text import plain

T = TypeVar("T")

_NAMES = ("tree", "commit", "base", "path", "changed", "log", "check")  # which a mask would break


def fields(report: Report) -> dict[str, object]:
    return {
        "verdict": report.verdict,
        "tree": report.tree,
        "checks": [
            _without(result, "failures", "caveats", "measured", "unlisted")
            for result in report.results
        ],
        "failures": [
            _failure(f, result.tool) for result in report.results for f in result.failures
        ],
        "findings": report.findings,
        "flags": report.flags,
        "flags_mean": report.flags_mean,
        "caveats": report.caveats,
        "coverage": report.coverage and _without(report.coverage, "unrun"),
        "unmeasured": report.unmeasured,
        "new_tests": report.new_tests,
        "commit": report.commit or None,
        "policy_changes": report.policy_changes,
        "notes": report.notes,
        "causes": report.causes,
        "review": report.review and _without(report.review, "findings"),
    }


def masked(value: T) -> T:
    """With credentials masked in all its text. It must come before a format cuts or escapes any."""
    texts: dict[str, str] = {}
    _each_text(value, lambda text: texts.setdefault(text, plain(text)))
    masks = dict(zip(texts, mask_each(list(texts.values())), strict=True))
    return cast(T, _each_text(value, lambda t: t if masks[t] == texts[t] else masks[t]))


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if hasattr(value, "_asdict"):
        return value._replace(**_each_text(value._asdict(), change))
    if isinstance(value, Mapping):
        return {k: item if k in _NAMES else _each_text(item, change) for k, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_each_text(item, change) for item in value)
    return change(value) if isinstance(value, str) else value


def dump(value: object) -> str:
    # An Actions runner obeys `##[` anywhere in a log. The escape reads back as the same text.
    return json.dumps(_simple(value), indent=2).replace("##[", "##\\u005b") + "\n"


def _failure(failure: Failure, tool: str | None) -> dict[str, object]:
    """`id` is the test, and `waiver` is just this failure of it."""
    test = without_row(failure.id) if tool == "pytest" else failure.id
    return failure._asdict() | {"id": test, "waiver": failure.id}


def _without(record: Any, *names: str) -> dict[str, object]:
    return {key: value for key, value in record._asdict().items() if key not in names}


def _simple(value: object) -> object:
    """Named tuples become objects, and text becomes plain: strict parsers refuse a surrogate."""
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {key: _simple(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_simple(item) for item in value]
    return plain(value) if isinstance(value, str) else value
