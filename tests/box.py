"""Runs `loopctl` without starting Python, which spares each call up to a second of imports."""

import gc
import importlib
import os
import pkgutil
import pty
import signal
import sys
import tempfile
import traceback
import warnings
from contextlib import ExitStack, chdir, contextmanager
from functools import cache
from pathlib import Path
from unittest import mock

from typer.main import get_command

import loopctl
from loopctl import cli
from loopctl.cli import app
from loopctl.testing import Run, Sandbox
from loopctl.workspace import store, trees

# Any other command leaves the process as it found it.
_NEED_A_FORK = {"run", "screenshot", "mcp"}
_NOT_FOR_THE_CLI = ("__main__", "probe", "screenshot", "testing", "pytest_plugin")
_TEMPLATES = {}


class Box(Sandbox):
    """`run("loopctl", ...)` still starts the installed command."""

    def __init__(self, directory):
        super().__init__(directory)
        self.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # our own plugins double a run's time
        self.env["PYTEST_ADDOPTS"] = "-p no:unraisableexception"  # it collects garbage five times
        self.env["SSL_CERT_DIR"] = "/etc/ssl/certs"  # read on demand, unlike the SDKs' own bundle

    def create_repository(self):
        self._from_template("empty", super().create_repository)

    def commit_quickly(self, files):
        """As `commit`, but git may find the files touched since, as it does in a copied clone."""
        is_first = os.listdir(self.repo) == [".git"] and self._git_files() == _TEMPLATES["empty"]
        self.write(files)
        if is_first:
            settings = [item for item in self.env.items() if item[0].startswith("GIT_")]
            key = (*files.items(), *settings, (self.home / ".gitconfig").read_text())
            self._from_template(key, self.commit)
        else:
            self.commit()

    def _from_template(self, key, run_git):
        """Most tests begin with one of a few repositories, and copying is quicker than git."""
        if key not in _TEMPLATES:
            run_git()
            _TEMPLATES[key] = self._git_files()
            return
        for name, content in _TEMPLATES[key].items():
            if content is None:
                os.makedirs(f"{self.repo}/.git{name}", exist_ok=True)
            else:
                Path(f"{self.repo}/.git{name}").write_bytes(content)

    def _git_files(self):
        """Each folder, as None, comes before its files."""
        top, found = f"{self.repo}/.git", {}
        for folder, _, names in os.walk(top):
            within = folder.removeprefix(top)
            found[within] = None
            found |= {f"{within}/{name}": Path(folder, name).read_bytes() for name in names}
        return found

    def loopctl(self, *args, stdin="", **options):
        with tempfile.TemporaryFile() as typed:
            typed.write(stdin.encode())
            typed.seek(0)
            return self.command(args, typed.fileno(), **options)

    def person(self, *args, **options):
        keyboard, terminal = pty.openpty()
        try:
            return self.command(args, terminal, **options)
        finally:
            os.close(keyboard)
            os.close(terminal)

    def on_screen(self, *args, env):
        """All that it writes to a terminal, escapes included."""
        screen, terminal = pty.openpty()
        with open(screen, "rb", 0) as shown, open(terminal, "rb"):
            _here(args, [terminal] * 3, self.repo, self.env | env)
            os.write(terminal, b"\0")
            return b"".join(iter(lambda: shown.read(1), b"\0")).decode()

    def command(self, args, stdin, cwd=".", env=None):
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            streams = (stdin, out.fileno(), err.fileno())
            start = _in_a_fork if _NEED_A_FORK.intersection(args[:1]) else _here
            code = start(args, streams, self.repo / cwd, self.env | (env or {}))
            return Run(code, _text(out), _text(err))


def forget_like_a_process():
    """Closes the ledger, and drops the trees that were read, which git may since have discarded."""
    gc.collect(0)
    trees.all_changes.cache_clear()
    trees._list_tree.cache_clear()


def _here(args, streams, folder, env):
    with ExitStack() as stack:
        stack.callback(forget_like_a_process)
        stack.callback(store.end_reads)
        stack.enter_context(chdir(folder))
        stack.enter_context(mock.patch.object(app, "build", lambda modules: _built(*modules)))
        stack.enter_context(mock.patch.dict(os.environ, env, clear=True))
        stack.enter_context(mock.patch.object(os, "_exit", sys.exit))
        stack.enter_context(mock.patch.object(tempfile, "tempdir", None))
        stack.enter_context(mock.patch.object(sys, "argv", ["loopctl", *map(str, args)]))
        for number in (signal.SIGTERM, signal.SIGHUP):
            stack.callback(signal.signal, number, signal.getsignal(number))
        stack.enter_context(_as_standard_input(streams[0]))
        for name, stream, mode in zip(("stdin", "stdout", "stderr"), streams, "rww", strict=True):
            file = os.fdopen(stream, mode, 1, "utf-8", "surrogateescape", closefd=False)
            stack.enter_context(mock.patch.object(sys, name, stack.enter_context(file)))
        try:
            cli.main()
        except SystemExit as ended:
            return ended.code or 0
        return 0


@contextmanager
def _as_standard_input(stream):
    """So that the command's children inherit it."""
    own = os.dup(0)
    os.dup2(stream, 0)
    try:
        yield
    finally:
        os.dup2(own, 0)
        os.close(own)


@cache
def _built(*modules, build=app.build):
    """Typer takes longer to build the commands than most of them take to run."""
    return get_command(build(modules))


def _in_a_fork(args, streams, folder, env):
    _import_everything()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()  # it needs none of this process's threads
    if child:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    code = 70
    try:
        gc.freeze()  # so that no page is copied, and none of the test's objects is finalized
        os.setsid()
        signal.alarm(180)
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        code = _here(args, range(3), folder, env)
    except BaseException:
        traceback.print_exc(file=sys.__stderr__)
    finally:
        os._exit(code)


@cache
def _import_everything():
    importlib.import_module("git")
    for module in pkgutil.walk_packages(loopctl.__path__, "loopctl."):
        if not any(word in module.name for word in _NOT_FOR_THE_CLI):
            importlib.import_module(module.name)


def _text(file):
    file.seek(0)
    return file.read().decode(errors="replace").replace("\r\n", "\n")
