"""Writes a tree out as a checkout that holds nothing else of the person's repository."""

import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from loopctl.core.errors import LoopctlError
from loopctl.workspace import trees
from loopctl.workspace.repo import Repo, at, fields, quote
from loopctl.workspace.trees import HIDDEN, SUBMODULE, Entry

# With none of the person's settings no filter runs, so nothing is downloaded or decrypted.
_NO_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_AUTHOR = ("-c", "user.name=loopctl", "-c", "user.email=")


class Export:
    """The files go to `root`. `store` must stay out of a script's power, since git reads it."""

    def __init__(
        self, repo: Repo, tree: str, root: Path, store: Path, leave_out: Callable[[str], bool]
    ) -> None:
        self.root, self.store, self.objects = root, store, store / "objects"
        sources: list[str] = []
        files = {p: entry for p, entry in _files(repo, tree, sources).items() if not leave_out(p)}
        borrow = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": ":".join(map(quote, sources))}
        root.mkdir(parents=True)
        self._git("init", "--template=", f"--object-format=sha{256 if len(tree) == 64 else 1}")
        rows = "".join(f"{entry.mode} {entry.oid}\t{path}\0" for path, entry in files.items())
        self._git("update-index", "-z", "--index-info", stdin=rows)
        oids = "".join(f"{entry.oid}\n" for entry in files.values())
        pack = ("pack-objects", "--window=0", "--compression=0", f"{self.objects}/pack/pack")
        self._git(*pack, stdin=oids, **borrow)
        commit = self._git(*_AUTHOR, "commit-tree", "-m", "Copy", self._git("write-tree"))
        self._git("update-ref", "HEAD", commit)
        self._git("config", "--unset", "core.worktree")
        self._git("checkout-index", "--all", "--index")

    def write_again(self, paths: Iterable[str]) -> None:
        self._git("checkout-index", "-z", "--stdin", stdin="".join(f"{path}\0" for path in paths))

    def write_dot_git(self) -> None:
        """A throwaway repository with one commit, whose objects it borrows from the store."""
        shutil.copytree(self.store, self.root / ".git", ignore=shutil.ignore_patterns("objects"))
        (self.root / ".git/objects/info").mkdir(parents=True)
        (self.root / ".git/objects/info/alternates").write_text(f"{self.objects}\n")

    def _git(self, *args: str, stdin: str = "", **env: str) -> str:
        env |= _NO_SETTINGS | {"GIT_DIR": str(self.store), "GIT_WORK_TREE": str(self.root)}
        repo = Repo(str(self.root), str(self.store), str(self.store))
        return repo.git(*args, stdin=os.fsencode(stdin), env=env).decode().strip()


def ignored(repo: Repo, also: Iterable[str]) -> list[str]:
    """What git ignores, or would with these patterns. A folder stands for all that is in it."""
    options = ("--others", "--ignored", "--exclude-standard", "--directory")
    listed = repo.git("ls-files", "-z", *options, *(f"--exclude={name}" for name in also))
    return [path.rstrip("/") for path in fields(listed)]


def _files(repo: Repo, tree: str, sources: list[str]) -> dict[str, Entry]:
    """With the files of submodules. Adds the stores that hold them to `sources`."""
    sources += filter(os.path.isdir, (repo.objects, f"{repo.common_dir}/objects"))
    listed, files = trees.files(repo, tree), dict[str, Entry]()
    edited = trees.submodule_edits(repo, listed)
    listed |= trees.in_submodules(repo, tree, edited)
    for path, entry in listed.items():
        if entry.mode == SUBMODULE and (inner := at(repo.path(path))):
            with suppress(LoopctlError):  # it has no commit yet
                files |= {f"{path}/{p}": e for p, e in _files(inner, entry.oid, sources).items()}
        elif entry.mode != SUBMODULE and not path.startswith(HIDDEN):
            files[path] = entry._replace(oid=listed.get(HIDDEN + path, entry).oid)
    return {path: entry for path, entry in files.items() if path in listed or path not in edited}
