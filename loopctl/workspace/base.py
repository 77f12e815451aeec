"""Tells the agent's changes from everyone else's, and carries the latter into the base."""

from collections.abc import Collection, Iterable

from loopctl.core.state import Checkout, Moment
from loopctl.workspace import trees
from loopctl.workspace.repo import Repo, fields

KEPT_COMMITS = 500


def carry_between_turns(repo: Repo, checkout: Checkout, now: Moment) -> Checkout:
    """No agent was at work, so all is a person's, except the agent's commits that just arrived."""
    changes = trees.changes(repo, checkout.seen.tree, now.tree)
    if changes and now.head != checkout.seen.head and checkout.agent_commits:
        checkout = _without_verified_commits(repo, checkout)
        arrived = _commits(repo, [now.head], [checkout.seen.head])
        agents = _touched(repo, arrived.keys() & set(checkout.agent_commits))
        changes = [change for change in changes if change.path not in agents]
    return _carry(repo, checkout, now, changes)


def carry_during_turn(repo: Repo, checkout: Checkout, now: Moment) -> Checkout:
    """An agent was at work, so all is its own but older commits that it pulled or switched to."""
    seen = checkout.seen
    if (now.head, now.tips) == (seen.head, seen.tips):
        return checkout._replace(seen=now)
    checkout = _without_verified_commits(repo, checkout)
    agents = (*checkout.agent_commits, *_made_since(repo, seen, now))
    checkout = checkout._replace(agent_commits=agents[-KEPT_COMMITS:])
    changes: list[trees.Change] = []
    if seen.head and now.head and now.head != seen.head:
        arrived = _commits(repo, [now.head], [seen.head]).keys()
        # Merely dropping commits from a branch is neither a pull nor a switch.
        if arrived - set(agents) or now.branch not in (seen.branch, "(detached)"):
            own = _touched(repo, arrived & set(agents))
            on_disk = trees.changed_paths(repo, seen.tree, now.tree) - own
            changes = [c for c in trees.changes(repo, seen.head, now.head) if c.path in on_disk]
    return _carry(repo, checkout, now, changes)


def origin(repo: Repo, now: Moment) -> str | None:
    """The commit that a linked worktree was created from; HEAD for any other."""
    visited = _reflog(repo) if repo.linked and now.head else []
    return visited[-1][0] if visited else now.head


def _carry(repo: Repo, checkout: Checkout, now: Moment, changes: list[trees.Change]) -> Checkout:
    base = checkout.base
    if changes:
        unverified = trees.changed_paths(repo, base, checkout.seen.tree)
        carried = {change.path: change.new for change in changes if change.path not in unverified}
        base = trees.overlay(repo, base, carried)
    return checkout._replace(base=base, seen=now)


def _made_since(repo: Repo, seen: Moment, now: Moment) -> list[str]:
    """Commits that are new to the clone and were not simply fetched from an earlier time."""
    new = _commits(repo, [now.head, *now.tips], [seen.head, *seen.tips])
    reflog = _reflog(repo) if new and now.head else []
    local = {
        commit for commit, action in reflog if action.startswith(("commit", "cherry", "revert"))
    }
    return [commit for commit, time in new.items() if time >= int(seen.time) or commit in local]


def _without_verified_commits(repo: Repo, checkout: Checkout) -> Checkout:
    if not checkout.agent_commits or checkout.base != checkout.seen.tree:
        return checkout
    elsewhere = _commits(repo, checkout.agent_commits, [checkout.seen.head])
    return checkout._replace(
        agent_commits=tuple(c for c in checkout.agent_commits if c in elsewhere)
    )


def _commits(repo: Repo, tips: Iterable[str | None], known: Iterable[str | None]) -> dict[str, int]:
    """The commits that `tips` reach and `known` do not, with their times."""
    lines = [*filter(None, tips), *(f"^{commit}" for commit in known if commit), ""]
    stdin = "\n".join(lines).encode()
    words = repo.git("rev-list", "--timestamp", "--ignore-missing", "--stdin", stdin=stdin).split()
    return {
        commit.decode(): int(time) for time, commit in zip(words[::2], words[1::2], strict=True)
    }


def _touched(repo: Repo, commits: Collection[str]) -> set[str]:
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


def _reflog(repo: Repo) -> list[tuple[str, str]]:
    """HEAD's commits and what led to each, latest first."""
    log = repo.git(
        "log", "-g", "-z", "-n5000", "--no-show-signature", "--format=%H %gs", "HEAD", "--"
    )
    return [(line.partition(" ")[0], line.partition(" ")[2]) for line in fields(log)]
