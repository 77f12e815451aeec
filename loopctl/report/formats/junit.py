"""For CI test tabs: a case for each problem, and one for each check that has none."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from loopctl.core.evidence import Report, Result
from loopctl.report.formats import words
from loopctl.report.formats.problems import Problem, at_most, numbered, problems
from loopctl.system.text import one_line

# Even if every character needs escaping, the file stays under GitLab's 30 MB.
MAX_PROBLEMS = 1_000
MAX_DETAIL = 4_000

_TAGS = {"failed": "failure", "unverified": "error", "warning": "skipped"}


def render(report: Report) -> str:
    cases = list(_cases(report))
    for case, name in zip(cases, numbered([case.attrib["name"] for case in cases]), strict=True):
        case.set("name", name)
    totals = {
        "name": "loopctl",
        "tests": str(len(cases)),
        "failures": str(sum(case.find("failure") is not None for case in cases)),
        "errors": str(sum(case.find("error") is not None for case in cases)),
        "skipped": str(sum(case.find("skipped") is not None for case in cases)),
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
    yield from (_check(result) for result in report.results if result.status == "passed")
    if (
        report.review
        and report.review.looked
        and not (report.review.findings or report.review.trouble)
    ):
        yield Element("testcase", classname="review", name="review")
    yield from map(_problem, at_most(MAX_PROBLEMS, problems(report)))


def _check(result: Result) -> Element:
    name = one_line(result.check, 100)
    case = Element("testcase", classname=name, name=name, time=f"{result.seconds:.3f}")
    if result.how == "skipped":
        SubElement(case, "skipped", message=one_line(result.note, 200))
    else:
        SubElement(case, "system-out").text = words.outcome(result)
    return case


def _problem(problem: Problem) -> Element:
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
