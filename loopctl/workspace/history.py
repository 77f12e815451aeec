"""Questions about the user's branches. GitPython serves as a command runner only, since its object
model fails on sha256, reftable and newer indexes."""

from git import Git, GitCommandError

from loopctl.core.errors import UsageError
from loopctl.workspace.repo import Repo

_DEFAULT_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_FETCH = "Fetch the full history: `git fetch --unshallow`, `fetch-depth: 0` or `GIT_DEPTH: 0`."


def commit(repo: Repo, ref: str) -> str:
    if found := _resolve(repo, ref):
        return found
    fetch = (
        _FETCH if _is_shallow(repo) else "Check the name, or fetch it: `git fetch origin BRANCH`."
    )
    remote = f'Did you mean "origin/{ref}"?' if _resolve(repo, f"origin/{ref}") else None
    raise UsageError(f'"{ref}" is not a commit in this clone. {remote or fetch}')


def merge_base(repo: Repo, ref: str) -> str:
    """Where HEAD left `ref`."""
    if found := _ask(repo, "merge-base", commit(repo, ref), "HEAD"):
        return found
    if _is_shallow(repo):
        raise UsageError(f'this clone is too shallow to show where HEAD left "{ref}". {_FETCH}')
    raise UsageError(f'HEAD shares no history with "{ref}". Name the branch that it started from.')


def default_branch(repo: Repo) -> str | None:
    return next((name for name in _DEFAULT_BRANCHES if _resolve(repo, name)), None)


def is_ignored(repo: Repo, path: str) -> bool:
    return bool(_ask(repo, "check-ignore", "--", path))


def _resolve(repo: Repo, ref: str) -> str | None:
    return _ask(repo, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")


def _is_shallow(repo: Repo) -> bool:
    return _ask(repo, "rev-parse", "--is-shallow-repository") == "true"


def _ask(repo: Repo, *args: str) -> str | None:
    # GitPython adds to the inherited environment, so the repository is named outright.
    place = {"GIT_DIR": repo.git_dir, "GIT_WORK_TREE": repo.root, "GIT_COMMON_DIR": repo.common_dir}
    try:
        return str(Git(repo.root).execute(["git", *args], env=place))
    except GitCommandError:
        return None
