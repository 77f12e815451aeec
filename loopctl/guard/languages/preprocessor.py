"""Tests and assertions under an `#if`, which C, C++ and C# write alike."""

import re
from collections.abc import Iterator

from loopctl.guard.languages import syntax
from loopctl.guard.languages.model import Mark, Suite

_DIRECTIVE = re.compile(r"[ \t]*#[ \t]*(ifdef|ifndef|if|elif|else|endif)\b(.*?)(//.*|/\*.*)?$")


def mark_regions(suite: Suite) -> None:
    """Marks each test with the directives that it stands under."""
    suite.regions += _regions(syntax.text(suite.root), syntax.line(suite.root))
    for test in suite.tests:
        test.marks += tuple(mark for lines, mark in suite.regions if test.line in lines)


def _regions(source: str, first_line: int) -> Iterator[tuple[range, Mark]]:
    opened: list[Mark] = []
    for number, row in enumerate(source.split("\n"), first_line):
        if not (found := _DIRECTIVE.match(row)):
            continue
        if not found[1].startswith("if") and opened:
            mark = opened.pop()
            yield range(mark.line, number), mark
        if found[1] != "endif":
            condition = found[2].strip()
            # Each `&&` is one more way to be left out, as each `||` is in a skip's condition.
            words = re.findall(r"\w+|\|\|", condition.replace("||", " ").replace("&&", "||"))
            is_never = found[1].endswith("if") and condition in ("0", "false")
            opened.append(Mark(row.strip(), number, () if is_never else (found[1], *words)))
