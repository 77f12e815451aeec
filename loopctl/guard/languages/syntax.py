"""Small steps over tree-sitter's nodes. None recurses, since source can nest without limit."""

import importlib
import re
from collections.abc import Container, Iterable, Iterator
from functools import cache

from tree_sitter import Language, Node, Parser, Query, QueryCursor

from loopctl.guard import roles
from loopctl.guard.languages.tokens import STRING, Tokens

# Grammars name their nodes much alike, so one pattern for each kind serves them all.
_KINDS = {
    "comment": r"(\w+_)?comment|line_continuation",
    "string": r"(?!concatenated)(\w+_)?(string|char|character|rune)(_literal|_expression)?",
    "text": r"regex|jsx_text|heredoc_content|heredoc|nowdoc|simple_symbol",  # has no quotes
    "number": r"integer|float|number|\w*(int|integer|float|floating_point|number|real)_literal",
    "name": r"variable_name|instance_variable|heredoc_beginning|is not|not in",  # with a sigil
    "block": r"(statement_|colon_|do_)?block|(compound|body)_statement|statement_list|then|else"
    r"|(function|block)_body|begin|arrow_expression_clause|annotated_lambda|lambda_literal",
    "wrapper": r"expression_statement|await|(await|try)_expression|else_clause",  # adds nothing
    "branch": r"(if|unless|elsif)(_statement|_expression|_modifier)?|else_if_clause",
    "loop": r"(enhanced_)?(for\w*|while)_(statement|expression|loop)|for|while|range_clause",
    "exit": r"(return|break|continue|next)(_statement|_expression)?",
    "binding": r"assignment(_statement|_expression)?|(variable|init)_declarator|(var|const)_spec"
    r"|(short_var|let)_declaration",
    "call": r"call|(\w*call|invocation|infix)_expression|(method|macro)_invocation",
}
# The captures that mark a part of a node. Any other gives a node a role.
_PART = re.compile(r"_\w+|name|body|parameters|value|on|\w+_if|cases|inner|over|target|condition")
_INSERTED = re.compile(r"\w*interpolation|template_substitution|variable_name|member_\w+")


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


@cache
def compiled(grammar: Language, query: str) -> Query:
    return Query(grammar, query)


def parse_file(path: str, source: str) -> Node:
    return Parser(grammar(path)).parse(source.encode(errors="replace")).root_node


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def line(node: Node) -> int:
    return node.start_point[0] + 1


def field(node: Node | None, *names: str) -> Node | None:
    """The first of these that it has."""
    return next(filter(None, map(node.child_by_field_name, names)), None) if node else None


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if not is_comment(child)] if node else []


def branch(node: Node) -> tuple[Node | None, Node | None]:
    """Its condition, and what runs if that holds."""
    inner = parts(node)
    condition = field(node, "condition") or next(iter(inner[1:]), None)  # as in `a if b else c`
    others = (part for part in inner if part != condition)
    return condition, field(node, "consequence") or next(others, None)


def binding(node: Node) -> tuple[Node | None, Node | None]:
    """What is given a value, and that value if there is one."""
    unnamed = node.children[-1] if any(child.type == "=" for child in node.children) else None
    target = field(node, "left", "pattern", "name", "declarator")
    return target, field(node, "right", "value") or unnamed


def walk(root: Node, closed: Container[str] = (), without: Container[int] = ()) -> Iterator[Node]:
    """Named nodes in source order, without entering those of a `closed` type or these ids."""
    stack = [root]
    while stack:
        node = stack.pop()
        yield node
        if node is root or (node.type not in closed and node.id not in without):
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
    if kind(node) == "string" and (opening := re.match(r"[\w@$#]*(\"\"\"|'''|[\"'`])", content)):
        content = content[opening.end() :].rstrip("#").removesuffix(opening[1])
        content = content.replace('\\"', '"').replace("\\'", "'")
    return " ".join(content.split()) if "\n" in content else content


def kind(node: Node) -> str:
    return _kind(node.type)


def is_string(node: Node) -> bool:
    return kind(node) in ("string", "text") and node.is_named


def is_comment(node: Node) -> bool:
    return kind(node) == "comment"


def tokens(*nodes: Node | None, without: Container[int] = ()) -> Tokens:
    found: list[str] = []
    stack = [node for node in reversed(nodes) if node]
    while stack:
        node = stack.pop()
        sort = _kind(node.type)
        if sort == "comment" or node.id in without:
            continue
        if sort and is_string(node):
            _add_string(found, string(node))
            stack += (part for part in reversed(node.children) if _INSERTED.fullmatch(part.type))
        elif node.child_count and sort not in ("number", "name"):
            stack += reversed(node.children)
        elif word := _word(node, sort):
            found.append(word)
    return tuple(found)


def _word(node: Node, sort: str) -> str:
    word = text(node).strip()
    if sort == "number":
        return word.lower().replace("_", "")
    return " ".join(word.split()).lstrip("@<~-").strip("'\"") if sort == "name" else word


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
    return next((kind for kind, types in _KINDS.items() if re.fullmatch(types, node_type)), "")


class Captures:
    """Each marked node's roles and parts, gathered from all the patterns that fit it."""

    def __init__(self, path: str, query: str, roots: Iterable[Node]) -> None:
        self._by_node: dict[int, dict[str, list[Node]]] = {}
        for root in roots:
            for _, match in QueryCursor(compiled(grammar(path), query)).matches(root):
                parts = {name: nodes for name, nodes in match.items() if _PART.fullmatch(name)}
                for role in match.keys() - parts.keys():
                    self._file(role, {role: match[role], **parts})

    def all(self, *roles: str) -> list[Node]:
        """The nodes in these roles, in source order, each before those that it holds."""
        found = set[Node]()
        for captured in self._by_node.values():
            found.update(captured[role][0] for role in roles if role in captured)
        return sorted(found, key=lambda node: (node.start_byte, -node.descendant_count))

    def of(self, node: Node) -> dict[str, list[Node]]:
        return self._by_node.get(node.id, {})

    def part(self, node: Node, name: str) -> Node | None:
        return self.of(node).get(name, [None])[0]

    def _file(self, role: str, match: dict[str, list[Node]]) -> None:
        node = match[role][0]
        if is_comment(node) and role != "lead":  # a wildcard fits comments too
            return
        known = self._by_node.setdefault(node.id, {})
        for name, nodes in match.items():
            parts = known.setdefault(name, [])
            parts += [part for part in nodes if part not in parts]
