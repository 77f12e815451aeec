"""For a pull-request comment, an issue or a step summary.

Text that is not ours appears only in code spans and fences. Nothing there is a link, a mention or
HTML, whichever extensions the platform adds to Markdown.
"""

import re
from collections.abc import Iterable

from loopctl.core.evidence import Report, Result
from loopctl.report.formats import words
from loopctl.report.formats.problems import Problem, problems, ranked
from loopctl.report.notices import beyond
from loopctl.report.story import Story
from loopctl.system.text import one_line

# GitHub refuses a comment over 65,536 characters. These sum to less, with room for a footer.
NOTES_BYTES = 3_000
CHECKS_BYTES = 10_000
POLICY_BYTES = 5_000
PROBLEMS_BYTES = 36_000
OMITTED_BYTES = 4_000
LIST_BYTES = 1_000  # for each of five
MAX_DETAIL = 2_000

_MARKS = {"passed": "✅", "failed": "❌", "unverified": "❓", "warning": "⚠️", "skipped": "⏭️"}


def render(report: Report, story: Story, cost: str) -> str:
    found = sorted(ranked(problems(report)), key=lambda problem: problem.kind == "caveat")
    checks = _within(CHECKS_BYTES, map(_check, report.results), len(report.results))
    changes, waived = report.policy_changes, [id for r in report.results for id in r.waived]
    blocks = [
        f"### {_MARKS[report.verdict]} loopctl: {words.conclusion(report)}",
        report.commit and f"Commit {span(report.commit)}",
        *_within(NOTES_BYTES, map(_sentence, report.notes), len(report.notes)),
        story.since,
        _listed("Request", map(span, story.requests), len(story.requests)),
        "\n".join(checks),
        words.coverage(report) and f"Coverage: {span(words.coverage(report))}",
        _listed("New tests", (span(test.name) for test in report.added_tests), report.new_tests),
        _listed("Policy changes", map(_sentence, changes), len(changes), POLICY_BYTES),
        _listed("Proofs that now pass", (span(f.claim) for f in story.closed), len(story.closed)),
        _listed("Waived", map(span, waived), len(waived)),
        _listed("Accepted", map(span, story.accepted), len(story.accepted)),
        *_within(PROBLEMS_BYTES, map(_problem, found), len(found)),
    ]
    if review := report.review:
        omitted = (f"- Not reviewed: {span(f'{o.path}: {o.reason}')}" for o in review.omitted)
        blocks.append(f"Review: {words.review_outcome(review)}.")
        blocks.append("\n".join(_within(OMITTED_BYTES, omitted, len(review.omitted))))
    return words.inert("\n\n".join(filter(None, (*blocks, cost)))) + "\n"


def span(text: str) -> str:
    text, ticks = _quotable(one_line(text, 300))
    return f"{ticks} {text} {ticks}" if "`" in text or not text else f"`{text}`"


def fence(text: str) -> str:
    text, ticks = _quotable(words.excerpt(text, MAX_DETAIL))
    return f"``{ticks}text\n{text}\n``{ticks}"


def _quotable(text: str) -> tuple[str, str]:
    """The text, and a run of backticks longer than any in it."""
    text = re.sub(r"(`{20})(?=`)", r"\1 ", text)  # GitHub's parser ignores very long delimiters
    return text, "`" + max(re.findall("`+", text), key=len, default="")


def _sentence(text: str) -> str:
    """A sentence of ours, in which `words.quoted` has marked what is not."""
    parts = text.split("`")
    is_prose = len(parts) % 2 and re.fullmatch(r"[A-Za-z0-9 ,.;:'-]*", "".join(parts[::2]))
    is_whole = one_line(text, MAX_DETAIL) == text and "``" not in text
    return text if is_prose and is_whole else span(text)


def _listed(title: str, items: Iterable[str], total: int, room: int = LIST_BYTES) -> str:
    listed = _within(room, (f"- {item}" for item in items), total)
    return f"{title}:\n\n" + "\n".join(listed) if listed else ""


def _check(result: Result) -> str:
    idle = result.how == "skipped" and result.status == "passed"
    mark = _MARKS["skipped" if idle else result.status]
    figures = words.figures(result)
    line = f"- {mark} {span(result.check)} {words.outcome(result)}"
    note = words.note(result)
    return line + (figures and f" ({figures})") + (note and f": {span(note)}")


def _problem(problem: Problem) -> str:
    place = problem.place and f" at {span(problem.place)}"
    heading = f"{_MARKS[problem.effect]} {span(problem.heading)}{place}"
    detail = beyond(problem.heading, problem.detail)
    return f"{heading}\n\n{fence(detail)}" if detail else heading


def _within(room: int, blocks: Iterable[str], total: int) -> list[str]:
    """Whole blocks only, since a cut inside one would leave its fence open."""
    kept: list[str] = []
    for block in blocks:
        room -= len(words.inert(block).encode()) + 2
        if room < 0:
            return [*kept, f"- … and {total - len(kept):,} more; the JSON report lists them all."]
        kept.append(block)
    return kept
