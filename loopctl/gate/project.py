"""A gated worktree: its files, its ledger and the policy in force."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from loopctl import VERSION, ledger
from loopctl.core.checkout import Checkout
from loopctl.core.errors import LoopctlError, UsageError
from loopctl.core.memory import Memory
from loopctl.core.policy import MAX_POLICY_BYTES, POLICY_FILE, Globs, Policy
from loopctl.core.state import Snapshot
from loopctl.ledger import Ledger
from loopctl.system import files
from loopctl.system.tuples import NamedTuple
from loopctl.workspace import history, trees
from loopctl.workspace.cache import SnapshotCache
from loopctl.workspace.repo import Repo, around, siblings
from loopctl.workspace.snapshots import Snapshots

# Given a worktree's root, a digest of each host settings file that holds or switches our hooks.
Wiring = Callable[[str], dict[str, str]]


class Kept(NamedTuple):
    """A policy that has been validated, so that a stop need not import pydantic."""

    text: str
    policy: Policy
    parser: str = ""


def parser_stamp() -> str:
    """Names this loopctl's reading of policies. An install from git can change it unversioned."""
    source = os.path.join(os.path.dirname(os.path.dirname(__file__)), "policy_file.py")
    return f"{VERSION} {os.stat(source).st_mtime_ns}"


def find(directory: str) -> Repo | None:
    """The innermost gated worktree around `directory`, so that `cd submodule` hides nothing."""
    for repo in around(directory):
        signs = (
            repo.path(POLICY_FILE),
            os.path.join(repo.home, ledger.FILE),
            _shared(repo, POLICY_FILE),
        )
        if any(map(os.path.lexists, signs)):
            return repo
    return None


def is_trusted(repo: Repo) -> bool:
    return os.path.exists(_shared(repo, "trusted"))


def set_trust(repo: Repo, trusted: bool) -> None:
    _write_shared(repo, "trusted", "" if trusted else None)


def policy_text(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="surrogateescape").replace("\r\n", "\n")


def read_policy(path: str) -> str | None:
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return policy_text(file.read(4 * MAX_POLICY_BYTES + 4))


