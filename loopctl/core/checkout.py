"""What all the sessions in one worktree share, and every way in which it may change.

Field names are the stored format. Outside `core/`, a `Checkout` changes only through its methods.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence

from loopctl.core.evidence import Finding, Result, Verdict
from loopctl.core.policy import POLICY_FILE
from loopctl.core.state import Snapshot, latest, upgraded
from loopctl.system.tuples import NamedTuple

KEPT_SHELVED = 1000
KEPT_COMMITS = 500
KEPT_FINDINGS = 100
KEPT_PROMPTS, PROMPTS_ROOM = 100, 24_000  # a number, and their characters in all

# The fields that the work is judged by, and those that a new base resets.
_TERMS = frozenset({
    "policy", "protected", "policy_error", "rejected", "paused", "accepted", "submitted", "goals",
})  # fmt: skip
_SINCE_THE_BASE = frozenset({
    "flagged", "handed_back", "accepted", "rounds", "open_findings", "stuck", "prompts", "asked",
})  # fmt: skip


class LastVerdict(NamedTuple):
    """The last verdict, which holds only for this tree under this policy."""

    verdict: Verdict
    tree: str
    policy: str | None
    goals: tuple[str, ...] = ()  # those that a review had judged
    unlisted: str | None = None  # the snapshot's, if a check went by git's list of files
    machine: bool = False  # the machine kept a check from judging


class Rounds(NamedTuple):
    """The reviews since the base."""

    blocks: int = 0
    tree: str = ""  # the last one reviewed
    findings: tuple[Finding, ...] = ()


class Checkout(NamedTuple):
    base: str
    seen: Snapshot  # changes up to here are either in the base or the agent's
    policy: str | None  # the text in force: the last one that parsed
    protected: dict[str, str]  # as a person left it
    policy_error: str = ""  # why `rejected` does not parse
    rejected: str | None = None  # a person's later text
    parser: str = ""  # the loopctl that worked out those three
    previous_base: str | None = None
    agent_commits: tuple[str, ...] = ()
    shelved: tuple[str, ...] = ()  # the agent's unverified contents that have left the files
    paused: bool = False
    last_verdict: LastVerdict | None = None
    of_base: LastVerdict | None = None  # the verdict that made the base what it is
    flagged: tuple[str, ...] = ()  # keys of the flags that have had their one block
    handed_back: dict[str, tuple[str, ...]] = {}  # noqa: RUF012  # failures' keys, by their tree
    accepted: tuple[str, ...] = ()  # keys of what a person has accepted since the base
    accepted_spots: tuple[str, ...] = ()  # of the findings among those, since any base
    rounds: Rounds = Rounds()
    open_findings: tuple[Finding, ...] = ()  # the gate's own, until something shows them fixed
    submitted: tuple[Finding, ...] = ()
    submitted_on: str = ""  # the tree that the last of them was found in
    undelivered: bool = False  # the writer has yet to hear of a submitted finding
    goals: tuple[str, ...] = ()
    new_goal: bool = False  # set from a terminal, for the next turn
    stuck: str | None = None  # the session whose brief the next one gets
    prompts: tuple[str, ...] = ()  # the person's own, since the base
    asked: dict[str, str] = {}  # noqa: RUF012  # by a flag's key, the words that asked for it

    @property
    def terms(self) -> object:
        """What the work is judged by. Evidence that was gathered under other terms is void."""
        return {field: getattr(self, field) for field in _TERMS}

    @property
    def trees(self) -> set[str]:
        """The snapshots that must be kept for it."""
        named = (self.base, self.previous_base, self.seen.tree, self.rounds.tree, *self.handed_back)
        return set(filter(None, named))

    @property
    def adopted(self) -> str | None:
        """The last policy text that a person put in force, whether or not it parses."""
        return self.policy if self.rejected is None else self.rejected

    def verdict_of(self, tree: str) -> Verdict | None:
        """As recorded. `core.verdict` adds what has come up since."""
        last = self.last_verdict
        if not last or last.unlisted not in (None, self.seen.unlisted):
            return None
        return last.verdict if (last.tree, last.policy) == (tree, self.policy) else None

    def awaits_machine(self, tree: str) -> bool:
        """Whether the checks should be tried again, as someone may have mended it since."""
        return bool(self.last_verdict and self.last_verdict.machine and self.verdict_of(tree))

    def goals_judged(self, tree: str) -> tuple[str, ...]:
        return self.last_verdict.goals if self.last_verdict and self.verdict_of(tree) else ()

    def was_shelved(self, path: str, content: str | None) -> bool:
        return f"{path}\0{content}" in self.shelved

    # Whose change it is

    def record_snapshot(self, now: Snapshot) -> "Checkout":
        return self._replace(seen=now)

    def carrying(
        self, base: str, handed_back: Mapping[str, tuple[str, ...]] | None = None
    ) -> "Checkout":
        """With other people's changes in the base, and in the trees that were handed back."""
        kept = self.handed_back if handed_back is None else dict(handed_back)
        return self._replace(base=base, handed_back=kept)

    def with_agent_commits(self, commits: Iterable[str]) -> "Checkout":
        return self._replace(agent_commits=latest(KEPT_COMMITS, *commits))

    def shelving(self, contents: Mapping[str, str | None]) -> "Checkout":
        new = (f"{path}\0{content}" for path, content in contents.items())
        return self._replace(shelved=latest(KEPT_SHELVED, *self.shelved, *new))

    def rewound(self, base: str, seen: Snapshot) -> "Checkout":
        """Once all the work is undone, what was asked for is no longer owed."""
        prompts = () if base == seen.tree else self.prompts
        known = (
            self.of_base if self.of_base and self.of_base.tree == seen.tree else self.last_verdict
        )
        return self._replace(base=base, seen=seen, prompts=prompts, last_verdict=known)

    def restarted(self, seen: Snapshot) -> "Checkout":
        """After a snapshot was lost: `seen` is the base, and nothing is known of it."""
        fresh = self._with_base(seen.tree).judged("unverified", seen.tree)
        return fresh._replace(seen=seen, previous_base=None)

    def also_watching(self, digests: dict[str, str]) -> "Checkout":
        protected = upgraded(self.protected, digests)
        return self._replace(protected=protected, seen=self.seen.also_watching(digests))

    # A person's decisions

    def with_policy(self, text: str | None, parser: str) -> "Checkout":
        # The old error may be all that kept the last verdict from being a pass.
        stale = (
            self.policy_error and self.last_verdict and self.last_verdict.verdict == "unverified"
        )
        last_verdict = None if stale else self.last_verdict
        return self._replace(
            policy=text, policy_error="", rejected=None, parser=parser, last_verdict=last_verdict
        )

    def with_broken_policy(self, text: str, error: str) -> "Checkout":
        return self._replace(policy_error=error, rejected=text)

    def vouching_for(self, paths: Collection[str], now: Snapshot) -> "Checkout":
        """These policy and settings files are now as a person left them."""
        kept = {path: text for path, text in self.protected.items() if path not in paths}
        return self._replace(
            protected=kept | {path: now.protected[path] for path in paths if path in now.protected}
        )

    def accepting(self, keys: Iterable[str]) -> "Checkout":
        spots = (finding.spot for finding in (*self.open_findings, *self.submitted))
        return self._replace(
            accepted=(*self.accepted, *keys),
            accepted_spots=latest(KEPT_FINDINGS, *self.accepted_spots, *spots),
            open_findings=(),
            submitted=(),
            undelivered=False,
            shelved=(),
        )

    def pausing(self, paused: bool) -> "Checkout":
        return self._replace(paused=paused)

    def with_goals(self, goals: Iterable[str], *, new: bool = False) -> "Checkout":
        """Criteria are known by number, so what was said about the old ones no longer applies."""
        accepted = tuple(key for key in self.accepted if not key.startswith("criterion "))
        distinct = tuple(dict.fromkeys(goals))
        only_added = set(self.goals) <= set(distinct)
        kept = tuple(f for f in self.open_findings if f.kind == "bug" or (f.proof and only_added))
        return self._replace(
            goals=distinct, new_goal=new, accepted=accepted, rounds=Rounds(), open_findings=kept
        )

    def with_findings(self, findings: Iterable[Finding], tree: str) -> "Checkout":
        """A second session's, which the writer has yet to hear of."""
        submitted = (*self.submitted, *findings)[:KEPT_FINDINGS]
        return self._replace(
            submitted=submitted, submitted_on=tree, undelivered=True, rounds=Rounds()
        )

    # Turns and stops

    def prompted(self, prompt: str | None) -> "Checkout":
        """The agent hears of new goals and findings with a prompt. None is not the person's."""
        prompts = kept_prompts(*self.prompts, prompt)
        return self._replace(new_goal=False, undelivered=False, prompts=prompts)

    def goal_taken_up(self) -> "Checkout":
        return self._replace(new_goal=False)

    def findings_heard(self) -> "Checkout":
        return self._replace(undelivered=False)

    def reviewed(
        self, found: Iterable[Finding], fixed: Collection[str], asked: Mapping[str, str]
    ) -> "Checkout":
        """`fixed` are the keys of the findings that are no longer open."""
        own = {finding.key: finding for finding in self.open_findings if finding.key not in fixed}
        own |= {finding.key: finding for finding in found if not finding.submitted}
        return self._replace(
            open_findings=tuple(own.values())[-KEPT_FINDINGS:],
            submitted=tuple(finding for finding in self.submitted if finding.key not in fixed),
            asked=self.asked | dict(asked),
        )

    def judged(
        self, verdict: Verdict, tree: str, goals: tuple[str, ...] = (), by: Sequence[Result] = ()
    ) -> "Checkout":
        unlisted = self.seen.unlisted if any(r.unlisted is not None for r in by) else None
        machine = verdict == "unverified" and any(result.machine for result in by)
        last = LastVerdict(verdict, tree, self.policy, goals, unlisted, machine)
        return self._replace(last_verdict=last)

    def with_verdict_of(self, other: "Checkout") -> "Checkout":
        """`other` may have a policy in force that this one has yet to adopt."""
        return self._replace(last_verdict=other.last_verdict)

    def left_unchecked(self, tree: str) -> "Checkout":
        """No stop will judge `tree`, so it is unverified unless one already has."""
        return self if self.verdict_of(tree) else self.judged("unverified", tree)

    def blocked_for_flags(self, keys: Iterable[str]) -> "Checkout":
        return self._replace(flagged=tuple(sorted({*self.flagged, *keys})))

    def handing_back(self, tree: str, failing: Iterable[str]) -> "Checkout":
        """The guard compares a test with how it stood when it was first left red."""
        protected = {key for keys in self.handed_back.values() for key in keys}
        if not (red := tuple(key for key in failing if key not in protected)):
            return self
        red += self.handed_back.get(tree, ())
        return self._replace(handed_back=self.handed_back | {tree: red})

    def after_round(self, tree: str, findings: Iterable[Finding], *, blocked: bool) -> "Checkout":
        known = {finding.key: finding for finding in (*self.rounds.findings, *findings)}
        rounds = Rounds(self.rounds.blocks + blocked, tree, tuple(known.values()))
        return self._replace(rounds=rounds)

    def with_brief_of(self, session: str | None) -> "Checkout":
        return self._replace(stuck=session)

    def advanced(self, tree: str) -> "Checkout":
        """`tree` is verified: it becomes the base, and the goals are met."""
        return self._with_base(tree)._replace(goals=(), of_base=self.last_verdict)

    def _with_base(self, tree: str) -> "Checkout":
        fresh = {field: self._field_defaults[field] for field in _SINCE_THE_BASE}
        previous = self.base if self.base != tree else self.previous_base
        return self._replace(base=tree, previous_base=previous, **fresh)


def protected_edits(checkout: Checkout, snapshot: Snapshot) -> set[str]:
    """The policy and settings files that are not as a person left them."""
    in_force = snapshot.protected.get(POLICY_FILE) == checkout.adopted
    return differing(checkout.protected, snapshot.protected) - (
        {POLICY_FILE} if in_force else set()
    )


def kept_prompts(*prompts: str | None) -> tuple[str, ...]:
    """The first, which is most often the task, and the newest that fit."""
    kept = [prompt for prompt in prompts if prompt]
    while len(kept) > 2 and (len(kept) > KEPT_PROMPTS or sum(map(len, kept)) > PROMPTS_ROOM):
        del kept[1]
    return tuple(kept)


def differing(old: Mapping[str, str], new: Mapping[str, str]) -> set[str]:
    return {path for path in old.keys() | new.keys() if old.get(path) != new.get(path)}
