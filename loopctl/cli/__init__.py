"""The `loopctl` command. No logic lives here."""

import atexit
import gc
import os
import sys


def main() -> None:
    if sys.platform == "win32":
        print("loopctl does not run on native Windows. Use WSL.", file=sys.stderr)
        sys.exit(2)
    gc.set_threshold(100_000)  # most objects come from imports, which leave no garbage
    atexit.register(gc.freeze)  # or Python ends by looking for garbage among them all
    # The host redraws its status line often, and typer costs more than the answer does.
    if sys.argv[1:] == ["status", "--line"]:
        os._exit(status_line())
    from loopctl.cli.app import main as run

    run()


def status_line() -> int:
    """It imports no more than the hook does."""
    from loopctl import hosts
    from loopctl.actions import status
    from loopctl.gate import project as projects
    from loopctl.workspace import store

    try:
        if not (repo := projects.find(os.getcwd())):
            return 2
        text, code = status.line(projects.Project(repo, hosts.wiring))
    except Exception:  # Python would exit 1, which here means that the checks failed
        text, code = "loopctl: unverified, see `loopctl status`", 3
    print(text, flush=True)
    store.end_reads()
    return code
