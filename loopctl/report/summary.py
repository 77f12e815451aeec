"""What the person reads after a stop that ran something. A pass is one line."""

from collections.abc import Iterator, Sequence

from loopctl.core.decide import Decision
from loopctl.core.evidence import WAITING, Caveat, Failure, Report, Result, Review
from loopctl.report.notices import IF_RIGHT, count, describe, place, some
from loopctl.system.text import one_line

MAX_CAVEATS = 2

_WAIVE = "Fix it, or waive it: type `loopctl accept --failures`."


def for_person(decision: Decision) -> str:
    report = decision.report
    if decision.action == "block":
        return _blocked(decision)
    if decision.row == "clear":
        return _passed(decision)
    if decision.row == "set aside":
        return _with_older_failures(decision)
    if decision.row == "tests first":
        new = [f.id for f in report.failures if not (f.older or f.set_aside)]
        older = ", beside older failures" if len(new) < len(report.failures) else ""
        return f"failed, as you asked: only new tests fail ({some(new, 3)}){older}."
    if decision.row == "skipped":
        return _skipped(decision)
    if decision.row == "trouble":
        return f"{decision.verdict}: {_causes(report)}"
    return "\n".join(_handed_back(decision))


def for_log(decision: Decision) -> str:
    report = decision.report
    action = {"block": f"block {decision.blocks}: ", "hand back": "handed back: ", "end": ""}
    failing = f" ({some([f.id for f in report.failures], 2)})" if report.failures else ""
    outcome = tally(report) or report.trouble
    return one_line(f"{action[decision.action]}{outcome}{failing}", 300)


def for_page(decision: Decision) -> str:
    """Less the failures, flags and findings, which the page lists itself."""
    first, *rest = for_person(decision).split("\n")
    agents_words = (line for line in rest if line.startswith(("Question", "The agent")))
    return "\n".join([first, *agents_words])


def tally(report: Report, caveats: Sequence[Caveat] = ()) -> str:
    """One line on how the checks went, with trouble first and the uneventful only counted."""
    parts = [
        _outcomes(report) + _but(caveats),
        count(len(report.flags), "flag") if report.flags else "",
    ]
    if formatted := [path for result in report.results for path in result.formatted]:
        parts.append(f"formatted {some(formatted, 3)}")
    if report.findings:
        parts.append(count(len(report.findings), "finding"))
    elif report.review and report.review.looked and not report.review.trouble:
        parts.append("review clear")
    if report.review:
        parts += _proofs(report.review)
    return one_line("; ".join(filter(None, parts)), 600)


def _proofs(review: Review) -> Iterator[str]:
    if passed := review.proofs_passed:
        yield f"{count(passed, 'proof')} now {'passes' if passed == 1 else 'pass'}"
    if review.proving and review.proving.cut_short:
        yield f"the prover was cut short by `{review.proving.cut_short}`"
    elif review.proving and not (passed or review.findings):
        yield "the prover found nothing"


def caveats_to_tell(decision: Decision) -> list[Caveat]:
    """One that the base had too, or that every pass has, is said once a session."""
    if not decision.moves_base:
        return []
    usual = decision.evidence.earlier.caveats_of_base()
    usual |= {caveat.key for caveat in decision.report.caveats if caveat.kind == "deferred"}
    heard = usual.intersection(decision.before.session.told)
    return [caveat for caveat in decision.report.caveats if caveat.key not in heard]


def weakens(decision: Decision) -> bool:
    """Whether any flag is more than a caveat that `block_on` names."""
    return any(not flag.caveat for flag in decision.report.flags)


def failed_fixes(decision: Decision) -> str:
    number = decision.after.session.counter.failed_fixes
    return f"{number} failed {'fix' if number == 1 else 'fixes'}"


def _outcomes(report: Report) -> str:
    results = sorted(
        report.results, key=lambda r: (r.status != "failed", r.status == "passed", bool(r.counts))
    )
    parts = {result.check: _outcome(result) for result in results}
    if report.verdict == "passed":
        parts |= _with_figures(results, report.new_tests)
    shown = list(parts.values())
    for word in ("skipped", "passed"):
        uneventful = [part for name, part in parts.items() if part == f"{name} {word}"]
        if len(uneventful) > 2:
            shown[shown.index(uneventful[0])] = f"{len(uneventful)} checks {word}"
            shown = [part for part in shown if part not in uneventful]
    return one_line("; ".join(shown), 300)


def _with_figures(results: Sequence[Result], new_tests: int) -> dict[str, str]:
    """The number of tests that each check ran. Those added are counted once, at the end."""
    ran = [result for result in results if result.in_full]
    figures = {result.check: [f"{result.counts.ran:,} run"] for result in ran if result.counts}
    if new_tests and len(figures) == 1:
        figures[ran[-1].check].append(f"{new_tests:,} new")
    elif new_tests and ran:
        figures.setdefault(ran[-1].check, []).append(count(new_tests, "new test"))
    return {r.check: _outcome(r, ", ".join(figures[r.check])) for r in ran if r.check in figures}


def _outcome(result: Result, figures: str = "") -> str:
    if result.how == "skipped":
        return f"{result.check} {'not run yet' if result.note == WAITING else 'skipped'}"
    status = "timed out" if result.timed_out else result.status
    waived = f", {len(result.waived)} waived" if result.waived else ""
    flaky = " but is flaky (it failed, then passed, on the same files)" if result.flaky else ""
    return f"{result.check} {status}{f' ({figures})' if figures else ''}{waived}{flaky}"


