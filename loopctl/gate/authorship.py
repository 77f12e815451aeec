"""Settles whose the changes since the last event are: the files', the policy's and the hooks'."""

import os
from typing import NamedTuple

from loopctl.core.policy import POLICY_FILE
from loopctl.core.state import Checkout, Moment
from loopctl.gate import base
from loopctl.gate.project import Project
from loopctl.report import notices
from loopctl.workspace import trees


class Settled(NamedTuple):
    checkout: Checkout
    now: Moment
    notices: tuple[str, ...] = ()


def view(project: Project, *, agents: bool = False) -> Settled:
    """Where things stand for a command, which closes no turn. Nothing is saved."""
    return settle(project, agents=agents or bool(project.ledger.open_sessions()))


def settle(project: Project, *, agents: bool, now: Moment | None = None) -> Settled:
    """`agents` says that one may have been at work since the last event."""
    repo, now = project.repo, now or project.look()
    before = project.ledger.load("checkout", Checkout) or _first_sight(project, now, agents)
    changed = _differing(before.seen.bar, now.bar)
    if agents:
        checkout = base.carry_during_turn(repo, before, now)
        pulled = changed and changed & trees.changed_paths(repo, before.base, checkout.base)
        theirs = pulled and pulled - trees.changed_paths(repo, checkout.base, now.tree)
    else:
        # An agent's edit stays its own under a person's, or when a stash brings it back.
        pending = changed & bar_edits(before, before.seen)
        returned = {path for path in changed if before.was_set_aside(path, now.bar.get(path))}
        checkout = before.setting_aside({path: before.seen.bar.get(path) for path in pending})
        checkout, theirs = (
            base.carry_between_turns(repo, checkout, now),
            changed - pending - returned,
        )

    kept = {path: text for path, text in checkout.bar.items() if path not in theirs}
    checkout = checkout._replace(bar=kept | {p: now.bar[p] for p in theirs & now.bar.keys()})
    text = now.bar.get(POLICY_FILE)
    if POLICY_FILE not in theirs or text == checkout.policy:
        return Settled(checkout, now)
    if agents and checkout.policy is not None:  # where there is none, any policy raises the bar
        return Settled(checkout, now, (notices.POLICY_DIFFERS,))
    checkout = project.adopt(checkout, text)
    return Settled(checkout, now, (notices.adopted(checkout),))


def vouch_for(project: Project, path: str) -> None:
    """A person's `init` makes this settings file theirs, even during a turn."""
    with project.transaction():
        if checkout := project.ledger.load("checkout", Checkout):
            bar = project.look().bar
            checkout = checkout._replace(bar=checkout.bar | {path: bar[path]})
            project.save(checkout if checkout.policy else project.adopt(checkout, bar[POLICY_FILE]))


def bar_edits(checkout: Checkout, moment: Moment) -> set[str]:
    """The policy and settings files that are not as a person left them."""
    in_force = moment.bar.get(POLICY_FILE) == checkout.policy
    return _differing(checkout.bar, moment.bar) - ({POLICY_FILE} if in_force else set())


def was_created_since(git_dir: str, moment: Moment) -> bool:
    """Whether this linked worktree is newer than `moment`."""
    pointer = os.path.join(git_dir, "commondir")
    return os.path.exists(pointer) and os.path.getmtime(pointer) >= moment.time


def _differing(old: dict[str, str], new: dict[str, str]) -> set[str]:
    return {path for path in old.keys() | new.keys() if old.get(path) != new.get(path)}


def _first_sight(project: Project, now: Moment, agents: bool) -> Checkout:
    """A worktree that was made during another's open turn is that turn's work."""
    others = list(project.others()) if project.repo.linked and not agents else []
    turns = (session.turn for other in others for session in other.ledger.open_sessions())
    mid_turn = agents or any(was_created_since(project.repo.git_dir, turn.start) for turn in turns)
    checkout = project.checkout(now, mid_turn=mid_turn)
    for main in (other for other in others if not other.repo.linked):
        with main.transaction():  # its policy may have been edited or pulled since its last event
            policy = view(main).checkout.policy
        checkout = project.adopt(checkout, policy or checkout.policy)
    if mid_turn and not agents:
        return base.carry_during_turn(project.repo, checkout, now)
    return checkout
