"""The changes that other people's commits brought to the files while an agent was at work."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from tempfile import TemporaryDirectory
from typing import NamedTuple

from loopctl.core.errors import LoopctlError
from loopctl.core.state import Snapshot
from loopctl.workspace import history, store, trees
from loopctl.workspace.history import Reflog
from loopctl.workspace.repo import Repo
from loopctl.workspace.scan import MERGE, PICK
from loopctl.workspace.trees import SUBMODULE, SYMLINK, Entry

_DETACHED = "(detached)"
_MAX_MERGED_BYTES = 4 * 2**20
_MARKER_SIZE = 31  # so that the markers of an open conflict are mere text
_CONFLICT = re.compile(
    rb"^<{31}[^\n]*\n(?P<ours>.*?)^\|{31}[^\n]*\n(?P<old>.*?)^={31}[^\n]*\n(?P<theirs>.*?)"
    rb"^>{31}[^\n]*\n",
    re.DOTALL | re.MULTILINE,
)


class Patch(NamedTuple):
    """What changed from one commit to another, on some paths."""

    old: str | None  # None replaces whatever is there
    new: str
    paths: Collection[str]


class Applied(NamedTuple):
    """A commit that was merged or picked."""

    how: str
    commit: str
    onto: str


def apply(repo: Repo, tree: str, patches: Iterable[Patch], on_disk: str) -> str:
    """`tree` with the patches. In a file that both changed, it keeps its own lines as well."""
    for patch in patches:
        start = patch.old or tree
        ours = {change.path: change.new for change in trees.own_changes(repo, start, tree)}
        entries: dict[str, Entry | None] = {}
        for path, old, new in trees.own_changes(repo, start, patch.new):
            if path in patch.paths:
                is_plain = path not in ours or not (new or trees.find(repo, on_disk, path))
                entries[path] = new if is_plain else _merge(repo, ours[path], old, new)
        tree = trees.overlay(repo, tree, entries) if entries else tree
    return tree


def between(
    repo: Repo, seen: Snapshot, now: Snapshot, agents: Collection[str], reflog: Reflog
) -> list[Patch]:
    """`agents` are the agent's own commits. What those add to the patches is its work."""
    if not seen.head or not now.head or (seen.head, seen.incoming) == (now.head, now.incoming):
        return []
    if history.is_discarded(repo, seen.head):  # then nothing shows a change to be someone else's
        return []
    return list(_Move(repo, seen, now, set(agents), reflog).patches())


