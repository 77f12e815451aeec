import sys
from typing import Annotated

import typer

from loopctl import hosts
from loopctl.cli import common
from loopctl.cli.common import BaseOption, FormatOption, OutputOption
from loopctl.core.errors import UsageError
from loopctl.gate.project import Project
from loopctl.report import notices
from loopctl.report.formats import Format
from loopctl.system.text import plain


def review(
    base: BaseOption = None,
    criteria: Annotated[
        str | None, typer.Option(metavar="FILE", help="A Markdown list, or a plan.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print what would be sent, and send nothing.")
    ] = False,
    submit: Annotated[
        str | None, typer.Option(metavar="FILE", help="Add a second session's findings.")
    ] = None,
    format: FormatOption = Format.text,
    output: OutputOption = None,
) -> None:
    """Have the reviewer read the diff, without running the checks."""
    from loopctl import review as reviewing
    from loopctl.actions import review as reviews

    if dry_run and submit:
        raise UsageError("--dry-run and --submit do not go together.")
    files, own = common.outputs(output), reviewing.read_criteria(criteria) if criteria else ()
    project = Project(common.this_repo(), hosts.wiring)
    task = reviews.assignment(project, base, own, by_agent=common.by_agent())
    if dry_run:
        request = reviewing.dry_run(task.subject, task.reviewer)
        sys.stdout.write(plain(request) if sys.stdout.isatty() else request)
    elif submit:
        report = reviews.submit(project, task, submit)
        for root in reviews.writers_elsewhere(project):
            warning = (
                f"these findings stay in this worktree, and will not reach a writer in {root}."
            )
            typer.echo(notices.join(f"{warning} To reach it, submit them from there."), err=True)
        common.finish(report, format, files)
    else:
        if task.subject.base == task.subject.tree and not task.has_goal:
            typer.echo("There is no change to review. `--base REF` chooses another base.", err=True)
        with common.progress() as progress:
            progress("review", None)
            report = reviews.review(project, task)
        common.finish(report, format, files)
