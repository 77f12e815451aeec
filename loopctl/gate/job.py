"""One request to judge the files."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal

from loopctl.checks.execute import Shell
from loopctl.checks.schedule import Progress
from loopctl.core.checkout import Checkout
from loopctl.core.decide import Evidence
from loopctl.core.errors import cause_of
from loopctl.core.events import Call, Record
from loopctl.core.memory import Memory
from loopctl.core.policy import Globs, Policy
from loopctl.core.state import Session, Snapshot
from loopctl.gate import retention
from loopctl.gate.project import Project
from loopctl.system import secrets
from loopctl.system.tuples import NamedTuple
from loopctl.workspace import trees
from loopctl.workspace.repo import Repo

# Which checks with `paths` run: those without a pass on their present files (and at a stop, only
# if the agent's unchecked work touches them), those that the diff from the base touches, or all.
# The first also leaves out the checks that are `ci_only`.
Selection = Literal["unchecked", "diff", "all"]


class Files(NamedTuple):
    """The tree being judged, and what it is compared with."""

    repo: Repo
    base: str
    tree: str

    def since(self, old: str, within: Globs | None = None) -> set[str]:
        return trees.changed_paths(self.repo, old, self.tree, within)


class Options(NamedTuple):
    scope: Selection = "unchecked"
    review: bool = True
    fix: bool = True
    reruns: int = 0  # at least this many
    timeout: float = 0  # at least this long for each check
    early_red: bool = False  # a partial red will do, since the agent will try again
    reuse: bool = False  # a pass from earlier in this turn may stand in for a run
    first_run: bool = False  # nobody is editing, so whatever untracked file changes is an output
    alone: bool = True  # no agent is at work meanwhile, so a new file is a check's output
    hidden: tuple[str, ...] = ()  # variables that the checks must not see
    environment: Callable[[], Mapping[str, str]] | None = None  # for the checks, if not our own
    client: str | None = None  # the review backend that is the running host's own client
    merging: bool = False  # files that a check changed would not be the ones that are merged
    task: str | None = None  # one more criterion
    deadline: float = float("inf")
    progress: Progress = lambda name, result: None

    def hidden_from(self, policy: Policy) -> tuple[str, ...]:
        """Wherever one model's key is kept from the checks, so is the reviewer's."""
        if not self.hidden or not policy.review:
            return self.hidden
        from loopctl.review import backends

        return (*self.hidden, *backends.credentials(policy.review))


class Job(NamedTuple):
    project: Project
    checkout: Checkout
    policy: Policy
    memory: Memory
    options: Options
    session: Session | None = None  # only at a stop
    record: Record | None = None

    def files(self, now: Snapshot) -> Files:
        return Files(self.project.repo, self.checkout.base, now.tree)

    def change(self, now: Snapshot) -> Files:
        """The same, but a check's leftover that was once carried into the base is no deletion."""
        base = self.project.snapshots.without_leftovers(self.checkout.base, now.tree)
        return Files(self.project.repo, base, now.tree)

    def shell(self) -> Shell:
        options, review = self.options, self.policy.review
        given = options.environment() if options.environment else None
        secrets.also_mask(given or {})
        shell = Shell(self.project.repo, options.deadline, options.hidden_from(self.policy), given)
        shell.readable = review.prove_reads if review else ()
        return shell

    def calls(self) -> Sequence[Call] | None:
        """What the agent has done since its unverified work began. None if that is unknown."""
        if not self.session or not self.record:
            return None
        counter, turn = self.session.counter, self.session.turn
        return self.record.calls(turn.mark if counter.mark is None else counter.mark)

    @contextmanager
    def surviving(self, evidence: Evidence) -> Iterator[None]:
        """A fault in one step keeps what the others found, and is never a pass."""
        try:
            with retention.recovering(self.project):
                yield
        except Exception as error:
            evidence.add_trouble(cause_of(error))
