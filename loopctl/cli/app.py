"""The list of commands, and what an error looks like."""

import sys
from collections.abc import Collection
from importlib import import_module

import typer
from typer import Option

from loopctl import VERSION
from loopctl.core.errors import LoopctlError
from loopctl.system.processes import interrupt_on_termination
from loopctl.system.secrets import mask
from loopctl.system.text import plain

# By the module that holds them, in the order of the help.
COMMANDS = {
    "init": ("init",),
    "check": ("check", "review", "prove", "screenshot"),
    "run": ("run",),
    "status": ("status", "show", "log", "stats", "diff", "handoff"),
    "decisions": ("goal", "accept", "pause", "resume", "rewind"),
    "hooks": ("doctor", "uninstall"),
    "app": ("mcp",),
}


def build(modules: Collection[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(options)
    for module in modules:
        for name in COMMANDS[module]:
            app.command()(getattr(import_module(f"loopctl.cli.{module}"), name))
    return app


def mcp() -> None:
    """Serve status, check, diff, log, review and handoff to an agent, over MCP on stdio."""
    from loopctl.mcp.server import serve

    serve()


def options(_: bool = Option(False, "--version", help="Print the version.")) -> None:
    """Makes a coding agent's "done" mean checked.

    Exit codes: 0 passed, 1 failed, 2 wrong usage or policy, 3 unverified.
    """


def main() -> None:
    interrupt_on_termination()
    first = "".join(sys.argv[1:2])
    if first == "--version":
        typer.echo(f"loopctl {VERSION}")
        return
    # Imports are most of a command's time, so only the help and completion load them all.
    needed = [module for module, names in COMMANDS.items() if first in names]
    try:
        build(needed or COMMANDS)(prog_name="loopctl")
    except (LoopctlError, OSError) as error:
        typer.echo(f"loopctl: {mask(plain(str(error)))}", err=True)
        sys.exit(error.exit_code if isinstance(error, LoopctlError) else LoopctlError.exit_code)
    except Exception:
        # Python would exit 1, which here means that the checks failed.
        sys.excepthook(*sys.exc_info())
        typer.echo("loopctl: unverified, because of a bug in loopctl. Please report it.", err=True)
        sys.exit(LoopctlError.exit_code)
