"""Questions about the user's commits and branches."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import takewhile

from loopctl.core.errors import LoopctlError, UsageError
from loopctl.workspace.repo import SETTINGS, Repo, fields

Reflog = list[tuple[str, str]]  # commits, each with what led to it

_DEFAULT_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_SEARCHED_COMMITS = 5000
_AUTHORSHIP = ("--no-merges", "--format=%ae %at %s")  # what a copy of a commit keeps
_REBASE_STEPS = ("(pick)", "(continue)", "(reword)", "(edit)", "(squash)", "(fixup)")
_FETCH = "Fetch the full history: `git fetch --unshallow`, `fetch-depth: 0` or `GIT_DEPTH: 0`."


def commit(repo: Repo, ref: str) -> str:
    if found := _resolve(repo, ref):
        return found
    fetch = (
        _FETCH if _is_shallow(repo) else "Check the name, or fetch it: `git fetch origin BRANCH`."
    )
    remote = f'Did you mean "origin/{ref}"?' if _resolve(repo, f"origin/{ref}") else None
    raise UsageError(f'"{ref}" is not a commit in this clone. {remote or fetch}')


def has_moved(repo: Repo, text: str, old: str, new: str) -> bool:
    """Whether one commit, or the uncommitted work, took `text` from one file to the other."""

    def holders(commit: str | None) -> list[bool]:
        files = (_contents(repo, commit, path) for path in (old, new))
        return [text.encode() in contents for contents in files]

    if not _resolve(repo, "HEAD") or holders(None) != [False, True]:
        return False
    if holders("HEAD") == [True, False]:
        return True
    commit = repo.git("log", "-1", "--format=%H", f"-S{text}", "--", old).decode().strip()
    parent = commit and _resolve(repo, f"{commit}~")
    return bool(parent) and (holders(parent), holders(commit)) == ([True, False], [False, True])


def _contents(repo: Repo, commit: str | None, path: str) -> bytes:
    with suppress(OSError, LoopctlError):
        if commit:
            return repo.git("cat-file", "blob", f"{commit}:{path}")
        with open(repo.path(path), "rb") as file:
            return file.read()
    return b""


def merge_base(repo: Repo, ref: str) -> str:
    """Where HEAD left `ref`."""
    if found := _ask(repo, "merge-base", commit(repo, ref), "HEAD"):
        return found
    if _is_shallow(repo):
        raise UsageError(f'this clone is too shallow to show where HEAD left "{ref}". {_FETCH}')
    raise UsageError(f'HEAD shares no history with "{ref}". Name the branch that it started from.')


def commits_touching(repo: Repo, tip: str, path: str, target: str) -> Iterator[str]:
    """The commits on this branch itself that changed a file or what it links to, latest first."""
    yield from repo.git("rev-list", "--first-parent", tip, "--", path, target).decode().split()
    if _is_shallow(repo):
        raise UsageError(f"this clone is too shallow to show the earlier {path}. {_FETCH}")


def default_branch(repo: Repo) -> str | None:
    return next((name for name in _DEFAULT_BRANCHES if _resolve(repo, name)), None)


def is_ignored(repo: Repo, path: str) -> bool:
    return bool(_ask(repo, "check-ignore", "--", path))


def files(repo: Repo) -> list[str]:
    """Every file that is tracked, or is not ignored."""
    return fields(repo.git("ls-files", "-z", "--cached", "--others", "--exclude-standard"))


def starting_commit(repo: Repo, head: str | None) -> str | None:
    """The commit that a linked worktree was created from; HEAD for any other."""
    visited = reflog(repo) if repo.linked and head else []
    return visited[-1][0] if visited else head


def commits_between(
    repo: Repo, tips: Iterable[str | None], known: Iterable[str | None]
) -> dict[str, int]:
    """The commits that `tips` reach and `known` do not, with their times."""
    rows = map(str.split, _rev_list(repo, tips, known, "--timestamp"))
    return {commit: int(time) for time, commit in rows}


def parents_between(repo: Repo, tip: str, known: str) -> dict[str, list[str]]:
    """The commits that `tip` reaches and `known` does not, with their parents."""
    rows = map(str.split, _rev_list(repo, [tip], [known], "--parents"))
    return {commit: parents for commit, *parents in rows}


def is_discarded(repo: Repo, commit: str) -> bool:
    return not _rev_list(repo, [commit], [], "--no-walk")


def parents(repo: Repo, commit: str) -> list[str]:
    return repo.git("rev-parse", f"{commit}^@").decode().split()


def originals(
    repo: Repo, copies: Collection[str], tips: Iterable[str], known: Iterable[str]
) -> dict[str, list[str]]:
    """What each copy was made from, among the commits that `tips` reach and `known` do not."""
    candidates: dict[str, list[str]] = {}
    searched = _described(repo, tips, known, f"-n{_SEARCHED_COMMITS}", *_AUTHORSHIP)
    for commit, authorship in searched.items():
        candidates.setdefault(authorship, []).insert(0, commit)
    found = {}
    for copy, authorship in _described(repo, copies, [], "--no-walk", *_AUTHORSHIP).items():
        same = candidates.get(authorship, [])
        if len(same) > 1:  # a script can make several in one second
            paths = paths_touched(repo, [copy])
            same = [commit for commit in same if paths & paths_touched(repo, [commit])]
        found[copy] = same
    return found


def fork_point(repo: Repo, one: str, other: str) -> str | None:
    with suppress(LoopctlError):  # unrelated histories
        return repo.git("merge-base", one, other).decode().strip()
    return None


def paths_touched(repo: Repo, commits: Collection[str]) -> set[str]:
    if not commits:
        return set()
    options = ("-r", "-c", "-z", "--root", "--name-only", "--no-commit-id", "--no-renames")
    stdin = "".join(f"{commit}\n" for commit in commits).encode()
    return set(fields(repo.git("diff-tree", *options, "--stdin", stdin=stdin)))


def reflog(repo: Repo) -> Reflog:
    """HEAD's commits and what led to each, latest first."""
    options = ("-g", "-z", f"-n{_SEARCHED_COMMITS}", "--no-show-signature", "--format=%H %gs")
    lines = fields(repo.git("log", *options, "HEAD", "--"))
    return [(line.partition(" ")[0], line.partition(" ")[2]) for line in lines]


