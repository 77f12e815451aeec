"""The instructions that a plain `claude -p` would load, and an isolated one does not."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from loopctl.core.errors import UsageError
from loopctl.hosts.claude import settings

MAX_BYTES = 2**20


def of_project(root: Path) -> Iterator[str]:
    main = [root / name for name in ("CLAUDE.md", ".claude/CLAUDE.md")]
    first = main if any(map(Path.exists, main)) else [root / "AGENTS.md"]
    files = [*first, *_rules(root / ".claude"), root / "CLAUDE.local.md"]
    return _with_imports("The project's", root, files)


def of_user() -> Iterator[str]:
    home = Path(settings.home())
    files = [home / "CLAUDE.md", *_rules(home)]
    # These are the person's own, and are often links into their dotfiles.
    return _with_imports("The person's own", Path(home.resolve().anchor), files)


def _rules(folder: Path) -> list[Path]:
    """One that is limited to some `paths` says so in its front matter, which the agent sees."""
    return sorted((folder / "rules").rglob("*.md"))


def _with_imports(whose: str, root: Path, waiting: list[Path]) -> Iterator[str]:
    """No link or import leads out of `root`."""
    root, seen = root.resolve(), set[Path]()
    while waiting:
        path = Path(os.path.realpath(waiting.pop(0)))
        if path in seen or not path.is_relative_to(root) or not os.path.isfile(path):
            continue
        seen.add(path)
        name = path.relative_to(root)
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{name} is over 1 MiB, too long to give to the agent. Shorten it.")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        yield f"{whose} instructions, from {name}:\n\n{text}"
        prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", text)
        waiting += [path.parent / name for name in re.findall(r"(?<!\S)@([\w./-]*\w)", prose)]
