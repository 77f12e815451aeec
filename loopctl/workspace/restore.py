"""Writes a tree's files back into the worktree."""

import os
import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from loopctl.workspace import trees
from loopctl.workspace.repo import Repo, fields, quote
from loopctl.workspace.trees import NOT_STORED, SUBMODULE, SYMLINK, Change, Entry


class Plan(NamedTuple):
    changes: list[Change]  # from now to the checkpoint
    unrestorable: list[str]  # the checkpoint does not hold their content, so they stay as they are
    unsaved: list[str]  # restoring would destroy content that no snapshot holds


def plan(repo: Repo, now: str, target: str, leftovers: Collection[str]) -> Plan:
    """`leftovers` are a check's outputs, which need no saving."""
    changes = trees.changes(repo, now, target)
    ignored = _ignored(repo, target, changes)
    changes = [change for change in changes if change.path not in ignored]
    small = trees.read(repo, (entry for c in changes for entry in (c.old, c.new)), limit=1000)

    def stored(entry: Entry | None) -> bool:
        return not entry or not (
            entry.mode == SUBMODULE or small.get(entry.oid, b"").startswith(NOT_STORED)
        )

    # A new file that could not be saved is left alone; only overwriting one is refused.
    left = {c.path for c in changes if not stored(c.new) or not (c.new or stored(c.old))}
    removable = {c.path for c in changes if c.old and stored(c.old) and c.path not in left}
    changes = [change for change in changes if change.path not in left]
    in_the_way = {path for c in changes if c.new for path in _occupants(repo, c.path)}
    unsaved = (in_the_way - removable - set(leftovers)) | _filtered(
        repo, [c for c in changes if c.path in removable]
    )
    return Plan(changes, sorted(left), sorted(unsaved))


def apply(repo: Repo, changes: list[Change]) -> None:
    for change in changes:
        if not change.new:
            os.unlink(repo.path(change.path))
            with suppress(OSError):  # stops at the first directory that holds anything else
                os.removedirs(os.path.dirname(repo.path(change.path)))
    lines = "".join(f"{c.new.mode} {c.new.oid}\t{c.path}\0" for c in changes if c.new)
    with tempfile.TemporaryDirectory(dir=repo.home) as scratch:
        # Git writes them, through an index of our own, so that filters and line endings apply.
        env = {"GIT_INDEX_FILE": os.path.join(scratch, "index")}
        whole = ("-c", "core.sparseCheckout=false", "-c", "index.sparse=false")
        repo.git(*whole, "update-index", "-z", "--index-info", stdin=os.fsencode(lines), env=env)
        repo.git(*whole, "checkout-index", "--all", "--force", env=env)


def _ignored(repo: Repo, target: str, changes: list[Change]) -> set[str]:
    """The files to be removed that git ignores now, or did at the checkpoint. They are kept."""
    paths = [change.path for change in changes if not change.new]
    ignored = _check_ignore(repo, paths, repo.root)
    if any(os.path.basename(change.path) == ".gitignore" for change in changes):
        rules = {str(d / ".gitignore") for path in paths for d in PurePosixPath(path).parents}
        with tempfile.TemporaryDirectory() as scratch:
            for name in rules:
                Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, name).write_bytes(trees.read_path(repo, target, name) or b"")
            ignored |= _check_ignore(repo, paths, scratch)
    return ignored


def _check_ignore(repo: Repo, paths: list[str], worktree: str) -> set[str]:
    env = {"GIT_LITERAL_PATHSPECS": "0", "GIT_DIR": repo.git_dir, "GIT_WORK_TREE": worktree}
    with repo._replace(root=worktree).start("check-ignore", "-z", "--stdin", env=env) as git:
        output, _ = git.communicate(os.fsencode("".join(f"./{path}\0" for path in paths)))
    return {path.removeprefix("./") for path in fields(output)}


def _filtered(repo: Repo, changes: list[Change]) -> set[str]:
    """The files that a clean filter stripped on their way into the snapshot, as nbstripout does."""
    saved = {c.path: c.old.oid for c in changes if c.old and c.old.mode not in (SYMLINK, SUBMODULE)}
    names = os.fsencode("".join(f"{quote(path)}\n" for path in saved))
    raw = repo.git("hash-object", "--no-filters", "--stdin-paths", stdin=names).decode().split()

    def comes_back(path: str) -> bool:
        restored = repo.git("cat-file", "--filters", f"--path={path}", saved[path])
        return restored.splitlines() == Path(repo.path(path)).read_bytes().splitlines()

    return {
        path
        for path, oid in zip(saved, raw, strict=True)
        if oid != saved[path] and not comes_back(path)
    }


def _occupants(repo: Repo, path: str) -> Iterator[str]:
    """The files that writing `path` would replace."""
    parts = path.split("/")
    for depth in range(1, len(parts) + 1):
        prefix = "/".join(parts[:depth])
        if os.path.islink(repo.path(prefix)) or os.path.isfile(repo.path(prefix)):
            yield prefix
            return
    for directory, _, names in os.walk(repo.path(path)):
        yield from (os.path.relpath(os.path.join(directory, name), repo.root) for name in names)
