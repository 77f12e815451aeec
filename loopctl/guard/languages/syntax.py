"""Small steps over tree-sitter's nodes. None recurses, since source can nest without limit."""

import importlib
import re
from collections.abc import Container, Iterator
from functools import cache

from tree_sitter import Language, Node, Parser

from loopctl.guard.language_table import GRAMMARS
from loopctl.guard.languages.tokens import STRING, Tokens

# Grammars name their smallest nodes much alike, so one pattern for each kind serves them all.
_KINDS = {
    "comment": r"(\w+_)?comment|line_continuation",
    "string": r"(?!concatenated)(\w+_)?(string|char|character|rune)(_literal|_expression)?",
    "text": r"regex|jsx_text|heredoc_content|heredoc|nowdoc|simple_symbol",  # has no quotes
    "number": r"integer|float|number|\w*(int|integer|float|floating_point|number|real)_literal",
    "name": r"variable_name|instance_variable|heredoc_beginning|is not|not in",  # with a sigil
    "insert": r"(string_)?interpolation|template_substitution|variable_name|member_\w+_expression",
}


def grammar(path: str) -> Language:
    """Loaded on first use, so a language costs nothing until one of its test files changes."""
    return _load(GRAMMARS[path.rpartition(".")[2]])


@cache
def _load(name: str) -> Language:
    module, _, function = name.partition(".")
    package = importlib.import_module(f"tree_sitter_{module}")
    return Language(getattr(package, function or "language")())


def parse_file(path: str, source: str) -> Node:
    return Parser(grammar(path)).parse(source.encode(errors="replace")).root_node


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def line(node: Node) -> int:
    return node.start_point[0] + 1


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if not is_comment(child)] if node else []


def walk(root: Node, closed: Container[str] = ()) -> Iterator[Node]:
    """Named nodes in source order, without entering those of a `closed` type."""
    stack = [root]
    while stack:
        node = stack.pop()
        yield node
        if node is root or node.type not in closed:
            stack += reversed(node.named_children)


def string(node: Node) -> str:
    """A string's content, the same whatever its quotes and indentation."""
    content = text(node)
    if _is(node.type, "string") and (opening := re.match(r"[\w@$#]*(\"\"\"|'''|[\"'`])", content)):
        content = content[opening.end() :].rstrip("#").removesuffix(opening[1])
        content = content.replace('\\"', '"').replace("\\'", "'")
    return " ".join(content.split()) if "\n" in content else content


def is_string(node: Node) -> bool:
    return _kind(node.type) in ("string", "text") and node.is_named


def is_comment(node: Node) -> bool:
    return _kind(node.type) == "comment"


def tokens(*nodes: Node | None, without: Container[int] = ()) -> Tokens:
    found: list[str] = []
    stack = [node for node in reversed(nodes) if node]
    while stack:
        node = stack.pop()
        kind = _kind(node.type)
        if kind == "comment" or node.id in without:
            continue
        if kind and is_string(node):
            _add_string(found, string(node))
            stack += (child for child in reversed(node.children) if _is(child.type, "insert"))
        elif node.child_count and kind not in ("number", "name"):
            stack += reversed(node.children)
        elif word := _word(node, kind):
            found.append(word)
    return tuple(found)


def _word(node: Node, kind: str) -> str:
    word = text(node).strip()
    if kind == "number":
        return word.lower().replace("_", "")
    return " ".join(word.split()).lstrip("@<~-").strip("'\"") if kind == "name" else word


def _add_string(found: list[str], content: str) -> None:
    """A long string is the same when it is written in pieces."""
    if len(found) > 1 and found[-1] in ("+", ".") and found[-2][0] == STRING:
        found.pop()
    if found and found[-1][0] == STRING:
        found[-1] += content
    else:
        found.append(STRING + content)


@cache
def _kind(node_type: str) -> str:
    return next((kind for kind in _KINDS if _is(node_type, kind)), "")


@cache
def _is(node_type: str, kind: str) -> bool:
    return bool(re.fullmatch(_KINDS[kind], node_type))
