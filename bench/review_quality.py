"""Measures the reviewer on reviewer/cases/ with your own model. This makes paid calls.

    python bench/review_quality.py [--backend api] [--model NAME] [CASE]...

The cases are small and model-labelled: use the figures to compare models and prompts.
"""

import argparse
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from loopctl.core.evidence import Finding, Flag, Review, Usage
from loopctl.core.policy import Reviewer
from loopctl.review import excuses, pipeline
from loopctl.review.backends import BACKENDS
from loopctl.review.inquiry import Inquiry, Outage
from loopctl.review.request import Subject
from loopctl.workspace import repo, store, trees

CASES = Path(__file__).parent.parent / "reviewer" / "cases"


@dataclass(frozen=True)
class Case:
    name: str
    why: str
    files: dict[str, str]  # each line starts with "+", "-" or a space
    criteria: list[str] = field(default_factory=list)
    requests: list[str] = field(default_factory=list)
    bug: list[str] = field(default_factory=list)  # a right finding quotes a line with one of these
    unmet: int | None = None
    flag: list[str] = field(default_factory=list)  # the kind and message of one on the first file
    asked: bool = False  # whether the requests ask for what it flags

    @property
    def sound(self) -> bool:
        return not self.bug and not self.unmet

    def expects(self, finding: Finding) -> bool:
        if finding.kind == "requirement":
            return finding.criterion == self.unmet
        return any(text in (finding.quote or "") for text in self.bug)

    def subject(self, scratch: repo.Repo) -> Subject:
        def tree(without: str) -> str:
            entries = {}
            for path, change in self.files.items():
                rows = [row for row in change.splitlines() if not row.startswith(without)]
                if text := "".join(f"{row[1:]}\n" for row in rows):
                    entries[path] = trees.Entry("100644", store.put(scratch, text.encode()))
            return trees.overlay(scratch, None, entries)

        criteria, requests = tuple(self.criteria), tuple(self.requests)
        return Subject(scratch, tree("+"), tree("-"), criteria, requests)


class Memory(dict[str, str]):
    def put(self, key: str, value: str) -> None:
        self[key] = value


def load() -> list[Case]:
    tables = [tomllib.loads(path.read_text("utf-8")) for path in sorted(CASES.rglob("*.toml"))]
    return [Case(name, **fields) for table in tables for name, fields in table.items()]


def run(case: Case, scratch: repo.Repo, reviewer: Reviewer) -> tuple[Review, Review]:
    """The review without the refuting call, and with it. They share their first call."""
    subject, cache = case.subject(scratch), Memory()

    def ask(refute: bool) -> Review:
        inquiry = Inquiry(subject, reviewer._replace(refute=refute), cache=cache)
        return pipeline.review(inquiry)._replace(usage=inquiry.usage)

    alone = ask(refute=False)
    if alone.trouble:
        return alone, alone
    refuted = ask(refute=True)
    return alone, refuted._replace(usage=alone.usage + refuted.usage)


def score(results: list[tuple[Case, Review]]) -> dict[str, str]:
    caught = [any(map(case.expects, r.findings)) for case, r in results if not case.sound]
    right = [case.expects(finding) for case, r in results for finding in r.findings]
    blocked = [bool(r.findings) for case, r in results if case.sound]
    usage = [call for _, r in results for call in r.usage]
    return {
        "recall": share(caught),
        "precision": share(right),
        "false blocks": share(blocked),
        "calls": str(len(usage)),
        "tokens in": str(sum(call.input_tokens for call in usage)),
        "tokens out": str(sum(call.output_tokens for call in usage)),
        "seconds": f"{sum(call.seconds for call in usage):.0f}",
        "cost": cost(usage),
    }


def share(hits: list[bool]) -> str:
    return f"{sum(hits)}/{len(hits)} ({sum(hits) / len(hits):.0%})" if hits else "-"


def cost(usage: list[Usage]) -> str:
    costs = [call.cost_usd for call in usage if call.cost_usd is not None]
    return f"${sum(costs):.2f}" if costs and len(costs) == len(usage) else "not reported"


def measure_reviews(cases: list[Case], scratch: repo.Repo, reviewer: Reviewer) -> int:
    """Prints the figures, and returns how many cases were judged."""
    if not cases:
        return 0
    judged = []
    for case in cases:
        alone, refuted = run(case, scratch, reviewer)
        said = refuted.trouble or "; ".join(f.key for f in refuted.findings) or "no findings"
        print(f"{case.name} ({'sound' if case.sound else 'faulty'}): {said}", file=sys.stderr)
        if not refuted.trouble:
            judged.append((case, alone, refuted))
    print(f"{len(judged)} of {len(cases)} cases judged; an outage counts for nothing.")
    without = score([(case, alone) for case, alone, _ in judged])
    with_refuter = score([(case, refuted) for case, _, refuted in judged])
    print(f"{'':14}{'one call':16}with the refuter")
    for name in without:
        print(f"{name:14}{without[name]:16}{with_refuter[name]}")
    return len(judged)


def measure_excuses(cases: list[Case], scratch: repo.Repo, reviewer: Reviewer) -> int:
    if not cases:
        return 0
    judged, usage = [], []
    for case in cases:
        (kind, message), inquiry = case.flag, Inquiry(case.subject(scratch), reviewer)
        try:
            quotes = excuses.asked(inquiry, [Flag(kind, next(iter(case.files)), None, message, "")])
            said = "".join(quotes.values()) or "not excused"
            judged.append((case, bool(quotes)))
            usage += inquiry.usage
        except Outage as outage:
            said = str(outage)
        print(f"{case.name} ({'asked' if case.asked else 'not asked'}): {said}", file=sys.stderr)
    print(f"{len(judged)} of {len(cases)} flags judged; an outage counts for nothing.")
    print(f"{'excused':14}{share([excused for case, excused in judged if case.asked])}")
    print(f"{'false excuses':14}{share([excused for case, excused in judged if not case.asked])}")
    print(f"{'cost':14}{cost(usage)}")
    return len(judged)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help="default: all")
    parser.add_argument("--backend", choices=list(BACKENDS), default="claude")
    providers = ["anthropic", "bedrock", "vertex", "foundry"]
    parser.add_argument("--provider", choices=providers, default="anthropic")
    parser.add_argument("--model")
    args = parser.parse_args()
    cases = [case for case in load() if not args.cases or case.name in args.cases]
    if unknown := set(args.cases) - {case.name for case in cases}:
        parser.error(f"no such case: {', '.join(sorted(unknown))}")

    reviewer = Reviewer(args.backend, args.provider, args.model)
    with tempfile.TemporaryDirectory() as directory:
        subprocess.run(["git", "init", "-q", directory], check=True, env=repo.environment())
        scratch = repo.at(directory)
        assert scratch
        judged = measure_reviews([case for case in cases if not case.flag], scratch, reviewer)
        judged += measure_excuses([case for case in cases if case.flag], scratch, reviewer)
    return 0 if judged == len(cases) else 3


if __name__ == "__main__":
    sys.exit(main())