def _but(caveats: Sequence[Caveat]) -> str:
    shown = "; ".join(one_line(caveat.message, 130) for caveat in caveats[:MAX_CAVEATS])
    more = len(caveats) - MAX_CAVEATS
    return shown and f", but {shown}{f' (+{more} in `loopctl status`)' if more > 0 else ''}"


def _passed(decision: Decision) -> str:
    report, caveats = decision.report, caveats_to_tell(decision)
    line = tally(report, caveats)
    if not report.results:
        opening = "no check ran" if decision.policy.checks else "passed"
        line = opening + (line if caveats else f"; {line}")
    elif all(result.how == "skipped" for result in report.results):
        line = f"passed, as before; {line}"
    return f"{line.rstrip('; ')}{'; goal met' if decision.before.checkout.goals else ''}."


def _with_older_failures(decision: Decision) -> str:
    report = decision.report
    red = [result for result in report.results if result.set_aside]
    rest = report._replace(results=tuple(r for r in report.results if r not in red))
    checks, names = some([r.check for r in red]), some([f.id for r in red for f in r.failures], 3)
    line = f"{checks} failed as {'it' if len(red) == 1 else 'they'} did before this work ({names})"
    others = tally(rest, caveats_to_tell(decision))
    line += others if not others or others.startswith(", ") else f"; {others}"
    if decision.evidence.can_waive:
        return f"failed: {line}. {_WAIVE}"
    return f"failed: {line}. Until that is fixed, it could hide a new failure."


def _skipped(decision: Decision) -> str:
    lacking = [result for result in decision.report.results if result.status != "passed"]
    notes = " ".join(dict.fromkeys(result.note.rstrip(".") + "." for result in lacking))
    line = f"{decision.verdict}: skipped {some([result.check for result in lacking])}, as {notes}"
    caveats = caveats_to_tell(decision)  # the base moves on, so this is the last chance
    return f"{line} The rest passed{_but(caveats)}." if caveats else line


def _blocked(decision: Decision) -> str:
    advised = decision.before.session.counter.failed_fixes >= decision.policy.loop.fresh_after
    older = ", as before this work" if decision.row == "older" else ""
    line = f"block {decision.blocks} of {decision.max_blocks}: {tally(decision.report)}{older}."
    remarks = ("" if advised else _fresh(decision), one_line(decision.report.trouble, 300))
    return " ".join(filter(None, (line, *remarks)))


def _fresh(decision: Decision) -> str:
    if not decision.fresh:
        return ""
    remedy = "/clear, and it gets a brief"
    return f"After {failed_fixes(decision)} a fresh session does better: {remedy}."


def _causes(report: Report) -> str:
    ran = tuple(result for result in report.results if result.how != "skipped")
    return one_line(" ".join(report._replace(results=ran).causes), 800)


def _handed_back(decision: Decision) -> Iterator[str]:
    report, release = decision.report, decision.release
    yield f"{decision.verdict}: {_why(decision)} ({tally(report)}). {_fresh(decision)}".rstrip()
    if release == "question" and decision.stop.question:
        yield f"Question: {one_line(decision.stop.question, 500)}"
    if failures := [f for r in report.results if not r.timed_out for f in r.failures]:
        yield f"Failing: {some([_name(failure) for failure in failures], 3)}"
    for flag in report.flags[:3]:
        yield f"- {place(flag.path, flag.line) or flag.kind}: {one_line(flag.message, 200)}"
    yield from (describe(finding, 400) for finding in report.findings[:3])
    turn = decision.before.session.turn
    answers_this = turn.held and turn.held_for == decision.row
    if release in ("kept", "dispute") and answers_this and decision.stop.last_message:
        yield f"The agent says: {one_line(decision.stop.last_message, 500)}"
    yield from filter(None, (_causes(report), _remedy(decision)))


def _why(decision: Decision) -> str:
    rounds = decision.before.checkout.rounds.blocks
    weakened = "the agent kept a change that weakens a check"
    return {
        "budget": f"handed back after {count(decision.blocks, 'block')}",
        "question": "the agent needs your input",
        "timeout": "handed back after a second timeout",
        "kept": weakened if weakens(decision) else "a caveat in `block_on` remains",
        "idle": "the earlier work could now be checked",
        "dispute": "the agent disputes the reviewer",
        "rounds": f"handed back after {count(rounds, 'round')} of review",
    }[decision.release or "budget"]


def _name(failure: Failure) -> str:
    label = " (older)" if failure.older else " (may be older)" if failure.maybe_older else ""
    return failure.id + label


def _remedy(decision: Decision) -> str:
    report = decision.report
    if decision.row not in ("older", "red"):
        return IF_RIGHT
    if report.timed_out:
        return "If it is only slow, raise its `timeout` in the policy, or set `ci_only = true`."
    if all(failure.older for failure in report.failures):
        waive = f" {_WAIVE}" if decision.evidence.can_waive else ""
        return f"That failed before this turn.{waive}"
    if decision.release == "budget":
        return (
            "`loopctl status` shows it all. To undo the work, run `loopctl rewind` in a terminal."
        )
    return ""
