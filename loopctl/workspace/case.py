"""Whether the worktree's file system takes `A` and `a` for one name."""

from loopctl.workspace.repo import Repo


def ignores_case(repo: Repo) -> bool:
    return repo.git("config", "--type=bool", "--default=false", "core.ignorecase") == b"true\n"
