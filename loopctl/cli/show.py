"""The commands that show pictures and pages."""

import re
import sys
import webbrowser
from pathlib import Path
from typing import Literal

import typer
from typer import Argument, Option

from loopctl import hosts
from loopctl.actions.show import turn
from loopctl.cli import common
from loopctl.core.errors import LoopctlError, UsageError
from loopctl.report.formats import Format, render
from loopctl.system import files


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
    project = common.this_project()
    report, story = turn(project, checkpoint, by_agent=hosts.by_agent())
    document = render(report, Format(format), story=story)
    if format == "markdown" and not output:
        sys.stdout.write(document)
        return
    path = output or Path(project.repo.home, "page.html")
    if not path.parent.is_dir():
        raise UsageError("--output needs a path in an existing directory.")
    files.write(str(path), document.encode())
    common.say(f"Wrote {path}")
    if not output:
        webbrowser.open(path.as_uri())


def screenshot(
    target: str = Argument(help="A file or an address."),
    design: Path = Option(metavar="PNG", help="What it should look like."),
    viewport: str | None = Option(
        None, metavar="WxH", help="The window. Default: the design's size."
    ),
    selector: str | None = Option(None, metavar="CSS", help="Compare only this element."),
    threshold: float = Option(
        0, metavar="N", min=0, max=100, help="The percentage that may differ."
    ),
    serve: str | None = Option(
        None, metavar="CMD", help="Start this server first, and end it after."
    ),
) -> None:
    """Compare a page with its design, as a check."""
    size = re.fullmatch(r"([1-9]\d{0,3})[xX]([1-9]\d{0,3})", viewport or "")
    if viewport and not size:
        raise UsageError("--viewport is written like 1280x720.")
    try:
        from loopctl.screenshot import Shot, compare

        window = (int(size[1]), int(size[2])) if size else None
        matches, said = compare(Shot(target, design, window, selector, threshold, serve))
    except ImportError:
        remedy = "pipx install --force 'loopctl[screenshot] @ git+URL'"
        raise LoopctlError(f"no screenshot: it needs the extra. Install it: {remedy}") from None
    except LoopctlError as error:
        raise LoopctlError(f"no screenshot: {error}") from None
    common.say(said)
    raise typer.Exit(not matches)
