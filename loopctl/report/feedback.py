"""A decision's two messages: the reason for the agent, and the notice for the person."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from loopctl.core.decide import Decision, Limits
from loopctl.core.errors import LoopctlError
from loopctl.core.events import BLOCKED, WAY_OUT, Stop
from loopctl.core.evidence import Failure, Flag, Report, Result
from loopctl.core.policy import Policy
from loopctl.core.state import Session
from loopctl.report.notices import count, describe, place, some, tally
from loopctl.system.text import one_line, plain
from loopctl.workspace import trees
from loopctl.workspace.repo import Repo

MAX_REASON = 4000

Item = Callable[[int], str]  # one entry of a list, given how many characters its detail may take


class Scene(NamedTuple):
    decision: Decision
    report: Report
    policy: Policy
    limits: Limits
    before: Session
    after: Session
    stop: Stop
    had_goal: bool


def reason(scene: Scene, repo: Repo) -> str:
    blocks, budget = scene.after.turn.blocks, scene.limits.max_blocks
    head = f"{BLOCKED} (block {blocks} of {budget}{', the last' if blocks >= budget else ''})."
    red = [r for r in scene.report.results if r.status == "failed" and r.how != "skipped"]
    tail = [*_sources(scene, red), _changes(scene, repo), *_advice(scene)]
    ending = plain("\n".join(filter(None, tail)))
    return (
        f"{head}\n{fit(_items(scene, red), MAX_REASON - len(head) - len(ending) - 3)}\n\n{ending}"
    )


def fit(items: Sequence[Item], room: int) -> str:
    """As many items as fit. Detail is given up before any item is."""
    for detail in (1500, 700, 300, 120):
        if (
            len(items) * 20 <= room
            and len(text := "\n".join(item(detail) for item in items)) <= room
        ):
            return text
    shown, used = [], len("- and 1000000 more; see the log")
    for item in items:
        used += len(text := item(120)) + 1
        if used > room:
            break
        shown.append(text)
    return "\n".join([*shown, f"- and {len(items) - len(shown)} more; see the log"])


def show_failure(failure: Failure, detail: int) -> str:
    where = place(failure.path, failure.line)
    older = " (older: it already failed before your change)" if failure.older else ""
    cause = plain(failure.message).strip()
    cause = cause if len(cause) <= detail else f"{cause[: detail - 1]}…"
    name = f"[{one_line(failure.check, 40)}] {one_line(failure.id, 300)}"
    title = f"- {name}{' at ' + where if where else ''}{older}"
    return "\n  ".join([title, *filter(None, cause.split("\n"))])


def _show_flag(flag: Flag, detail: int) -> str:
    where = place(flag.path, flag.line)
    return f"- {where}: {one_line(flag.message, 300)} {one_line(flag.remedy, detail)}"


def _items(scene: Scene, red: Sequence[Result]) -> list[Item]:
    # Each check's first failures come before any check's later ones, and older ones last.
    ranked = sorted(
        (f.older, n // 5, i, n) for i, r in enumerate(red) for n, f in enumerate(r.failures)
    )
    items: list[Item] = [partial(show_failure, red[i].failures[n]) for _, _, i, n in ranked]
    items += [partial(_show_flag, flag) for flag in scene.report.flags]
    return items + [partial(describe, finding) for finding in scene.report.findings]


def _sources(scene: Scene, red: Sequence[Result]) -> Iterator[str]:
    commands = {check.name: check.run for check in scene.policy.checks}
    how = {
        "reused": "Result reused, as no file changed. ",
        "focused": "Only the failing tests were rerun. ",
    }
    room = 1300
    for result in red:
        if result.log:
            note = f"Note: {result.note} " if result.note else ""
            command = f"{one_line(result.check, 40)}: `{one_line(commands[result.check], 100)}`."
            line = f"{command} {note}{how.get(result.how, '')}Log: {result.log}"
            if (room := room - len(line) - 1) >= 0:
                yield line
    criteria = scene.policy.review.criteria if scene.policy.review else ()
    for number in sorted({f.criterion for f in scene.report.findings if f.criterion})[:4]:
        text = (
            one_line(criteria[number - 1], 200) if number <= len(criteria) else "the task in hand"
        )
        yield f"Criterion {number}: {text}"


def _changes(scene: Scene, repo: Repo) -> str:
    if not scene.before.counter.attempts or scene.decision.row == "flags":
        return ""
    last, now = scene.before.counter.attempts[-1], scene.after.counter.attempts[-1]
    if last.tree == now.tree:
        return "No file has changed since the last attempt."
    parts = []
    with suppress(LoopctlError):  # an attempt from long ago may have been pruned
        parts.append(f"changed {some(trees.changed_paths(repo, last.tree, now.tree), 4)}")
    fixed, new = set(last.failing) - set(now.failing), set(now.failing) - set(last.failing)
    parts += [f"fixed {some(fixed, 2)}"] if fixed else []
    parts += [f"newly failing {some(new, 2)}"] if new else []
    parts += [] if fixed or new else ["the same failures remain"]
    return one_line(f"Since the last attempt: {'; '.join(parts)}.", 500)


def _advice(scene: Scene) -> Iterator[str]:
    if scene.decision.fresh:
        yield (
            f"That makes {_failed_fixes(scene)}. Diagnose afresh: drop your "
            "current theory, reread the failure and the code, and find the cause before you edit."
        )
    if scene.decision.row == "flags":
        yield "A change that weakens a check goes to the person. If you keep it, say why, and stop."
    elif scene.decision.row == "findings":
        yield (
            "A reviewer found this in your diff. Fix it, or if it is wrong, change nothing and say "
            "why: the person then sees both positions."
        )
    else:
        yield (
            "Fix the cause, and weaken no test or check. If you need the person, or the red is "
            f'deliberate, end your reply with a line "{WAY_OUT} <your question>".'
        )
    if scene.after.turn.blocks >= scene.limits.max_blocks:
        yield "This is the last block: at your next stop the turn goes back to the person as it is."


def _failed_fixes(scene: Scene) -> str:
    number = scene.after.counter.failed_fixes
    return f"{number} failed {'fix' if number == 1 else 'fixes'}"


def summary(decision: Decision, report: Report, blocks: int) -> str:
    """For the log."""
    actions = {"block": f"block {blocks}: ", "hand back": "handed back: ", "end": ""}
    failing = (
        f" ({some([failure.id for failure in report.failures], 2)})" if report.failures else ""
    )
    return one_line(f"{actions[decision.action]}{tally(report) or report.trouble}{failing}", 300)


def notice(scene: Scene) -> str:
    decision, report, limits = scene.decision, scene.report, scene.limits
    ran = report._replace(results=tuple(r for r in report.results if r.how != "skipped"))
    fresh = (
        f" After {_failed_fixes(scene)} a fresh session does better: /clear, and it gets a brief."
    )
    if decision.action == "block":
        first = decision.fresh and scene.before.counter.failed_fixes < limits.fresh_after
        block = f"block {scene.after.turn.blocks} of {limits.max_blocks}"
        return f"{block}: {tally(report)}.{fresh if first else ''}"
    if decision.row == "clear":
        outcome = (
            tally(report) if ran.results else f"passed, as before; {tally(report)}".rstrip("; ")
        )
        return f"{outcome}{'; goal met' if scene.had_goal else ''}."
    if decision.row == "skipped":
        lacking = [result for result in report.results if result.status != "passed"]
        names = some([result.check for result in lacking])
        notes = " ".join(dict.fromkeys(result.note.rstrip(".") + "." for result in lacking))
        return f"{decision.verdict}: skipped {names}, as {notes}"
    if decision.row == "trouble":
        return one_line(f"unverified: {' '.join(ran.causes)}", 800)
    return "\n".join(_handed_back(scene, fresh if decision.fresh else ""))


def _handed_back(scene: Scene, fresh: str) -> Iterator[str]:
    report, release = scene.report, scene.decision.release
    why = {
        "budget": f"handed back after {count(scene.after.turn.blocks, 'block')}",
        "question": "the agent needs your input",
        "kept": "the agent kept a change that weakens a check",
        "dispute": "the agent disputes the reviewer",
        "rounds": f"handed back after {count(scene.limits.max_rounds, 'round')} of review",
    }[release or "budget"]
    yield f"{scene.decision.verdict}: {why} ({tally(report)}).{fresh}"
    if release == "question" and scene.stop.question:
        yield f"Question: {one_line(scene.stop.question, 500)}"
    if report.failures:
        names = [f"{f.id} (older)" if f.older else f.id for f in report.failures]
        yield f"Failing: {some(names, 3)}"
    yield from (f"- {place(f.path, f.line)}: {one_line(f.message, 200)}" for f in report.flags[:3])
    yield from (describe(finding, 400) for finding in report.findings[:3])
    if release in ("kept", "dispute") and scene.stop.last_message:
        yield f"The agent says: {one_line(scene.stop.last_message, 500)}"
    if scene.decision.row != "red":
        yield "`loopctl status` shows it all. If the agent is right, type `loopctl accept`."
    elif all(failure.older for failure in report.failures):
        yield "That failed before this turn. Fix it, or waive it: type `loopctl accept --failures`."
    elif release == "budget":
        yield "`loopctl status` shows it all. To undo the work, run `loopctl rewind` in a terminal."
