"""Reads any tool's settings file into one flat form."""

import re
from collections.abc import Iterator
from functools import lru_cache

from tree_sitter import Node

from loopctl.guard import roles
from loopctl.guard.languages.syntax import field, is_string, parse_file, parts, string, text, walk
from loopctl.system import documents

Key = tuple[str, ...]  # the tool, then the path to the value
Settings = dict[Key, list[str]]

# Levels that differ between the files in which one tool's settings may live.
_WRAPPERS = {"tool", "ini_options", "lint", "compilerOptions", "workspace", "overrides"}
# A setting, or an entry in one, is the same under each of its names.
_SYNONYMS = {
    "eslintConfig": "eslint",
    "c8": "nyc",
    "basedpyright": "pyright",
    "xfail_strict": "strict_xfail",
    **dict.fromkeys(("gosimple", "stylecheck"), "staticcheck"),  # since golangci-lint 2
    "formatters": "linters",
}
_SCOPES = ("module", "files", "name", "path")


@lru_cache(8)  # each file of Python tests asks for pytest's
def read_settings(path: str, source: str | None) -> Settings | None:
    """None if the file does not parse, which its own tool will report."""
    tool = "cargo" if roles.name(path) == "Cargo.toml" else roles.settings_tool(path)
    settings: Settings = {}
    try:
        for key, value in _flatten(_parse(path, source) if source else {}, ()):
            key = tuple(_plain(part) for part in key if part not in _WRAPPERS)
            key = key if not tool or key[:1] == (tool,) else (tool, *key)
            if len(key) > 1:
                settings.setdefault(key, []).extend(_SYNONYMS.get(each, each) for each in value)
    except (ValueError, RecursionError):
        return None
    return settings


def _plain(name: str) -> str:
    """`extend-select` and `select` are one list."""
    return _SYNONYMS.get(name) or re.sub(r"^extend[-_]", "", name)


def _parse(path: str, source: str) -> object:
    if path.endswith("ignore"):
        return {"ignores": re.findall(r"(?m)^ *([^#\s].*?) *$", source)}
    if not roles.language(path):
        return documents.parse(path, source)
    # Every outermost object literal, since the one that is exported cannot be told by reading.
    root = parse_file(path, source)
    if root.has_error:
        raise ValueError
    found: list[object] = []
    for node in walk(root, closed={"object"}):
        if node.type == "object":
            found.append(_literal(node))
        elif text(field(node, "function")) == "globalIgnores":
            found += [{"ignores": _literal(given)} for given in parts(field(node, "arguments"))[:1]]
    return found


def _literal(node: Node) -> object:
    if node.type == "object":
        pairs = ((field(pair, "key"), field(pair, "value")) for pair in parts(node))
        return {str(_literal(key)): _literal(value) for key, value in pairs if key and value}
    if node.type == "array":
        return [_literal(item) for item in parts(node)]
    return string(node) if is_string(node) else " ".join(text(node).split())


def _flatten(tree: object, key: Key) -> Iterator[tuple[Key, list[str]]]:
    if isinstance(tree, dict):
        for name, value in tree.items():
            # An INI file nests by its titles: [tool:pytest], [mypy-cart.*], [pylint.messages].
            steps = [str(name)] if key else re.split(r":|(?<=^mypy)-|(?<=^pylint)\.", str(name))
            yield from _flatten(value, (*key, *steps))
    elif isinstance(tree, list):
        yield key, [str(item) for item in tree if not isinstance(item, dict | list) and item != ""]
        for item in (item for item in tree if isinstance(item, dict)):
            # An override is known by what it applies to, not by its place in the list.
            scope = next((item[name] for name in _SCOPES if name in item), None)
            for name in documents.listed(scope) or [""]:
                yield from _flatten(item, (*key, str(name)) if name else key)
    else:
        yield key, re.findall(r"""(?:"[^"]*"|'[^']*'|[^,\s])+""", str(tree))
