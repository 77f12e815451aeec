"""The handoff brief: facts from the ledger and the files, and no old reasoning."""

from collections.abc import Iterator
from functools import partial

from loopctl.core.checkout import Checkout
from loopctl.core.errors import LoopctlError
from loopctl.core.state import Attempt, Session
from loopctl.gate.project import Project
from loopctl.report.feedback import Item, fit, show_failure
from loopctl.report.notices import describe, some
from loopctl.review.omissions import withheld
from loopctl.system.secrets import mask
from loopctl.system.text import one_line, plain
from loopctl.workspace import diffs, trees

# The host replaces context of more than 10,000 characters with a preview.
MAX_BRIEF = 7000
EDITED_LINES = 6


def brief(project: Project, checkout: Checkout, session: Session) -> str:
    reviewer, report = project.last_good_policy(checkout).review, project.memory().report
    criteria = (*(reviewer.criteria if reviewer else ()), *checkout.goals)
    failing: list[Item] = []
    if report:
        failing += [partial(show_failure, failure) for failure in report.failures]
    failing += [partial(describe, f) for f in (*checkout.open_findings, *checkout.submitted)]
    tried = (_attempt(project, attempt) for attempt in session.counter.attempts)
    attempts = [partial(_show_attempt, n, *each) for n, each in enumerate(tried, 1)]
    current = report and report.tree == checkout.seen.tree
    first, *later = session.counter.requests or ("",)
    sections = {
        "The person's request": "\n".join(
            [first[:1500], *(f"Then: {one_line(r, 200)}" for r in later)]
        ),
        "Criteria": fit([partial(_numbered, n, text) for n, text in enumerate(criteria, 1)], 700),
        "Still failing" if current else "Failing at its last stop": fit(failing, 1800),
        "What each attempt changed and caused": fit(attempts, 2000),
    }
    files = "are still in the files" if current else "may since have been edited or undone"
    opening = (
        "Handoff brief from loopctl. An earlier session tried this task without a pass, and its "
        f"changes {files}. This is background: if you are asked for something else, ignore it."
    )
    body = (f"{title}:\n{text}" for title, text in sections.items() if text.strip())
    return mask(plain("\n\n".join([opening, *body])))[:MAX_BRIEF]


def _numbered(number: int, text: str, detail: int) -> str:
    return f"{number}. {one_line(text, detail)}"


def _show_attempt(number: int, summary: str, lines: list[str], detail: int) -> str:
    return "\n   ".join([_numbered(number, summary, 2 * detail), *(lines if detail > 120 else [])])


def _attempt(project: Project, attempt: Attempt) -> tuple[str, list[str]]:
    result = f"Failing afterwards: {some(attempt.failing, 3)}."
    try:
        changed = trees.changed_paths(project.repo, attempt.before, attempt.tree)
        may_show = len(changed) <= 3 and not any(map(withheld(project.repo.root), changed))
        lines = list(_edited_lines(project, attempt)) if may_show else []
    except LoopctlError:  # pruned
        return result, []
    summary = f"Changed {some(changed, 4) or 'nothing'}. {result}"
    return summary, lines if len(lines) <= EDITED_LINES else []


def _edited_lines(project: Project, attempt: Attempt) -> Iterator[str]:
    for line in mask(diffs.patch(project.repo, attempt.before, attempt.tree)).split("\n"):
        is_edit = line.startswith(("+", "-")) and not line.startswith(("+++ ", "--- "))
        if is_edit and line[1:].strip():
            yield f"{line[0]} {one_line(line[1:], 100)}"