class Project:
    def __init__(self, repo: Repo, wiring: Wiring) -> None:
        self.repo, self.wiring = repo, wiring
        self.ledger = Ledger(repo.home)
        self._saved = self.ledger.load("snapshots", SnapshotCache)
        self.snapshots = Snapshots(repo, self._saved)
        self._kept = self.ledger.load("policy", Kept)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.ledger.transaction():
            if (saved := self.ledger.load("snapshots", SnapshotCache)) and saved != self._saved:
                self.snapshots.learn(saved)
            yield
            self._saved = self.snapshots.cache
            if self._saved != saved:
                self.ledger.save("snapshots", self._saved)

    def look(self, *, copy: bool = True) -> Snapshot:
        """Without `copy` the files are only hashed, which is enough to compare them."""
        protected = self.wiring(self.repo.root)
        if (text := read_policy(self.repo.path(POLICY_FILE))) is not None:
            protected[POLICY_FILE] = text
        return self.snapshots.take(self.ignored(), copy=copy)._replace(protected=protected)

    def ignored(self) -> Globs:
        """The untracked files that are nobody's work, by the policy that was last put in force."""
        return self.kept_policy().loop.ignore

    def kept_policy(self) -> Policy:
        return self._kept.policy if self._kept else Policy()

    def checkout(self, now: Snapshot, *, mid_turn: bool) -> Checkout:
        return self.stored_checkout() or self._first_checkout(now, mid_turn)

    def save(self, checkout: Checkout) -> None:
        self.ledger.save("checkout", checkout)
        inherited = read_policy(_shared(self.repo, POLICY_FILE))
        if inherited != checkout.policy and (inherited is None or not self.repo.linked):
            _write_shared(self.repo, POLICY_FILE, checkout.policy)  # for new worktrees to inherit

    def memory(self) -> Memory:
        return self.ledger.load("memory", Memory) or Memory()

    def remember(self, memory: Memory) -> None:
        self.ledger.save("memory", memory)

    def policy(self, checkout: Checkout) -> Policy:
        """For a command that must not go on while the person's policy does not parse."""
        if checkout.policy_error:
            raise UsageError(checkout.policy_error)
        return self.last_good_policy(checkout)

    def last_good_policy(self, checkout: Checkout) -> Policy:
        if checkout.policy is None:
            missing = f"no policy is in force in {self.repo.root}. Run `loopctl init` yourself."
            raise UsageError(checkout.policy_error or missing)
        return self._parsed(checkout.policy)

    def adopt(self, checkout: Checkout, text: str | None) -> Checkout:
        """Puts a policy in force. Under one that does not parse, the last good one stays."""
        if text is None or not (error := self._error_in(text)):
            return checkout.with_policy(text, parser_stamp())
        # The first release kept a broken text as the one in force, and the good one only here.
        kept = self._kept if checkout.policy is not None else None
        earlier = filter(None, (checkout.policy, kept and kept.text))
        good = next((each for each in earlier if not self._error_in(each)), None)
        return checkout.with_policy(good, parser_stamp()).with_broken_policy(text, error)

    def stored_checkout(self) -> Checkout | None:
        """What another version of loopctl made of the policy is worked out again."""
        checkout = self.ledger.load("checkout", Checkout)
        if checkout and checkout.parser != parser_stamp():
            if not checkout.parser:
                checkout = self._from_first_release(checkout)
            checkout = self.adopt(checkout, checkout.adopted)
            self.ledger.save("checkout", checkout)
        return checkout

    def _from_first_release(self, checkout: Checkout) -> Checkout:
        """It watched less of the hosts' settings, and the rest must not look newly edited."""
        found = self.wiring(self.repo.root)
        for session in self.ledger.open_sessions():
            turn = session.turn.restarted(session.turn.start.also_watching(found))
            self.ledger.save_session(session._replace(turn=turn))
        return checkout.also_watching(found)

    def _error_in(self, text: str) -> str | None:
        try:
            self._parsed(text)
        except UsageError as error:
            return str(error)
        return None

    def _parsed(self, text: str) -> Policy:
        if self._kept and (self._kept.text, self._kept.parser) == (text, parser_stamp()):
            return self._kept.policy
        from loopctl.policy_file import parse

        return self.keep(text, parse(text))

    def keep(self, text: str, policy: Policy) -> Policy:
        self._kept = Kept(text, policy, parser_stamp())
        self.ledger.save("policy", self._kept)
        return policy

    def others(self) -> Iterator["Project"]:
        """The clone's other worktrees that have a ledger."""
        for repo in siblings(self.repo):
            if os.path.exists(os.path.join(repo.home, ledger.FILE)):
                with suppress(LoopctlError):  # its trouble is for its own events to report
                    yield Project(repo, self.wiring)

    def _first_checkout(self, now: Snapshot, mid_turn: bool) -> Checkout:
        inherited = read_policy(_shared(self.repo, POLICY_FILE))
        damaged = os.path.exists(os.path.join(self.repo.home, ledger.DAMAGED))
        seen = self.as_committed(now) if mid_turn or damaged else now
        protected = dict(now.protected)
        if inherited is not None and seen is not now:
            committed = trees.read_path(self.repo, seen.tree, POLICY_FILE)
            protected.pop(POLICY_FILE, None)
            if committed is not None:
                protected[POLICY_FILE] = policy_text(committed)
        # After damage nobody knows whose the uncommitted changes are, so they stay unverified.
        checkout = Checkout(seen.tree, seen if mid_turn else now, None, protected)
        return self.adopt(
            checkout, now.protected.get(POLICY_FILE) if inherited is None else inherited
        )

    def as_committed(self, now: Snapshot) -> Snapshot:
        commit = history.starting_commit(self.repo, now.head)
        tips = tuple(tip for tip in now.tips if tip != now.head)
        return now._replace(tree=trees.overlay(self.repo, commit, {}), head=commit, tips=tips)


def _shared(repo: Repo, name: str) -> str:
    """A file that all the clone's worktrees share."""
    return os.path.join(repo.common_dir, "loopctl", name)


def _write_shared(repo: Repo, name: str, text: str | None) -> None:
    path = _shared(repo, name)
    if text is None:
        with suppress(FileNotFoundError):
            os.unlink(path)
        return
    os.makedirs(os.path.dirname(path), exist_ok=True)
    files.write(path, text.encode(errors="surrogateescape"))
