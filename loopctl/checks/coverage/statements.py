"""A file as a list of statements, and which of them a change brought.

Versions are compared statement by statement, not line by line. So an edit anywhere in a long
statement counts, while a comment, a new indentation or a move to another file does not.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from typing import NamedTuple

from tree_sitter import Node, Parser, QueryCursor

from loopctl.guard.languages.syntax import compiled, grammar

_DISTINCTIVE = 20  # characters; a shorter statement has moved only if a neighbour came along
_DEFINITION = "definition|declaration"  # in the type of a node

# `code` shows something by running. `inert` does not, and wins where both match.
# A `header` runs on import, and so is code only inside a function.
_KINDS = ("code", "header", "inert", "comment")
_PYTHON = """
[(expression_statement) (return_statement) (raise_statement) (assert_statement) (pass_statement)
 (delete_statement) (break_statement) (continue_statement) (if_statement) (elif_clause)
 (for_statement) (while_statement) (with_statement) (except_clause) (match_statement)
 (case_clause) (try_statement)] @code
[(function_definition) (class_definition) (import_statement) (import_from_statement)] @header
[(decorated_definition) (future_import_statement) (global_statement) (nonlocal_statement)
 (type_alias_statement) (else_clause) (finally_clause)] @inert
(expression_statement . [(string) (concatenated_string) (ellipsis)] .) @inert
(expression_statement (assignment !right)) @inert
(function_definition body: (block . (pass_statement) @inert .))
(class_definition body: (block . (pass_statement) @inert .))
(comment) @comment
"""
_JAVASCRIPT = """
[(expression_statement) (return_statement) (throw_statement) (lexical_declaration)
 (variable_declaration) (break_statement) (continue_statement) (if_statement) (for_statement)
 (for_in_statement) (while_statement) (do_statement) (switch_statement)] @code
(export_statement value: [(object) (array) (call_expression)]) @code
[(function_declaration) (generator_function_declaration) (class_declaration) (method_definition)
 (import_statement) (try_statement) (catch_clause) (finally_clause) (else_clause) (switch_case)
 (switch_default)] @inert
(expression_statement . (string) .) @inert
(_ (variable_declarator value: [(arrow_function body: (statement_block)) (function_expression)]))
  @inert
(expression_statement
  (assignment_expression right: [(arrow_function body: (statement_block)) (function_expression)]))
  @inert
