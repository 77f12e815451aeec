"""A copy of a tree. Making it new again costs one look at each file, and not a second copy."""

import os
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from loopctl.system.processes import is_alive
from loopctl.workspace.export import Export
from loopctl.workspace.repo import Repo

_PREFIX = "loopctl-sandbox-"


class Copy:
    def __init__(
        self, repo: Repo, tree: str, folder: Path, leave_out: Callable[[str], bool]
    ) -> None:
        self.folder, self.root = folder, folder / "files"
        self._private = folder / "tmp", folder / "home"
        self.export = Export(repo, tree, self.root, folder / "git", leave_out)
        found = dict(_walk(self.root))
        self._stamps = {path: _stamp(status) for path, status in found.items()}
        self._size = sum(map(_room, found.values()))
        self._furnish()

    def renew(self) -> None:
        """Undoes all that scripts have written."""
        self.root.chmod(0o755)
        lost = dict(self._stamps)
        for path, status in _walk(self.root):
            if lost.get(path) == _stamp(status):
                del lost[path]
            else:
                remove(path)
        files = [path for path, (mode, *_) in lost.items() if not stat.S_ISDIR(mode)]
        self.export.write_again(os.path.relpath(path, self.root) for path in files)
        self._stamps |= {path: _stamp(os.lstat(path)) for path in lost}
        self._furnish()

    def growth(self) -> int:
        return sum(_room(status) for _, status in _walk(self.root, *self._private)) - self._size

    def _furnish(self) -> None:
        self.export.write_dot_git()
        for folder in self._private:
            remove(folder)
            folder.mkdir()


def new_folder() -> Path:
    """Also removes the folders of processes that were killed."""
    temporary = Path(tempfile.gettempdir()).resolve()
    for old in temporary.glob(f"{_PREFIX}*-*"):
        with suppress(OSError, ValueError):
            if old.lstat().st_uid == os.getuid() and not is_alive(int(old.name.split("-")[2])):
                remove(old)
    return Path(tempfile.mkdtemp(prefix=f"{_PREFIX}{os.getpid()}-", dir=temporary))


def remove(path: str | Path) -> None:
    if os.path.islink(path) or not os.path.isdir(path):
        return Path(path).unlink(missing_ok=True)
    try:
        shutil.rmtree(path)
    except (OSError, RecursionError):  # a script left folders that are locked, or very deep
        force = 'chmod -R u+rwx "$0"; rm -rf "$0"'
        subprocess.run(["/bin/sh", "-c", force, path], env={"PATH": os.defpath}, check=False)


def _walk(*roots: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Follows no link, and enters a folder only after the caller has seen it."""
    folders = list(map(str, roots))
    while folders:
        with suppress(OSError):  # it has gone meanwhile
            for entry in list(os.scandir(folders.pop())):
                yield entry.path, entry.stat(follow_symlinks=False)
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)


def _room(status: os.stat_result) -> int:
    return max(status.st_blocks, 1) * 512  # an empty file takes some too


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    """A script can put back a file's other times, but not the time of its last change."""
    if stat.S_ISDIR(status.st_mode):
        return (status.st_mode,)
    return status.st_mode, status.st_size, status.st_ctime_ns
