"""Puts caveats in order, and turns those that the policy blocks on into flags."""

from collections.abc import Collection, Iterable, Mapping
from typing import get_args

from loopctl.core.evidence import PASSED_BUT, Caveat, CaveatKind, Flag

KINDS: tuple[CaveatKind, ...] = get_args(CaveatKind)


_REMEDIES: Mapping[CaveatKind, str] = {
    "no-tests": "Make the check run its tests.",
    "masked": "Fix the failures that the command hides.",
    "cached": "Make the task runner run on the changed files.",
    "uninstalled": "Install the dependencies.",
    "ignored": "Move the file to where git does not ignore it.",
    "unguarded": "Split the file, or ask the person to accept the change.",
    "unrun": "Add a test that runs this code, or remove the code.",
    "expectation": "Restore what the test expected.",
    "hollow": "Make the test run, and assert something.",
    "asked": "The person must accept it.",
    "deferred": "The person must accept a pass without it.",
}


def sorted_out(
    caveats: Iterable[Caveat], block_on: Collection[CaveatKind], accepted: Collection[str]
) -> tuple[tuple[Caveat, ...], tuple[Flag, ...]]:
    """Those that stay caveats, gravest first, and those that become flags."""
    kept, flags = [], []
    for caveat in sorted(dict.fromkeys(caveats), key=lambda caveat: KINDS.index(caveat.kind)):
        flag = _as_flag(caveat)
        if caveat.kind in block_on and flag.key not in accepted:
            flags.append(flag)
        else:
            kept.append(caveat)
    return tuple(kept), tuple(flags)


def asked_for(flag: Flag, quote: str) -> Caveat:
    clause = flag.message[0].lower() + flag.message[1:].rstrip(".")  # a name would be in backticks
    return Caveat("asked", flag.path, flag.line, f'{clause}, as you asked ("{quote}")')


def _as_flag(caveat: Caveat) -> Flag:
    message = f"{PASSED_BUT} {caveat.message}."
    return Flag(caveat.kind, caveat.path or "", caveat.line, message, _REMEDIES[caveat.kind])
