import sys
from typing import Annotated

import typer

from loopctl.actions import status as standing
from loopctl.cli import common
from loopctl.cli.line import status_line
from loopctl.report import notices
from loopctl.report.formats import Format
from loopctl.system.text import plain


def status(
    json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    line: Annotated[
        bool, typer.Option("--line", help="Print a few words, for a status line.")
    ] = False,
) -> None:
    """Show the verdict of the files as they are now."""
    if line:
        raise typer.Exit(status_line())
    found = standing.status(common.this_project(), by_agent=common.by_agent())
    if found.remarks and not json:
        common.say(notices.join(*found.remarks) + "\n")
    common.finish(found.report, Format.json if json else Format.text, extra=found.extra)


def log() -> None:
    """List the checkpoints: every prompt and every attempt."""
    common.say(standing.log(common.this_project()))


def diff() -> None:
    """Show the unverified change."""
    patch = standing.diff(common.this_project(), by_agent=common.by_agent())
    sys.stdout.write(plain(patch) if sys.stdout.isatty() else patch)
    if not patch:
        typer.echo("There is no unverified change.", err=True)


def handoff() -> None:
    """Print the brief for a fresh session."""
    common.say(standing.handoff(common.this_project()))
