"""The `loopctl` command. No logic lives here."""

import os
import sys


def main() -> None:
    if sys.platform == "win32":
        print("loopctl does not run on native Windows. Use WSL.", file=sys.stderr)
        sys.exit(2)
    # The host redraws its status line often, and typer costs more than the answer does.
    if sys.argv[1:] == ["status", "--line"]:
        from loopctl.cli.line import status_line

        os._exit(status_line())
    from loopctl.cli.app import main as run

    run()
