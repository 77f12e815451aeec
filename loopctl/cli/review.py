import sys
from typing import TYPE_CHECKING, Annotated

import typer

from loopctl import hosts
from loopctl.cli import common
from loopctl.cli.common import BaseOption, FormatOption, OutputOption
from loopctl.core.errors import UsageError
from loopctl.gate.project import Project
from loopctl.report import notices
from loopctl.report.formats import Format
from loopctl.system.text import plain

if TYPE_CHECKING:
    from loopctl.actions.review import Assignment


CriteriaOption = Annotated[
    str | None, typer.Option(metavar="FILE", help="A Markdown list, or a plan.")
]
DryRunOption = Annotated[
    bool, typer.Option("--dry-run", help="Print what would be sent, and send nothing.")
]


def review(
    base: BaseOption = None,
    criteria: CriteriaOption = None,
    dry_run: DryRunOption = False,
    submit: Annotated[
        str | None, typer.Option(metavar="FILE", help="Add a second session's findings.")
    ] = None,
    format: FormatOption = Format.text,
    output: OutputOption = None,
) -> None:
    """Have the reviewer read the diff, without running the checks."""
    from loopctl.actions import review as reviews
    from loopctl.review import prompts

    if dry_run and submit:
        raise UsageError("--dry-run and --submit do not go together.")
    files, (project, task) = common.outputs(output), _assigned(base, criteria)
    if dry_run:
        _print("reviewer", prompts.for_review(task.inquiry.request))
    elif submit:
        report = reviews.submit(project, task, submit)
        _warn_of_writers_elsewhere(project)
        common.finish(report, format, files)
    else:
        with common.progress() as progress:
            progress("review", None)
            report = reviews.review(project, task)
        common.finish(report, format, files)


def prove(
    base: BaseOption = None,
    criteria: CriteriaOption = None,
    dry_run: DryRunOption = False,
    format: FormatOption = Format.text,
    output: OutputOption = None,
) -> None:
    """Have the prover run the change in a sandbox, and look for a script that fails on it."""
    from loopctl.actions import review as reviews

    files, (project, task) = common.outputs(output), _assigned(base, criteria)
    if dry_run:
        _print("prover", [reviews.prover(project, task)[1]])
        return
    with common.progress() as progress:

        def show(step: str) -> None:
            progress(f"the prover: {step}", None)

        progress("the prover", None)
        report = reviews.prove(project, task, show)
    if report.findings and task.has_writer:
        _warn_of_writers_elsewhere(project)
    common.finish(report, format, files)


def _assigned(base: str | None, criteria: str | None) -> "tuple[Project, Assignment]":
    from loopctl.actions.review import assignment
    from loopctl.review.inputs import read_criteria

    own = read_criteria(criteria) if criteria else ()
    project = Project(common.this_repo(), hosts.wiring)
    task = assignment(project, base, own, by_agent=hosts.by_agent())
    if task.is_empty:
        typer.echo("There is no change to review. `--base REF` chooses another base.", err=True)
    return project, task


def _print(role: str, messages: list[str]) -> None:
    from loopctl.review.prompts import dry_run

    request = dry_run(role, messages)
    sys.stdout.write(plain(request) if sys.stdout.isatty() else request)


def _warn_of_writers_elsewhere(project: Project) -> None:
    from loopctl.actions.review import writers_elsewhere

    for root in writers_elsewhere(project):
        warning = f"these findings stay in this worktree, and will not reach a writer in {root}."
        typer.echo(notices.join(f"{warning} To reach it, submit them from there."), err=True)
