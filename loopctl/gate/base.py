"""Tells the agent's changes from everyone else's, and carries the latter into the base."""

from loopctl.core.state import Checkout, Moment
from loopctl.workspace import history, trees
from loopctl.workspace.repo import Repo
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
        arrived = history.commits_between(repo, [now.head], [checkout.seen.head])
        agents |= history.paths_touched(repo, arrived.keys() & set(checkout.agent_commits))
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
    arrived = history.commits_between(repo, [now.head], [seen.head])
    tip = next((commit for commit in arrived if commit not in agents), None)
    if not tip and now.branch in (seen.branch, "(detached)"):
        return {}  # merely dropping commits from a branch is neither a pull nor a switch
    own = history.paths_touched(repo, arrived.keys() & agents)
    on_disk = trees.changed_paths(repo, seen.tree, now.tree)
    incoming = trees.changes(repo, seen.head, now.head)
    incoming = [change for change in incoming if change.path in on_disk and change.path not in own]
    pulled = {change.path: change.new for change in incoming}

    # Where both sides changed a file, the base takes the other side's lines and keeps its own.
    ours = {change.path: change.new for change in trees.changes(repo, seen.head, checkout.base)}
    both = [change for change in incoming if change.path in ours]
    if tip and own and agents.isdisjoint(history.commits_between(repo, [tip], [seen.head])):
        upstream = trees.changes(repo, history.fork_point(repo, seen.head, tip) or tip, tip)
        both += [change for change in upstream if change.path in own and change.path in on_disk]
    for path, old, new in both:
        if merged := trees.merge(repo, trees.find(repo, checkout.base, path), old, new):
            pulled[path] = merged
    return pulled


def _made_since(repo: Repo, seen: Moment, now: Moment) -> list[str]:
    """Commits that are new to the clone and were not simply fetched from an earlier time."""
    new = history.commits_between(repo, [now.head, *now.tips], [seen.head, *seen.tips])
    reflog = history.reflog(repo) if new and now.head else []
    local = {
        commit for commit, action in reflog if action.startswith(("commit", "cherry", "revert"))
    }
    return [commit for commit, time in new.items() if time >= int(seen.time) or commit in local]


def _without_verified_commits(repo: Repo, checkout: Checkout) -> Checkout:
    if not checkout.agent_commits or checkout.base != checkout.seen.tree:
        return checkout
    elsewhere = history.commits_between(repo, checkout.agent_commits, [checkout.seen.head])
    return checkout._replace(
        agent_commits=tuple(c for c in checkout.agent_commits if c in elsewhere)
    )
