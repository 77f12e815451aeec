"""Works out which changes since the last event are the agent's: to files, policy and hooks."""

import os
from collections.abc import Collection

from loopctl.core.checkout import Checkout, differing, protected_edits
from loopctl.core.events import Record
from loopctl.core.policy import POLICY_FILE
from loopctl.core.state import Snapshot, Turn
from loopctl.gate import base, retention
from loopctl.gate.project import Project
from loopctl.report import notices
from loopctl.system.tuples import NamedTuple
from loopctl.workspace import trees
from loopctl.workspace.repo import Repo


class Attributed(NamedTuple):
    """The checkout, with all that is not the agent's carried into its base."""

    checkout: Checkout
    now: Snapshot
    notices: tuple[str, ...] = ()


class Uncommitted(NamedTuple):
    """The person's own work that no commit holds. Field names are the stored format."""

    paths: tuple[str, ...] = ()
    stashes: tuple[str, ...] = ()


def view(project: Project, *, agents: bool = False, copy: bool = True) -> Attributed:
    """Where things stand for a command, which closes no turn. Nothing is saved."""
    agents = agents or bool(project.ledger.open_sessions())
    return attribute(project, agents=agents, now=project.look(copy=copy))


def attribute(
    project: Project, *, agents: bool, now: Snapshot | None = None, trust_protected: bool = True
) -> Attributed:
    """`agents` says that one may have been at work since the last event.

    Without `trust_protected`, an edit to the policy or the hooks waits for `accept` regardless.
    """
    retention.keep_bounded(project)
    ignored = project.ignored()
    found = _attribute(project, now or project.look(), agents, trust_protected)
    if agents or project.ignored() == ignored:
        return found
    now = project.look()  # a new policy has other ideas of what is work
    return Attributed(
        base.carry_between_turns(project.repo, found.checkout, now), now, found.notices
    )


def _attribute(project: Project, now: Snapshot, agents: bool, trust_protected: bool) -> Attributed:
    before = project.stored_checkout() or _first_sight(project, now, agents)
    if agents:
        checkout = base.carry_during_turn(project.repo, before, now)
        theirs = _pulled_protected_edits(project.repo, before, checkout, now)
    else:
        checkout, theirs = _persons_protected_edits(before, now)
        checkout = base.carry_between_turns(project.repo, checkout, now)
        note_persons_work(project, trees.changed_paths(project.repo, before.seen.tree, now.tree))
        if theirs and not trust_protected:
            return Attributed(checkout, now, (notices.awaiting_accept(theirs),))

    checkout, text = checkout.vouching_for(theirs, now), now.protected.get(POLICY_FILE)
    if POLICY_FILE not in theirs or text == checkout.adopted:
        return Attributed(checkout, now)
    if agents and checkout.policy is not None:  # where there is none, any policy raises the bar
        return Attributed(checkout, now, (notices.POLICY_DIFFERS,))
    checkout = project.adopt(checkout, text)
    return Attributed(checkout, now, (notices.adopted(checkout),))


def note_persons_work(project: Project, edited: Collection[str]) -> None:
    """At first sight, all that the last snapshot found uncommitted is theirs."""
    known, cache = project.ledger.load("uncommitted", Uncommitted), project.snapshots.cache
    paths = cache.files.keys() & {*known.paths, *edited} if known else cache.files
    if (noted := Uncommitted(tuple(sorted(paths)), cache.tips.stashes)) != known:
        project.ledger.save("uncommitted", noted)


def lost_work(
    project: Project, checkout: Checkout, turn: Turn, record: Record | None
) -> tuple[str, ...]:
    """What the person must hear, once, of their work that this turn has discarded."""
    repo, known = project.repo, project.ledger.load("uncommitted", Uncommitted) or Uncommitted()
    changed = trees.changed_paths(repo, turn.start.tree, checkout.seen.tree) if known.paths else ()
    paths = set(known.paths).intersection(changed)
    stashes = tuple(s for s in known.stashes if s in project.snapshots.cache.tips.stashes)
    if not paths and stashes == known.stashes:
        return ()
    from loopctl.gate.lost_work import in_files, in_stash

    lost, said = in_files(project, checkout, turn, paths, record)
    remaining = tuple(path for path in known.paths if path not in lost)
    project.ledger.save("uncommitted", Uncommitted(remaining, stashes))
    return said, *(in_stash(repo, checkout, s) for s in known.stashes if s not in stashes)


def vouch_for(project: Project, path: str) -> None:
    """A person's `init` makes this settings file theirs, even during a turn."""
    with project.transaction():
        if checkout := project.stored_checkout():
            now = project.look()
            checkout = checkout.vouching_for({path}, now)
            if checkout.policy is None:
                checkout = project.adopt(checkout, now.protected[POLICY_FILE])
            project.save(checkout)


def was_created_since(git_dir: str, snapshot: Snapshot) -> bool:
    """Whether this linked worktree is newer than `snapshot`."""
    pointer = os.path.join(git_dir, "commondir")
    return os.path.exists(pointer) and os.path.getmtime(pointer) >= snapshot.time


def _pulled_protected_edits(
    repo: Repo, before: Checkout, after: Checkout, now: Snapshot
) -> set[str]:
    """The edits that came in with other people's commits, and that the agent left as they were."""
    edited = differing(before.seen.protected, now.protected)
    pulled = edited and edited & trees.changed_paths(repo, before.base, after.base)
    return pulled and pulled - trees.changed_paths(repo, after.base, now.tree)


def _persons_protected_edits(checkout: Checkout, now: Snapshot) -> tuple[Checkout, set[str]]:
    """An agent's edit stays its own under a person's, or when a stash brings it back."""
    edited = differing(checkout.seen.protected, now.protected)
    pending = edited & protected_edits(checkout, checkout.seen)
    returned = {path for path in edited if checkout.was_shelved(path, now.protected.get(path))}
    checkout = checkout.shelving({path: checkout.seen.protected.get(path) for path in pending})
    return checkout, edited - pending - returned


def _first_sight(project: Project, now: Snapshot, agents: bool) -> Checkout:
    """A worktree that was made during another's open turn is that turn's work."""
    others = list(project.others()) if project.repo.linked and not agents else []
    turns = (session.turn for other in others for session in other.ledger.open_sessions())
    mid_turn = agents or any(was_created_since(project.repo.git_dir, turn.start) for turn in turns)
    checkout = project.checkout(now, mid_turn=mid_turn)
    for main in (other for other in others if not other.repo.linked):
        with main.transaction():  # its policy may have been edited or pulled since its last event
            policy = view(main).checkout.policy
        checkout = project.adopt(checkout, policy or checkout.adopted)
    if mid_turn and not agents:
        return base.carry_during_turn(project.repo, checkout, now)
    return checkout
