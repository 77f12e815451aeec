"""Turns the rules of Kingfisher, a secret scanner, into ones that need only `re`.

Its own engine takes half a second to start, which no prompt can wait for. Only its catalogue is
read here, once for each version. Nothing of it that can reach the network is called.
"""

import re
import sys
from collections.abc import Iterator
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

MAX_REACH = 20_000

_WORDS = r"^(?:[A-Z]?[a-z]{2,}+[_.-]?)++$"
_DIALECT = {
    "(?i)": "",  # Python allows it only at the start, so it becomes a flag
    r"\z": r"\Z",
    "[[:alnum:]]": "[A-Za-z0-9]",
    # Its rules end a token as code does. In a prompt, punctuation can follow too.
    r"|[\s;]|": r"|[\s;,)<&]|\.\s|\.$|",
}


def derive(in_runs: str) -> list[dict[str, Any]]:
    """Each `secrets.SecretRule`. `in_runs` are the characters that make up a run."""
    from kingfisher_sdk import Rules

    catalogue = Rules(cache=False)
    details = [catalogue.detail(entry["id"]) for entry in catalogue.metadata()]
    # A hidden rule finds one half of a pair, which is most often the public half.
    wanted = (d for d in details if d["visible"] or "-secret" in d["id"])
    return [_rule(detail, in_runs) for detail in wanted if not detail["path"]]


def _rule(detail: dict[str, Any], in_runs: str) -> dict[str, Any]:
    pattern = _in_python(detail["detection_regex"])
    parsed = _parser.parse(pattern)
    rule = {
        "pattern": pattern,
        "group": detail.get("betterleaks_secret_group") or 0,
        "needs": sorted(_needs(parsed), key=_shortest, reverse=True),
        "run": _run(parsed, in_runs),
        "reach": min(parsed.getwidth()[1] + 1, MAX_REACH),
        "entropy": 0.0,
        "harmless": [],
    }
    for clause in _clauses(detail.get("betterleaks_filter") or {}):
        test = clause.get("left", clause)
        name, arguments = test.get("callee", {}).get("value"), test.get("arguments", ())
        if not arguments or arguments[0].get("property", {}).get("value") != "secret":
            continue
        if name == "entropy":
            rule["entropy"] = float(clause["right"]["value"])
        elif name == "tokenRatio":  # it has a tokenizer to tell words from noise, and we have none
            rule["harmless"].append(_WORDS)
        elif name in ("matchesAny", "containsAny"):
            convert = _in_python if name == "matchesAny" else re.escape
            # Most are shared by every rule, and interned strings are stored once.
            rule["harmless"] += [sys.intern(convert(n["value"])) for n in arguments[1]["nodes"]]
    return rule


def _in_python(pattern: str) -> str:
    flags = "(?i)" if "(?i)" in pattern else ""
    for theirs, ours in _DIALECT.items():
        pattern = pattern.replace(theirs, ours)
    return flags + pattern


def _clauses(condition: dict[str, Any]) -> list[dict[str, Any]]:
    """Each reason that a rule has to let a match go."""
    if condition.get("operator") != "||":
        return [condition]
    return _clauses(condition["left"]) + _clauses(condition["right"])


def _steps(parsed: Any) -> Iterator[tuple[str, Any]]:
    """The steps of a pattern that every match takes, with its groups opened."""
    for operation, argument in parsed:
        if operation.name == "SUBPATTERN":
            yield from _steps(argument[-1])
        else:
            yield operation.name, argument


def _needs(parsed: Any) -> list[list[str]]:
    """Lists of lower-case words. Any match holds one word of each list."""
    needs, literal = [], ""
    for name, argument in _steps(parsed):
        literal += chr(argument) if name == "LITERAL" else " "
        if name == "BRANCH" and all(options := [_needs(option) for option in argument[1]]):
            needs.append([word for option in options for word in max(option, key=_shortest)])
    return needs + [[word] for word in literal.lower().split()]


def _shortest(words: list[str]) -> int:
    return min(map(len, words))


def _run(parsed: Any, in_runs: str) -> int:
    """Any match holds a run that is at least this long."""
    lengths = [0]
    others = "".join(chr(code) for code in range(128) if chr(code) not in in_runs)
    for name, argument in _steps(parsed):
        if name == "BRANCH":
            lengths.append(min(_run(option, in_runs) for option in argument[1]))
        elif name.endswith("_REPEAT"):
            count, _, repeated = argument
            if repeated.getwidth() == (1, 1) and not _compiler.compile(repeated).search(others):
                lengths.append(count)
    return max(lengths)
