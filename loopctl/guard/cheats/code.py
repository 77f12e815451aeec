"""Source in any language as its shape and its literals, read without a parser.

Every stop with a source edit comes through here, so it needs only the standard library.
"""

import re
import sys
from bisect import bisect_left
from collections.abc import Container, Iterator
from functools import cache

from loopctl.guard import roles
from loopctl.guard.languages.tokens import STRING

LITERAL = "§·*"  # how a literal looks in a shape
_OPEN, _CLOSE = "([{", ")]}"

_HASH, _SLASHES = r"#[^\n]*", r"//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)"
_COMMENTS = {"python": _HASH, "ruby": _HASH, "php": rf"#(?!\[)[^\n]*|{_SLASHES}"}
_DOUBLE = r'"""(?s:.*?)"""|"(?:\\.|[^"\\\n])*+"'
_SINGLE = r"'''(?s:.*?)'''|'(?:\\.|[^'\\\n])*+'"
_BACKTICK = r"`[^`]*+`"
_STRINGS = {
    "go": f"{_DOUBLE}|{_SINGLE}|{_BACKTICK}",
    "javascript": f"{_DOUBLE}|{_SINGLE}|{_BACKTICK}",
    "rust": r"""#"(?s:.*?)"#|"(?s:\\.|[^"\\])*+"|'\\?.'""",  # a lone quote starts a lifetime
}
_NUMBER = r"(?<![\w$])\d\w*(?:\.\d\w*)?"
_KEYWORD = r"\b(?:[Tt]rue|[Ff]alse|None|nil|null|nullptr|undefined)\b"
_DECIMAL = re.compile(r"-?(\d[\d_]*(?:\.\d+)?)(?:[lLfFdDmMnuU]{1,3}|_?[iuf]\d+|_?[iu]size)?")
_LONGEST = 4000  # characters in one expression


class Code:
    """One file. Its `shape` has the same offsets, with comments blanked and literals masked."""

    def __init__(self, path: str, text: str) -> None:
        self.path, self.text, self.language = path, text, roles.language(path)
        self._starts: list[int] = []
        self._values: list[str] = []
        self.shape = _lexer(self.language).sub(self._mask, text.replace("§", "?").replace("·", "?"))

    def _mask(self, found: re.Match[str]) -> str:
        if found["comment"]:
            return re.sub(r"[^\n]", " ", found[0])
        self._starts.append(found.start())
        self._values.append(_string(found["string"]) if found["string"] else _number(found[0]))
        return "§".ljust(len(found[0]), "·")

    def literals(self, start: int = 0, end: int | None = None) -> list[str]:
        last = None if end is None else bisect_left(self._starts, end)
        return self._values[bisect_left(self._starts, start) : last]

    def find(self, pattern: str, start: int = 0, end: int = sys.maxsize) -> Iterator[re.Match[str]]:
        """The matches in the text that start outside comments and strings."""
        for found in re.compile(pattern).finditer(self.text, start, end):
            masked = self.shape[found.start()]
            if masked != "·" and (masked != " " or found[0][0] == " "):
                yield found

    def end_of(self, start: int, stops: str) -> int:
        """Where an expression ends: at `stops` outside its brackets, or as an outer one closes."""
        depth = 0
        for found in _scanner(stops).finditer(self.shape, start, start + _LONGEST):
            if not depth and (found["stop"] is not None or found[0] in _CLOSE):
                return found.start()
            depth += (found[0][0] in _OPEN) - (found[0][0] in _CLOSE)
        return min(start + _LONGEST, len(self.shape))

    def line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def line_around(self, offset: int) -> tuple[int, int]:
        end = self.shape.find("\n", offset)
        return self.shape.rfind("\n", 0, offset) + 1, len(self.shape) if end < 0 else end


class NewLines:
    """The lines that no changed file had before. A long file is searched only near them."""

    def __init__(self, code: Code, old_lines: Container[str]) -> None:
        self._code = code
        self._spans: list[tuple[int, int]] = []
        start = 0
        for line in code.text.split("\n"):
            if line.strip() not in old_lines:
                self._spans.append((start, start + len(line)))
            start += len(line) + 1

    def touch(self, start: int, end: int) -> bool:
        index = bisect_left(self._spans, start, key=lambda span: span[1])
        return index < len(self._spans) and self._spans[index][0] <= end

    def surroundings(self, margin: int = 0) -> list[tuple[int, int]]:
        """Runs of whole lines, which reach this many characters beyond the new ones."""
        runs: list[tuple[int, int]] = []
        for first, last in self._spans:
            start = self._code.text.rfind("\n", 0, max(first - margin, 0))
            if runs and start <= runs[-1][1]:
                start = runs.pop()[0]
            runs.append((max(start, 0), self._code.line_around(last + margin)[1]))
        return runs

    def near(self, pattern: re.Pattern[str], margin: int = 300) -> Iterator[re.Match[str]]:
        """The matches in the file's shape."""
        for run in self.surroundings(margin):
            yield from pattern.finditer(self._code.shape, *run)


def is_string(value: str) -> bool:
    return value.startswith(STRING)


def is_number(value: str) -> bool:
    return value[0].isdigit()


@cache
def _lexer(language: str | None) -> re.Pattern[str]:
    comment = _COMMENTS.get(language or "", _SLASHES)
    string = _STRINGS.get(language or "", f"{_DOUBLE}|{_SINGLE}")
    prefix = r"(?:\b[rRbBuUL]{1,2})?"
    return re.compile(rf"(?P<comment>{comment})|{prefix}(?P<string>{string})|{_NUMBER}|{_KEYWORD}")


@cache
def _scanner(stops: str) -> re.Pattern[str]:
    return re.compile(rf"(?P<stop>{stops})|[(\[{{)\]}}]")


def _string(quoted: str) -> str:
    """The same whatever its quotes. A number in quotes is that number."""
    quoted = quoted.strip("#")
    width = 3 if len(quoted) >= 6 and quoted[:3] in ('"""', "'''") else 1
    content = re.sub(r"\\(['\"])", r"\1", quoted[width:-width])
    return _number(content) if _DECIMAL.fullmatch(content) else STRING + content


def _number(written: str) -> str:
    """Without sign, separators, suffix or trailing zeros."""
    if not (found := _DECIMAL.fullmatch(written)):
        return written.lower()
    digits = found[1].replace("_", "")
    return digits.rstrip("0").rstrip(".") if "." in digits else digits
