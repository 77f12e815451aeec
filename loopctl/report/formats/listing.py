"""A file's diff as the rows of a table: numbered, coloured, and with what changed in a line."""

import html
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby, takewhile
from typing import Any, NamedTuple

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Token, is_token_subtype

MAX_LINE = 400  # characters

_CLASSES = (
    (Token.Comment, "c"), (Token.Keyword, "k"), (Token.Operator.Word, "k"), (Token.String, "s"),
    (Token.Number, "n"), (Token.Name.Builtin, "n"), (Token.Name.Attribute, "n"),
    (Token.Name.Function, "f"), (Token.Name.Class, "f"), (Token.Name.Decorator, "f"),
    (Token.Name.Tag, "f"), (Token.Generic.Heading, "f"), (Token.Generic.Subheading, "f"),
)  # fmt: skip

Span = tuple[str, str]  # a class, and text


class TableRow(NamedTuple):
    mark: str  # "+", "-", a space, or "@" where lines are left out
    old: int | None
    new: int | None
    code: Markup


def lexer_for(path: str) -> Lexer | None:
    found = find_lexer_class_for_filename(path.rpartition("/")[2])
    return found(stripnl=False) if found else None


def rows(hunk: str, lexer: Lexer | None) -> Iterator[TableRow]:
    header, *lines = hunk.removesuffix("\n").split("\n")
    old, new = (int(number) for number in re.findall(r"[-+](\d+)", header))
    marks = [line[0] for line in lines if line[0] != "\\"]
    texts = [_shortened(line[1:]) for line in lines if line[0] != "\\"]
    spans, edited = _coloured(marks, texts, lexer), _edited_parts(marks, texts)
    yield TableRow("@", None, None, escape(header))
    for index, mark in enumerate(marks):
        code = _markup(spans[index], *edited.get(index, (0, 0)))
        yield TableRow(mark, old if mark != "+" else None, new if mark != "-" else None, code)
        old, new = old + (mark != "+"), new + (mark != "-")


def _shortened(text: str) -> str:
    if len(text) <= MAX_LINE:
        return text
    return f"{text[:MAX_LINE]} … and {len(text) - MAX_LINE:,} more characters"


def _coloured(marks: Sequence[str], texts: Sequence[str], lexer: Lexer | None) -> list[list[Span]]:
    """The new side is read as one text, and so are the deleted lines."""
    spans = [[("", text)] for text in texts]
    for deleted in (False, True) if lexer else ():
        side = [index for index, mark in enumerate(marks) if (mark == "-") == deleted]
        code = "\n".join(texts[index] for index in side)
        # A hunk may begin inside a docstring, which must not turn the code after it into one.
        quotes = re.findall(r'"""(.?)', code)
        opening = '"""' if len(quotes) % 2 and not quotes[0] else ""
        lines: list[list[Span]] = [[]]
        for kind, text in lexer.get_tokens(f"{opening}\n{code}") if lexer else ():
            name = _class_of(kind)
            first, *others = text.split("\n")
            lines[-1].append((name, first))
            lines += [[(name, other)] for other in others]
        for index, line in zip(side, lines[1:], strict=False):
            if "".join(text for _, text in line) == texts[index]:  # colour must not alter the code
                spans[index] = line
    return spans


@cache
def _class_of(kind: Any) -> str:
    return next((name for family, name in _CLASSES if is_token_subtype(kind, family)), "")


def _edited_parts(marks: Sequence[str], texts: Sequence[str]) -> dict[int, tuple[int, int]]:
    """Where lines were replaced one for one, the part of each that differs."""
    parts: dict[int, tuple[int, int]] = {}
    for block in re.finditer(r"(-+)(\++)", "".join(marks)):
        if len(block[1]) != len(block[2]):
            continue
        for pair in zip(range(*block.span(1)), range(*block.span(2)), strict=True):
            old, new = (texts[index] for index in pair)
            start = _shared(old, new)
            end = _shared(old[start:][::-1], new[start:][::-1])
            if start + end > len(new) / 3:
                parts |= {index: (start, len(texts[index]) - end) for index in pair}
    return parts


def _shared(old: str, new: str) -> int:
    """The length of their common beginning."""
    return sum(takewhile(bool, map(str.__eq__, old, new)))


def _markup(spans: Sequence[Span], start: int, end: int) -> Markup:
    def part(low: int, high: int) -> str:
        pieces, at = [], 0
        for name, alike in groupby(spans, key=lambda span: span[0]):
            text = "".join(text for _, text in alike)
            if piece := html.escape(text[max(low - at, 0) : max(high - at, 0)], quote=False):
                pieces.append(f"<i class={name}>{piece}</i>" if name else piece)
            at += len(text)
        return "".join(pieces)

    if start >= end:
        return Markup(part(0, 2 * MAX_LINE))
    return Markup(f"{part(0, start)}<mark>{part(start, end)}</mark>{part(end, 2 * MAX_LINE)}")
