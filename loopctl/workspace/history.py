"""Questions about the user's commits and branches."""

from collections.abc import Collection, Iterable
from contextlib import suppress

from loopctl.core.errors import LoopctlError, UsageError
from loopctl.workspace.repo import Repo, fields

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


def starting_commit(repo: Repo, head: str | None) -> str | None:
    """The commit that a linked worktree was created from; HEAD for any other."""
    visited = reflog(repo) if repo.linked and head else []
    return visited[-1][0] if visited else head


def commits_between(
    repo: Repo, tips: Iterable[str | None], known: Iterable[str | None]
) -> dict[str, int]:
    """The commits that `tips` reach and `known` do not, with their times."""
    lines = [*filter(None, tips), *(f"^{commit}" for commit in known if commit), ""]
    stdin = "\n".join(lines).encode()
    words = repo.git("rev-list", "--timestamp", "--ignore-missing", "--stdin", stdin=stdin).split()
    return {
        commit.decode(): int(time) for time, commit in zip(words[::2], words[1::2], strict=True)
    }


def fork_point(repo: Repo, one: str, other: str) -> str | None:
    with suppress(LoopctlError):  # unrelated histories
        return repo.git("merge-base", one, other).decode().strip()
    return None


def paths_touched(repo: Repo, commits: Collection[str]) -> set[str]:
    if not commits:
        return set()
    options = (
        "-r",
        "-c",
        "-z",
        "--root",
        "--name-only",
        "--no-commit-id",
        "--no-renames",
        "--stdin",
    )
    return set(fields(repo.git("diff-tree", *options, stdin="\n".join([*commits, ""]).encode())))


def reflog(repo: Repo) -> list[tuple[str, str]]:
    """HEAD's commits and what led to each, latest first."""
    log = repo.git(
        "log", "-g", "-z", "-n5000", "--no-show-signature", "--format=%H %gs", "HEAD", "--"
    )
    return [(line.partition(" ")[0], line.partition(" ")[2]) for line in fields(log)]


def _resolve(repo: Repo, ref: str) -> str | None:
    return _ask(repo, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")


def _is_shallow(repo: Repo) -> bool:
    return _ask(repo, "rev-parse", "--is-shallow-repository") == "true"


def _ask(repo: Repo, *args: str) -> str | None:
    """GitPython only runs the command: its object model fails on sha256 and reftable."""
    from git import Git, GitCommandError

    # GitPython adds to the inherited environment, so the repository is named outright.
    place = {"GIT_DIR": repo.git_dir, "GIT_WORK_TREE": repo.root, "GIT_COMMON_DIR": repo.common_dir}
    try:
        return str(Git(repo.root).execute(["git", *args], env=place))
    except GitCommandError:
        return None
