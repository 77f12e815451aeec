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
    path: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Restore only this file or folder. Can be repeated."),
    ] = None,
    yes: YesOption = False,
) -> None:
    """Restore the files of a checkpoint."""
    project, by_agent = common.this_project(), common.by_agent()
    prepared = rewinding.prepare(project, checkpoint, path or (), by_agent=by_agent)
    plan, name = prepared.plan, prepared.target.name
    files = len(plan.restored) + len(plan.removed)
    say(f"Rewinding to {name} will:" if files else f"There is nothing to restore from {name}.")
    _list("  restore ", plan.restored)
    _list("  remove  ", plan.removed)
    _list("Kept, as git ignores it or once did:", plan.spared)
    _list("Not restorable, as snapshots do not hold its content:", plan.unrestorable)
    if not files:
        return
    if not yes and not sys.stdin.isatty():
        raise UsageError("nothing was changed. Add --yes to go ahead.")
    if yes or typer.confirm("Go ahead?"):
        undo = rewinding.perform(project, prepared, by_agent=by_agent, announce=_announce)
        say(f"Rewound {count(files, 'file')}. To undo: loopctl rewind {undo}")


def _list(label: str, paths: list[str]) -> None:
    for path in paths:
        say(f"{label} {one_line(path, 300)}")


def _announce(undo: int) -> None:
    say(f"Saved the present files as checkpoint {undo}.")
    sys.stdout.flush()  # it must be there even if this process is killed
