"""What a check loaded from outside the tree: another checkout's code, or new ignored source."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from glob import escape, glob
from itertools import islice

from loopctl.checks.coverage.sources import inside, is_generated
from loopctl.shell import disk
from loopctl.system import documents
from loopctl.workspace import trees
from loopctl.workspace.repo import Repo, around, upwards

_DEPENDENCY = r"/(site-packages|dist-packages|node_modules)/"
_NODE_REMEDY = "Install this checkout's own packages, in a node_modules that is not a link."
_MOST_TRIED = 20  # each costs a git process
_KEPT_OUTPUTS = 5000
_NOT_WRITTEN_BY_HAND = (
    r"(^|/)(\.[^/]+|node_modules|[\w-]+-packages|v?env|dist|build|out|target|te?mp|cache|\w*generated\w*)/"
    r"|(^|/)_?version\.py$|_pb2(_grpc)?\.py$"
)


def other_checkout(
    repo: Repo, tree: str, cwd: str, loaded: Iterable[str], started: float
) -> str | None:
    """The cause and its remedy, if one of these files is another checkout's copy of ours."""
    for file, path in islice(_copies(repo, loaded, started), _MOST_TRIED):
        if trees.find(repo, tree, path):
            remedy = _python_remedy(repo, cwd, path) if path.endswith(".py") else _NODE_REMEDY
            return f"it loaded {file}, which is another checkout's copy. {remedy}"
    return None


def linked_packages(repo: Repo, paths: Iterable[str]) -> Iterator[str]:
    """Where Node finds these files when their workspace package is imported by its name.

    This is for runners that transform code, and so do not show what they load.
    """
    for path in paths:
        folders = (each for each in upwards(repo.path(path)) if each.startswith(repo.root + "/"))
        package = next((each for each in folders if os.path.isfile(f"{each}/package.json")), None)
        manifest = disk.reader(package)("package.json") if package else None
        name = documents.table(documents.load("package.json", manifest)).get("name")
        if not package or not isinstance(name, str):
            continue
        places = (os.path.join(folder, "node_modules", name) for folder in upwards(repo.root))
        if link := next(filter(os.path.exists, places), None):
            yield os.path.realpath(os.path.join(link, os.path.relpath(repo.path(path), package)))


def _copies(repo: Repo, loaded: Iterable[str], started: float) -> Iterator[tuple[str, str]]:
    """Each file of another checkout of this project that has a namesake here, and that path."""
    twin_around = cache(partial(_twin_around, repo))
    for file in sorted(file for file in loaded if not re.search(_DEPENDENCY, file)):
        if root := twin_around(os.path.dirname(file)):
            path = os.path.relpath(file, root)
            # A checkout that the tests made for themselves is no mistake.
            is_older = os.path.isfile(file) and os.stat(file).st_ctime < started
            here = repo.path(path)
            if is_older and os.path.isfile(here) and not _is_cached_by_pytest(here):
                yield file, path


def _is_cached_by_pytest(file: str) -> bool:
    """In a checkout that was copied whole, such bytecode still names the place it came from."""
    folder, name = os.path.split(file)
    return bool(glob(f"__pycache__/{escape(name.removesuffix('.py'))}.*pytest*", root_dir=folder))


def _twin_around(repo: Repo, folder: str) -> str | None:
    other = next(around(folder), repo)
    return other.root if other.root != repo.root and _addresses(repo) & _addresses(other) else None


def _addresses(repo: Repo) -> set[str]:
    """The clone's own place and its remotes, one of which two checkouts of a project share."""
    urls = [repo.common_dir]
    with suppress(OSError), open(os.path.join(repo.common_dir, "config"), errors="replace") as file:
        urls += re.findall(r'\[remote "[^"]*"\][^[]*?\burl\s*=\s*(.+)', file.read())
    return {re.sub(r"/?\.git/?$|/\.?$", "", url.strip()) for url in urls}


def _python_remedy(repo: Repo, cwd: str, path: str) -> str:
    folder = os.path.dirname(path)
    while folder and os.path.exists(repo.path(f"{folder}/__init__.py")):
        folder = os.path.dirname(folder)
    if src := re.match(r"(.*/)?src(?=/)", folder):  # a namespace package has no __init__.py
        folder = src[0]
    where = json.dumps(os.path.relpath(repo.path(folder), cwd))
    return (
        "Give this checkout a virtual environment of its own, "
        f"or set `env = {{ PYTHONPATH = {where} }}` for the check."
    )


def ignored(
    repo: Repo, change: tuple[str, str], loaded: Iterable[str], since: float, started: float
) -> tuple[str, ...]:
    """Of the files written between `since` and the checks' start, those that are in no tree."""
    tracked = trees.changed_paths(repo, *change)
    written = {}
    for path in inside(repo.root, loaded):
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
    holder = next(around(os.path.dirname(repo.path(path))), repo)  # a submodule has its own tree
    if holder.root != repo.root or trees.find(repo, tree, path):
        return False
    with open(repo.path(path), "rb") as file:
        return not is_generated(file.read(1000))
