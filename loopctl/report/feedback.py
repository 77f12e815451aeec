"""What a blocked agent is told: the causes, what its last attempt did, and the way on."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from loopctl.core.decide import Decision
from loopctl.core.errors import LoopctlError
from loopctl.core.events import BLOCKED, WAY_OUT
from loopctl.core.evidence import WAITING, Failure, Flag, Result
from loopctl.report.notices import beyond, describe, place, some
from loopctl.report.summary import failed_fixes, weakens
from loopctl.system.text import one_line, plain
from loopctl.workspace import trees
from loopctl.workspace.repo import Repo

MAX_REASON = 4000

Item = Callable[[int], str]  # one entry of a list, given how many characters its detail may take


def reason(decision: Decision, repo: Repo) -> str:
    blocks, budget = decision.blocks, decision.max_blocks
    head = f"{BLOCKED} (block {blocks} of {budget}{', the last' if blocks >= budget else ''})."
    ran = (result for result in decision.report.results if result.how != "skipped")
    red = [result for result in ran if result.status == "failed" and not result.set_aside]
    if decision.row == "flags":  # any red is older, or was asked for
        red = []
    tail = [*_sources(decision, red), _changes(decision, repo), *_advice(decision)]
    ending = plain("\n".join(filter(None, tail)))
    room = MAX_REASON - len(head) - len(ending) - 3
    return f"{head}\n{fit(_items(decision, red), room)}\n\n{ending}"


def fit(items: Sequence[Item], room: int) -> str:
    """As many items as fit. Detail is given up before any item is."""
    may_all_fit = len(items) * 20 <= room
    for detail in (1500, 700, 300, 120):
        if may_all_fit and len(text := "\n".join(item(detail) for item in items)) <= room:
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
    if failure.maybe_older:
        older = " (may be older: it is not known to have passed before your change)"
    name = f"[{one_line(failure.check, 40)}] {one_line(failure.id, 300)}"
    cause = beyond(name, plain(failure.message).strip())
    cause = cause if len(cause) <= detail else f"{cause[: detail - 1]}…"
    title = f"- {name}{' at ' + where if where else ''}{older}"
    return "\n  ".join([title, *filter(None, cause.split("\n"))])


def _show_flag(flag: Flag, detail: int) -> str:
    where = place(flag.path, flag.line)
    return f"- {where or flag.kind}: {one_line(flag.message, 300)} {one_line(flag.remedy, detail)}"


def _items(decision: Decision, red: Sequence[Result]) -> list[Item]:
    # Each check's first failures come before any check's later ones, and older ones last.
    ranked = sorted(
        (failure.older, n // 5, i, n)
        for i, result in enumerate(red)
        for n, failure in enumerate(result.failures)
        if not failure.set_aside
    )
    items: list[Item] = [partial(show_failure, red[i].failures[n]) for _, _, i, n in ranked]
    items += [partial(_show_flag, flag) for flag in decision.report.flags]
    return items + [partial(describe, finding) for finding in decision.report.findings]


def _sources(decision: Decision, red: Sequence[Result]) -> Iterator[str]:
    policy = decision.policy
    commands = {check.name: check.run for check in (policy.setup, *policy.checks) if check}
    room = 1300
    for result in red:
        if result.log:
            note = f"Note: {result.note} " if result.note else ""
            command = f"{one_line(result.check, 40)}: `{one_line(commands[result.check], 100)}`."
            how = "Only its failing tests were run. " if result.how == "focused" else ""
            pictures = f"\nPictures: {' '.join(result.pictures[:6])}" if result.pictures else ""
            line = f"{command} {note}{how}Log: {result.log}{pictures}"
            if (room := room - len(line) - 1) >= 0:
                yield line
    if formatted := [path for result in decision.report.results for path in result.formatted]:
        yield f"The policy's `fix` has reformatted {some(formatted)}."
    waiting = [r.check for r in decision.report.results if r.note == WAITING]
    if waiting:
        yield f"Not run yet, as this is red: {some(waiting)}."
    yield from _criteria(decision)


def _criteria(decision: Decision) -> Iterator[str]:
    criteria = decision.report.review.criteria if decision.report.review else ()
    for number in sorted({f.criterion for f in decision.report.findings if f.criterion})[:4]:
        text = criteria[number - 1] if number <= len(criteria) else "what the person asked for"
        yield f"Criterion {number}: {one_line(text, 200)}"


def _changes(decision: Decision, repo: Repo) -> str:
    report, earlier = decision.report, decision.before.session.counter.attempts
    if not earlier or decision.row in ("flags", "older"):
        return ""
    last, now = earlier[-1], decision.after.session.counter.attempts[-1]
    if last.tree == now.tree:
        return "No file has changed since the last attempt."
    parts = []
    with suppress(LoopctlError):  # an attempt from long ago may have been pruned
        parts.append(f"changed {some(trees.changed_paths(repo, last.tree, now.tree), 4)}")
    fixed, new = set(last.failing) - set(now.failing), set(now.failing) - set(last.failing)
    if not report.review:  # nobody has looked at the findings again
        fixed -= {finding.key for finding in decision.before.checkout.rounds.findings}
    first_seen = {f.key for f in report.failures if f.check in last.unseen} & new
    # An earlier step of a check, such as a compiler, can fail before its tests are reached.
    cut_short = tuple(f"[{r.check}] " for r in report.results if _lost_its_tests(decision, r))
    unreached = {key for key in fixed if key.startswith(cut_short)}
    groups = {
        "first seen": first_seen,
        "fixed": fixed - unreached,
        "did not get as far as": unreached,
        "newly failing": new - first_seen,
    }
    moved = [f"{label} {some(keys, 2)}" for label, keys in groups.items() if keys]
    parts += moved or ["the same failures remain"]
    return one_line(f"Since the last attempt: {'; '.join(parts)}.", 500)


def _lost_its_tests(decision: Decision, result: Result) -> bool:
    last = decision.evidence.earlier.latest.get(result.check)
    other_tool = last and last.result.tool != result.tool
    return result.status == "failed" and bool(other_tool or not result.complete)


def _advice(decision: Decision) -> Iterator[str]:
    if decision.fresh:
        yield (
            f"That makes {failed_fixes(decision)}. Diagnose afresh: drop your "
            "current theory, reread the failure and the code, and find the cause before you edit."
        )
    if decision.row == "flags":
        subject = "A change that weakens a check" if weakens(decision) else "What remains of this"
        yield f"{subject} goes to the person. If you keep it, say why, and stop."
    elif decision.row == "older":
        yield (
            "Your change did not cause this. If fixing it is part of your task, fix it. If not, "
            "stop without editing, and it will not block this session again."
        )
    elif decision.row == "findings" and any(f.proof for f in decision.report.findings):
        yield (
            "loopctl ran that proof in a sandbox, and runs it again at each stop and in `loopctl "
            "check`. Fix the cause, and keep the case as a test. If it expects the wrong thing, "
            "change nothing and say why: the person then sees both positions."
        )
    elif decision.row == "findings":
        yield (
            "A reviewer found this in your diff. Fix it, or if it is wrong, change nothing and say "
            "why: the person then sees both positions."
        )
    else:
        yield (
            "Fix the cause, and weaken no test or check. If you need the person, or the red is "
            f'deliberate, end your reply with a line "{WAY_OUT} <your question>".'
        )
    if decision.report.timed_out:
        yield "Look for a hang or an endless loop. A second timeout goes back to the person."
    if decision.blocks >= decision.max_blocks:
        yield "This is the last block: at your next stop the turn goes back to the person as it is."
