"""What the detectors share."""

import re
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from loopctl.checks.detect.legacy import read_text

KINDS = ("format", "lint", "types", "tests")  # cheapest first

_UNFIT = re.compile(
    r"--(?:fix|write|apply|update-?[Ss]napshots?|update|watch|watchAll|ui)(?![\w-]|=false)"
    r"|\b(?:tsc|prettier|gofmt|goimports|vitest|mocha)\b[^&;|]* -[lw]*w[lw]*\b"
    r"|\b(?:jest|vitest)\b[^&;|]* -u\b|\bvitest (?:watch|dev)\b|\b(?:nodemon|cypress open|go fmt)\b"
    r"|\b(?:black|isort|ruff format|cargo fmt)\b(?![^&;|\n]*--(?:check|diff))"
)


class Found(NamedTuple):
    source: str  # tells two checks of one kind apart
    kind: str
    run: str
    may_read_prose: bool = False
    focus: str | None = None  # where `run` alone does not show it


def is_unfit(script: str) -> bool:
    """A check must end by itself and leave the files alone."""
    return bool(_UNFIT.search(script))


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError:
        return {}


def table(document: dict[str, Any], *keys: str) -> dict[str, Any]:
    """The table under `keys`, or an empty one if anything else is there."""
    for key in keys:
        value = document.get(key)
        document = value if isinstance(value, dict) else {}
    return document
