"""The commands that are a person's to give."""

import sys

import typer
from typer import Argument, Option

from loopctl import hosts
from loopctl.actions import decisions
from loopctl.actions import rewind as rewinding
from loopctl.cli import common
from loopctl.cli.common import YES, say
from loopctl.core.errors import UsageError
from loopctl.report import notices


def goal(
    text: list[str] | None = Argument(None, help="What the change must achieve."),
    clear: bool = Option(False, "--clear", help="Drop the goals."),
) -> None:
    """Add a criterion for the task in hand."""
    if clear == bool(text):
        raise UsageError(
            "give either the goal's text or --clear. `loopctl status` lists the goals."
        )
    # Adding one only raises the bar, so a script may do it.
    _require_person("goal --clear" if clear else "goal TEXT", terminal=clear)
    project = common.this_project()
    said = decisions.add_goal(project, " ".join(text)) if text else decisions.clear_goals(project)
    say(notices.join(said))


def accept(
    failures: bool = Option(
        False, "--failures", help="Also waive the failing tests, in the policy."
    ),
) -> None:
    """Accept the flags, findings and policy edits. Only a person can."""
    _require_person("accept --failures" if failures else "accept")
    say(notices.join(decisions.accept(common.this_project(), failures=failures)))


def pause() -> None:
    """Switch the gate off in this worktree. Only a person can."""
    _require_person("pause")
    say(notices.join(decisions.pause(common.this_project(), True)))


def resume() -> None:
    """Switch the gate back on. Only a person can."""
    _require_person("resume")
    say(notices.join(decisions.pause(common.this_project(), False)))


def rewind(
    checkpoint: int | None = Argument(None, help="A number from `loopctl log`. Default: the base."),
    path: list[str] | None = Option(
        None, metavar="PATH", help="Restore only this file or folder. Can be repeated."
    ),
    yes: bool = YES,
) -> None:
    """Restore the files of a checkpoint."""
    project, by_agent = common.this_project(), hosts.by_agent()
    prepared = rewinding.prepare(project, checkpoint, path or (), by_agent=by_agent)
    say("\n".join(prepared.describe()))
    if not (files := len(prepared.plan.restored) + len(prepared.plan.removed)):
        return
    if not yes and not sys.stdin.isatty():
        raise UsageError("nothing was changed. Add --yes to go ahead.")
    if yes or typer.confirm("Go ahead?"):
        undo = rewinding.perform(project, prepared, by_agent=by_agent, announce=_announce)
        say(f"Rewound {notices.count(files, 'file')}. To undo: loopctl rewind {undo}")


def _announce(undo: int) -> None:
    """`say` flushes, so this is there even if the process is killed."""
    say(f"Saved the present files as checkpoint {undo}.")


def _require_person(command: str, *, terminal: bool = True) -> None:
    if hosts.by_agent() or (terminal and not sys.stdin.isatty()):
        raise UsageError(
            f"`loopctl {command}` is a person's decision. Run it in a terminal outside the agent, "
            "or type it as the whole prompt."
        )
