import os
from typing import Annotated

import typer

from loopctl.actions.check import check as check_files
from loopctl.checks.execute import INSIDE_CHECK
from loopctl.cli import common
from loopctl.cli.common import BaseOption, FormatOption, OutputOption
from loopctl.core.errors import UsageError
from loopctl.gate.gather import Options
from loopctl.hosts.claude import settings
from loopctl.report.formats import Format


def check(
    base: BaseOption = None,
    review: Annotated[
        bool, typer.Option("--review", help="Also review the diff, if the checks pass.")
    ] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on a flag.")] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Skip no check for its `paths`.")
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
            report = check_files(common.this_project(), options, by_agent=common.by_agent())
            report = report._replace(flags_mean="failed") if strict else report
        else:
            from loopctl.actions import check_base

            options = options._replace(hidden=settings.CREDENTIALS)
            report = check_base.check(
                common.this_repo(), base, options, settings.committed_wiring, strict=strict
            )
    common.finish(report, format, files)
