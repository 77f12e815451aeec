"""All that a report holds in one shape, so that no format can leave a kind out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from textwrap import indent
from typing import Literal, NamedTuple, get_args

from loopctl.core.evidence import PASSED_BUT, Finding, Report, Result
from loopctl.system.text import one_line

Effect = Literal["failed", "unverified", "warning"]  # worst first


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
    found = [problem for result in report.results for problem in failures(result)]
    found += map(_finding, report.findings)
    for flag in report.flags:
        problem = Problem("flag", "guard", flag.key, flag.kind, flag.message, report.flags_mean)
        found.append(problem._replace(path=flag.path or None, line=flag.line, remedy=flag.remedy))
    for caveat in report.caveats:
        key, detail = f"{caveat.key} {caveat.path}", f"{PASSED_BUT} {caveat.message}."
        place = caveat.path, caveat.line
        found.append(Problem("caveat", "caveat", key, caveat.kind, detail, "warning", *place))
    for cause in report.causes:
        found.append(Problem("cause", "loopctl", cause, "unverified", cause, "unverified"))
    return found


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
    worst = min((problem.effect for problem in cut), key=get_args(Effect).index)
    return [*kept, Problem("cause", "loopctl", "more", title, detail, worst)]


def numbered(names: Sequence[str]) -> Iterator[str]:
    """Tells equal names apart, since GitLab drops a repeat."""
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name} ({seen[name]})"
