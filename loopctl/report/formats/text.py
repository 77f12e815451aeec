"""For a terminal or a job's log."""

from collections.abc import Sequence
from textwrap import indent

from loopctl.core.evidence import Caveat, Report, Result, Review
from loopctl.report.formats import words
from loopctl.report.formats.problems import Problem, failures, problems
from loopctl.report.notices import beyond, place
from loopctl.system.text import one_line, plain

MAX_LISTED = 20  # in each list
MAX_DETAIL = 1500
MAX_FINDING = 30_000  # a proof's script is of use only whole
MAX_LINE = 300


def render(report: Report) -> str:
    found, review = problems(report), report.review or Review()
    flags = "Flags (warnings)" if report.flags_mean == "warning" else "Flags"
    omitted = (f"{omission.path}: {omission.reason}" for omission in review.omitted)
    discarded = (f"{one_line(d.finding.claim, 150)} ({d.reason})" for d in review.discarded)
    sections = (
        _table(report),
        *map(_failures, report.results),
        _section("Policy changes", [words.excerpt(c, MAX_DETAIL) for c in report.policy_changes]),
        _section(flags, [_entry(p) for p in found if p.kind == "flag"]),
        _section("Findings", [_entry(p) for p in found if p.kind == "finding"]),
        _section("Caveats", [_caveat(caveat) for caveat in report.caveats]),
        _section("Not reviewed", [one_line(line, MAX_LINE) for line in omitted]),
        _section("Discarded findings", [one_line(line, MAX_LINE) for line in discarded]),
        _section("Could not judge", [words.excerpt(cause, MAX_DETAIL) for cause in report.causes]),
        _section("Notes", [words.excerpt(note, MAX_DETAIL) for note in report.notes]),
        f"Verdict: {words.conclusion(report)}",
    )
    return words.inert("\n\n".join(filter(None, sections))) + "\n"


def _table(report: Report) -> str:
    rows = [(one_line(result.check, 60), _summary(result)) for result in report.results]
    if measured := words.coverage(report):
        rows.append(("coverage", one_line(measured, MAX_LINE)))
    if report.review:
        rows.append(("review", words.review_outcome(report.review)))
    width = max((len(name) for name, _ in rows), default=0)
    return "\n".join(f"{name:{width}}  {summary}" for name, summary in rows)


def _summary(result: Result) -> str:
    figures = words.figures(result)
    summary = words.outcome(result) + (f" ({figures})" if figures else "")
    is_cause = result.status == "unverified" and result.how != "skipped"  # shown whole below
    note = words.note(result)
    return one_line(f"{summary}: {note}", MAX_LINE) if note and not is_cause else summary


def _failures(result: Result) -> str:
    entries = [_entry(problem) for problem in failures(result)]
    wanted = result.log and (entries or result.status != "passed")
    log = f"Log: {plain(result.log or '')}" if wanted else ""
    return _section(one_line(result.check, 60), entries, log)


def _entry(problem: Problem) -> str:
    # The id of a linter's or compiler's error is its path and its message.
    title = one_line(problem.title, MAX_LINE)
    said = beyond(title, problem.detail)
    title = title.removeprefix(f"{problem.path}: ") if problem.path else title
    heading = f"{problem.place}  {title}".strip()
    room = MAX_FINDING if problem.kind == "finding" else MAX_DETAIL
    detail = indent(words.excerpt(f"{said}\n{problem.remedy}", room), "    ")
    return f"{heading}\n{detail}" if detail else heading


def _caveat(caveat: Caveat) -> str:
    is_placed = caveat.path and caveat.path not in caveat.message
    where = f" ({place(caveat.path, caveat.line)})" if is_placed else ""
    return f"{caveat.kind}: {one_line(caveat.message, MAX_LINE)}{where}"


def _section(heading: str, entries: Sequence[str], footer: str = "") -> str:
    cut = len(entries) - MAX_LISTED
    more = f"… and {cut:,} more; the JSON lists them all." if cut > 0 else ""
    body = "\n".join(filter(None, (*entries[:MAX_LISTED], more, footer)))
    return f"{heading}:\n{indent(body, '  ')}" if body else ""
