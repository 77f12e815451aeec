"""Remembers what git has ignored, since a rename or a changed rule can make it look like work."""

import os
from collections.abc import Collection, Iterable, Mapping

from loopctl.system.tuples import NamedTuple
from loopctl.workspace import trees
from loopctl.workspace.repo import Repo, fields, lineage
from loopctl.workspace.trees import Entry

_NOTED_AT_ONCE = 300
_KEPT = 1000


class Ignored(NamedTuple):
    """Field names are the stored format."""

    seen: dict[str, str] = {}  # noqa: RUF012  # by path, a mark that a rename keeps; latest last
    spared: tuple[str, ...] = ()  # by a rewind

    def having_seen(self, repo: Repo, paths: Iterable[str]) -> "Ignored":
        """Where a build has left too many, keeps the dotfiles and those nearest the root."""
        ranked = sorted((p.rstrip("/") for p in paths), key=lambda p: ("/." not in f"/{p}", len(p)))
        new = {path: _mark(repo, path) for path in ranked[:_NOTED_AT_ONCE]}
        old = [(path, mark) for path, mark in self.seen.items() if path not in new]
        return self._replace(seen=dict(old[len(new) - _KEPT :]) | new)

    def sparing(self, repo: Repo, paths: Iterable[str]) -> "Ignored":
        remaining = (path for path in {*self.spared, *paths} if os.path.lexists(repo.path(path)))
        return self._replace(spared=tuple(sorted(remaining)))

    def among(self, repo: Repo, paths: Iterable[str]) -> set[str]:
        """Those of these files that were ignored once, here or under another name."""
        known, marks = {*self.seen, *self.spared}, set(self.seen.values()) - {""}
        lost = (path for path in self.seen if not os.path.isdir(repo.path(os.path.dirname(path))))
        moved_with_folder = set(map(os.path.basename, lost))

        def was_ignored(path: str) -> bool:
            is_moved = os.path.basename(path) in moved_with_folder or _mark(repo, path) in marks
            return path in known or is_moved

        return {path for path in paths if any(map(was_ignored, lineage(path)))}


def by_rules(
    repo: Repo, paths: Collection[str], present: Mapping[str, Entry], earlier: Mapping[str, Entry]
) -> set[str]:
    """Those of these paths that git ignores now, or would have among a tree's earlier files."""
    from pathlib import Path
    from tempfile import TemporaryDirectory

    if not paths:
        return set()
    renamed = _renamed_folders({path: present[path] for path in paths}, present, earlier)
    by_earlier_name = {path: path for path in paths}
    for path in paths:
        for folder in renamed.keys() & lineage(path):
            by_earlier_name[renamed[folder] + path.removeprefix(folder)] = path

    rules = {path: e for path, e in earlier.items() if os.path.basename(path) == ".gitignore"}
    texts = trees.read(repo, rules.values(), limit=2**24)
    with TemporaryDirectory() as scratch:
        for path, entry in rules.items():
            Path(scratch, path).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, path).write_bytes(texts.get(entry.oid, b""))
        found = _check_ignore(repo, by_earlier_name.keys() - earlier.keys(), scratch)
    return {by_earlier_name[name] for name in found} | _check_ignore(repo, paths, repo.root)


def _renamed_folders(
    new: Mapping[str, Entry], present: Mapping[str, Entry], earlier: Mapping[str, Entry]
) -> dict[str, str]:
    """The earlier name of each folder in which a file that has gone turns up again."""
    gone = {(os.path.basename(p), e): p for p, e in earlier.items() if p not in present}
    renamed = {}
    for path, entry in new.items():
        old = gone.get((os.path.basename(path), entry), "")
        while os.path.basename(path) == os.path.basename(old) and "/" in path and "/" in old:
            path, old = os.path.dirname(path), os.path.dirname(old)
            renamed[path] = old
    return renamed


def _check_ignore(repo: Repo, paths: Iterable[str], worktree: str) -> set[str]:
    env = {"GIT_LITERAL_PATHSPECS": "0", "GIT_DIR": repo.git_dir, "GIT_WORK_TREE": worktree}
    with repo._replace(root=worktree).start("check-ignore", "-z", "--stdin", env=env) as git:
        output, _ = git.communicate(os.fsencode("".join(f"./{path}\0" for path in paths)))
    return {path.removeprefix("./") for path in fields(output)}


def _mark(repo: Repo, path: str) -> str:
    try:
        status = os.lstat(repo.path(path))
    except OSError:
        return ""
    return f"{status.st_ino}:{status.st_mtime_ns}"
