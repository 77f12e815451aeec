"""For a GitHub Actions log: annotations, then the text report."""

from typing import Literal

from loopctl.core.evidence import Report
from loopctl.report.formats import text, words
from loopctl.report.formats.problems import Problem, at_most, problems
from loopctl.system.text import plain

MAX_PER_LEVEL = 10  # GitHub drops the rest of a step's annotations without a word
MAX_MESSAGE = 2_000  # the runner allows 4,096 UTF-16 units, and a character can take two


def render(report: Report) -> str:
    found = problems(report)
    errors = [problem for problem in found if problem.effect != "warning"]
    warnings = [problem for problem in found if problem.effect == "warning"]
    shown = [*at_most(MAX_PER_LEVEL, errors), *at_most(MAX_PER_LEVEL, warnings)]
    without_orders = report._replace(flags=tuple(f._replace(remedy="") for f in report.flags))
    return "".join(f"{_annotate(problem)}\n" for problem in shown) + text.render(without_orders)


def annotation(level: Literal["error", "warning"], message: str, **properties: object) -> str:
    """A workflow command. Properties without a value are left out."""
    pairs = ",".join(
        f"{name}={_escape(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
        if value
    )
    command = f"{level} {pairs}".rstrip()
    return f"::{command}::{_escape(words.excerpt(message, MAX_MESSAGE))}"


def _annotate(problem: Problem) -> str:
    return annotation(
        "warning" if problem.effect == "warning" else "error",
        problem.detail or problem.heading,
        file=problem.path,
        line=problem.path and problem.line,
        title=problem.heading,
    )


def _escape(value: str) -> str:
    # The runner decodes the message and logs it, so it must be inert once decoded too.
    return words.inert(plain(value)).replace("%", "%25").replace("\n", "%0A")
