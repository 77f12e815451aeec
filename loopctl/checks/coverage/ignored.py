"""Finds new source that a check loaded and that no clone of the tree would have."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

from loopctl.workspace import trees
from loopctl.workspace.repo import Repo, around

_MOST_TRIED = 20  # each costs a git process
_KEPT_OUTPUTS = 5000
_NOT_WRITTEN_BY_HAND = (
    r"(^|/)(\.[^/]+|node_modules|[\w-]+-packages|v?env|dist|build|out|target|te?mp|cache|\w*generated\w*)/"
    r"|(^|/)_?version\.py$|_pb2(_grpc)?\.py$"
)


def find(
    repo: Repo, change: tuple[str, str], loaded: Iterable[str], since: float, started: float
) -> tuple[str, ...]:
    """Of the files written between `since` and the checks' start, those that are in no tree."""
    tracked = trees.changed_paths(repo, *change)
    own = (
        file.removeprefix(repo.root + "/") for file in loaded if file.startswith(repo.root + "/")
    )
    written = {}
    for path in sorted(own):
        with suppress(OSError):
            if path not in tracked and not re.search(_NOT_WRITTEN_BY_HAND, path):
                written[path] = os.stat(repo.path(path)).st_mtime
    outputs = _outputs(repo, [path for path, time in written.items() if time >= started])
    new = [path for path, time in written.items() if since <= time and path not in outputs]
    return tuple(path for path in new[:_MOST_TRIED] if _is_ignored_source(repo, change[1], path))


def _outputs(repo: Repo, new: list[str]) -> list[str]:
    """What checks have built. It is remembered, as the next run may find it up to date."""
    record, known = os.path.join(repo.home, "built"), []
    with suppress(OSError), open(record, "rb") as file:
        known = os.fsdecode(file.read()).split("\0")
    if not set(new) <= set(known):
        known = list(dict.fromkeys((*known, *new)))[-_KEPT_OUTPUTS:]
        with suppress(OSError), open(record, "wb") as output:
            output.write(os.fsencode("\0".join(known)))
    return known


def _is_ignored_source(repo: Repo, tree: str, path: str) -> bool:
    from loopctl.checks.coverage.change import is_generated

    holder = next(around(os.path.dirname(repo.path(path))), repo)  # a submodule has its own tree
    if holder.root != repo.root or trees.find(repo, tree, path):
        return False
    with open(repo.path(path), "rb") as file:
        return not is_generated(file.read(1000))
