"""The commands that judge: `check`, `review`, `prove` and `screenshot`."""

import os
import re
import sys
from functools import partial
from pathlib import Path
from typing import NoReturn

import typer
from typer import Argument, Option

from loopctl import hosts
from loopctl.actions.check import check as check_files
from loopctl.actions.review import Assignment
from loopctl.checks.execute import INSIDE_CHECK
from loopctl.cli import common
from loopctl.cli.common import BASE, FORMAT, OUTPUT
from loopctl.core.errors import LoopctlError, UsageError
from loopctl.gate import turns
from loopctl.gate.job import Options
from loopctl.gate.project import Project
from loopctl.report import notices
from loopctl.report.formats import Format
from loopctl.review import inputs, prompts
from loopctl.system.text import plain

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
    options = Options("all" if everything else "unchecked", review, reruns=reruns)
    with common.progress() as progress:
        if base is None:
            project = common.this_project(only_measures=True)
            variables = partial(hosts.command_environment, project)
            options = options._replace(progress=progress, environment=variables)
            report = check_files(project, options, by_agent=hosts.by_agent())
            if not hosts.by_agent() and turns.agent_at_work(project):
                typer.echo(notices.join(_MID_TURN), err=True)
            report = report._replace(flags_mean="failed") if strict else report
        else:
            from loopctl.actions import check_base

            options = options._replace(progress=progress, hidden=hosts.CREDENTIALS)
            repo, wiring = common.this_repo(), hosts.committed_wiring
            diff = common.wants_page(format, files)
            report = check_base.check(repo, base, options, wiring, strict=strict, diff=diff)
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
    if dry_run and submit:
        raise UsageError("--dry-run and --submit do not go together.")
    files, task = common.outputs(output), _assigned(base, criteria, only_measures=not submit)
    if dry_run:
        _only_print("reviewer", prompts.for_review(task.inquiry.request))
    if submit:
        report = task.submit(submit)
        _warn_of_writers_elsewhere(task)
    else:
        with common.progress() as progress:
            progress("review", None)
            report = task.review()
    common.finish(report, format, files)


def prove(
    base: str | None = BASE,
    criteria: str | None = CRITERIA,
    dry_run: bool = DRY_RUN,
    format: Format = FORMAT,
    output: list[str] | None = OUTPUT,
) -> None:
    """Have the prover run the change in a sandbox, and look for a script that fails on it."""
    files, task = common.outputs(output), _assigned(base, criteria)
    if dry_run:
        _only_print("prover", [task.prover()[1]])
    with common.progress() as progress:
        progress("the prover", None)
        report = task.prove(lambda step: progress(f"the prover: {step}", None))
    if report.findings and task.has_writer:
        _warn_of_writers_elsewhere(task)
    common.finish(report, format, files)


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
        from loopctl.screenshot import compare
        from loopctl.screenshot.browser import Shot

        window = (int(size[1]), int(size[2])) if size else None
        matches, said = compare(Shot(target, design, window, selector, threshold, serve))
    except ImportError:
        remedy = "pipx install --force 'loopctl[screenshot] @ git+URL'"
        raise LoopctlError(f"no screenshot: it needs the extra. Install it: {remedy}") from None
    except LoopctlError as error:
        raise LoopctlError(f"no screenshot: {error}") from None
    common.say(said)
    raise typer.Exit(not matches)


def _assigned(base: str | None, criteria: str | None, *, only_measures: bool = False) -> Assignment:
    own = inputs.read_criteria(criteria) if criteria else ()
    project = Project(hosts.repo_at(os.getcwd(), only_measures=only_measures), hosts.wiring)
    task = Assignment(project, base, own, by_agent=hosts.by_agent())
    if task.is_empty:
        typer.echo(f"{notices.NOTHING_TO_REVIEW} `--base REF` chooses another base.", err=True)
    return task


def _only_print(role: str, messages: list[str]) -> NoReturn:
    request = prompts.dry_run(role, messages)
    sys.stdout.write(plain(request) if sys.stdout.isatty() else request)
    raise typer.Exit


def _warn_of_writers_elsewhere(task: Assignment) -> None:
    for root in task.writers_elsewhere():
        warning = f"these findings stay in this worktree, and will not reach a writer in {root}."
        typer.echo(notices.join(f"{warning} To reach it, submit them from there."), err=True)
