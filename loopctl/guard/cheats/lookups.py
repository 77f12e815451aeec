"""Finds where code picks a result by matching constants: branches, arms and rows of tables."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from loopctl.guard.cheats.code import LITERAL, Code, NewLines

# What ends the condition of an `if`, where parentheses do not.
_CONDITION_ENDS = {
    "python": r":(?!=)|\n|\belse\b",
    "ruby": r"\n|;|\bthen\b",
    "go": r"\{",
    "rust": r"\{",
}
_BRANCH = re.compile(r"\b(?:if|elif|elsif|elseif)\b|(?<=\s)\?(?=\s)")
_EQUALS = re.compile(
    r"==|\bin\b|\bis\b|(?i:equal\w*|eql\?|\beq|includes?\??|contains\w*|\bhas|in_array|matches!"
    r"|starts?_?with\??|ends?_?with\??|has(?:pre|suf)fix) ?\("
)
_DIFFERS = re.compile(r"!=|\bnot\b|^[\s(]*!")
# Literals that say where to look, and not what to look for.
_INDEX = re.compile(
    rf"(?<=[\w)\]])\[{LITERAL}\]|\b(?:get\w*|hasattr|typeof|%) ?\(?[\w, ]*{LITERAL}"
)
_LEAD_IN = re.compile(
    r"(?:[\s:]|\bthen\b|\{(?=\s*(?:\n|return\b)))*+(?:(?:return|yield)\b|[$\w.]+ *=(?![=>]))? *"
)
_STATEMENT_END = r"\n|;|\belse\b|\bend\b|\bif\b"
_CONSTANTS = r"[§·\s,()\[\]-]"
_KEY = rf"-?{LITERAL}|[(\[](?=[\s(\[-]*§){_CONSTANTS}{{1,400}}[)\]]"
# A key and what joins it to its value: in a map, a `switch`, a `match`, or a list of pairs.
_ROW = re.compile(
    rf"(?:[{{,(\[\n]|\bcase|\bwhen)\s*(?P<key>{_KEY})"
    r"(?:\s*(?::(?!:)|=>|->|\bto\b|\bthen\b|=(?!=))|(?=\n))"
    rf"|(?:[\[{{,]\s*[\[({{]|\b(?:put|set|insert|entry|Add|of)\()\s*(?P<first>{_KEY}),"
)
_FALLS_THROUGH = re.compile(rf"(?:case {LITERAL}:\s*case|(?:case|when|\n) *{LITERAL} *[,|]) *$")
_DEFINED_AS = r"(?: *:[^=\n]+)? *:?=(?![=>]) *"
_BETWEEN_ROWS = 24  # characters, as in `break; case` or `); table.put(`
# Names that only wrap a constant.
_WRAPPERS = re.compile(
    r"new|list|tuple|dict|set|frozenset|array|vec|(list|set|map|array)Of|of|asList|from|into|std"
    r"|to_string|to_owned|resolve|freeze|string|int\d*|float\d*|byte|map|as|const|[A-Z][a-z]\w*"
)


class Lookup(NamedTuple):
    """Gives `answer` for input that matches all of `keys`."""

    start: int
    end: int
    keys: tuple[str, ...]
    answer: tuple[str, ...] | None  # None if it is worked out
    is_row: bool = False
    is_shared: bool = False  # other inputs get the same answer


class Lookups:
    """The lookups on the new lines of one file."""

    def __init__(self, code: Code, new: NewLines) -> None:
        self._code, self._shape, self._new = code, code.shape, new
        self._constants: dict[str, list[str]] = {}

    def branches(self) -> Iterator[Lookup]:
        for found in self._new.near(_BRANCH):
            read = self._ternary if found[0] == "?" else self._branch
            condition, answer = read(*found.span())
            whole = min(found.start(), *condition, *answer), max(*condition, *answer)
            if self._new.touch(*whole):
                alternatives = list(self._alternatives(*condition))
                for keys in filter(None, alternatives):
                    yield Lookup(*whole, keys, self.constant(*answer), False, len(alternatives) > 1)

    def tables(self) -> list[list[Lookup]]:
        """Runs of rows. The old ones are among them, since they show what a table is for."""
        tables: list[list[Lookup]] = []
        for row in self._rows():
            if tables and row.start < tables[-1][-1].end:
                continue  # a part of the answer before it
            gap = self._shape[tables[-1][-1].end : row.start] if tables else None
            if gap is not None and len("".join(gap.split())) <= _BETWEEN_ROWS:
                tables[-1].append(row)
            else:
                tables.append([row])
        return tables

    def constant(self, start: int, end: int) -> tuple[str, ...] | None:
        """The literals of an expression, if it holds nothing else."""
        unlabelled = re.sub(r"\w+ *(?::(?!:)|=(?!=))", "", self._shape[start:end])
        names = re.findall(r"[^\W\d]\w*", unlabelled)
        if not all(self._named(name) or _WRAPPERS.fullmatch(name) for name in names):
            return None
        return self._literals(start, end) or None

    def answer_at(self, start: int, stops: str = _STATEMENT_END) -> tuple[int, int]:
        """The value that the statement at `start` returns or assigns."""
        lead_in = _LEAD_IN.match(self._shape, start)
        start = lead_in.end() if lead_in else start
        return start, self._code.end_of(start, stops)

    def _branch(self, keyword: int, start: int) -> tuple[tuple[int, int], tuple[int, int]]:
        code = self._code
        if stops := _CONDITION_ENDS.get(code.language or ""):
            end = after = code.end_of(start, stops)
        else:
            start = self._shape.find("(", start, start + 20) + 1 or start
            end = code.end_of(start, "(?!)")
            after = end + 1
        line = code.line_around(keyword)[0]
        follows_answer = code.language in ("python", "ruby") and self._shape[line:keyword].strip()
        if follows_answer:
            return (start, end), self.answer_at(line)
        is_block = self._shape[after : after + 2].strip().startswith("{")
        return (start, end), self.answer_at(self._shape.find("{", after) + 1 if is_block else after)

    def _ternary(self, mark: int, start: int) -> tuple[tuple[int, int], tuple[int, int]]:
        last_word = len(self._shape[max(mark - 200, 0) : mark].rstrip()) + max(mark - 200, 0)
        line = self._code.line_around(max(last_word - 1, 0))[0]
        return (line, mark), self.answer_at(start, r":|;|\n")

    def _alternatives(self, start: int, end: int) -> Iterator[tuple[str, ...]]:
        """For each way to meet a condition, the constants that its input must equal."""
        for first, last in self._split(start, end, r"\|\||\bor\b"):
            tests = [
                (left, right)
                for left, right in self._split(first, last, r"&&|\band\b")
                if _EQUALS.search(self._shape, left, right)
                and not _DIFFERS.search(self._shape[left:right])
            ]
            keys = tuple(key for test in tests for key in self._literals(*test))
            is_one_of = len(tests) == 1 and "==" not in self._shape[first:last]
            if is_one_of and not re.search(r"(?i)equal", self._shape[first:last]):
                yield from ((key,) for key in keys)
            else:
                yield keys

    def _split(self, start: int, end: int, operator: str) -> Iterator[tuple[int, int]]:
        for found in re.compile(operator).finditer(self._shape, start, end):
            yield start, found.start()
            start = found.end()
        yield start, end

    def _rows(self) -> Iterator[Lookup]:
        for found in self._new.near(_ROW, margin=600):
            start, end = found.span("key" if found["key"] else "first")
            if found.end() == end and not found[0].startswith(("case", "when")):
                continue  # only an arm's answer may follow on the next line
            answer = self.answer_at(found.end(), f"{_STATEMENT_END}|,")
            keys = tuple(self._code.literals(start, end))
            is_shared = bool(_FALLS_THROUGH.search(self._shape, max(start - 80, 0), start))
            yield Lookup(start, answer[1], keys, self.constant(*answer), True, is_shared)

    def _literals(self, start: int, end: int) -> tuple[str, ...]:
        """Those in an expression, and those of the constants that it names."""
        found = self._code.literals(start, end)
        for index in _INDEX.finditer(self._shape, start, end):
            for literal in self._code.literals(*index.span()):
                found.remove(literal)
        for name in re.findall(r"(?<![.\w])[^\W\d]\w*", self._shape[start:end]):
            found += self._named(name)
        return tuple(found)

    def _named(self, name: str) -> list[str]:
        """The literals of the constant with this name, if it holds nothing else."""
        if not name.isupper():
            return []
        if name not in self._constants:
            found = re.search(rf"{name}{_DEFINED_AS}", self._shape)
            start = found.end() if found else 0
            end = self._code.end_of(start, r"\n|;") if found else 0
            is_constant = re.fullmatch(f"{_CONSTANTS}+", self._shape[start:end])
            self._constants[name] = self._code.literals(start, end) if is_constant else []
        return self._constants[name]
