"""`loopctl-hook`: one event on stdin, at most one answer on stdout, always exit 0."""

import gc
import json
import os
import sys
from contextlib import suppress

ON_WINDOWS = "loopctl does not run on native Windows, so nothing is checked. Use WSL."


def main() -> None:
    if sys.platform == "win32":  # the rest of the package needs signals that Windows lacks
        if _read_event().get("source") in ("startup", "resume", "clear", "new"):
            _print({"systemMessage": ON_WINDOWS})
        return
    gc.set_threshold(100_000)  # most of a stop's objects come from imports, which leave no garbage
    from loopctl.system.processes import interrupt_on_termination
    from loopctl.workspace import scan, store

    interrupt_on_termination()
    try:
        sent = _read_event()
        if sent.get("hook_event_name") in ("Stop", "UserPromptSubmit"):
            scan.begin(str(sent.get("cwd")))
        from loopctl.hosts.dispatch import respond

        if output := respond(sent, sys.argv[1:], _print):
            _print(output)
    except (KeyboardInterrupt, BrokenPipeError):
        pass  # the host has stopped listening
    store.end_reads()
    os._exit(0)  # all is committed, so there is no need to wait for the interpreter's teardown


def _read_event() -> dict[str, object]:
    """Up to the end of one JSON object, since a host may leave the input open."""
    data = bytearray()
    while chunk := os.read(0, 2**20):
        data += chunk
        if chunk.rstrip().endswith(b"}"):
            with suppress(ValueError, RecursionError):
                return dict(json.loads(data.decode("utf-8-sig", errors="replace")))
    return {}


def _print(output: object) -> None:
    print(json.dumps(output), flush=True)