((_ (variable_declarator value: (call_expression function: (identifier) @_name))) @inert
  (#eq? @_name "require"))
(comment) @comment
"""
_QUERIES = {
    "py": _PYTHON,
    **dict.fromkeys(("js", "mjs", "cjs", "jsx"), _JAVASCRIPT),
    **dict.fromkeys(("ts", "mts", "cts", "tsx"), f"{_JAVASCRIPT} (ambient_declaration (_) @inert)"),
}
# In any other language a line is a statement, and a coverage file says which are executable.
_COMMENT = r"//|/\*|\*(\s|/|$)|#(\s|$)|--\s"
_INERT_LINE = (
    r"(?:(?:pub(?:\(\w+\))?|async|unsafe|static|abstract|final|override|suspend|open)\s+)*"
    r"(?:func|fn|fun|def|function|class|module|impl|import|use|using|require(?:_relative|_once)?"
    r"|package|namespace|public|private|protected)\s"
    r"|\W*(?:else|end|try|do|begin)?\W*$"
)


class Statement(NamedTuple):
    text: str  # without comments, spaces or the statements inside it
    lines: tuple[int, ...]  # those that hold its own words
    executable: bool
    last: int  # the last line of all that it holds
    opens: int = 0  # the first line of the statement that holds it


def parse(path: str, source: bytes) -> list[Statement] | None:
    """In the order in which they start. None for a file with a syntax error."""
    if (extension := path.rpartition(".")[2]) not in _QUERIES:
        return list(_by_line(source.decode("utf-8-sig", errors="replace")))
    root = Parser(grammar(path)).parse(source).root_node
    if root.has_error:
        return None
    found = QueryCursor(compiled(grammar(path), _QUERIES[extension])).captures(root)
    kinds = {node: kind for kind in _KINDS for node in found.get(kind, ())}
    return list(_by_node(source, kinds))


def _by_line(text: str) -> Iterator[Statement]:
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line and not re.match(_COMMENT, line):
            executable = not re.match(_INERT_LINE, line)
            yield Statement("".join(line.split()), (number,), executable, number)


def _by_node(source: bytes, kinds: Mapping[Node, str]) -> Iterator[Statement]:
    nodes = sorted(kinds, key=lambda node: (node.start_byte, -node.end_byte))
    inside: dict[Node, list[Node]] = {node: [] for node in nodes}
    around: dict[Node, list[Node]] = {}  # outermost first
    holders: list[Node] = []
    for node in nodes:
        around[node] = holders = [each for each in holders if each.end_byte > node.start_byte]
        if holders:
            inside[holders[-1]].append(node)
        holders = [*holders, node]
    for node in nodes:
        if kinds[node] != "comment":
            text, lines = _own_text(source, node, inside[node])
            executable = bool(lines) and _shows_something(node, kinds[node], around[node])
            opens = around[node][-1].start_point[0] + 1 if around[node] else 0
            yield Statement(text, lines, executable, node.end_point[0] + 1, opens)


def _shows_something(node: Node, kind: str, around: Sequence[Node]) -> bool:
    if kind == "header":
        return any(each.type == "function_definition" for each in around)
    # In `def f(): return 1` the line runs on import.
    row = node.start_point[0]
    on_its_line = takewhile(lambda each: each.start_point[0] == row, reversed(around))
    return kind == "code" and not any(re.search(_DEFINITION, each.type) for each in on_its_line)


def _own_text(source: bytes, node: Node, inside: Sequence[Node]) -> tuple[str, tuple[int, ...]]:
    if not inside and node.start_point[0] == node.end_point[0]:  # most are this simple
        text = b"".join(source[node.start_byte : node.end_byte].split())
        return text.decode(errors="replace"), (node.start_point[0] + 1,)
    starts = [(node.start_byte, node.start_point[0])]
    starts += [(inner.end_byte, inner.end_point[0]) for inner in inside]
    ends = [*(inner.start_byte for inner in inside), node.end_byte]
    text, lines = b"", set()
    for (start, row), end in zip(starts, ends, strict=True):
        piece = source[start:end]
        text += b"".join(piece.split())
        lines |= {
            n for n, line in enumerate(piece.split(b"\n"), row + 1) if line.strip(b" \t\r{};")
        }
    return text.decode(errors="replace"), tuple(sorted(lines))


def written(
    old: Mapping[str, Sequence[Statement]], new: Mapping[str, Sequence[Statement]]
) -> dict[str, set[int]]:
    """For each path in `new`, the positions of the statements that were neither kept nor moved."""
    removed: Counter[str] = Counter()
    added: dict[str, set[int]] = {}
    for path in {*old, *new}:
        before, after = ([each.text for each in side.get(path, ())] for side in (old, new))
        added[path] = set()
        # Ignoring frequent items misaligns a little, and keeps a huge file from taking hours.
        matcher = SequenceMatcher(None, before, after, autojunk=len(after) > 5000)
        for tag, start, end, new_start, new_end in matcher.get_opcodes():
            if tag != "equal":
                removed.update(before[start:end])
                added[path].update(range(new_start, new_end))
    return {path: added[path] - _moved(new[path], added[path], removed) for path in sorted(new)}


def _moved(statements: Sequence[Statement], added: set[int], removed: Counter[str]) -> set[int]:
    """Takes each statement that it finds out of `removed`, as a second copy is new code."""
    familiar = {at for at in added if removed[statements[at].text]}
    moved = set()
    for at in sorted(familiar):
        text = statements[at].text
        if removed[text] and (len(text) >= _DISTINCTIVE or familiar & {at - 1, at + 1}):
            removed[text] -= 1
            moved.add(at)
    return moved
