"""The commands that only look."""

import math
import sys
import webbrowser
from pathlib import Path
from typing import Literal

import typer
from typer import Argument, Option

from loopctl import hosts
from loopctl.actions import stats as totals
from loopctl.actions import status as looking
from loopctl.cli import common, status_line
from loopctl.cli.common import JSON
from loopctl.core.errors import UsageError
from loopctl.report import notices
from loopctl.report.formats import Format, render
from loopctl.report.formats.data import dump
from loopctl.system import files
from loopctl.system.text import plain


def status(
    json: bool = JSON,
    line: bool = Option(False, "--line", help="Print a few words, for a status line."),
) -> None:
    """Show the verdict of the files as they are now."""
    if line:
        raise typer.Exit(status_line())
    found = looking.status(common.this_project(only_measures=True), by_agent=hosts.by_agent())
    if found.remarks and not json:
        common.say(notices.join(*found.remarks) + "\n")
    common.finish(found.report, Format.json if json else Format.text, extra=found.extra)


def show(
    checkpoint: int | None = Argument(
        None, help="A number from `loopctl log`. Default: the last change."
    ),
    output: Path | None = Option(None, metavar="PATH", help="Write it there, and open nothing."),
    format: Literal["html", "markdown"] = Option(
        "html", help="markdown prints a receipt for a pull request."
    ),
) -> None:
    """Open a page with the evidence on the last change."""
    from loopctl.actions.show import turn

    project = common.this_project()
    report, story = turn(project, checkpoint, by_agent=hosts.by_agent())
    document = render(report, Format(format), story=story)
    if format == "markdown" and not output:
        sys.stdout.write(document)
        return
    path = output or Path(project.repo.home, "page.html")
    if path.is_dir() or not path.parent.is_dir():
        raise UsageError("--output needs a file in an existing directory.")
    files.write(str(path), document.encode())
    common.say(f"Wrote {path}")
    if not output:
        webbrowser.open(path.as_uri())


def log(json: bool = JSON) -> None:
    """List the checkpoints: every prompt and every attempt."""
    project = common.this_project()
    if json:
        sys.stdout.write(dump(looking.checkpoints(project)))
    else:
        common.say(looking.log(project))


def stats(
    since: float = Option(7, metavar="DAYS", help="How far back to look."),
    json: bool = JSON,
) -> None:
    """Show what the gate caught in this clone, and what it cost."""
    if not 0 < since < math.inf:
        raise UsageError("--since needs a number of days above 0.")
    found = totals.stats(common.this_project().repo, since)
    sys.stdout.write(dump(found) if json else f"{totals.as_text(found)}\n")


def diff() -> None:
    """Show the unverified change, and mark the lines that the checks never ran."""
    for_person = sys.stdout.isatty()
    project = common.this_project(only_measures=True)
    patch, remark = looking.diff(project, by_agent=hosts.by_agent(), inline=for_person)
    sys.stdout.write(plain(patch) if for_person else patch)
    if remark:
        common.say(remark.rstrip(), err=True)


def handoff() -> None:
    """Print the brief for a fresh session."""
    common.say(looking.handoff(common.this_project(only_measures=True)))
