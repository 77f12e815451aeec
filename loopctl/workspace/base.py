"""Tells the agent's changes from everyone else's, and carries the latter into the base."""

from collections.abc import Collection, Iterable
from contextlib import suppress

from loopctl.core.errors import LoopctlError
from loopctl.core.state import Checkout, Moment
from loopctl.workspace import trees
from loopctl.workspace.repo import Repo, fields
from loopctl.workspace.trees import Entry

KEPT_COMMITS = 500


def carry_between_turns(repo: Repo, checkout: Checkout, now: Moment) -> Checkout:
    """No agent was at work, so all is a person's but the agent's own work coming back."""
    changes = trees.changes(repo, checkout.seen.tree, now.tree)
    if not changes:
        return checkout._replace(seen=now)
    agents = {c.path for c in changes if checkout.was_set_aside(c.path, c.new and c.new.oid)}
    if now.head != checkout.seen.head and checkout.agent_commits:
        checkout = _without_verified_commits(repo, checkout)
        arrived = _commits(repo, [now.head], [checkout.seen.head])
        agents |= _touched(repo, arrived.keys() & set(checkout.agent_commits))
    unverified = trees.changed_paths(repo, checkout.base, checkout.seen.tree)
    gone = {c.path: c.old and c.old.oid for c in changes if c.path in unverified}
    theirs = {change.path: change.new for change in changes if change.path not in agents}
    return _carry(repo, checkout.setting_aside(gone), now, theirs)


def carry_during_turn(repo: Repo, checkout: Checkout, now: Moment) -> Checkout:
    """An agent was at work, so all is its own but older commits that it pulled or switched to."""
    seen = checkout.seen
    if (now.head, now.tips) == (seen.head, seen.tips):
        return checkout._replace(seen=now)
    checkout = _without_verified_commits(repo, checkout)
    agents = (*checkout.agent_commits, *_made_since(repo, seen, now))
    checkout = checkout._replace(agent_commits=agents[-KEPT_COMMITS:])
    return _carry(repo, checkout, now, _pulled(repo, checkout, now))


def origin(repo: Repo, now: Moment) -> str | None:
    """The commit that a linked worktree was created from; HEAD for any other."""
    visited = _reflog(repo) if repo.linked and now.head else []
    return visited[-1][0] if visited else now.head


def _carry(
    repo: Repo, checkout: Checkout, now: Moment, theirs: dict[str, Entry | None]
) -> Checkout:
    if not theirs:
        return checkout._replace(seen=now)
    unverified = trees.changed_paths(repo, checkout.base, checkout.seen.tree)
    carried = {path: entry for path, entry in theirs.items() if path not in unverified}
    handed_back: dict[str, tuple[str, ...]] = {}
    for old, keys in checkout.handed_back.items():  # a person may repair a test that was left red
        new = trees.overlay(repo, old, theirs)
        handed_back[new] = (*handed_back.get(new, ()), *keys)
    base = trees.overlay(repo, checkout.base, carried)
    return checkout._replace(base=base, seen=now, handed_back=handed_back)


def _pulled(repo: Repo, checkout: Checkout, now: Moment) -> dict[str, Entry | None]:
    """The base's entries as they would be with only other people's commits brought in."""
    seen, agents = checkout.seen, set(checkout.agent_commits)
    if not seen.head or not now.head or now.head == seen.head:
        return {}
    arrived = _commits(repo, [now.head], [seen.head])
    tip = next((commit for commit in arrived if commit not in agents), None)
    if not tip and now.branch in (seen.branch, "(detached)"):
        return {}  # merely dropping commits from a branch is neither a pull nor a switch
    own = _touched(repo, arrived.keys() & agents)
    on_disk = trees.changed_paths(repo, seen.tree, now.tree)
    incoming = trees.changes(repo, seen.head, now.head)
    incoming = [change for change in incoming if change.path in on_disk and change.path not in own]
    pulled = {change.path: change.new for change in incoming}

    # Where both sides changed a file, the base takes the other side's lines and keeps its own.
    ours = {change.path: change.new for change in trees.changes(repo, seen.head, checkout.base)}
    both = [change for change in incoming if change.path in ours]
    if tip and own and agents.isdisjoint(_commits(repo, [tip], [seen.head])):
        upstream = trees.changes(repo, _fork(repo, seen.head, tip) or tip, tip)
        both += [change for change in upstream if change.path in own and change.path in on_disk]
    for path, old, new in both:
        if merged := trees.merge(repo, trees.find(repo, checkout.base, path), old, new):
            pulled[path] = merged
    return pulled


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


def _fork(repo: Repo, one: str, other: str) -> str | None:
    with suppress(LoopctlError):  # unrelated histories
        return repo.git("merge-base", one, other).decode().strip()
    return None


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
