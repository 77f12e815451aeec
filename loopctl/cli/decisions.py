import sys
from typing import Annotated

import typer

from loopctl.actions import decisions
from loopctl.cli import common
from loopctl.core.errors import UsageError
from loopctl.report import notices


def goal(
    text: Annotated[list[str] | None, typer.Argument(help="What the change must achieve.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Drop the goals.")] = False,
) -> None:
    """Add a criterion for the task in hand."""
    if clear == bool(text):
        raise UsageError(
            "give either the goal's text or --clear. `loopctl status` lists the goals."
        )
    # Adding one only raises the bar, so a script may do it.
    _require_person("goal --clear" if clear else "goal TEXT", terminal=clear)
    project = common.this_project()
    _tell(decisions.add_goal(project, " ".join(text)) if text else decisions.clear_goals(project))


def accept(
    failures: Annotated[
        bool, typer.Option("--failures", help="Also waive the failing tests, in the policy.")
    ] = False,
) -> None:
    """Accept the flags, findings and policy edits. Only a person can."""
    _require_person("accept --failures" if failures else "accept")
    _tell(decisions.accept(common.this_project(), failures=failures))


def pause() -> None:
    """Switch the gate off in this worktree. Only a person can."""
    _require_person("pause")
    _tell(decisions.pause(common.this_project(), True))


def resume() -> None:
    """Switch the gate back on. Only a person can."""
    _require_person("resume")
    _tell(decisions.pause(common.this_project(), False))


def _require_person(command: str, *, terminal: bool = True) -> None:
    if common.by_agent() or (terminal and not sys.stdin.isatty()):
        raise UsageError(
            f"`loopctl {command}` is a person's decision. Run it in a terminal outside the agent, "
            "or type it as the whole prompt."
        )


def _tell(text: str) -> None:
    typer.echo(notices.join(text))
