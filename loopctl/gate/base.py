"""Tells the agent's changes from everyone else's, and carries the latter into the base."""

from collections.abc import Callable

from loopctl.core.checkout import Checkout
from loopctl.core.state import Snapshot
from loopctl.workspace import history, trees
from loopctl.workspace.repo import Repo


def carry_between_turns(repo: Repo, checkout: Checkout, now: Snapshot) -> Checkout:
    """No agent was at work, so all is a person's but the agent's own work coming back."""
    seen = checkout.seen
    changes = trees.all_changes(repo, seen.tree, now.tree)
    if not changes:
        return checkout.record_snapshot(now)
    agents = {c.on_disk for c in changes if checkout.was_shelved(c.path, c.new and c.new.oid)}
    if now.head != seen.head and checkout.agent_commits:
        checkout = _without_verified_commits(repo, checkout)
        arrived = history.commits_between(repo, [now.head], [seen.head])
        agents |= history.paths_touched(repo, arrived.keys() & set(checkout.agent_commits))
    unverified = trees.changed_paths(repo, checkout.base, seen.tree)
    gone = {c.path: c.old and c.old.oid for c in changes if c.on_disk in unverified}

    theirs = [change for change in changes if change.on_disk not in agents]
    carried = {c.path: c.new for c in theirs if c.on_disk not in unverified}
    # A person may repair a test that was left red, though its path has unverified changes.
    repairs = {change.path: change.new for change in theirs}
    handed_back = _moved(checkout, lambda tree: trees.overlay(repo, tree, repairs))
    base = trees.overlay(repo, checkout.base, carried)
    return checkout.shelving(gone).carrying(base, handed_back).record_snapshot(now)


def carry_during_turn(repo: Repo, checkout: Checkout, now: Snapshot) -> Checkout:
    """An agent was at work, so all is its own but what other people's commits brought."""
    seen = checkout.seen
    if (now.head, now.tips, now.incoming) == (seen.head, seen.tips, seen.incoming):
        return checkout.record_snapshot(now)
    from loopctl.workspace import arrivals

    checkout = _without_verified_commits(repo, checkout)
    reflog = history.reflog(repo) if now.head else []
    made = _made_since(repo, seen, now, reflog)
    checkout = checkout.with_agent_commits((*checkout.agent_commits, *made))
    if patches := arrivals.between(repo, seen, now, checkout.agent_commits, reflog):
        base = arrivals.apply(repo, checkout.base, patches, now.tree)
        handed_back = _moved(checkout, lambda tree: arrivals.apply(repo, tree, patches, now.tree))
        checkout = checkout.carrying(base, handed_back)
    return checkout.record_snapshot(now)


def _moved(checkout: Checkout, carry: Callable[[str], str]) -> dict[str, tuple[str, ...]]:
    """The trees that were handed back, each with the same changes as the base."""
    handed_back: dict[str, tuple[str, ...]] = {}
    for old, keys in checkout.handed_back.items():
        new = carry(old)
        handed_back[new] = (*handed_back.get(new, ()), *keys)
    return handed_back


def _made_since(repo: Repo, seen: Snapshot, now: Snapshot, reflog: history.Reflog) -> list[str]:
    """Commits that are new to the clone, and are neither from an earlier time nor a teammate's."""
    new = history.commits_between(repo, [now.head, *now.tips], [seen.head, *seen.tips])
    local = history.made_here(reflog) & new.keys()
    recent = {commit for commit, time in new.items() if time >= int(seen.time)} - local
    made = local | (recent - history.teammates(repo, recent, local))
    return [commit for commit in new if commit in made]


def _without_verified_commits(repo: Repo, checkout: Checkout) -> Checkout:
    if not checkout.agent_commits or checkout.base != checkout.seen.tree:
        return checkout
    elsewhere = history.commits_between(repo, checkout.agent_commits, [checkout.seen.head])
    return checkout.with_agent_commits(c for c in checkout.agent_commits if c in elsewhere)
