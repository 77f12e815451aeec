"""Reads hook entries from the JSON files in which every host keeps them."""

import json
import os
import re
import zlib
from collections.abc import Iterator
from typing import Any, Literal

from loopctl.core.errors import UsageError
from loopctl.system.documents import table

PROGRAM = "loopctl-hook"
Scope = Literal["project", "local", "user"]
Json = dict[str, Any]

UNTOUCHED = " It was left as it is."

_WRAPPERS = ("mise", "nix", "conda", "pixi")  # beyond the launchers that `shell` sees through
# What an entry can run beside our program, and still be nothing but ours.
_GLUE = ("", "command", "[", "test", "cd", "echo", "printf", "grep", "exit", "true")


def parse(data: bytes, label: str, *, comments: bool = False) -> Json:
    try:
        text = data.decode("utf-8-sig").strip() or "{}"
        content = json.loads(without_comments(text) if comments else text)
    except UnicodeDecodeError:
        raise UsageError(f"{label} is not UTF-8.{UNTOUCHED}") from None
    except (ValueError, RecursionError) as error:
        rule = f"JSON allows no {'' if comments else 'comments or '}trailing commas"
        raise UsageError(f"{label} does not parse ({error}); {rule}.{UNTOUCHED}") from None
    if not isinstance(content, dict):
        raise UsageError(f"{label} should hold a JSON object.{UNTOUCHED}")
    return content


def without_comments(text: str) -> str:
    if "//" not in text and "/*" not in text:
        return text
    return re.sub(r'("(?:\\.|[^"\\])*")|//.*|/\*[\s\S]*?\*/', lambda found: found[1] or "", text)


def read(path: str, limit: int = -1) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read(limit)
    except OSError:
        return None


def lenient(data: bytes | None, *, comments: bool = False) -> Json:
    """Like the hosts, takes a file that is missing or does not parse as empty."""
    try:
        return parse(data, "", comments=comments) if data else {}
    except UsageError:
        return {}


def every(content: Json) -> Iterator[tuple[str, Json]]:
    """The hooks, each with its event, and with its group's matcher if there is one."""
    for event, groups in table(content, "hooks").items():
        for group in groups if isinstance(groups, list) else ():
            yield from ((event, hook) for hook in members(group))


def members(group: object) -> list[Json]:
    """A host that has no groups lists its hooks directly."""
    if not isinstance(group, dict) or not isinstance(hooks := group.get("hooks", [group]), list):
        return []
    matcher = {"matcher": group["matcher"]} if "matcher" in group else {}
    return [hook | matcher for hook in hooks if isinstance(hook, dict)]


def ours(content: Json) -> Iterator[tuple[str, Json]]:
    return ((event, hook) for event, hook in every(content) if is_ours(hook))


def command(hook: Json) -> str:
    return str(hook.get("command") or hook.get("bash") or "")


def is_ours(hook: Json) -> bool:
    """Whether it runs our program. To mention the name is not to run it."""
    line = command(hook)
    # Every event reads the shipped entries, so they are spared the parser.
    as_shipped = f">/dev/null; then {PROGRAM} " in line or f'"$call" | {PROGRAM} ' in line
    return as_shipped or (PROGRAM in line and PROGRAM in _programs(line))


def is_only_ours(hook: Json) -> bool:
    """Whether it does nothing else, and so can go when loopctl does."""
    return is_ours(hook) and set(_programs(command(hook))) <= {PROGRAM, *_GLUE}


def digest(content: Json, switches: Json) -> str | None:
    """A checksum and a few words. They change only with what bears on whether our hooks run."""
    found = sorted(json.dumps(entry, sort_keys=True) for entry in ours(content))
    state = f"see {', '.join(sorted(switches))}" if switches else f"{len(found)} are left"
    return f"{checksum([found, switches])} {state}" if found or switches else None


def checksum(value: object) -> str:
    return f"{zlib.crc32(json.dumps(value, sort_keys=True).encode()):08x}"


def _programs(line: str) -> Iterator[str]:
    """What a shell line starts, and ">" for each file that it writes."""
    from loopctl.shell.steps import walk

    for step in (step for step in walk(line) if not step.followed):
        is_wrapped = step.program in _WRAPPERS and PROGRAM in map(os.path.basename, step.arguments)
        yield PROGRAM if is_wrapped else step.program
        yield from [">"] if step.place.writes else []
