"""Where the branches stand, and what git is in the middle of. A stop counts its processes."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress

from loopctl.system.tuples import NamedTuple
from loopctl.workspace.repo import Repo
from loopctl.workspace.scan import is_settled

MERGE, PICK = "merge", "pick"


class Tips(NamedTuple):
    commits: tuple[str, ...] = ()  # of every branch
    changed: int = 0  # when the branches were last written, if that can be relied on


def tips(repo: Repo, known: Tips) -> Tips:
    started, changed = time.time_ns(), max(_change_times(repo))
    if changed == known.changed:
        return known
    commits = repo.git("rev-parse", "--branches", "--remotes").decode().split()
    return Tips(tuple(sorted(set(commits))), changed if is_settled(changed, started) else 0)


def incoming(repo: Repo) -> tuple[str, ...]:
    """The commits that a merge, a rebase or a cherry-pick has applied, but not yet committed."""
    squashed = _words(repo, "SQUASH_MSG")[6:7]  # "Squashed commit of the following: commit ID"
    merged = _words(repo, "MERGE_HEAD") or squashed
    picked = _words(repo, "CHERRY_PICK_HEAD")
    if any(os.path.isdir(f"{repo.git_dir}/rebase-{kind}") for kind in ("merge", "apply")):
        picked = picked or _words(repo, "REBASE_HEAD")  # which can outlive its rebase
    steps = [*((MERGE, commit) for commit in merged), *((PICK, commit) for commit in picked)]
    return tuple(f"{how} {commit}" for how, commit in steps if len(commit) in (40, 64))


def _change_times(repo: Repo) -> Iterator[int]:
    """Git renames each ref into place, which changes the time of its folder."""
    paths = [f"{repo.common_dir}/{name}" for name in ("refs", "packed-refs", "reftable")]
    for kind in ("heads", "remotes"):
        paths += [folder for folder, _, _ in os.walk(f"{repo.common_dir}/refs/{kind}")]
    for path in paths:
        with suppress(FileNotFoundError):
            yield os.stat(path).st_ctime_ns


def _words(repo: Repo, name: str) -> list[str]:
    with suppress(FileNotFoundError), open(os.path.join(repo.git_dir, name), "rb") as file:
        return os.fsdecode(file.read(4096)).split()
    return []