def actions_since(log: Reflog, commit: str) -> Reflog:
    """HEAD's commits since it was last at this one, each with a name such as "rebase (pick)"."""
    since = takewhile(lambda entry: entry[0] != commit, log)
    return [(visited, action.partition(":")[0]) for visited, action in since]


def made_here(log: Reflog) -> set[str]:
    """The commits that this worktree made, whatever date or author they were given."""
    return {commit for commit, action in log if _makes_a_commit(action)}


def edited_here(repo: Repo, old: str | None, new: str | None) -> set[str]:
    """The paths that this worktree's own commits changed between these two."""
    with suppress(LoopctlError):  # it has no commit yet
        between = commits_between(repo, [new], [old]) if new else {}
        return paths_touched(repo, made_here(reflog(repo)).intersection(between))
    return set()


def teammates(repo: Repo, commits: Collection[str], own: Collection[str]) -> set[str]:
    """Those of these commits that came from a remote, and that neither the user nor `own` wrote."""
    if not commits:
        return set()
    fetched = [*repo.git("rev-parse", "--remotes").decode().split(), "FETCH_HEAD"]
    remote = set(commits) - commits_between(repo, commits, fetched).keys()
    authors = _described(repo, {*remote, *own}, [], "--no-walk", "--format=%an%x00%ae")
    ours = {word for commit in own for word in authors.get(commit, "").lower().split("\0")}
    with suppress(LoopctlError):  # git does not know who the user is
        name, _, rest = os.fsdecode(repo.git("var", "GIT_AUTHOR_IDENT")).lower().partition(" <")
        ours |= {name, rest.partition(">")[0]}
    # A forge may change either the name or the address when it squashes a pull request.
    return {commit for commit in remote if ours.isdisjoint(authors[commit].lower().split("\0"))}


def ignores_case(repo: Repo) -> bool:
    return repo.git("config", "--type=bool", "--default=false", "core.ignorecase") == b"true\n"


def _makes_a_commit(action: str) -> bool:
    name, _, detail = action.partition(": ")
    is_made = name.startswith(("commit", "cherry", "revert", "am")) or name.endswith(_REBASE_STEPS)
    return (is_made and detail != "fast-forward") or detail.startswith("Merge made by")


def _rev_list(
    repo: Repo, tips: Iterable[str | None], known: Iterable[str | None], *options: str
) -> list[str]:
    lines = [*filter(None, tips), *(f"^{commit}" for commit in known if commit), ""]
    # A commit may have been discarded, which a partial clone would otherwise try to fetch.
    lenient = ("--ignore-missing", "--missing=allow-any")
    listed = repo.git("rev-list", *options, *lenient, "--stdin", stdin="\n".join(lines).encode())
    return os.fsdecode(listed).split("\n")[:-1]


def _described(
    repo: Repo, tips: Iterable[str], known: Iterable[str], *options: str
) -> dict[str, str]:
    """One line on each commit, in the format that the options give."""
    rows = _rev_list(repo, tips, known, *options)
    return dict(zip((row.removeprefix("commit ") for row in rows[::2]), rows[1::2], strict=True))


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
        return str(Git(repo.root).execute(["git", *SETTINGS, *args], env=place))
    except GitCommandError:
        return None
