"""Reads any tool's settings file into one flat form."""

import configparser
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from loopctl.guard import roles

if TYPE_CHECKING:
    from tree_sitter import Node

Key = tuple[str, ...]  # the tool, then the path to the value
Value = str | list[str]
Settings = dict[Key, Value]

_TOOLS = {"eslintConfig": "eslint", "c8": "nyc", "basedpyright": "pyright"}
# Levels that differ between the files in which one tool's settings may live.
_WRAPPERS = {"tool", "ini_options", "lint", "compilerOptions", "workspace"}
_SCOPES = ("module", "files", "name", "path")


def read_settings(path: str, source: str) -> Settings | None:
    """None if the file does not parse, which its own tool will report."""
    try:
        tree = _parse(path, source)
        tool = "cargo" if roles.name(path) == "Cargo.toml" else roles.settings_tool(path)
        settings: Settings = {}
        for key, value in _flatten(tree, ()):
            key = tuple(part for part in key if part not in _WRAPPERS)
            key = key if not tool or key[:1] == (tool,) else (tool, *key)
            if len(key) > 1:
                key = (_TOOLS.get(key[0], key[0]), *key[1:])
                known = settings.get(key)
                both = isinstance(known, list) and isinstance(value, list)
                settings[key] = [*entries(known), *value] if both else value
    except (ValueError, configparser.Error, RecursionError):
        return None
    return settings


def entries(value: Value | None) -> list[str]:
    if isinstance(value, str):
        return [entry for entry in re.split(r"[,\s]+", value) if entry]
    return value or []


def _parse(path: str, source: str) -> object:
    name = roles.name(path)
    if name.endswith("ignore"):
        lines = map(str.strip, source.splitlines())
        return {"ignores": [line for line in lines if line and not line.startswith("#")]}
    if name.endswith(".toml") or name == "config":
        import tomllib

        return tomllib.loads(source)
    if name.endswith((".ini", ".cfg", "coveragerc", "flake8", "pylintrc")):
        return _ini(source)
    if roles.language(path):
        return _script(path, source)
    if name.endswith((".json", ".jsonc")) or source.lstrip().startswith(("{", "/")):
        import json

        try:
            return json.loads(source)
        except ValueError:  # comments and trailing commas are usual in tsconfig.json
            return _script("settings.js", f"({source}\n)")
    import yaml

    try:
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(source)):
            return yaml.safe_load(re.sub(r"(?<=\s)\*\w+", "{}", source))  # aliases can multiply
        return yaml.safe_load(source)
    except yaml.YAMLError as error:
        raise ValueError from error


def _ini(source: str) -> object:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(source)
    sections = []
    for title in parser.sections():
        tree: object = dict(parser[title])
        for part in reversed(re.split(r":|(?<=^mypy)-|(?<=^pylint)\.", title)):
            tree = {part: tree}
        sections.append(tree)
    return sections


def _script(path: str, source: str) -> object:
    """Every outermost object literal, since the one that is exported cannot be told by reading."""
    from loopctl.guard.languages import syntax

    root = syntax.parse_file(path, source)
    if root.has_error:
        raise ValueError
    found: list[object] = []
    for node in syntax.walk(root, closed={"object"}):
        if node.type == "object":
            found.append(_literal(node))
        elif syntax.text(syntax.field(node, "function")) == "globalIgnores":
            given = syntax.parts(syntax.field(node, "arguments"))
            found += [{"ignores": _literal(patterns)} for patterns in given[:1]]
    return found


def _literal(node: "Node") -> object:
    from loopctl.guard.languages.syntax import field, is_string, parts, string, text

    if node.type == "object":
        pairs = ((field(pair, "key"), field(pair, "value")) for pair in parts(node))
        return {str(_literal(key)): _literal(value) for key, value in pairs if key and value}
    if node.type == "array":
        return [_literal(item) for item in parts(node)]
    return string(node) if is_string(node) else " ".join(text(node).split())


def _flatten(tree: object, key: Key) -> Iterator[tuple[Key, Value]]:
    if isinstance(tree, dict):
        for name, value in tree.items():
            yield from _flatten(value, (*key, str(name)))
    elif isinstance(tree, list):
        if key:
            yield key, [_scalar(item) for item in tree if not isinstance(item, dict | list)]
        for item in tree:
            if isinstance(item, dict):
                # An override is known by what it applies to, not by its place in the list.
                scope = next((item[name] for name in _SCOPES if name in item), None)
                names = scope if isinstance(scope, list) else [scope]
                for name in names:
                    yield from _flatten(item, (*key, str(name)) if name else key)
    else:
        yield key, _scalar(tree)


def _scalar(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
