"""The prover: a model runs the change in the sandbox, and loopctl runs each proof again itself."""

import os
import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from loopctl import sandbox
from loopctl.core.errors import LoopctlError
from loopctl.core.evidence import Discarded, Finding, Proof, Proving, Review
from loopctl.core.policy import PROVER_NEEDS, PROVING_BACKENDS, Check, Reviewer
from loopctl.review import anchoring, omissions, pipeline, prompts
from loopctl.review.calls import Asker, Cache
from loopctl.review.request import Subject, build
from loopctl.system.secrets import mask
from loopctl.system.text import plain, without_middle
from loopctl.workspace import trees

if TYPE_CHECKING:
    from loopctl.review.answers import Proved

MAX_PROOFS = 5
MAX_SCRIPT = 20_000
MAX_RESULT, MAX_PROOF_OUTPUT = 12_000, 2_000  # characters, for the model and for a report
SCRIPT_SECONDS = 120
ANSWER_SECONDS = 90  # of `prove_timeout`, or a quarter if that is less, are kept for the answer
SPARE_TURNS = 4

Outcome = Literal["right", "wrong", "cannot run"]
Unrun = Mapping[str, Sequence[int]]  # by path, the changed lines that no test ran


class Prover(ExitStack):
    """The proofs of one change. Its sandbox opens on first use, and closes with it."""

    def __init__(
        self,
        subject: Subject,
        reviewer: Reviewer,
        checks: Sequence[Check],
        *,
        deadline: float,
        environ: Mapping[str, str] = os.environ,
    ) -> None:
        super().__init__()
        self.subject, self.reviewer, self._checks = subject, reviewer, checks
        self._deadline, self._environ = deadline, environ
        self._request = build(subject, reviewer.ignore)

    def dry_run(self) -> str:
        return prompts.dry_run("prover", [self._message({}, ())])

    def rerun(self, findings: Sequence[Finding]) -> tuple[Review, tuple[Finding, ...]]:
        """The open proofs that are still wrong, and those that can no longer run."""
        by_outcome: dict[Outcome, list[Finding]] = {"right": [], "wrong": [], "cannot run": []}
        try:
            for finding in findings:
                assert finding.proof
                outcome, output = self._verify(finding.proof.script, self.subject.tree)
                moved = anchoring.unfixed(finding, self.subject, self._request)
                proof = finding.proof._replace(after=output)
                by_outcome[outcome].append(finding._replace(line=moved and moved.line, proof=proof))
        except LoopctlError as error:
            return Review(trouble=_trouble(error)), tuple(findings)
        review = Review(tuple(by_outcome["wrong"]), proofs_passed=len(by_outcome["right"]))
        return review._replace(criteria=self._criteria), tuple(by_outcome["cannot run"])

    def prove(
        self,
        *,
        cache: Cache | None = None,
        has_goal: bool = False,
        unrun: Unrun | None = None,
        stale: Sequence[Finding] = (),
        progress: Callable[[str], None] = lambda step: None,
    ) -> Review:
        """`stale` are earlier proofs that can no longer run. An outage gives `trouble`."""
        if not (self._request.sections or has_goal or stale):
            return Review()
        reviewer, root = self.reviewer, self.subject.repo.root
        search = Asker(
            reviewer._replace(timeout=reviewer.prove_timeout), root, self._deadline, cache
        )
        found = Review(omitted=self._request.omitted, criteria=self._criteria)
        try:
            if reviewer.backend not in PROVING_BACKENDS:
                raise LoopctlError(f"Nothing was proved: {PROVER_NEEDS}")
            _ = self._sandbox  # without one, no call is paid for
            tool = RunTool(self, min(reviewer.prove_timeout, self._left()), progress)
            proofs = search.prove(self._message(unrun or {}, stale), tool).proofs
            if tool.fault:
                raise tool.fault
            progress("its proofs")
            found = found.joined(self._try_proofs(proofs, cache))
            found = found._replace(proving=Proving(tool.steps, tool.cut_short))
        except LoopctlError as error:
            found = found._replace(trouble=_trouble(error))
        found = found._replace(usage=(*search.usage, *found.usage))
        return found._replace(proving=None) if found.trouble else found

    def run(self, script: str, tree: str, seconds: float, *, fresh: bool) -> sandbox.Ran:
        env = {name: value for check in reversed(self._checks) for name, value in check.env}
        limits = sandbox.Limits(seconds=min(seconds, SCRIPT_SECONDS))
        return self._sandbox.run(script, tree, env=env, limits=limits, fresh=fresh)

    @cached_property
    def _sandbox(self) -> sandbox.Sandbox:
        repo, reads = self.subject.repo, self.reviewer.prove_reads
        secret = omissions.withheld(repo.root)
        box = sandbox.Sandbox(repo, leave_out=secret, reads=reads, environ=self._environ)
        return self.enter_context(box)

    @property
    def _criteria(self) -> tuple[str, ...]:
        return self._request.criteria[: len(self.subject.criteria)]

    def _left(self) -> float:
        return self._deadline - time.monotonic()

    def _message(self, unrun: Unrun, stale: Sequence[Finding]) -> str:
        steps = self.reviewer.prove_steps
        return prompts.for_prover(self._request, steps, self._checks, unrun, stale)

    def _try_proofs(self, proofs: Sequence["Proved"], cache: Cache | None) -> Review:
        """Those that loopctl's own runs and the refuter both uphold."""
        tried = [self._try(item, is_extra=n >= MAX_PROOFS) for n, item in enumerate(proofs)]
        discarded = [entry for entry in tried if isinstance(entry, Discarded)]
        raised = [pipeline.with_part(f, self._request) for f in tried if isinstance(f, Finding)]
        asker = Asker(self.reviewer, self.subject.repo.root, self._deadline, cache)
        try:
            refuted = pipeline.refute(asker, self._request, raised, at_home=self.reviewer.refute)
        except LoopctlError as outage:
            return Review(usage=tuple(asker.usage), trouble=str(outage))
        discarded += [Discarded(raised[index].finding, why) for index, why in refuted.items()]
        upheld = (finding for index, (finding, _) in enumerate(raised) if index not in refuted)
        return Review(anchoring.distinct(upheld), tuple(discarded), usage=tuple(asker.usage))

    def _try(self, item: "Proved", *, is_extra: bool) -> Finding | Discarded:
        # What is run is what is shown, so the script is masked first.
        script, finding = mask(plain(item.script[:MAX_SCRIPT])), self._placed(item)
        reason = anchoring.fault(item, len(self._request.criteria))
        if is_extra or len(item.script) > MAX_SCRIPT:
            reason = f"It is past the limit of {MAX_PROOFS} scripts of {MAX_SCRIPT:,} characters."
        if reason:
            return Discarded(finding._replace(proof=Proof(script)), reason)
        for attempt in ("", " the second time"):
            outcome, after = self._verify(script, self.subject.tree)
            if outcome != "wrong":
                did = (
                    "passed" if outcome == "right" else "did not end with `WRONG:` and exit code 1"
                )
                finding = finding._replace(proof=Proof(script, after=after))
                return Discarded(finding, f"Its script {did}{attempt}.")
        outcome, before = self._verify(script, self.subject.base)
        finding = finding._replace(proof=Proof(script, before, after))
        if outcome == "wrong" and finding.kind == "bug":
            return Discarded(finding, "It is older: its script is wrong before the change too.")
        return finding

    def _placed(self, item: "Proved") -> Finding:
        """Its script is its evidence, so it may lie outside the diff, and loses a wrong place."""
        finding = anchoring.as_finding(item)
        cited = anchoring.sections_of(item.path, self._request.sections)
        if place := anchoring.locate(item.quote or "", cited):
            return anchoring.placed(finding, place)
        path = cited[0].file.path if cited else (item.path or "").removeprefix("./")
        if not cited and path not in trees.files(self.subject.repo, self.subject.tree):
            return finding._replace(path=None, quote=None)
        finding = finding._replace(path=path)
        found = anchoring.unfixed(finding, self.subject, self._request)
        return found or finding._replace(quote=None)

    def _verify(self, script: str, tree: str) -> tuple[Outcome, str]:
        ran = self.run(script, tree, self._left(), fresh=True)
        if self._left() <= 0:
            raise LoopctlError("loopctl ran out of time while it ran a proof. Try again.")
        shown = _shown(ran, MAX_PROOF_OUTPUT)
        if not (wrong := re.search(r"(?m)^WRONG:.*", plain(ran.output))):
            return "cannot run" if ran.code else "right", shown
        if "WRONG:" not in shown:
            shown = f"{without_middle(mask(wrong[0]), 500)}\n{shown}"
        return "wrong" if ran.code == 1 else "cannot run", shown


