"""Asks Codex which of our hooks it would run. It skips the untrusted ones in silence."""

import json
import subprocess
import threading
from collections.abc import Iterator
from contextlib import suppress

from loopctl.core.version import VERSION
from loopctl.hosts import entries
from loopctl.hosts.entries import Json
from loopctl.hosts.notes import Note, fault, warning
from loopctl.system.processes import end_group

TIMEOUT = 30


def obstacles(start: str, trust_step: str) -> Iterator[Note]:
    listed = _hooks(start)
    if listed is None:
        text = "Codex did not list its hooks, so whether it trusts them is unknown."
        yield warning(text, "Look under /hooks in Codex.")
        return
    hooks = [hook for hook in listed if entries.is_ours(hook)]
    if not hooks:
        yield fault("Codex does not load loopctl's hooks here.", trust_step)
    elif not all(hook.get("enabled") for hook in hooks):
        yield fault("One of loopctl's hooks is disabled in Codex.", "Enable it under /hooks.")
    elif any(hook.get("trustStatus") not in ("trusted", "managed") for hook in hooks):
        yield fault("Codex has not trusted loopctl's hooks, so it skips them.", trust_step)


def _hooks(start: str) -> list[Json] | None:
    """No model is called and no hook is run."""
    client = {"clientInfo": {"name": "loopctl", "version": VERSION}}
    requests = (
        {"id": 1, "method": "initialize", "params": client},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [start]}},
    )
    with (
        suppress(OSError, ValueError, LookupError, StopIteration),
        subprocess.Popen(
            ["codex", "app-server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        ) as server,
    ):
        assert server.stdin and server.stdout
        timer = threading.Timer(TIMEOUT, end_group, (server,))
        timer.start()
        try:
            server.stdin.write("".join(f"{json.dumps(r)}\n" for r in requests).encode())
            reply = next(r for r in map(json.loads, server.stdout) if r.get("id") == 2)
            return list(reply["result"]["data"][0]["hooks"])
        finally:
            timer.cancel()
            end_group(server)
    return None
