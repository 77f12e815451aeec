"""Which of a project's prose no check reads. In doubt, a file counts as read."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from loopctl.checks.detect.legacy import read_text

_MOST_SOURCES = 5000
_SKIPPED = {"node_modules", "target", "venv", "env", "vendor", "dist", "build", "__pycache__"}
_SOURCE = re.compile(r".*\.(?:py|[cm]?[jt]sx?|vue|svelte|rs|go|sh)")
_SETTINGS = (
    *("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", "pytest.toml"),
    *("package.json", ".eslintrc", ".eslintrc.json", ".eslintrc.yml"),
)
_PROSE_TOOLS = re.compile(
    r"doctest[-_]glob|sybil|mktestdocs|pytest[-_](?:examples|markdown|codeblocks|doctestplus)"
    r"|phmdoctest|@eslint/markdown|eslint-plugin-(?:markdown|mdx)|@antfu/eslint-config"
    r"|testpaths.*\bdocs?\b"
)
# A string that could stand for any prose file: "*.md", ".md", f"{name}.md", /\.md$/.
_ANY_PROSE = re.compile(
    r"""[*"'`}\\]\.(?:md|rst)\b|\{[\w,]*\bmd\b|["']md["']|go:embed .*\*(?!\.)"""
)
_STRING = re.compile(r"""["'`]([\w./*{}$-]+)["'`]|//go:embed (.+)""")


def paths_without_prose(root: Path) -> tuple[str, ...]:
    """Patterns for everything but that prose; none if there is nothing to leave out."""
    if any(_PROSE_TOOLS.search(read_text(root / name)) for name in _SETTINGS):
        return ()
    unread = _candidates(root)
    for count, source in enumerate(_sources(root)):
        text = read_text(source)
        if count >= _MOST_SOURCES or not unread or _ANY_PROSE.search(text):
            return ()
        strings = " ".join(map("".join, _STRING.findall(text)))
        for word in set(re.split(r"[\s/:*]+", strings)):
            unread.pop(word, None)
            unread.pop(f"{word}.md" if word.isupper() else "", None)
    patterns = [pattern for name in sorted(unread) for pattern in unread[name]]
    return ("**", *patterns) if patterns else ()


def _candidates(root: Path) -> dict[str, list[str]]:
    """Top-level names, each with the patterns that would leave out its prose."""
    candidates = {}
    for path in root.iterdir():
        if re.fullmatch(r"[A-Z][\w.-]*\.(?:md|rst)", path.name):
            candidates[path.name] = [f"!/{path.name}"]
        elif path.name in ("docs", "doc"):
            kinds = [kind for kind in ("md", "rst") if any(path.glob(f"**/*.{kind}"))]
            candidates[path.name] = [f"!/{path.name}/**/*.{kind}" for kind in kinds]
    return candidates


def _sources(root: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name not in _SKIPPED and name[0] != "."]
        for name in files:
            # These two read prose to build a package or a site, which no check does.
            if _SOURCE.fullmatch(name) and name not in ("setup.py", "conf.py"):
                yield Path(folder, name)
