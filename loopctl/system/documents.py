"""Reads the text of other tools' settings: TOML, INI, JSON with comments, and YAML."""

import re
from typing import Any, Literal

Syntax = Literal["toml", "ini", "json", "yaml"]

_INI_NAMES = (".ini", ".cfg", "coveragerc", "flake8", "pylintrc")
# A string, which stays, or else a comment or a comma that nothing follows.
_COMMENT = r"//[^\n]*+|/\*.*?\*/"
_NOT_JSON = rf'("(?:\\.|[^"\\])*")|{_COMMENT}|,(?=(?>\s|{_COMMENT})*+[\]}}])'


def parse(path: str, text: str, syntax: Syntax | None = None) -> object:
    """Raises ValueError if it does not parse. An INI file is a table of sections, of strings."""
    text = text.removeprefix("\ufeff")
    parsers = {"toml": _toml, "ini": _ini, "json": _json, "yaml": _yaml}
    try:
        return parsers[syntax or _syntax(path, text)](text)
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error


def load(path: str, text: str | None, syntax: Syntax | None = None) -> object:
    """None if the file is missing or does not parse."""
    try:
        return None if text is None else parse(path, text, syntax)
    except ValueError:
        return None


def table(document: object, *keys: str) -> dict[str, Any]:
    """The mapping under `keys`, or an empty one if anything else is there."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return {str(k): v for k, v in document.items()} if isinstance(document, dict) else {}


def listed(value: object) -> list[Any]:
    """Many settings take one value or a list of them."""
    return value if isinstance(value, list) else [] if value is None else [value]


def _syntax(path: str, text: str) -> Syntax:
    if path.endswith(".toml"):
        return "toml"
    if path.endswith(_INI_NAMES):
        return "ini"
    if path.endswith((".yml", ".yaml")):
        return "yaml"
    # A file such as .eslintrc may hold either.
    is_json = path.endswith((".json", ".jsonc")) or text.lstrip().startswith(("{", "/"))
    return "json" if is_json else "yaml"


def _toml(text: str) -> object:
    import tomllib

    return tomllib.loads(text)


def _ini(text: str) -> object:
    import configparser

    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(error) from error
    return {title: dict(parser[title]) for title in parser.sections()}


def _json(text: str) -> object:
    import json

    return json.loads(re.sub(_NOT_JSON, r"\1", text, flags=re.DOTALL))


def _yaml(text: str) -> object:
    import yaml

    class Loader(yaml.SafeLoader):
        """Reads `on` and `off` as words, and the value under a tag such as `!reference`."""

    def word(loader: yaml.SafeLoader, node: Any) -> object:
        return {"true": True, "false": False}.get(node.value.lower(), node.value)

    def untagged(loader: yaml.SafeLoader, tag: str, node: Any) -> object:
        return loader.construct_sequence(node) if isinstance(node, yaml.SequenceNode) else None

    Loader.add_constructor("tag:yaml.org,2002:bool", word)
    Loader.add_multi_constructor("!", untagged)
    try:
        return [None, *yaml.load_all(text, Loader)][-1]  # GitLab allows a header before it
    except yaml.YAMLError as error:
        raise ValueError(error) from error
