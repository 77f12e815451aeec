"""The commands that judge: `check`, `review` and `prove`."""

import os
import sys
from functools import partial
from typing import TYPE_CHECKING

import typer
from typer import Option

from loopctl import hosts
from loopctl.actions.check import check as check_files
from loopctl.checks.execute import INSIDE_CHECK
from loopctl.cli import common
from loopctl.cli.common import BASE, FORMAT, OUTPUT
from loopctl.core.errors import UsageError
from loopctl.gate import turns
from loopctl.gate.job import Options
from loopctl.gate.project import Project
from loopctl.report import notices
from loopctl.report.formats import Format
from loopctl.system.text import plain

if TYPE_CHECKING:
    from loopctl.actions.review import Assignment


CRITERIA = Option(None, metavar="FILE", help="A Markdown list, or a plan.")
DRY_RUN = Option(False, "--dry-run", help="Print what would be sent, and send nothing.")

_MID_TURN = "an agent's turn is open here, so `status` will not show this run."


def check(
    base: str | None = BASE,
    review: bool = Option(False, "--review", help="Also review the diff, if the checks pass."),
    strict: bool = Option(False, "--strict", help="Fail on a flag."),
    everything: bool = Option(False, "--all", help="Skip no check for its `paths` or `ci_only`."),
    reruns: int = Option(0, min=0, max=10, help="Rerun a red check at least this often."),
    format: Format = FORMAT,
    output: list[str] | None = OUTPUT,
) -> None:
    """Run the gate once."""
    if INSIDE_CHECK in os.environ:
        raise UsageError("a check runs `loopctl check`, which would never end. Remove that step.")
    files = common.outputs(output)
    with common.progress() as progress:
        options = Options(
            "all" if everything else "unchecked", review, reruns=reruns, progress=progress
        )
        if base is None:
            project = common.this_project(only_measures=True)
            variables = partial(hosts.shell_environment, project.repo.root)
            options = options._replace(environment=variables)
            report = check_files(project, options, by_agent=hosts.by_agent())
            if not hosts.by_agent() and turns.agent_at_work(project):
                typer.echo(notices.join(_MID_TURN), err=True)
            report = report._replace(flags_mean="failed") if strict else report
        else:
            from loopctl.actions import check_base

            options = options._replace(hidden=hosts.CREDENTIALS)
            report = check_base.check(
                common.this_repo(), base, options, hosts.committed_wiring, strict=strict
            )
    common.finish(report, format, files)


def review(
    base: str | None = BASE,
    criteria: str | None = CRITERIA,
    dry_run: bool = DRY_RUN,
    submit: str | None = Option(None, metavar="FILE", help="Add a second session's findings."),
    format: Format = FORMAT,
    output: list[str] | None = OUTPUT,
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
    base: str | None = BASE,
    criteria: str | None = CRITERIA,
    dry_run: bool = DRY_RUN,
    format: Format = FORMAT,
    output: list[str] | None = OUTPUT,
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
