"""Finds the files that may differ from HEAD, without reading them or touching the user's index."""

import os
import stat
from typing import NamedTuple

from loopctl.core.errors import LoopctlError
from loopctl.workspace.repo import Repo, at, fields
from loopctl.workspace.trees import SUBMODULE, SYMLINK

MAX_CHANGED_PATHS = 100_000

# Never work while untracked, even in a project that forgot to ignore them.
_CACHES = (
    "/__pycache__/",
    "/.pytest_cache/",
    "/.mypy_cache/",
    "/.ruff_cache/",
    "/.venv/",
    "/node_modules/",
)

# Runners load these unasked, so an ignore rule must not hide one.
_SET_UP_FILES = ("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", "sitecustomize.py")


class FileState(NamedTuple):
    mode: str
    stamp: str  # changes whenever the content may have
    size: int
    changed: int  # nanoseconds
    untracked: bool


class Scan(NamedTuple):
    head: str | None
    branch: str
    files: dict[str, FileState | None]  # None is a deletion
    ignore_files: tuple[str, ...]  # `.gitignore` files that hide themselves


def scan(repo: Repo, assumed: tuple[str, ...] = ()) -> Scan:
    """`assumed` are the paths whose edits git has been told not to look for."""
    output = repo.git(
        *("-c", "core.trustctime=true", "status", "--porcelain=v2", "-z", "--branch", "-uall"),
        *("--no-ahead-behind", "--no-renames", "--ignored=matching", "--ignore-submodules=none"),
    )
    headers, ignore_files = {}, []
    files = {path: _find(repo, path, None) for path in assumed}
    for record in _within_limit(fields(output)):
        kind, path = record[0], record[2:]
        if kind == "#":
            name, _, headers[name] = path.partition(" ")
        elif kind in "1u":
            *columns, path = record.split(" ", 8 if kind == "1" else 10)
            mode = columns[5 if kind == "1" else 6]
            files[path] = None if mode == "000000" else _find(repo, path, mode)
        elif kind == "?" or os.path.basename(path) in _SET_UP_FILES:
            if not any(cache in f"/{path}" for cache in _CACHES):
                files[path.rstrip("/")] = _find(repo, path.rstrip("/"), None, untracked=True)
        elif os.path.basename(path) == ".gitignore" and not _belongs_to_a_tool(repo, path):
            ignore_files.append(path)
    head = None if headers["branch.oid"] == "(initial)" else headers["branch.oid"]
    return Scan(head, headers["branch.head"], files, tuple(ignore_files))


def assumed_unchanged(repo: Repo) -> tuple[str, ...]:
    """Paths marked assume-unchanged or skip-worktree, less those outside a sparse checkout."""
    marked = (record for record in fields(repo.git("ls-files", "-v", "-z")) if record[0] in "hsS")
    return tuple(r[2:] for r in marked if r[0] == "h" or os.path.lexists(repo.path(r[2:])))


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def _within_limit(records: list[str]) -> list[str]:
    if len(records) > MAX_CHANGED_PATHS and sum(r[0] in "1u?" for r in records) > MAX_CHANGED_PATHS:
        raise LoopctlError(
            f"more than {MAX_CHANGED_PATHS:,} paths differ from HEAD. Commit or ignore them."
        )
    return records


def _find(repo: Repo, path: str, mode: str | None, *, untracked: bool = False) -> FileState | None:
    try:
        status = os.lstat(repo.path(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISDIR(status.st_mode):
        return _find_repository(repo, path, untracked)
    if stat.S_ISLNK(status.st_mode):
        mode = SYMLINK
    elif not stat.S_ISREG(status.st_mode):
        return None
    elif mode not in ("100644", "100755"):
        mode = "100755" if status.st_mode & stat.S_IXUSR else "100644"
    return FileState(mode, stamp_of(status), status.st_size, status.st_ctime_ns, untracked)


def _find_repository(repo: Repo, path: str, untracked: bool) -> FileState | None:
    """A submodule or nested repository is stamped with its commit, and with its edits if any."""
    inner = at(repo.path(path))
    if not inner or inner.common_dir == repo.common_dir:  # a worktree has a gate of its own
        return None
    found = scan(inner)
    edits = [f"{name}={file and file.stamp}" for name, file in sorted(found.files.items())]
    return FileState(SUBMODULE, "\n".join([found.head or "unborn\n", *edits]), 0, 0, untracked)


def _belongs_to_a_tool(repo: Repo, ignore_file: str) -> bool:
    directory = os.path.dirname(ignore_file)
    markers = (os.path.join(repo.path(directory), name) for name in ("CACHEDIR.TAG", "pyvenv.cfg"))
    return "/." in f"/{directory}" or any(map(os.path.exists, markers))
