"""Makes checkpoints, keeps the store within its bounds, and recovers from a lost snapshot."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from loopctl.core.errors import LoopctlError
from loopctl.core.memory import Memory
from loopctl.gate.project import Project
from loopctl.ledger import Checkpoint, Receipt
from loopctl.workspace import store
from loopctl.workspace.ignored import Ignored

KEPT_CHECKPOINTS = 200
MAX_STORE_BYTES = 2**30
TIDY_EVERY = 25  # checkpoints
TIDY_AFTER_BYTES = 64 * 2**20


def checkpoint(project: Project, checkpoint: Checkpoint, receipt: Receipt | None = None) -> int:
    """Its files are those of the last snapshot."""
    snapshots, checkout = project.snapshots, project.stored_checkout()
    base = checkout.base if checkout else checkpoint.tree
    permissions = checkpoint.permissions or snapshots.permissions()
    number = project.ledger.add(checkpoint._replace(base=base, permissions=permissions), receipt)
    known = ignored(project)
    if (noted := known.having_seen(project.repo, snapshots.ignored)) != known:
        project.ledger.save("ignored", noted)
    # A rewind may yet fail, and be tried again with the oldest checkpoint.
    if number % TIDY_EVERY == 0 and checkpoint.kind != "rewind":
        tidy(project)
    return number


def ignored(project: Project) -> Ignored:
    return project.ledger.load("ignored", Ignored) or Ignored()


def spare(project: Project, paths: Iterable[str]) -> None:
    """No later rewind will remove these files."""
    project.ledger.save("ignored", ignored(project).sparing(project.repo, paths))


def keep_bounded(project: Project) -> None:
    """For whatever takes snapshots, since that need not make checkpoints."""
    if project.snapshots.cache.copied > TIDY_AFTER_BYTES:
        tidy(project)


def tidy(project: Project) -> None:
    """Drops the oldest checkpoints until both their number and their size are within bounds."""
    snapshots, count = project.snapshots, KEPT_CHECKPOINTS
    while True:
        project.ledger.trim(count)
        checkpoints = project.ledger.checkpoints()
        kept = {tree for each in checkpoints for tree in (each.tree, each.base)}
        kept |= {each.judged_from for each in checkpoints if each.judged_from}
        kept |= _in_use(project) | snapshots.needed()
        if store.sweep(project.repo, kept, snapshots.lease) <= MAX_STORE_BYTES or count <= 3:
            return snapshots.swept()
        count = max(len(checkpoints) // 2, 3)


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
        checkout = project.stored_checkout()
        if not checkout or store.intact(project.repo, *_in_use(project)):
            return False
        project.snapshots.forget()
        seen = project.as_committed(project.look())._replace(protected=checkout.seen.protected)
        project.save(checkout.restarted(seen))
        project.remember(Memory())
        for session in project.ledger.sessions():
            turn, counter = session.turn.restarted(seen), session.counter._replace(attempts=())
            project.ledger.save_session(session._replace(turn=turn, counter=counter))
    return True


def _in_use(project: Project) -> set[str]:
    """The trees that the gate depends on."""
    memory, sessions = project.memory(), project.ledger.open_sessions()
    kept = {known.tree for known in (*memory.latest.values(), *memory.baseline.values())}
    if checkout := project.stored_checkout():
        kept |= checkout.trees
        sessions += filter(None, [project.ledger.session(checkout.stuck or "")])
    for session in sessions:
        kept.add(session.turn.start.tree)
        kept |= {tree for a in session.counter.attempts for tree in (a.before, a.tree)}
    return kept