class RunTool:
    """The prover's one tool, which also keeps its bounds."""

    name = "run"
    description = (
        "Runs a bash script at the root of a sandboxed copy of the project, and gives its output "
        'and exit code. The copy is of the files "after" the change, or "before" it.'
    )
    schema: dict[str, Any] = {  # noqa: RUF012
        "type": "object",
        "properties": {
            "script": {"type": "string"},
            "on": {"type": "string", "enum": ["after", "before"]},
        },
        "required": ["script", "on"],
    }

    def __init__(self, prover: Prover, seconds: float, progress: Callable[[str], None]) -> None:
        self._prover, self._progress, self._limit = prover, progress, prover.reviewer.prove_steps
        self._trees = {"after": prover.subject.tree, "before": prover.subject.base}
        self._until = time.monotonic() + seconds - min(ANSWER_SECONDS, seconds / 4)
        self.sees = repr((self._trees, prover.reviewer.prove_reads))
        self.turns, self.steps = self._limit + SPARE_TURNS, 0
        self.cut_short, self.overrun = "", False
        self.fault: LoopctlError | None = None

    def __call__(self, arguments: object) -> str:
        if self._is_spent():
            self.overrun = True
            return "Nothing was run: you have no runs left. Give your answer now."
        self.steps += 1
        self._progress(f"step {self.steps} of {self._limit}")
        match arguments:
            case {"script": str(script), "on": "after" | "before" as on}:
                result = self._run(script, self._trees[on])
            case _:
                result = 'Nothing was run. Give `script`, and `on` as "after" or "before".'
        return result + ("\nThat was your last run. Give your answer now." * self._is_spent())

    def _run(self, script: str, tree: str) -> str:
        try:
            ran = self._prover.run(script, tree, self._until - time.monotonic(), fresh=False)
        except (LoopctlError, OSError) as error:  # the search is then void, whatever it answers
            self.fault = LoopctlError(f"The prover's sandbox broke: {error}")
            self.cut_short = "fault"
            return "The sandbox broke."
        return _shown(ran, MAX_RESULT)

    def _is_spent(self) -> bool:
        if not self.cut_short and self.steps >= self._limit:
            self.cut_short = "prove_steps"
        elif not self.cut_short and time.monotonic() >= self._until:
            self.cut_short = "prove_timeout"
        return bool(self.cut_short)


def _shown(ran: sandbox.Ran, limit: int) -> str:
    """Cut once to save time, and again after masking, so that no half of a secret is left."""
    output = without_middle(mask(plain(without_middle(ran.output, 5 * limit))), limit).rstrip()
    ending = f"stopped at the limit on {ran.stopped}" if ran.stopped else f"exit code {ran.code}"
    return f"{output}\n[{ending}]".lstrip("\n")


def _trouble(error: LoopctlError) -> str:
    is_absent = isinstance(error, sandbox.Unavailable)
    return f"The prover runs nothing without a sandbox: {error}" if is_absent else str(error)