class _Move:
    """HEAD's way from one look to the next: to someone's commit, and on by the agent's own."""

    def __init__(
        self, repo: Repo, seen: Snapshot, now: Snapshot, agents: set[str], reflog: Reflog
    ) -> None:
        assert seen.head and now.head
        self.repo, self.seen, self.now, self.agents = repo, seen, now, agents
        self.old, self.new = seen.head, now.head
        self.arrived = history.parents_between(repo, self.new, self.old)
        self.actions = history.actions_since(reflog, self.old)

        self.own: list[str] = []  # oldest first
        self.root: str | None = self.new
        while self.root and self.root in self.arrived and self.root in agents:
            self.own.insert(0, self.root)
            self.root = next(iter(self.arrived[self.root]), None)

        is_on_same_branch = now.branch == seen.branch != _DETACHED
        self.is_rebased = is_on_same_branch and any("rebase" in how for _, how in self.actions)

    def patches(self) -> Iterator[Patch]:
        yield from self._to_root()
        begun = self._steps_of(self.seen)
        for step in (*self._committed_steps(), *self._steps_of(self.now)):
            if all(step.commit != earlier.commit for earlier in begun):
                yield self._patch_of(step)
        if self.seen.incoming != self.now.incoming and self._is_aborted():
            undone = {path for step in begun for path in self._undone(self._patch_of(step))}
            yield Patch(None, self.new, undone - history.paths_touched(self.repo, self.agents))

    def _to_root(self) -> Iterator[Patch]:
        if not self.root or self.root == self.old:
            return
        if self.is_rebased:  # the branch's own commits are still owed
            yield self._patch(history.fork_point(self.repo, self.old, self.root), self.root)
        # Merely dropping commits from a branch is neither a pull nor a switch.
        elif self.root in self.arrived or self._is_switched():
            patch = self._patch(self.old, self.root)
            on_disk = trees.changed_paths(self.repo, self.seen.tree, self.now.tree)
            yield patch._replace(paths=on_disk.intersection(patch.paths))

    def _is_switched(self) -> bool:
        is_on_another_branch = self.now.branch not in (self.seen.branch, _DETACHED)
        return is_on_another_branch or any(how == "checkout" for _, how in self.actions)

    def _is_aborted(self) -> bool:
        has_stayed = (self.old, self.seen.branch) == (self.new, self.now.branch)
        return has_stayed or any("abort" in how for _, how in self.actions)

    def _committed_steps(self) -> Iterator[Applied]:
        originals = self._originals()
        for commit in self.own:
            parents = self.arrived[commit]
            yield from (Applied(MERGE, merged, parents[0]) for merged in parents[1:])
            yield from (Applied(PICK, original, commit) for original in originals.get(commit, ()))

    def _originals(self) -> dict[str, list[str]]:
        """For each commit that a rebase or a cherry-pick made, the one that it copies."""
        replayed = {c for c, how in self.actions if "rebase" in how or "cherry-pick" in how}
        if not (copies := replayed.intersection(self.own)):
            return {}
        tips = (self.old, *self.seen.tips, *self.now.tips)
        return history.originals(
            self.repo, copies, tips, [self.new, self.old] if self.is_rebased else [self.new]
        )

    def _steps_of(self, snapshot: Snapshot) -> list[Applied]:
        steps = (step.partition(" ") for step in snapshot.incoming)
        return [Applied(how, commit, snapshot.head or "") for how, _, commit in steps]

    def _patch_of(self, step: Applied) -> Patch:
        if step.how == MERGE:
            return self._patch(history.fork_point(self.repo, step.onto, step.commit), step.commit)
        return self._patch(next(iter(history.parents(self.repo, step.commit)), None), step.commit)

    def _patch(self, old: str | None, new: str) -> Patch:
        """Leaves out the paths that the agent's own commits changed on the way."""
        commits = history.commits_between(self.repo, [new], [old]) if self.agents else {}
        own = history.paths_touched(self.repo, self.agents.intersection(commits))
        old = old or trees.overlay(self.repo, None, {})
        return Patch(old, new, trees.changed_paths(self.repo, old, new) - own)

    def _undone(self, patch: Patch) -> Iterator[str]:
        """The paths whose files no longer have the patch in them."""
        modified = {c.path: c.new for c in trees.own_changes(self.repo, self.new, self.now.tree)}
        for path, old, new in trees.own_changes(self.repo, patch.old or self.new, patch.new):
            if path not in modified or not self._has_change(modified[path], old, new):
                yield path

    def _has_change(self, file: Entry | None, old: Entry | None, new: Entry | None) -> bool:
        with suppress(LoopctlError):  # `status` hashes the files, but does not store them
            return _merge(self.repo, file, old, new) == file
        return False


def _merge(repo: Repo, ours: Entry | None, old: Entry | None, theirs: Entry | None) -> Entry | None:
    """Ours, with as much of the change from `old` to theirs as needs nobody's choice.

    Where both sides added lines it has both, and in any other conflict it has ours.
    """
    if ours in (old, theirs):
        return theirs
    if not ours or not theirs or {SUBMODULE, SYMLINK} & {ours.mode, theirs.mode}:
        return ours
    mode = theirs.mode if old and old.mode == ours.mode else ours.mode
    blobs = trees.read(repo, (ours, old, theirs), _MAX_MERGED_BYTES)
    texts = [blobs.get(side.oid, b"\0") if side else b"" for side in (ours, old, theirs)]
    if any(b"\0" in text for text in texts):
        return Entry(mode, theirs.oid if old and old.oid == ours.oid else ours.oid)
    merged = _CONFLICT.sub(_settle, _merge_file(repo, texts))
    return Entry(mode, store.put(repo, merged))


def _merge_file(repo: Repo, texts: list[bytes]) -> bytes:
    with TemporaryDirectory() as scratch:
        names = [os.path.join(scratch, side) for side in ("ours", "old", "theirs")]
        for name, text in zip(names, texts, strict=True):
            with open(name, "wb") as file:
                file.write(text)
        options = ("--stdout", "--diff3", f"--marker-size={_MARKER_SIZE}")
        with repo.start("merge-file", *options, *names) as git:
            merged, _ = git.communicate()
    return merged if 0 <= git.returncode < 128 else texts[0]  # the code counts the conflicts


def _settle(conflict: re.Match[bytes]) -> bytes:
    return conflict["ours"] + (b"" if conflict["old"] else conflict["theirs"])
