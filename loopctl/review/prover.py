"""The prover: a model runs the change in the sandbox, and loopctl runs each proof again itself."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from loopctl.core.errors import LoopctlError
from loopctl.core.evidence import Discarded, Finding, Proof, Proving, Review
from loopctl.core.policy import PROVER_NEEDS, PROVING_BACKENDS, Check
from loopctl.review import anchoring, omissions, pipeline, prompts
from loopctl.review.backends.protocol import ScriptTool
from loopctl.review.inquiry import Inquiry
from loopctl.system.secrets import mask
from loopctl.system.text import plain, without_middle
from loopctl.workspace import trees

if TYPE_CHECKING:
    from loopctl.review.answers import Proved
    from loopctl.sandbox import Enclosure, Ran

MAX_PROOFS = 5
MAX_SCRIPT = 20_000
MAX_RESULT, MAX_PROOF_OUTPUT = 12_000, 2_000  # characters, for the model and for a report
SCRIPT_SECONDS = 120

Outcome = Literal["right", "wrong", "cannot run"]


class Prover(ExitStack):
    """The proofs of one change. Its sandbox opens on first use, and closes with it."""

    def __init__(
        self, inquiry: Inquiry, checks: Sequence[Check], environ: Mapping[str, str]
    ) -> None:
        super().__init__()
        self._inquiry, self._checks, self._environ = inquiry, checks, environ
        self._subject, self._reviewer = inquiry.subject, inquiry.reviewer

    def message(self, unrun: Mapping[str, Sequence[int]], stale: Sequence[Finding] = ()) -> str:
        """`unrun` are the lines that no test ran, and `stale` the proofs that can no longer run."""
        request, steps = self._inquiry.request, self._reviewer.prove_steps
        return prompts.for_prover(request, steps, self._checks, unrun, stale)

    def rerun(self, findings: Sequence[Finding]) -> tuple[Review, tuple[Finding, ...]]:
        """The open proofs that are still wrong, and those that can no longer run."""
        by_outcome: dict[Outcome, list[Finding]] = {"right": [], "wrong": [], "cannot run": []}
        for finding in findings:
            assert finding.proof
            outcome, output = self._verify(finding.proof.script, self._subject.tree)
            moved = anchoring.unfixed(finding, self._subject, self._inquiry.request)
            proof = finding.proof._replace(after=output)
            by_outcome[outcome].append(finding._replace(line=moved and moved.line, proof=proof))
        passed = tuple(finding.key for finding in by_outcome["right"])
        review = Review(tuple(by_outcome["wrong"]), proofs_passed=len(passed), passed_keys=passed)
        return review, tuple(by_outcome["cannot run"])

    def prove(self, message: str, progress: Callable[[str], None]) -> Review:
        """The proofs that loopctl's own runs and the refuter uphold. An outage gives `trouble`."""
        inquiry, request = self._inquiry, self._inquiry.request
        blank = pipeline.unanswered(request)
        if not request.sections and not self._subject.has_goal:
            return blank
        try:
            proofs, proving = self._search(message, progress)
            progress("its proofs")
            tried = [self._try(item, is_extra=n >= MAX_PROOFS) for n, item in enumerate(proofs)]
            tried = pipeline.refute(inquiry, tried, at_home=self._reviewer.refute)
        except LoopctlError as error:
            return blank._replace(trouble=str(error))
        return blank._replace(proving=proving).joined(anchoring.sorted_out(tried))

    def _search(
        self, message: str, progress: Callable[[str], None]
    ) -> "tuple[list[Proved], Proving]":
        from loopctl.review.answers import Proofs

        reviewer = self._reviewer
        if reviewer.backend not in PROVING_BACKENDS:
            raise LoopctlError(PROVER_NEEDS)
        _ = self._sandbox  # without one, no call is paid for
        sides = {"after": self._subject.tree, "before": self._subject.base}
        faults: list[LoopctlError] = []

        def run(script: str, on: str, seconds: float) -> str:
            progress(f"step {tool.steps} of {reviewer.prove_steps}")
            try:
                return _shown(self._run(script, sides[on], seconds, fresh=False), MAX_RESULT)
            except (LoopctlError, OSError) as error:  # the answer is then void
                faults.append(LoopctlError(f"The prover's sandbox broke: {error}"))
                tool.cut_short = "a fault"
                return "The sandbox broke."

        seconds = min(reviewer.prove_timeout, self._left())
        tool = ScriptTool(run, repr((sides, reviewer.prove_reads)), reviewer.prove_steps, seconds)
        [answer] = self._inquiry.ask(Proofs, [message], tool)
        if faults:
            raise faults[0]
        return answer.proofs, Proving(tool.steps, tool.cut_short)

    def _try(self, item: "Proved", *, is_extra: bool) -> Finding | Discarded:
        # What is run is what is shown, so the script is masked first.
        script, finding = mask(plain(item.script[:MAX_SCRIPT])), self._placed(item)
        reason = anchoring.fault(item, self._inquiry.request.criteria)
        if is_extra or len(item.script) > MAX_SCRIPT:
            reason = f"It is past the limit of {MAX_PROOFS} scripts of {MAX_SCRIPT:,} characters."
        if reason:
            return Discarded(finding._replace(proof=Proof(script)), reason)
        for attempt in ("", " the second time"):
            outcome, after = self._verify(script, self._subject.tree)
            if outcome != "wrong":
                did = "passed" if outcome == "right" else "did not end with `WRONG:` and exit 1"
                finding = finding._replace(proof=Proof(script, after=after))
                return Discarded(finding, f"Its script {did}{attempt}.")
        outcome, before = self._verify(script, self._subject.base)
        finding = finding._replace(proof=Proof(script, before, after))
        if outcome == "wrong" and finding.kind == "bug":
            return Discarded(finding, "It is older: its script is wrong before the change too.")
        return finding

    def _placed(self, item: "Proved") -> Finding:
        """Its script is its evidence, so it may lie outside the diff, and loses a wrong place."""
        finding = anchoring.as_finding(item)
        cited = anchoring.sections_of(item.path, self._inquiry.request.sections)
        if placed := anchoring.locate(finding, cited):
            return placed
        path = cited[0].file.path if cited else (item.path or "").removeprefix("./")
        if not cited and path not in trees.files(self._subject.repo, self._subject.tree):
            return finding._replace(path=None, quote=None)
        finding = finding._replace(path=path)
        found = anchoring.unfixed(finding, self._subject, self._inquiry.request)
        return found or finding._replace(quote=None)

    def _verify(self, script: str, tree: str) -> tuple[Outcome, str]:
        ran = self._run(script, tree, self._left(), fresh=True)
        if self._left() <= 0:
            raise LoopctlError("loopctl ran out of time while it ran a proof. Try again.")
        shown = _shown(ran, MAX_PROOF_OUTPUT)
        if not (wrong := re.search(r"(?m)^WRONG:.*", plain(ran.output))):
            return "cannot run" if ran.code else "right", shown
        if "WRONG:" not in shown:
            shown = f"{without_middle(mask(wrong[0]), 500)}\n{shown}"
        return "wrong" if ran.code == 1 else "cannot run", shown

    def _run(self, script: str, tree: str, seconds: float, *, fresh: bool) -> "Ran":
        from loopctl.sandbox import Limits

        env = {name: value for check in reversed(self._checks) for name, value in check.env}
        limits = Limits(seconds=min(seconds, SCRIPT_SECONDS))
        return self._sandbox.run(script, tree, env=env, limits=limits, fresh=fresh)

    @cached_property
    def _sandbox(self) -> "Enclosure":
        from loopctl.sandbox import Enclosure

        repo, reads = self._subject.repo, self._reviewer.prove_reads
        secret = omissions.withheld(repo.root)
        box = Enclosure(repo, leave_out=secret, reads=reads, environ=self._environ)
        return self.enter_context(box)

    def _left(self) -> float:
        return self._inquiry.deadline - time.monotonic()


def _shown(ran: "Ran", limit: int) -> str:
    """Cut once to save time, and again after masking, so that no half of a secret is left."""
    output = without_middle(mask(plain(without_middle(ran.output, 5 * limit))), limit).rstrip()
    ending = f"stopped at the limit on {ran.stopped}" if ran.stopped else f"exit code {ran.code}"
    return f"{output}\n[{ending}]".lstrip("\n")
