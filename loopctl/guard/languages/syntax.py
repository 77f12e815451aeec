"""Small steps over tree-sitter's nodes. None recurses, since source can nest without limit."""

import importlib
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from functools import cache

from tree_sitter import Language, Node, Parser, Query, QueryCursor

from loopctl.guard import roles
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
    """Loaded on first use, so a language costs nothing until one of its files must be read."""
    extension = path.rpartition(".")[2]
    grammars = roles.LANGUAGES[roles.EXTENSIONS[extension]].grammars
    return _load(next(name for ends, name in grammars.items() if extension in ends.split()))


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


def search(root: Node, pattern: str) -> Iterator[tuple[re.Match[str], Node]]:
    """The matches that start outside comments and strings, each with the node that holds it."""
    # In Latin-1 each character is one byte, as a node's offsets are.
    for match in re.finditer(pattern, (root.text or b"").decode("latin-1")):
        end = root.start_byte + match.end()
        start = end - len(match[0].lstrip())
        node = root.named_descendant_for_byte_range(start, end) or root
        first = root.named_descendant_for_byte_range(start, start + 1) or root
        around = (each for each in (first, first.parent) if each and each.start_byte < start)
        if not any(is_comment(each) or is_string(each) for each in around):
            yield match, node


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


class Captures:
    """Each marked node's roles and parts, gathered from all the patterns that fit it."""

    def __init__(
        self, grammar: Language, query: str, roles: Container[str], roots: Iterable[Node | None]
    ) -> None:
        self._by_node: dict[int, dict[str, list[Node]]] = {}
        self._by_role: dict[str, list[Node]] = defaultdict(list)
        for root in filter(None, roots):
            for _, match in QueryCursor(_compiled(grammar, query)).matches(root):
                parts = {name: nodes for name, nodes in match.items() if name not in roles}
                for role in match.keys() - parts.keys():
                    self._file(role, {role: match[role], **parts})

    def all(self, *roles: str) -> list[Node]:
        """The nodes in these roles, in source order."""
        found = (node for role in roles for node in self._by_role[role])
        return sorted(found, key=lambda node: node.start_byte)

    def of(self, node: Node) -> dict[str, list[Node]]:
        return self._by_node.get(node.id, {})

    def part(self, node: Node, name: str) -> Node | None:
        return self.of(node).get(name, [None])[0]

    def _file(self, role: str, match: dict[str, list[Node]]) -> None:
        node = match[role][0]
        if is_comment(node) and role != "lead":  # a wildcard fits comments too
            return
        known = self._by_node.setdefault(node.id, {})
        if role not in known:
            self._by_role[role].append(node)
        for name, nodes in match.items():
            parts = known.setdefault(name, [])
            parts += [part for part in nodes if part not in parts]


@cache
def _compiled(grammar: Language, query: str) -> Query:
    return Query(grammar, query)
