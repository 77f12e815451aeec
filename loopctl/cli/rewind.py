import sys
from typing import Annotated

import typer

from loopctl.actions import rewind as rewinding
from loopctl.cli import common
from loopctl.cli.common import YesOption, say
from loopctl.core.errors import UsageError
from loopctl.report.notices import count
from loopctl.system.text import one_line


def rewind(
    checkpoint: Annotated[
        int | None, typer.Argument(help="A number from `loopctl log`. Default: the base.")
    ] = None,
    yes: YesOption = False,
) -> None:
    """Restore the files of a checkpoint."""
    project, by_agent = common.this_project(), common.by_agent()
    prepared = rewinding.prepare(project, checkpoint, by_agent=by_agent)
    changes = prepared.plan.changes
    say(
        f"Rewinding to {prepared.name} will:"
        if changes
        else f"There is nothing to restore from {prepared.name}."
    )
    for change in changes:
        say(f"  {'restore' if change.new else 'remove '}  {one_line(change.path, 300)}")
    for path in prepared.plan.unrestorable:
        say(f"Not restorable, as snapshots do not hold its content: {one_line(path, 300)}")
    if not changes:
        return
    if not yes and not sys.stdin.isatty():
        raise UsageError("nothing was changed. Add --yes to go ahead.")
    if yes or typer.confirm("Go ahead?"):
        undo = rewinding.perform(project, prepared, by_agent=by_agent)
        say(f"Rewound {count(len(changes), 'file')}. To undo: loopctl rewind {undo}")
