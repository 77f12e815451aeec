"""Runs scripts on copies of a tree, out of reach of the person's files and of the network."""

import os
import select
import socket
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from shlex import quote

from loopctl.core.errors import LoopctlError
from loopctl.sandbox import backends, copies, reach
from loopctl.sandbox.limits import Limits, Ran, run
from loopctl.workspace.repo import Repo

__all__ = ["Enclosure", "Limits", "Ran", "problem"]


class Enclosure(ExitStack):
    """The sandbox of one worktree. Raises `LoopctlError` if the self-test fails."""

    def __init__(
        self,
        repo: Repo,
        *,
        leave_out: Callable[[str], bool] = lambda path: False,
        reads: Iterable[str] = (),
        environ: Mapping[str, str] = os.environ,
    ) -> None:
        """`reads` are more paths to make readable: absolute, or from `~` or the worktree."""
        super().__init__()
        if found := problem(environ):
            raise LoopctlError(f"No script is run without a sandbox: {found}")
        self._repo, self._env = repo, reach.variables(environ)
        extra = {Path(os.path.normpath(repo.path(os.path.expanduser(path)))) for path in reads}
        self._readable = reach.system() | reach.readable(repo, self._env) | extra
        # A link such as `.venv` can be in the tree too, and would be in the way of its mount.
        mounted = {os.path.relpath(path, repo.root) for path in self._readable}
        self._leave_out = lambda path: path in mounted or leave_out(path)
        self._copies: dict[str, copies.Copy] = {}
        self._folder, self._one_at_a_time = copies.new_folder(), threading.Lock()
        self.callback(copies.remove, self._folder)

    def run(
        self,
        script: str,
        tree: str,
        *,
        env: Mapping[str, str] | None = None,
        limits: Limits = Limits(),  # noqa: B008
        fresh: bool = True,
        log: str | None = None,
    ) -> Ran:
        """Runs it with bash. Unless `fresh`, it finds what earlier scripts on this tree wrote."""
        with self._one_at_a_time:
            # A copy that an interruption left half made or half renewed is never used again.
            copy = self._copies.pop(tree, None)
            if not copy:
                folder = self._folder / os.urandom(4).hex()
                copy = copies.Copy(self._repo, tree, folder, self._leave_out)
            elif fresh:
                copy.renew()
            self._copies[tree] = copy
            file = self._folder / "script"
            file.write_text(script, encoding="utf-8", errors="replace")
            readable = [*filter(os.path.exists, self._readable), copy.export.objects, file]
            launch = backends.launch(Path(self._repo.root), copy.folder, readable, self._env)
            launch = launch._replace(env=launch.env | dict(env or {}))
            ran = run(launch, file, limits, copy.growth)
        if log:
            Path(log).write_text(ran.output, encoding="utf-8")
        return ran


def problem(environ: Mapping[str, str] = os.environ) -> str | None:
    """The self-test: why this machine has no sandbox and what to do, or None if it has one."""
    folder = copies.new_folder()
    try:
        with socket.create_server(("127.0.0.1", 0)) as server:
            return _self_test(folder, server, reach.variables(environ))
    except OSError as error:
        said = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
        return f"the sandbox could not start ({said}). {backends.remedy('')}"
    finally:
        copies.remove(folder)


def _self_test(folder: Path, server: socket.socket, env: dict[str, str]) -> str | None:
    for name in ("root", "files", "shown", "tmp", "home"):
        (folder / name).mkdir()
    (folder / "root/hidden").write_text("SECRET")
    (script := folder / "shown/script").write_text(f"""
        echo > written && echo STARTED
        cd {quote(str(folder))}; read -r line < root/hidden; echo "$line"; echo > shown/written
        echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}""")
    launch = backends.launch(folder / "root", folder, [*reach.system(), script.parent], env)
    ran = run(launch, script, Limits(seconds=20), lambda: 0)
    if "STARTED" not in ran.output:
        said = " ".join(ran.output.split())[:200] or f"exit code {ran.code}"
        return f"the sandbox could not start ({said}). {backends.remedy(said)}"
    connections = select.poll()
    connections.register(server, select.POLLIN)
    escapes = {
        "read a hidden file": "SECRET" in ran.output,
        "wrote outside its copy": (folder / "shown/written").exists(),
        "reached a port of this machine": connections.poll(0),
    }
    if failed := " and ".join(what for what, happened in escapes.items() if happened):
        return f"the sandbox failed its self-test: a script {failed}. Report this to loopctl."
    return None
