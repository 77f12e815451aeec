"""Runs a pack's query, and files what it captures under the nodes that it marks."""

from collections import defaultdict
from collections.abc import Container, Iterable
from functools import cache

from tree_sitter import Language, Node, Query, QueryCursor

from loopctl.guard.languages import syntax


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
        if syntax.is_comment(node) and role != "lead":  # a wildcard fits comments too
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
