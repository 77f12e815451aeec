"""All that a report holds in one shape, so that no format can leave a kind out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from textwrap import indent
from typing import Literal, NamedTuple

from loopctl.core.evidence import PASSED_BUT, Caveat, Finding, Flag, Report, Result
from loopctl.system.text import one_line

Effect = Literal["failed", "unverified", "warning"]


class Problem(NamedTuple):
    kind: Literal["failure", "finding", "flag", "caveat", "cause"]
    source: str  # the check, or the part of loopctl, that raised it
    key: str  # the same from one run to the next
    title: str
    detail: str
    effect: Effect  # on the verdict
    path: str | None = None
    line: int | None = None
    remedy: str = ""  # an order for whoever made the change, so not for a pull request's readers

    @property
    def place(self) -> str:
        path = one_line(self.path or "", 280)
        return f"{path}:{self.line}" if path and self.line else path

    @property
    def heading(self) -> str:
        return f"{one_line(self.source, 60)}: {one_line(self.title, 220)}"


def problems(report: Report) -> list[Problem]:
    """Empty of all but warnings exactly when the verdict is `passed`."""
    return [
        *(problem for result in report.results for problem in failures(result)),
        *map(_finding, report.findings),
        *(_flag(flag, report.flags_mean) for flag in report.flags),
        *map(_caveat, report.caveats),
        *map(_cause, report.causes),
    ]


def failures(result: Result) -> Iterator[Problem]:
    effect: Effect = "warning" if result.status == "passed" else result.status
    for failure in result.failures:
        title = f"{failure.id} (older than this change)" if failure.older else failure.id
        title += " (may be older than this change)" if failure.maybe_older else ""
        place = failure.path, failure.line
        yield Problem("failure", result.check, failure.key, title, failure.message, effect, *place)
    if result.status == "failed" and not result.failures:
        yield Problem("failure", result.check, result.check, "failed", result.note, "failed")
    if result.flaky:
        detail = "It failed, then passed on the same files."
        yield Problem("failure", result.check, f"{result.check}: flaky", "flaky", detail, "warning")


def _finding(finding: Finding) -> Problem:
    title = "bug" if finding.kind == "bug" else f"criterion {finding.criterion} is not met"
    deleted = finding.side == "old"
    quote = finding.quote and f"{'Deleted line' if deleted else 'Line'}: {finding.quote.strip()}"
    proof = finding.proof and (
        f"Proof:\n{indent(finding.proof.script.strip(), '  ')}\n"
        f"Before the change:\n{indent(finding.proof.before, '  ')}\n"
        f"After it:\n{indent(finding.proof.after, '  ')}"
    )
    detail = "\n".join(filter(None, (finding.claim, finding.scenario, quote, proof)))
    line = None if deleted else finding.line  # its number would point at some other line
    return Problem("finding", "review", finding.key, title, detail, "failed", finding.path, line)


def _flag(flag: Flag, effect: Effect) -> Problem:
    place = flag.path or None, flag.line
    return Problem("flag", "guard", flag.key, flag.kind, flag.message, effect, *place, flag.remedy)


def _caveat(caveat: Caveat) -> Problem:
    detail = f"{PASSED_BUT} {caveat.message}."
    key = f"{caveat.key} {caveat.path}"
    return Problem(
        "caveat", "caveat", key, caveat.kind, detail, "warning", caveat.path, caveat.line
    )


def _cause(cause: str) -> Problem:
    return Problem("cause", "loopctl", cause, "unverified", cause, "unverified")


def worst(found: Sequence[Problem]) -> Effect:
    effects = {problem.effect for problem in found}
    order: tuple[Effect, ...] = ("failed", "unverified")
    return next((effect for effect in order if effect in effects), "warning")


def ranked(found: Sequence[Problem]) -> list[Problem]:
    """In the order to keep them: sources take turns, so one noisy check cannot hide the others."""
    turns: Counter[str] = Counter()

    def rank(problem: Problem) -> tuple[bool, int]:
        turns[problem.source] += 1
        return problem.effect == "warning", turns[problem.source]

    return sorted(found, key=rank)


def at_most(limit: int, found: Sequence[Problem]) -> list[Problem]:
    """No more than `limit` problems. If any had to go, the last one says how many."""
    if len(found) <= limit:
        return list(found)
    order = ranked(found)
    kept, cut = order[: limit - 1], order[limit - 1 :]
    title = f"{len(cut)} more not shown"
    detail = f"{len(cut)} more did not fit in this format. `--format json` lists them all."
    return [*kept, Problem("cause", "loopctl", "more", title, detail, worst(cut))]


def numbered(names: Sequence[str]) -> Iterator[str]:
    """Tells equal names apart, since GitLab drops a repeat."""
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name} ({seen[name]})"
