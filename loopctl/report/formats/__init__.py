"""One report, written for a terminal, a program or a CI platform."""

from collections.abc import Mapping
from enum import StrEnum

from loopctl.core.evidence import Report
from loopctl.report.formats import data, github, gitlab, junit, markdown, text, words
from loopctl.report.formats.data import as_json, masked
from loopctl.report.story import Story

__all__ = ["Format", "as_json", "masked", "render"]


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
            return data.dump({**as_json(report), **extra})
        case Format.markdown:
            return markdown.render(report, told, words.cost_of_run(extra))
        case Format.html:
            from loopctl.report.formats import html  # Jinja2 and Pygments come with it

            return html.render(report, told, extra)
        case Format.junit:
            return junit.render(report)
        case Format.github:
            return github.render(report)
        case Format.gitlab:
            return gitlab.render(report)
