import os
from functools import partial
from typing import Annotated

import typer

from loopctl import hosts
from loopctl.actions.check import check as check_files
from loopctl.checks.execute import INSIDE_CHECK
from loopctl.cli import common
from loopctl.cli.common import BaseOption, FormatOption, OutputOption
from loopctl.core.errors import UsageError
from loopctl.gate import turns
from loopctl.gate.job import Options
from loopctl.report import notices
from loopctl.report.formats import Format

_MID_TURN = "an agent's turn is open here, so `status` will not show this run."


def check(
    base: BaseOption = None,
    review: Annotated[
        bool, typer.Option("--review", help="Also review the diff, if the checks pass.")
    ] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on a flag.")] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Skip no check for its `paths` or `ci_only`.")
    ] = False,
    reruns: Annotated[
        int, typer.Option(min=0, max=10, help="Rerun a red check at least this often.")
    ] = 0,
    format: FormatOption = Format.text,
    output: OutputOption = None,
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
            options = options._replace(
                environment=partial(hosts.shell_environment, project.repo.root)
            )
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
