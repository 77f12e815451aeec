"""Asks git where things stand: the files that may differ from HEAD, the branches, an open merge.

It reads no file's content, and does not touch the user's index.
"""

import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from loopctl.core.errors import LoopctlError
from loopctl.system.tuples import NamedTuple
from loopctl.workspace import litter
from loopctl.workspace.repo import Repo, around, at, fields
from loopctl.workspace.trees import SUBMODULE, SYMLINK

MAX_CHANGED_PATHS = 100_000
MERGE, PICK = "merge", "pick"

# Runners load these unasked, so an ignore rule must not hide one.
_SET_UP_FILES = ("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", "sitecustomize.py")

_USUAL_PERMISSIONS = (0o644, 0o664, 0o755, 0o775)

_STATUS = (
    *("-c", "core.trustctime=true", "status", "--porcelain=v2", "-z", "--branch", "-uall"),
    *("--no-ahead-behind", "--no-renames", "--ignored=matching", "--ignore-submodules=none"),
)
_begun: dict[Repo, tuple[int, Callable[[], bytes]]] = {}


class FileState(NamedTuple):
    mode: str
    stamp: str  # changes whenever the content may have
    size: int = 0
    changed: int = 0  # nanoseconds
    permissions: int = 0
    untracked: bool = False
    staged: str = ""  # the blob that the index has for a modified file
    committed: str = ""  # the blob of a file that git calls unmodified
    in_submodule: bool = False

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
    ignored: list[str]  # a folder ends with a slash
    still_listed: list[str]  # deleted files that are in the index


class Tips(NamedTuple):
    commits: tuple[str, ...] = ()  # of every branch
    changed: int = 0  # when the refs were last written, if that can be relied on
    stashes: tuple[str, ...] = ()


def begin(directory: str) -> None:
    """Lets git look at a gated worktree while this process is still loading its modules."""
    with suppress(LoopctlError, OSError, ValueError):  # `scan` will meet the same, and say so
        if (repo := next(around(directory), None)) and os.path.isdir(repo.objects):
            _begun[repo] = time.time_ns(), repo.begin(*_STATUS)


def scan(repo: Repo) -> Scan:
    started, output = _begun.pop(repo) if repo in _begun else (time.time_ns(), repo.begin(*_STATUS))
    headers, files, ignored, still_listed = {}, {}, [], []
    for record in _within_limit(fields(output())):
        kind, path = record[0], record[2:]
        if kind == "#":
            name, _, headers[name] = path.partition(" ")
        elif kind in "1u":
            path, file = _modified(repo, record)
            files[path] = file
            still_listed += [path] if record[3] == "D" else []
        elif litter.is_cache(path):
            continue
        elif kind == "!" and os.path.basename(path) not in _SET_UP_FILES:
            ignored.append(path)
        else:
            file = find(repo, path.rstrip("/"))
            files[path.rstrip("/")] = file and file._replace(untracked=True)
    head = None if headers["branch.oid"] == "(initial)" else headers["branch.oid"]
    found = Scan(started, head, headers["branch.head"], files, ignored, still_listed)
    for folder in [path for path, file in files.items() if file and file.mode == SUBMODULE]:
        _add_submodule(repo, folder, found)
    return found


def tips(repo: Repo, known: Tips) -> Tips:
    started, changed = time.time_ns(), max(_ref_times(repo))
    if changed == known.changed:
        return known
    commits = repo.git("rev-parse", "--branches", "--remotes").decode().split()
    stashes = []
    if any(os.path.exists(f"{repo.common_dir}/{name}") for name in ("logs/refs/stash", "reftable")):
        stashes = (
            repo.git("rev-list", "-g", "--ignore-missing", "refs/stash", "--").decode().split()
        )
    changed = changed if is_settled(changed, started) else 0
    return Tips(tuple(sorted(set(commits))), changed, tuple(stashes))


def incoming(repo: Repo) -> tuple[str, ...]:
    """The commits that a merge, a rebase or a cherry-pick has applied, but not yet committed."""
    squashed = _words(repo, "SQUASH_MSG")[6:7]  # "Squashed commit of the following: commit ID"
    merged = _words(repo, "MERGE_HEAD") or squashed
    # These two refs are no files under reftable, and REBASE_HEAD can outlive its rebase.
    picked = _open_ref(repo, "CHERRY_PICK_HEAD", "MERGE_MSG")
    picked = picked or _open_ref(repo, "REBASE_HEAD", "rebase-merge", "rebase-apply")
    steps = [*((MERGE, commit) for commit in merged), *((PICK, commit) for commit in picked)]
    return tuple(f"{how} {commit}" for how, commit in steps if len(commit) in (40, 64))


def find(repo: Repo, path: str, mode: str | None = None) -> FileState | None:
    """`mode` is git's, which is right even where the file system has no executable bit."""
    try:
        status = os.lstat(repo.path(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISDIR(status.st_mode):
        return FileState(SUBMODULE, "") if at(repo.path(path)) else None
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


def _add_submodule(repo: Repo, folder: str, outer: Scan) -> None:
    """A submodule or nested repository is stamped with its commit, and its edits are listed too."""
    inner, link = at(repo.path(folder)), outer.files[folder]
    outer.files[folder] = None
    if not inner or not link or inner.common_dir == repo.common_dir:  # a worktree has its own gate
        return
    try:
        found = scan(inner)
    except LoopctlError:
        if at(inner.root):
            raise
        return  # it was some tool's temporary clone
    outer.files[folder] = link._replace(stamp=found.head or "")
    outer.ignored.extend(f"{folder}/{path}" for path in found.ignored)
    for path, file in found.files.items():
        outer.files[f"{folder}/{path}"] = file and file._replace(in_submodule=True)


def _ref_times(repo: Repo) -> Iterator[int]:
    """Git renames each ref into place, which changes the time of its folder."""
    names = ("refs", "packed-refs", "reftable", "logs/refs/stash")
    paths = [f"{repo.common_dir}/{name}" for name in names]
    for kind in ("heads", "remotes"):
        paths += [folder for folder, _, _ in os.walk(f"{repo.common_dir}/refs/{kind}")]
    for path in paths:
        with suppress(FileNotFoundError):
            yield os.stat(path).st_ctime_ns


def _open_ref(repo: Repo, name: str, *signs: str) -> list[str]:
    """Git is asked only if a file shows that the ref may be in use: a stop counts its processes."""
    if any(os.path.exists(os.path.join(repo.git_dir, sign)) for sign in signs):
        with suppress(LoopctlError):
            return repo.git("rev-parse", "--verify", "--quiet", name).decode().split()
    return []


def _words(repo: Repo, name: str) -> list[str]:
    with suppress(FileNotFoundError), open(os.path.join(repo.git_dir, name), "rb") as file:
        return os.fsdecode(file.read(4096)).split()
    return []
