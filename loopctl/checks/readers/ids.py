"""A failure's id: what stays the same from run to run, and is no other failure's."""

import re
from collections.abc import Iterable, Sequence
from itertools import combinations

from loopctl.core.evidence import without_row

_ADDRESS = r"\b0x[0-9a-fA-F]{6,}"
_TEMPORARY = r"(?<![\w.])(?:/private)?(?:/tmp|/var/tmp|/var/folders)/[^\s'\"`:,)]+"


def without_addresses(text: str) -> str:
    """`text` without the memory addresses and temporary paths that vary between runs."""
    return re.sub(_TEMPORARY, "<tmp>", re.sub(_ADDRESS, "0x…", text))


def stable(text: str) -> str:
    """Also without line numbers. Not for a test's title, where they may be all that differs."""
    text = re.sub(r"\b(lines?|column) \d+", r"\1 N", without_addresses(text))
    text = re.sub(r"(\.[A-Za-z]{1,6})(?::\d+(?::\d+)?|\(\d+,\d+\))", r"\1", text)
    return " ".join(text.split())


def masked(texts: list[str]) -> list[str]:
    """Without their secrets. A run with no failure does not load the scanner."""
    if not texts:
        return []
    from loopctl.system.secrets import mask_each

    return mask_each(texts)


def nested(names: Iterable[str]) -> str:
    """Suites and a title as one id. A title that holds the separator does not pass for a suite."""
    return " > ".join(re.sub(r"(?<!\S)(\\*>)(?!\S)", r"\\\1", name) for name in names)


def numbered(ids: list[str]) -> list[str]:
    """Number the namesakes from 2, past any number that a title has of its own."""
    taken = set(ids)
    last: dict[str, int] = {}
    found = []
    for id in ids:
        number = last.get(id, 0) + 1
        while number > 1 and f"{id} #{number}" in taken:
            number += 1
        last[id] = number
        found.append(f"{id} #{number}" if number > 1 else id)
    return found


def migrate(known: Iterable[str], ids: Sequence[str], tool: str | None = None) -> set[str]:
    """Stored waivers, as this run spells them. Earlier releases wrote some ids less exactly.

    Such a waiver goes to a failure only if it can mean no other, so it never hides two.
    """
    waivers = set(known)
    if ids and (stale := waivers.difference(ids)):
        waivers.update(masked(list(stale)))
        meanings: dict[str, list[str]] = {}
        for id in ids:
            for spelling in _earlier_spellings(id, tool) & stale:
                meanings.setdefault(spelling, []).append(id)
        waivers.update(meant[0] for meant in meanings.values() if len(meant) == 1)
    return waivers


def _earlier_spellings(id: str, tool: str | None) -> set[str]:
    if tool == "junit":  # without its suites, and the method of a row
        *outer, name = id.split("::")
        return {"::".join((*kept, name)) for n in range(3) for kept in combinations(outer, n)}
    test, _, row = id.partition(" ")
    return {
        without_row(id),
        f"./{id}",  # Jest
        re.sub(r" \[ .+ \]$| \(--\w+ \S+\)$", "", id),  # a row of Vitest's, Cargo's binary
        id.replace(" \\> ", " > "),  # node:test
        f"{test} {stable(row)}" if row.startswith(("[", "(")) else id,  # unittest
    }
