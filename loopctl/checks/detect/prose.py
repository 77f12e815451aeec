"""Which of a project's prose no check reads. In doubt, a file counts as read."""

import re
from itertools import islice

from loopctl.checks.detect.layout import ProjectFiles

_MOST_SOURCES = 5000
_SOURCE = re.compile(
    r".*(?:\.(?:py|[cm]?[jt]sx?|vue|svelte|rs|go|sh|rb|php|java|kts?|gradle|cs|c|cc|cpp|cmake)"
    r"|CMakeLists\.txt|Rakefile|pom\.xml)"
)
# The last two read prose to build a package or a site, which no check does.
_SKIPPED = re.compile(r"(?:^|/)(?:(?:\.[^/]+|node_modules|vendor|dist)/|(?:setup|conf)\.py$)")
_SETTINGS = "pyproject.toml setup.cfg tox.ini pytest.ini pytest.toml package.json .eslintrc*"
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


def paths_without_prose(files: ProjectFiles) -> tuple[str, ...]:
    """Patterns for everything but that prose; none if there is nothing to leave out."""
    sources = list(islice(filter(_SOURCE.fullmatch, files.paths), _MOST_SOURCES + 1))
    if len(sources) > _MOST_SOURCES or _PROSE_TOOLS.search(files.text(_SETTINGS)):
        return ()
    unread = _candidates(files)
    for text in (files.read(path) or "" for path in sources if not _SKIPPED.search(path)):
        if not unread or _ANY_PROSE.search(text):
            return ()
        if any(name.removesuffix(".md") in text for name in unread):  # for speed
            strings = " ".join(map("".join, _STRING.findall(text)))
            for word in set(re.split(r"[\s/:*]+", strings)):
                unread.pop(word, None)
                unread.pop(f"{word}.md" if word.isupper() else "", None)
    patterns = [pattern for name in sorted(unread) for pattern in unread[name]]
    return ("**", *patterns) if patterns else ()


def _candidates(files: ProjectFiles) -> dict[str, list[str]]:
    """Top-level names, each with the patterns that would leave out its prose."""
    names = [name for name in files.find("*.md *.rst") if re.fullmatch(r"[A-Z][\w.-]*", name)]
    candidates = {name: [f"!/{name}"] for name in names}
    for folder in ("docs", "doc"):
        if kinds := [kind for kind in ("md", "rst") if files.find(f"**/*.{kind}", folder)]:
            candidates[folder] = [f"!/{folder}/**/*.{kind}" for kind in kinds]
    return candidates
