"""Finds the function around an edit from indentation alone, so in any language."""

import re

MAX_FUNCTION_LINES = 300

# Lines that can sit at a function's own depth without starting something new.
_CONTINUES = (")", "]", "{", "}", "#", "//", "where")
_HOLDS_FUNCTIONS = (
    r"\s*([\w()]+ )*(class|impl|interface|mod|module|namespace|object|trait)[ <]|\s*describe\("
)


def around(lines: list[str], edit: range) -> range:
    """The edited lines, with the functions in which they start and end."""
    if not lines:
        return edit
    first = edit.start if edit else max(edit.start - 1, 0)
    head = _enclosing(lines, first)
    tail = head if edit.stop <= head.stop else _enclosing(lines, edit.stop - 1)
    return range(head.start, max(tail.stop, edit.stop))


def _enclosing(lines: list[str], at: int) -> range:
    """The outermost block around a line that is neither a class nor too long."""
    block, outermost = range(at, at + 1), None
    for start in range(at, max(at - MAX_FUNCTION_LINES, -1), -1):
        depth = _depth(lines[start])
        if depth is None or (outermost is not None and depth >= outermost):
            continue
        stop = _end(lines, block.stop, depth, limit=start + MAX_FUNCTION_LINES)
        if stop is None or re.match(_HOLDS_FUNCTIONS, lines[start]):
            break
        block, outermost = range(start, stop), depth
        if depth == 0:
            break
    return block


def _end(lines: list[str], start: int, depth: int, limit: int) -> int | None:
    for index in range(start, min(len(lines), limit + 1)):
        found = _depth(lines[index])
        if found is not None and found <= depth:
            return index
    return len(lines) if len(lines) <= limit else None


def _depth(line: str) -> int | None:
    """The indentation of a line that could open a block."""
    code = line.lstrip()
    return len(line) - len(code) if code and not code.startswith(_CONTINUES) else None
