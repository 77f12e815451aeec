"""Finds the files that may differ from HEAD, without reading them or touching the user's index."""

import os
import stat
import time
from collections.abc import Iterator

from loopctl.core.errors import LoopctlError
from loopctl.system.tuples import NamedTuple
from loopctl.workspace import litter
from loopctl.workspace.repo import Repo, at, fields
from loopctl.workspace.trees import SUBMODULE, SYMLINK

MAX_CHANGED_PATHS = 100_000

# Runners load these unasked, so an ignore rule must not hide one.
_SET_UP_FILES = ("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", "sitecustomize.py")

_USUAL_PERMISSIONS = (0o644, 0o664, 0o755, 0o775)


class FileState(NamedTuple):
    mode: str
    stamp: str  # changes whenever the content may have
    size: int = 0
    changed: int = 0  # nanoseconds
    permissions: int = 0
    untracked: bool = False
    staged: str = ""  # the blob that the index has for a modified file
    committed: str = ""  # the blob of a file that git calls unmodified

    @property
    def is_ordinary(self) -> bool:
        return self.mode not in (SYMLINK, SUBMODULE)

    @property
    def has_odd_permissions(self) -> bool:
        return self.is_ordinary and self.permissions not in _USUAL_PERMISSIONS


class Scan(NamedTuple):
    time: int  # when it began, in nanoseconds
    head: str | None
    branch: str
    files: dict[str, FileState | None]  # None is a deletion
    ignored: tuple[str, ...]  # a folder ends with a slash


def scan(repo: Repo) -> Scan:
    started = time.time_ns()
    output = repo.git(
        *("-c", "core.trustctime=true", "status", "--porcelain=v2", "-z", "--branch", "-uall"),
        *("--no-ahead-behind", "--no-renames", "--ignored=matching", "--ignore-submodules=none"),
    )
    headers, files, ignored = {}, {}, []
    for record in _within_limit(fields(output)):
        kind, path = record[0], record[2:]
        if kind == "#":
            name, _, headers[name] = path.partition(" ")
        elif kind in "1u":
            path, file = _modified(repo, record)
            files[path] = file
        elif litter.is_cache(path):
            continue
        elif kind == "!" and os.path.basename(path) not in _SET_UP_FILES:
            ignored.append(path)
        else:
            file = find(repo, path.rstrip("/"))
            files[path.rstrip("/")] = file and file._replace(untracked=True)
    head = None if headers["branch.oid"] == "(initial)" else headers["branch.oid"]
    return Scan(started, head, headers["branch.head"], files, tuple(ignored))


def find(repo: Repo, path: str, mode: str | None = None) -> FileState | None:
    """`mode` is git's, which is right even where the file system has no executable bit."""
    try:
        status = os.lstat(repo.path(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISDIR(status.st_mode):
        return _find_repository(repo, path)
    if stat.S_ISLNK(status.st_mode):
        return state_of(status, SYMLINK)
    if not stat.S_ISREG(status.st_mode):
        return None
    on_disk = "100755" if status.st_mode & stat.S_IXUSR else "100644"
    return state_of(status, mode if mode in ("100644", "100755") else on_disk)


def state_of(status: os.stat_result, mode: str) -> FileState:
    permissions = stat.S_IMODE(status.st_mode)
    return FileState(mode, _stamp(status), status.st_size, status.st_ctime_ns, permissions)


def stamp_at(path: str) -> str:
    try:
        return _stamp(os.stat(path))
    except OSError:
        return ""


def is_settled(changed: int, now: int) -> bool:
    """A second write within one tick of the file system's clock would leave the same time."""
    tick = 2 * 10**9 if changed % 10**9 == 0 else 20 * 10**6
    return changed < now - tick


def unseen_ignore_rules(repo: Repo, found: Scan) -> Iterator[str]:
    """Those that are in no tree, and so could hide a file without a trace."""
    for path in found.ignored:
        if os.path.basename(path) == ".gitignore" and not _belongs_to_a_tool(repo, path):
            yield path
    exclude = os.path.join(repo.common_dir, "info", "exclude")
    if os.path.isfile(exclude):
        with open(exclude, encoding="utf-8", errors="replace") as file:
            # Agents' own tools add their dot-directories here, which is nobody's work.
            lines = (line.strip().removeprefix("**").removeprefix("/") for line in file)
            yield from (line for line in lines if line[:1] not in "#.")


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def _within_limit(records: list[str]) -> list[str]:
    if len(records) > MAX_CHANGED_PATHS and sum(r[0] in "1u?" for r in records) > MAX_CHANGED_PATHS:
        raise LoopctlError(
            f"more than {MAX_CHANGED_PATHS:,} paths differ from HEAD. Commit or ignore them."
        )
    return records


def _modified(repo: Repo, record: str) -> tuple[str, FileState | None]:
    if record[0] == "1":
        _, _, _, _, _, mode, _, staged, path = record.split(" ", 8)
    else:  # a conflict, in which git goes by our side
        _, _, _, _, _, _, mode, _, staged, _, path = record.split(" ", 10)
    file = None if mode == "000000" else find(repo, path, mode)
    return path, file and file._replace(staged=staged if staged.strip("0") else "")


def _find_repository(repo: Repo, path: str) -> FileState | None:
    """A submodule or nested repository is stamped with its commit, and with its edits if any."""
    inner = at(repo.path(path))
    if not inner or inner.common_dir == repo.common_dir:  # a worktree has a gate of its own
        return None
    try:
        found = scan(inner)
    except LoopctlError:
        if at(inner.root):
            raise
        return None  # it was some tool's temporary clone
    edits = [
        f"{name}={file and file.stamp}"
        for name, file in sorted(found.files.items())
        if not (file and file.untracked and litter.is_litter(name))
    ]
    return FileState(SUBMODULE, "\n".join([found.head or "unborn\n", *edits]))


def _belongs_to_a_tool(repo: Repo, ignore_file: str) -> bool:
    directory = os.path.dirname(ignore_file)
    markers = (os.path.join(repo.path(directory), name) for name in ("CACHEDIR.TAG", "pyvenv.cfg"))
    return "/." in f"/{directory}" or any(map(os.path.exists, markers))
