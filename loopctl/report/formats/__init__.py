"""One report, written for a terminal, a program or a CI platform."""

from collections.abc import Mapping
from enum import StrEnum

from loopctl.core.evidence import Report
from loopctl.report.formats import ci, data, markdown, text, words
from loopctl.report.formats.data import masked
from loopctl.report.story import Story


class Format(StrEnum):
    text = "text"
    json = "json"
    markdown = "markdown"
    junit = "junit"
    github = "github"
    gitlab = "gitlab"
    html = "html"


def render(
    report: Report,
    format: Format,
    extra: Mapping[str, object] | None = None,
    story: Story | None = None,
) -> str:
    """The whole document, ending in a newline. `extra` joins the top level of the JSON."""
    report = report if format is Format.html else report._replace(diff=())
    report, extra, told = masked(report), masked(extra or {}), masked(story or Story())
    match format:
        case Format.text:
            return text.render(report)
        case Format.json:
            return data.dump({**data.fields(report), **extra})
        case Format.markdown:
            return markdown.render(report, told, words.cost_of_run(extra))
        case Format.html:
            from loopctl.report.formats import html  # Jinja2 and Pygments come with it

            return html.render(report, told, words.cost_of_run(extra))
        case Format.junit:
            return ci.junit(report)
        case Format.github:
            return ci.github(report)
        case Format.gitlab:
            return ci.gitlab(report)
