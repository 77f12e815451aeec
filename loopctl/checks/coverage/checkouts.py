"""Finds a check that ran this project's code from another checkout, and says how to stop that."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from glob import escape, glob

from loopctl.workspace import trees
from loopctl.workspace.repo import Repo, around, upwards

_DEPENDENCY = r"/(site-packages|dist-packages|node_modules)/"
_MOST_TRIED = 20  # each costs a git process


def mistaken(repo: Repo, tree: str, cwd: str, loaded: Iterable[str], started: float) -> str | None:
    """The cause and its remedy, if one of these files is another checkout's copy of ours."""
    for _, (file, path) in zip(range(_MOST_TRIED), _copies(repo, loaded, started), strict=False):
        if trees.find(repo, tree, path):
            remedy = _python_remedy(repo, cwd, path) if path.endswith(".py") else _node_remedy(repo)
            return f"it loaded {file}, which is another checkout's copy. {remedy}"
    return None


def linked_packages(repo: Repo, paths: Iterable[str]) -> Iterator[str]:
    """Where Node finds these files when their workspace package is imported by its name.

    This is for runners that transform code, and so do not show what they load.
    """
    for path in paths:
        folders = (each for each in upwards(repo.path(path)) if each.startswith(repo.root + "/"))
        package = next((each for each in folders if os.path.isfile(f"{each}/package.json")), None)
        if not package or not (name := _package_name(package)):
            continue
        places = (os.path.join(folder, "node_modules", name) for folder in upwards(repo.root))
        if link := next(filter(os.path.exists, places), None):
            yield os.path.realpath(os.path.join(link, os.path.relpath(repo.path(path), package)))


def _package_name(folder: str) -> str | None:
    manifest = os.path.join(folder, "package.json")
    with suppress(OSError, ValueError, LookupError, TypeError), open(manifest, "rb") as file:
        return str(json.load(file)["name"])
    return None


def _copies(repo: Repo, loaded: Iterable[str], started: float) -> Iterator[tuple[str, str]]:
    """Each file of another checkout of this project that has a namesake here, and that path."""
    others: dict[str, str | None] = {}
    for file in sorted(file for file in loaded if not re.search(_DEPENDENCY, file)):
        if (folder := os.path.dirname(file)) not in others:
            other = next(around(folder), None)
            others[folder] = other.root if other and _is_twin(repo, other) else None
        if root := others[folder]:
            path = os.path.relpath(file, root)
            # A checkout that the tests made for themselves is no mistake.
            is_older = os.path.isfile(file) and os.stat(file).st_ctime < started
            if (
                is_older
                and os.path.isfile(repo.path(path))
                and not _is_cached_by_pytest(repo, path)
            ):
                yield file, path


def _is_cached_by_pytest(repo: Repo, path: str) -> bool:
    """In a checkout that was copied whole, such bytecode still names the place it came from."""
    folder, name = os.path.split(repo.path(path))
    return bool(glob(f"__pycache__/{escape(name.removesuffix('.py'))}.*pytest*", root_dir=folder))


def _is_twin(repo: Repo, other: Repo) -> bool:
    if other.root == repo.root:
        return False
    return other.common_dir == repo.common_dir or not _addresses(repo).isdisjoint(_addresses(other))


def _addresses(repo: Repo) -> set[str]:
    """The clone's own place and its remotes, one of which two clones of a project share."""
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


def _node_remedy(repo: Repo) -> str:
    if os.path.islink(repo.path("node_modules")):
        return "Remove the link node_modules, and install this checkout's own packages."
    return "Install this checkout's own packages, as with `npm install`."
