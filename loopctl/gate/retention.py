"""Makes checkpoints, keeps the store within its bounds, and recovers from a lost snapshot."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from loopctl.core.errors import LoopctlError
from loopctl.core.memory import Memory
from loopctl.core.state import Checkout
from loopctl.gate.project import Project
from loopctl.ledger import Checkpoint
from loopctl.workspace import store

KEPT_CHECKPOINTS = 200
MAX_STORE_BYTES = 2**30
TIDY_EVERY = 25  # checkpoints


def checkpoint(project: Project, checkpoint: Checkpoint) -> int:
    checkout = project.ledger.load("checkout", Checkout)
    number = project.ledger.add(
        checkpoint._replace(base=checkout.base if checkout else checkpoint.tree)
    )
    if number % TIDY_EVERY == 0:
        tidy(project)
    return number


def tidy(project: Project) -> None:
    """Drops the oldest checkpoints until both their number and their size are within bounds."""
    count = KEPT_CHECKPOINTS
    project.ledger.trim(count)
    while store.sweep(project.repo, _trees(project)) > MAX_STORE_BYTES and count > 2:
        count //= 2
        project.ledger.trim(count)


@contextmanager
def recovering(project: Project) -> Iterator[None]:
    """Where an error comes from a lost snapshot, says so, and spares the next event."""
    try:
        yield
    except LoopctlError:
        lost = False
        with suppress(LoopctlError):  # the first error is the one to report
            lost = _recover(project)
        if not lost:
            raise
        cause = "a snapshot was lost along with rewritten history"
        raise LoopctlError(f"{cause}, so the base is now the last commit.") from None


def _recover(project: Project) -> bool:
    """Starts again from HEAD if a tree that the gate depends on is gone."""
    with project.transaction():
        checkout = project.ledger.load("checkout", Checkout)
        if not checkout or store.intact(project.repo, *_trees(project, checkpoints=False)):
            return False
        project.snapshots.forget()
        seen = project.as_committed(project.look())._replace(bar=checkout.seen.bar)
        checkout = checkout.advanced(seen.tree).judged("unverified", seen.tree)
        project.save(checkout._replace(seen=seen, previous_base=None))
        project.remember(Memory())
        for session in project.ledger.sessions():
            turn = session.turn._replace(start=seen)
            counter = session.counter._replace(attempts=())
            project.ledger.save_session(session._replace(turn=turn, counter=counter))
    return True


def _trees(project: Project, *, checkpoints: bool = True) -> set[str]:
    memory, sessions = project.memory(), project.ledger.open_sessions()
    kept = {project.snapshots.cache.tree}
    kept |= {known.tree for known in (*memory.latest.values(), *memory.baseline.values())}
    if checkout := project.ledger.load("checkout", Checkout):
        kept |= {checkout.base, checkout.previous_base or "", checkout.seen.tree}
        kept |= {checkout.rounds.tree, *checkout.handed_back}
        sessions += filter(None, [project.ledger.session(checkout.stuck or "")])
    for session in sessions:
        kept.add(session.turn.start.tree)
        kept |= {tree for a in session.counter.attempts for tree in (a.before, a.tree)}
    for checkpoint in project.ledger.checkpoints() if checkpoints else ():
        kept |= {checkpoint.tree, checkpoint.base}
    return kept
