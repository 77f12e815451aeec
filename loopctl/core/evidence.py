"""What the gate learned about one tree."""

import re
from typing import Literal, cast

from loopctl.core.coverage import Coverage, Measured
from loopctl.system.tuples import NamedTuple

Verdict = Literal["passed", "failed", "unverified"]

EXIT_CODES: dict[Verdict, int] = {"passed": 0, "failed": 1, "unverified": 3}

TIMEOUT = "timeout"  # the id of the failure of a check that ran out of time
PASSED_BUT = "The checks passed, but"
WAITING = "not run yet, as something before it did not pass."

# Gravest first.
CaveatKind = Literal[
    "no-tests",
    "masked",
    "cached",
    "uninstalled",
    "ignored",
    "unguarded",
    "unrun",
    "expectation",
    "hollow",
    "asked",
    "deferred",
]


class Caveat(NamedTuple):
    """A fact that limits what a pass shows. It changes no verdict."""

    kind: CaveatKind
    path: str | None
    line: int | None
    message: str  # a short clause that can follow "tests passed, but"

    @property
    def key(self) -> str:
        """The same from one turn to the next, whatever numbers it holds."""
        return f"{self.kind}: {_without_digits(self.message)}"


class Failure(NamedTuple):
    """One thing that a check reported."""

    check: str
    id: str  # survives line shifts, timings, addresses and temporary paths
    message: str
    path: str | None = None  # from the repository root
    line: int | None = None
    older: bool = False  # the base is known to fail in the same way
    maybe_older: bool = False  # there is a sign of that, and no proof
    set_aside: bool = False  # older, and it has had its block in this session

    @property
    def key(self) -> str:
        return f"[{self.check}] {self.id}"

    @property
    def size(self) -> float:
        """How far off it is, if it says so: a screenshot's share of pixels that differ."""
        found = re.search(r"pixels differ, (\d+\.\d+)%", self.message)
        return float(found[1]) if found else 0


class Counts(NamedTuple):
    """A test runner's own totals."""

    ran: int  # passed or failed
    skipped: int  # skipped, ignored, deselected or expected to fail


class Result(NamedTuple):
    """The outcome of one check or rule."""

    check: str
    status: Literal["passed", "failed", "unverified"]
    failures: tuple[Failure, ...] = ()
    # "skipped": not run, and `status` is what is known of its present files.
    # "focused": only some of its tests ran. "reused": from an earlier run on the same files.
    how: Literal["ran", "skipped", "focused", "reused"] = "ran"
    note: str = ""  # why it was skipped, or why it could not judge
    seconds: float = 0.0
    log: str | None = None
    waived: tuple[str, ...] = ()  # ids
    flaky: bool = False  # failed, then passed, on one tree
    counts: Counts | None = None
    tool: str | None = None  # the reader that understood its output
    caveats: tuple[Caveat, ...] = ()  # those that its own output shows
    measured: Measured | None = None
    complete: bool = True  # its runner's report names all that went wrong, so waivers can count
    machine: bool = False  # it is, or may be, the machine's fault that it did not pass
    pictures: tuple[str, ...] = ()  # absolute paths of those that it left in LOOPCTL_ARTIFACTS
    formatted: tuple[str, ...] = ()  # the files that the policy's `fix` commands changed
    unlisted: str | None = None  # the snapshot's, if it read git's list of files

    @property
    def in_full(self) -> bool:
        """Whether it comes from a whole run on these files."""
        return self.how == "ran" or (self.how == "reused" and self.status == "passed")

    @property
    def only_older(self) -> bool:
        return bool(self.failures) and all(f.older or f.set_aside for f in self.failures)

    @property
    def set_aside(self) -> bool:
        return bool(self.failures) and all(failure.set_aside for failure in self.failures)

    @property
    def timed_out(self) -> bool:
        return not self.tool and any(failure.id == TIMEOUT for failure in self.failures)


class NewTest(NamedTuple):
    path: str
    line: int
    name: str


class Flag(NamedTuple):
    """A sign that the change weakened a check."""

    kind: str
    path: str
    line: int | None
    message: str  # what happened; holds no line number, so that `key` is stable
    remedy: str

    @property
    def key(self) -> str:
        has_totals = self.caveat or self.kind == "count"  # which each new test would change
        message = _without_digits(self.message) if has_totals else self.message
        return f"{self.kind}: {self.path}: {message}"

    @property
    def caveat(self) -> Caveat | None:
        """The caveat that it stands for, if `block_on` made it a flag."""
        if not self.message.startswith(PASSED_BUT):
            return None
        clause = self.message.removeprefix(PASSED_BUT).strip().removesuffix(".")
        return Caveat(cast(CaveatKind, self.kind), self.path or None, self.line, clause)


class Proof(NamedTuple):
    """A script that fails on the change, and what it printed when loopctl ran it."""

    script: str
    before: str = ""
    after: str = ""


