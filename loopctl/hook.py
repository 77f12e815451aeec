"""`loopctl-hook`: one event on stdin, at most one JSON object on stdout, always exit 0."""

import gc
import json
import os
import sys
from contextlib import suppress

from loopctl.system.processes import interrupt_on_termination


def main() -> None:
    interrupt_on_termination()
    with suppress(KeyboardInterrupt, BrokenPipeError):  # the host has stopped listening
        gc.disable()  # most of an idle stop is imports, which leave no garbage
        from loopctl.hosts.dispatch import respond

        gc.freeze()
        gc.enable()
        if output := respond(sys.stdin.buffer.read(), sys.argv[1:]):
            print(json.dumps(output), flush=True)
    os._exit(0)  # all is committed, so there is no need to wait for the interpreter's teardown
