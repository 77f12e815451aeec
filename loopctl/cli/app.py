"""The list of commands, and what an error looks like."""

import sys

import typer
from typer import Option

from loopctl.cli import check, decisions, hooks, init, run, status
from loopctl.core.errors import LoopctlError
from loopctl.core.version import VERSION
from loopctl.system.processes import interrupt_on_termination
from loopctl.system.secrets import mask
from loopctl.system.text import plain

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

for command in (
    init.init,
    check.check,
    check.review,
    check.prove,
    run.run,
    status.status,
    status.show,
    status.log,
    status.stats,
    status.diff,
    status.handoff,
    decisions.goal,
    decisions.accept,
    decisions.pause,
    decisions.resume,
    decisions.rewind,
    check.screenshot,
    hooks.doctor,
    hooks.uninstall,
):
    app.command()(command)


@app.command()
def mcp() -> None:
    """Serve status, check, diff, log, review and handoff to an agent, over MCP on stdio."""
    from loopctl.mcp.server import serve

    serve()


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"loopctl {VERSION}")
        raise typer.Exit


@app.callback()
def options(
    _: bool = Option(False, "--version", callback=_print_version, help="Print the version."),
) -> None:
    """Makes a coding agent's "done" mean checked.

    Exit codes: 0 passed, 1 failed, 2 wrong usage or policy, 3 unverified.
    """


def main() -> None:
    interrupt_on_termination()
    try:
        app(prog_name="loopctl")
    except (LoopctlError, OSError) as error:
        typer.echo(f"loopctl: {mask(plain(str(error)))}", err=True)
        sys.exit(error.exit_code if isinstance(error, LoopctlError) else LoopctlError.exit_code)
    except Exception:
        # Python would exit 1, which here means that the checks failed.
        sys.excepthook(*sys.exc_info())
        typer.echo("loopctl: unverified, because of a bug in loopctl. Please report it.", err=True)
        sys.exit(LoopctlError.exit_code)
