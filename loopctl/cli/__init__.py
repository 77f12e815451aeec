"""The `loopctl` command. No logic lives here."""

import os
import sys


def main() -> None:
    # The host redraws its status line often, and typer costs more than the answer does.
    if sys.argv[1:] == ["status", "--line"]:
        from loopctl.cli.line import status_line

        os._exit(status_line())
    from loopctl.cli.app import main as run

    run()
