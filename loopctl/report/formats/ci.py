"""For CI platforms: GitHub's annotations, GitLab's Code Quality widget and JUnit's test tabs."""

import re
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from loopctl.core.evidence import Report, Result, Review
from loopctl.core.policy import POLICY_FILE
from loopctl.report.formats import data, text, words
from loopctl.report.formats.problems import Problem, at_most, numbered, problems
from loopctl.report.notices import beyond
from loopctl.system.text import one_line, plain

MAX_PER_LEVEL = 10  # GitHub drops the rest of a step's annotations without a word
MAX_MESSAGE = 2_000  # its runner allows 4,096 UTF-16 units, and a character can take two
# Even if every character needs escaping, a JUnit file stays under GitLab's 30 MB.
MAX_PROBLEMS = 1_000
MAX_DETAIL = 4_000

_SEVERITIES = {"failed": "critical", "unverified": "major", "warning": "minor"}
_TAGS = {"failed": "failure", "unverified": "error", "warning": "skipped"}


def github(report: Report) -> str:
    """Annotations, then the text report."""
    without_orders = report._replace(flags=tuple(f._replace(remedy="") for f in report.flags))
    return "\n".join([*_annotations(problems(report)), text.render(without_orders)])


def annotation(level: str, message: str, **properties: object) -> str:
    """A workflow command: an "error" or a "warning". Properties without a value are left out."""
    pairs = ",".join(
        f"{name}={_escape(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
        if value
    )
    command = f"{level} {pairs}".rstrip()
    return f"::{command}::{_escape(words.excerpt(message, MAX_MESSAGE))}"


def _annotations(found: list[Problem]) -> Iterator[str]:
    errors = [problem for problem in found if problem.effect != "warning"]
    warnings = [problem for problem in found if problem.effect == "warning"]
    for level, of_level in (("error", errors), ("warning", warnings)):
        for problem in at_most(MAX_PER_LEVEL, of_level):
            message, line = problem.detail or problem.heading, problem.path and problem.line
            yield annotation(level, message, file=problem.path, line=line, title=problem.heading)


def _escape(value: str) -> str:
    # The runner decodes the message and logs it, so it must be inert once decoded too.
    return words.inert(plain(value)).replace("%", "%25").replace("\n", "%0A")


def gitlab(report: Report) -> str:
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


def junit(report: Report) -> str:
    """A case for each problem, and one for each check that has none."""
    cases = list(_cases(report))
    for case, name in zip(cases, numbered([case.attrib["name"] for case in cases]), strict=True):
        case.set("name", name)
    outcomes = Counter(outcome.tag for case in cases for outcome in case)
    totals = {
        "name": "loopctl",
        "tests": str(len(cases)),
        "failures": str(outcomes["failure"]),
        "errors": str(outcomes["error"]),
        "skipped": str(outcomes["skipped"]),
        "time": f"{sum(result.seconds for result in report.results):.3f}",
    }
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals)
    suite.extend(cases)
    if said := "\n".join((*report.notes, *report.policy_changes)):
        SubElement(suite, "system-out").text = words.excerpt(said, MAX_DETAIL)
    indent(root)
    # An Actions runner obeys these two in a log. The references read back as the same text.
    xml = tostring(root, encoding="unicode").replace("##[", "##&#91;")
    xml = re.sub(r"(?m)^([^\S\n]*):(?=:)", r"\1&#58;", xml)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{xml}\n'


def _cases(report: Report) -> Iterator[Element]:
    yield from (_check_case(result) for result in report.results if result.status == "passed")
    review = report.review or Review()
    if review.looked and not (review.findings or review.trouble):
        yield Element("testcase", classname="review", name="review")
    yield from map(_problem_case, at_most(MAX_PROBLEMS, problems(report)))


def _check_case(result: Result) -> Element:
    name = one_line(result.check, 100)
    case = Element("testcase", classname=name, name=name, time=f"{result.seconds:.3f}")
    if result.how == "skipped":
        SubElement(case, "skipped", message=one_line(result.note, 200))
    else:
        SubElement(case, "system-out").text = words.outcome(result)
    return case


def _problem_case(problem: Problem) -> Element:
    case = Element(
        "testcase", classname=one_line(problem.source, 100), name=one_line(problem.title, 250)
    )
    if problem.path:
        case.set("file", one_line(problem.path, 500))
        if problem.line:
            case.set("line", str(problem.line))
    result = SubElement(case, _TAGS[problem.effect], message=one_line(problem.detail, 200))
    # GitLab ignores `line`, so the place is in the text as well.
    result.text = words.excerpt(f"{problem.place}\n{problem.detail}", MAX_DETAIL)
    return case
