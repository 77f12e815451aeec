"""The names that a change took out of the code under test."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from loopctl.guard import roles
from loopctl.guard.change import FileChange

_WORD = re.compile(r"[A-Za-z_$][\w$]*")
_DEFINITION = re.compile(
    r"\b(?:def|class|function\*?|func(?: \([^)\n]*\))?|fn|struct|enum|trait|interface|type"
    r"|export (?:const|let|var)|pub (?:const|static)) +([A-Za-z_$][\w$]*)"
    r"|^(?:exports|\w+(?:\.prototype)?)\.(\w+) *=(?!=)"
    r"|^([A-Z][A-Z_0-9]+) *[:=]"
    r"|^ +(?:static |async |get )*(\w+)\([^()\n]*\)(?:: [^\n{]+)? \{$",
    re.MULTILINE,
)


class Removed(NamedTuple):
    vanished: set[str]  # once defined, now named in no changed code; it may have been renamed
    deleted: set[str]  # those of them that nothing took the place of


def removed_names(changes: Sequence[FileChange]) -> Removed:
    code = [change for change in changes if roles.language(change.path)]
    still_named = {word for change in code for word in _WORD.findall(_code(change.after))}
    was_named = {word for change in code for word in _WORD.findall(change.before or "")}
    sources = [
        c for c in code if not (roles.named_as_test(c.path) or roles.in_test_directory(c.path))
    ]
    vanished = {name for c in sources for name in _definitions(c.before)} - still_named
    # A rename leaves the rest of the defining line as it was.
    heirs = {
        rest
        for change in sources
        for name, rest in _definitions(change.after).items()
        if name not in was_named
    }
    renamed = {n for c in sources for n, rest in _definitions(c.before).items() if rest in heirs}
    return Removed(vanished, vanished - renamed)


def _code(source: str | None) -> str:
    return re.sub(r"(?m)^\s*(//|# |\* ).*", "", source or "")


def _definitions(source: str | None) -> dict[str, str]:
    """Each name that the product defines, with the rest of its defining line."""
    source = (source or "").partition("#[cfg(test)]\nmod ")[0]
    return {
        match[match.lastindex or 0]: source[match.end() : match.end() + 200].split("\n")[0]
        for match in _DEFINITION.finditer(source)
    }
