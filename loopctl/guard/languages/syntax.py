"""Small steps over tree-sitter's nodes. None recurses, since source can nest without limit."""

from collections.abc import Container, Iterable, Iterator

from tree_sitter import Language, Node, Parser

from loopctl.guard.languages.tokens import STRING, Tokens

_COMMENTS = {"comment", "line_comment", "block_comment", "line_continuation"}
_NUMBERS = {"integer", "float", "number", "int_literal", "integer_literal", "float_literal"}
_INTERPOLATIONS = {"interpolation", "template_substitution"}
_STRINGS = {
    *("string", "template_string", "regex", "jsx_text", "char_literal", "rune_literal"),
    *("string_literal", "raw_string_literal", "interpreted_string_literal"),
}


def parse(grammar: object, source: str) -> Node:
    return Parser(Language(grammar)).parse(source.encode(errors="replace")).root_node


def parse_script(path: str, source: str) -> Node:
    if path.endswith(("ts", "tsx")):
        import tree_sitter_typescript as typescript

        is_tsx = path.endswith("x")
        return parse(
            typescript.language_tsx() if is_tsx else typescript.language_typescript(), source
        )
    import tree_sitter_javascript

    return parse(tree_sitter_javascript.language(), source)


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def line(node: Node) -> int:
    return node.start_point[0] + 1


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type not in _COMMENTS] if node else []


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
    if node.type not in ("regex", "jsx_text"):
        content = content.lstrip("rRbBuUfFc").strip("#")
        width = 3 if content[:3] in ('"""', "'''") else 1
        content = content[width:-width].replace('\\"', '"').replace("\\'", "'")
    return " ".join(content.split()) if "\n" in content else content


def is_string(node: Node) -> bool:
    return node.type in _STRINGS


def tokens(*nodes: Node | None, without: Container[int] = ()) -> Tokens:
    found: list[str] = []
    stack = [node for node in reversed(nodes) if node]
    while stack:
        node = stack.pop()
        kind = node.type
        if kind in _COMMENTS or node.id in without:
            continue
        if kind in _STRINGS:
            content = string(node)
            if found[-1:] == ["+"] and found[-2:][0][0] == STRING:
                found.pop()
            if found and found[-1][0] == STRING:
                found[-1] += content  # a long string that was written in pieces
            else:
                found.append(STRING + content)
            stack += _interpolated(node.named_children)
        elif kind in _NUMBERS:
            found.append(text(node).lower().replace("_", ""))
        elif kind in ("is not", "not in"):
            found.append(kind)
        elif node.child_count:
            stack += reversed(node.children)
        elif word := text(node).strip():
            found.append(word)
    return tuple(found)


def _interpolated(children: Iterable[Node]) -> list[Node]:
    return [child for child in children if child.type in _INTERPOLATIONS][::-1]
