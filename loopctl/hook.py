"""`loopctl-hook`: one event on stdin, at most one answer on stdout, always exit 0."""

import gc
import json
import os
import sys

ON_WINDOWS = "loopctl does not run on native Windows, so nothing is checked. Use WSL."


def main() -> None:
    if sys.platform == "win32":
        _on_windows()
        return
    gc.disable()  # most of an idle stop is imports, which leave no garbage
    from loopctl.system.processes import interrupt_on_termination

    interrupt_on_termination()
    try:
        from loopctl.hosts.dispatch import respond

        gc.freeze()
        gc.enable()
        if output := respond(_read_event(), sys.argv[1:], _print):
            _print(output)
    except (KeyboardInterrupt, BrokenPipeError):
        pass  # the host has stopped listening
    os._exit(0)  # all is committed, so there is no need to wait for the interpreter's teardown


def _read_event() -> bytes:
    """Up to the end of one JSON object, since a host may leave the input open."""
    data = bytearray()
    while chunk := os.read(0, 2**20):
        data += chunk
        if chunk.rstrip().endswith(b"}") and _parsed(data):
            break
    return bytes(data)


def _parsed(data: bytes | bytearray) -> object:
    try:
        return json.loads(data.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        return None


def _on_windows() -> None:
    """Says so once a session. The rest of the package needs signals that Windows lacks."""
    sent = _parsed(_read_event())
    starts = isinstance(sent, dict) and sent.get("source") in ("startup", "resume", "clear", "new")
    if starts:
        _print({"systemMessage": ON_WINDOWS})


def _print(output: object) -> None:
    print(json.dumps(output), flush=True)
