"""Which changed files are code that tests could run, and what a run showed of each."""

import re
from collections.abc import Iterable

from loopctl.guard import roles
from loopctl.system.tuples import NamedTuple
from loopctl.workspace import trees
from loopctl.workspace.repo import Repo

# The table of tools has one name for the languages that share their runners.
_FAMILIES = {"kotlin": "java", "cpp": "c"}
# Programs for a tool to read, and other people's code.
_NOT_THE_PRODUCT = (
    r"(^|/)(setup\.py|noxfile\.py|docs?/(.*/)?conf\.py|build\.rs"
    r"|[\w.-]+\.(config|d)\.[cm]?[jt]s|\.\w+rc\.[cm]?js)$"
    r"|(^|/)(node_modules|site-packages|vendor|_vendor|third_party|dist)/"
)
_GENERATED = rb"(?i)@generated|generated.{0,80}do not (edit|modify)|auto-?generated"


class Hits(NamedTuple):
    """The lines of one file that ran."""

    ran: frozenset[int] = frozenset()
    listed: frozenset[int] | None = None  # those that a coverage file holds to be executable
    loaded: bool = True


NEVER_LOADED = Hits(loaded=False)

# For each changed path, its hits, or the reason why it was not measured.
Sight = dict[str, Hits | str]


def language(path: str) -> str | None:
    name = "javascript" if path.endswith((".vue", ".svelte")) else roles.language(path)
    return _FAMILIES.get(name or "", name)


def is_code(path: str) -> bool:
    """False for tests and tools' files. A coverage file may list code in any language."""
    is_test = roles.has_test_path(path) or roles.is_fixture(path)
    return not is_test and not re.search(_NOT_THE_PRODUCT, path)


def is_generated(source: bytes) -> bool:
    return bool(re.search(_GENERATED, source[:400]))


def inside(root: str, files: Iterable[str]) -> list[str]:
    """Those that are below the root, as paths from there."""
    return sorted(file.removeprefix(f"{root}/") for file in files if file.startswith(f"{root}/"))


def changed(repo: Repo, base: str, tree: str) -> list[str]:
    return [
        path
        for path, old, new in trees.changes(repo, base, tree)
        if new and new.mode.startswith("100") and not (old and old.oid == new.oid) and is_code(path)
    ]
