"""What keeps each host from running sound entries. Most skip an untrusted hook in silence."""

import json
import os
import shutil
import subprocess
import threading
from collections.abc import Iterator
from contextlib import suppress

from loopctl import VERSION
from loopctl.hosts import entries
from loopctl.hosts.claude import client
from loopctl.hosts.entries import Json
from loopctl.hosts.host import Host
from loopctl.hosts.notes import Note, fault, warning
from loopctl.system.documents import table
from loopctl.system.processes import end_group

# Either of these overrides all trust.
_GEMINI_DISTRUSTS = {"GEMINI_RESTRICTED_MODE": "true", "GEMINI_CLI_TRUST_WORKSPACE": "false"}


def obstacles(host: Host, root: str, start: str) -> Iterator[Note]:
    """For a session started in `start`."""
    examine = {"claude": _claude, "codex": _codex, "gemini": _gemini, "copilot": _copilot}
    return examine[host.name](host, root, start)


def _claude(host: Host, root: str, start: str) -> Iterator[Note]:
    if not shutil.which("claude"):
        text = "`claude` is not on PATH, so only the common mistyped settings were looked for."
        yield warning(text, "Install Claude Code's command line.")
    elif sentence := client.too_old():
        yield warning(sentence, "Run `claude update`.")


def _codex(host: Host, root: str, start: str) -> Iterator[Note]:
    listed = _codex_hooks(start)
    if listed is None:
        text = "Codex did not list its hooks, so whether it trusts them is unknown."
        yield warning(text, "Look under /hooks in Codex.")
    elif not (hooks := [hook for hook in listed if entries.is_ours(hook)]):
        yield fault("Codex does not load loopctl's hooks here.", host.first_step)
    elif not all(hook.get("enabled") for hook in hooks):
        yield fault("One of loopctl's hooks is disabled in Codex.", "Enable it under /hooks.")
    elif any(hook.get("trustStatus") not in ("trusted", "managed") for hook in hooks):
        yield fault("Codex has not trusted loopctl's hooks, so it skips them.", host.first_step)


def _codex_hooks(start: str) -> list[Json] | None:
    """No model is called and no hook is run."""
    introduction = {"clientInfo": {"name": "loopctl", "version": VERSION}}
    requests = (
        {"id": 1, "method": "initialize", "params": introduction},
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
        timer = threading.Timer(client.TIMEOUT, end_group, (server,))
        timer.start()
        try:
            server.stdin.write("".join(f"{json.dumps(r)}\n" for r in requests).encode())
            reply = next(r for r in map(json.loads, server.stdout) if r.get("id") == 2)
            return list(reply["result"]["data"][0]["hooks"])
        finally:
            timer.cancel()
            end_group(server)
    return None


def _gemini(host: Host, root: str, start: str) -> Iterator[Note]:
    users = host.load(start, host.files["user"])
    if start != root and not host.stop_hooks(users):
        text = f"Started in this subdirectory, {host.title} does not read the root's hooks."
        yield fault(text, f"Start it in {root}.")
    untrusted = f"{host.title} does not trust this folder, so no hook runs."
    if against := [name for name, value in _GEMINI_DISTRUSTS.items() if os.getenv(name) == value]:
        yield fault(untrusted, f"Unset {' and '.join(against)}.")
    elif not (
        os.getenv("GEMINI_CLI_TRUST_WORKSPACE") == "true"
        or table(users, "security", "folderTrust").get("enabled") is False
        or _gemini_trusts(start, host.load(start, "~/.gemini/trustedFolders.json"))
    ):
        yield fault(untrusted, host.first_step)


def _gemini_trusts(folder: str, rules: Json) -> bool:
    """The longest rule that covers the folder decides."""
    for path in sorted(rules, key=len, reverse=True):
        if _covers(os.path.dirname(path) if rules[path] == "TRUST_PARENT" else path, folder):
            return bool(rules[path] != "DO_NOT_TRUST")
    return False


def _copilot(host: Host, root: str, start: str) -> Iterator[Note]:
    trusted = host.load(start, "~/.copilot/config.json").get("trustedFolders") or ()
    for_every_folder = host.stop_hooks(host.load(start, host.files["user"]))
    if not for_every_folder and not any(_covers(folder, start) for folder in trusted):
        text = f"{host.title} does not trust this folder, so it skips the hooks."
        yield fault(text, host.first_step)


def _covers(outer: str, folder: str) -> bool:
    return os.path.join(folder, "").startswith(os.path.join(os.path.realpath(outer), ""))
