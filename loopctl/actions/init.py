"""The policy that `init` writes."""

import json
import re
from collections.abc import Sequence

from loopctl.checks.detect import Detected, focus_for

_HEADER = "# A turn that changes files ends only when these checks pass, or you are told why not."

_REVIEW = """\
# Once the checks pass, a fresh model call reviews the diff. Remove this table to turn that off.
[review]
criteria = []  # such as "Public functions keep their signatures.\""""


def from_commands(commands: Sequence[str]) -> list[Detected]:
    """Checks for the commands that a person gave, named after what they seem to do."""
    checks: dict[str, Detected] = {}
    for command in commands:
        kinds = {
            "tests": r"test|jest",
            "types": r"mypy|pyright|tsc|typecheck",
            "lint": r"lint|ruff|clippy|vet",
        }
        kind = next((name for name, hint in kinds.items() if re.search(hint, command)), "check")
        name = f"{kind}{len(checks) + 1}" if kind in checks else kind
        checks[name] = Detected(name, command, focus=focus_for(command))
    return list(checks.values())


def policy_text(checks: Sequence[Detected], *, review: bool) -> str:
    return "\n\n".join([_HEADER, *map(_table, checks), *([_REVIEW] if review else [])]) + "\n"


def _table(check: Detected) -> str:
    name = check.name if re.fullmatch(r"[A-Za-z0-9_-]+", check.name) else _toml(check.name)
    lines = [f"[checks.{name}]", f"run = {_toml(check.run)}"]
    if check.focus:
        lines.append(f"focus = {_toml(check.focus)}  # after a red, reruns the failing tests first")
    if check.paths:
        lines.append(f"paths = {_toml(check.paths)}  # all but prose")
    return "\n".join(lines)


def _toml(value: str | tuple[str, ...]) -> str:
    """JSON's strings and lists of them are TOML's too."""
    return json.dumps(value, ensure_ascii=False)
