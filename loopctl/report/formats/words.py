"""The phrases that the formats share, and the way they shorten and disarm text."""

import re
from collections.abc import Mapping, Sequence

from loopctl.core.evidence import Report, Result, Review, Usage
from loopctl.report.notices import count, some
from loopctl.system.text import one_line, plain, without_middle


def outcome(result: Result) -> str:
    """Such as "passed, 2 waived". A check that did not run never reads "passed"."""
    if result.how == "skipped":
        known = {"passed": "", "failed": ", known to fail", "unverified": ", unverified"}
        return f"skipped{known[result.status]}"
    return _phrases(
        "timed out" if result.timed_out else result.status,
        result.waived and f"{len(result.waived)} waived",
        result.flaky and "flaky",
        result.formatted and f"formatted {some(result.formatted, 3)}",
        result.how == "focused" and "only some of its tests",
        result.how == "reused" and "reused from a run on the same files",
    )


def note(result: Result) -> str:
    """Its note, unless `outcome` has said as much."""
    is_said = result.how == "reused" and result.note == f"it {result.status} on these files"
    return "" if is_said else result.note


def figures(result: Result) -> str:
    """Such as "41 run, 2 skipped, 3.2 s". Empty for a check that did not run."""
    if result.how == "skipped":
        return ""
    ran, skipped = result.counts or (0, 0)
    return _phrases(
        result.counts and f"{ran:,} run",
        skipped and f"{skipped:,} skipped",
        result.how != "reused" and f"{result.seconds:.1f} s",
    )


def coverage(report: Report) -> str:
    """Such as "12 of 14 changed lines ran". Empty if there was nothing to measure."""
    found, parts = report.coverage, []
    if found and found.changed:
        parts.append(f"{found.ran:,} of {count(found.changed, 'changed line')} ran")
    if report.unmeasured:
        parts.append(f"not measured ({report.unmeasured})")
    return "; ".join(parts)


def review_outcome(review: Review) -> str:
    """Such as "1 finding, 2 discarded, 1 call, 5,200 tokens, $0.03"."""
    if review == Review():
        return "nothing to review"
    has_answer = review.findings or ((review.looked or review.proving) and not review.trouble)
    steps, cut_short = review.proving or (0, "")
    return _phrases(
        review.trouble and "incomplete",
        not (has_answer or review.trouble) and "no model looked",
        has_answer and count(len(review.findings), "finding"),
        review.proofs_passed and f"{count(review.proofs_passed, 'proof')} now passing",
        steps and f"{count(steps, 'step')} of the prover",
        cut_short and f"cut short by {cut_short}",
        review.discarded and f"{len(review.discarded)} discarded",
        review.omitted and f"{count(len(review.omitted), 'file')} not reviewed",
        paid(review.usage),
    )


def paid(usage: Sequence[Usage]) -> str:
    """Such as "1 call, 5,200 tokens, $0.03". Empty if no model was called."""
    tokens = sum(each.input_tokens + each.output_tokens for each in usage)
    parts = [count(len(usage), "call"), count(tokens, "token")]
    if all(each.cost_usd is not None for each in usage):
        cost = sum(each.cost_usd or 0 for each in usage)
        parts.append("under $0.01" if 0 < cost < 0.005 else f"${cost:.2f}")
    return ", ".join(parts) if usage else ""


def cost_of_run(extra: Mapping[str, object]) -> str:
    if "cost_usd" not in extra:
        return ""
    floor = "" if extra.get("cost_complete") else "at least "
    return f"The whole run, with its reviews, cost {floor}${extra['cost_usd']:.2f}."


def conclusion(report: Report) -> str:
    """Such as "failed (1 check failed, 2 flags)". It holds none of the report's own text."""
    failed = sum(result.status == "failed" for result in report.results)
    skipped = [result.check for result in report.results if result.how == "skipped"]
    rules = sum(name.startswith("rules.") for name in skipped)
    waived = sum(len(result.waived) for result in report.results)
    flaky = sum(result.flaky for result in report.results)
    flag = "warning" if report.flags_mean == "warning" else "flag"
    reasons = _phrases(
        failed and f"{count(failed, 'check')} failed",
        report.findings and count(len(report.findings), "finding"),
        report.flags and count(len(report.flags), flag),
        report.caveats and count(len(report.caveats), "caveat"),
        report.causes and "not everything could be judged",
        len(skipped) > rules and f"{count(len(skipped) - rules, 'check')} skipped",
        rules and f"{count(rules, 'rule')} skipped",
        flaky and f"{flaky} flaky",
        waived and f"{waived} waived",
    )
    return f"{report.verdict} ({reasons})" if reasons else report.verdict


def quoted(text: str) -> str:
    """Text that is not ours, for a sentence that is. Markdown shows it as code."""
    line = one_line(text, 200).replace("`", "'") or '""'
    return f"`{line}`"


def excerpt(text: str, limit: int) -> str:
    """Plain text of at most `limit` characters, whose first line keeps its indentation."""
    return without_middle(plain(text).rstrip().lstrip("\n"), limit)


def inert(text: str) -> str:
    """Breaks what an Actions runner would obey in its log: a leading `::`, and `##[` anywhere."""
    return re.sub(r"(?m)^([^\S\n]*):(?=:)", r"\1: ", text).replace("##[", "## [")


def _phrases(*phrases: object) -> str:
    """Those that apply."""
    return ", ".join(str(phrase) for phrase in phrases if phrase)
