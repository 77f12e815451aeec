"""For GitLab's Code Quality widget."""

from hashlib import sha256

from loopctl.core.evidence import Report
from loopctl.core.policy import POLICY_FILE
from loopctl.report.formats import data
from loopctl.report.formats.problems import Problem, at_most, numbered, problems
from loopctl.report.notices import beyond
from loopctl.system.text import one_line

MAX_PROBLEMS = 1_000

_SEVERITIES = {"failed": "critical", "unverified": "major", "warning": "minor"}


def render(report: Report) -> str:
    found = at_most(MAX_PROBLEMS, problems(report))
    return data.dump(list(map(_issue, found, numbered([problem.key for problem in found]))))


def _issue(problem: Problem, key: str) -> dict[str, object]:
    detail = beyond(problem.heading, problem.detail)
    # GitLab requires a place. What has none is shown on the policy.
    path, line = (problem.path, problem.line) if problem.path else (POLICY_FILE, 1)
    return {
        "description": one_line(f"{problem.heading}: {detail}", 1_000).removesuffix(":"),
        "check_name": one_line(problem.source, 100),
        "fingerprint": sha256(key.encode(errors="backslashreplace")).hexdigest(),
        "severity": _SEVERITIES[problem.effect],
        "location": {"path": path.removeprefix("./"), "lines": {"begin": line or 1}},
    }