class Finding(NamedTuple):
    """A defect that a reviewer or the prover reported."""

    kind: Literal["bug", "requirement"]
    claim: str
    scenario: str = ""
    path: str | None = None
    quote: str | None = None
    criterion: int | None = None  # from 1
    line: int | None = None  # worked out from the quote
    side: Literal["old", "new"] = "new"  # "old" cites a deleted line
    submitted: bool = False  # handed in by a second session, or by `loopctl prove`
    proof: Proof | None = None

    @property
    def key(self) -> str:
        """The same for a repeat, however the reviewer words it."""
        return f"criterion {self.criterion}" if self.kind == "requirement" else self.spot

    @property
    def spot(self) -> str:
        """Its line, wherever in the file that moves. A proof may have none."""
        return f"{self.path}: {' '.join((self.quote or self.claim).split())}"


class Discarded(NamedTuple):
    finding: Finding
    reason: str


class Usage(NamedTuple):
    """One call to a model, or all the turns of the prover's."""

    model: str
    input_tokens: int
    output_tokens: int
    seconds: float
    cost_usd: float | None = None
    cached_tokens: int = 0  # those of the input that were read from the prompt cache


class Omission(NamedTuple):
    """A changed file that the reviewer was not shown."""

    path: str
    reason: str


class Proving(NamedTuple):
    """How the prover's search went."""

    steps: int  # scripts that it ran
    cut_short: str = ""  # the policy key whose bound it reached


class Review(NamedTuple):
    findings: tuple[Finding, ...] = ()
    discarded: tuple[Discarded, ...] = ()
    omitted: tuple[Omission, ...] = ()
    usage: tuple[Usage, ...] = ()  # empty when every answer was already paid for
    trouble: str = ""  # why the review is incomplete: the cause and the remedy
    looked: bool = False  # a model judged these files, now or in a kept answer
    criteria: tuple[str, ...] = ()  # a finding with a higher number is about the person's prompts
    proving: Proving | None = None  # None unless the prover answered on these files
    proofs_passed: int = 0  # open proofs that these files put right
    passed_keys: tuple[str, ...] = ()  # which ones

    def joined(self, later: "Review") -> "Review":
        """With what a later step found. Of two findings with one key, the first stays."""
        keys = {finding.key for finding in self.findings}
        return Review(
            (*self.findings, *(finding for finding in later.findings if finding.key not in keys)),
            (*self.discarded, *later.discarded),
            self.omitted or later.omitted,
            (*self.usage, *later.usage),
            self.trouble or later.trouble,
            self.looked or later.looked,
            self.criteria or later.criteria,
            self.proving or later.proving,
            self.proofs_passed + later.proofs_passed,
            (*self.passed_keys, *later.passed_keys),
        )


class FileDiff(NamedTuple):
    """One changed file, as the page shows it."""

    path: str
    change: str = ""  # such as "new", if it is more than an edit
    hunks: tuple[str, ...] = ()
    withheld: str = ""  # why it is only named


class Report(NamedTuple):
    """Everything that one pass through the gate found."""

    tree: str
    results: tuple[Result, ...] = ()
    flags: tuple[Flag, ...] = ()
    review: Review | None = None
    trouble: str = ""  # loopctl's own reason for being unable to judge
    flags_mean: Literal["unverified", "warning", "failed"] = "unverified"
    caveats: tuple[Caveat, ...] = ()  # gravest first
    coverage: Coverage | None = None  # None is "not measured"
    unmeasured: str = ""  # why some of the change was not measured
    new_tests: int = 0
    added_tests: tuple[NewTest, ...] = ()  # the first of them
    commit: str = ""  # the commit that `check --base` judged, if the files are a commit's
    policy_changes: tuple[str, ...] = ()  # what the branch changes in the policy, in words
    notes: tuple[str, ...] = ()  # whose policy judged, who accepted, and what did not run
    base: str = ""  # the tree that the change was measured from
    diff: tuple[FileDiff, ...] = ()  # only for the page, and never stored

    def troubled(self, cause: str) -> "Report":
        """With one more reason why loopctl could not judge."""
        if cause in self.trouble:
            return self
        return self._replace(trouble=f"{self.trouble} {cause}".strip())

    @property
    def timed_out(self) -> bool:
        return any(result.timed_out and result.how == "ran" for result in self.results)

    @property
    def failures(self) -> tuple[Failure, ...]:
        return tuple(failure for result in self.results for failure in result.failures)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.review.findings if self.review else ()

    @property
    def causes(self) -> tuple[str, ...]:
        """Each reason why part of the work could not be judged."""
        checks = [f"{r.check}: {r.note}" for r in self.results if r.status == "unverified"]
        reviewer = self.review.trouble if self.review else ""
        return tuple(cause for cause in (self.trouble, *checks, reviewer) if cause)

    @property
    def verdict(self) -> Verdict:
        flagged = self.flags_mean if self.flags else None
        if any(r.status == "failed" for r in self.results) or self.findings or flagged == "failed":
            return "failed"
        return "unverified" if self.causes or flagged == "unverified" else "passed"


def without_row(id: str) -> str:
    """The test that a pytest id is a subtest of."""
    row = re.fullmatch(r"([^:]+::[^\s\[]+(?:\[.*?\])?) (?:[\[(].*|#\d+)", id)
    return row[1] if row else id


def _without_digits(text: str) -> str:
    return "".join(character for character in text if not character.isdigit())
