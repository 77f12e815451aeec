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
from contextlib import ExitStack, chdir
from functools import cache
from unittest import mock

import loopctl
from loopctl import cli
from loopctl.core.evidence import Report
from loopctl.report.formats import Format, render
from loopctl.report.formats.listing import lexer_for
from loopctl.testing import Run, Sandbox
from loopctl.workspace import store, trees

# These leave the process as they found it. Any other command gets a fork.
_IN_THIS_PROCESS = {"init", "check", "review", "prove", "status", "show", "log", "stats", "diff"}
_IN_THIS_PROCESS |= {"handoff", "goal", "accept", "pause", "resume", "rewind", "uninstall"}
_NOT_FOR_THE_CLI = ("__main__", "probe", "screenshot", "testing", "pytest_plugin")


class Box(Sandbox):
    """`run("loopctl", ...)` still starts the installed command."""

    def __init__(self, directory):
        super().__init__(directory)
        self.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # our own plugins double a run's time
        self.env["PYTEST_ADDOPTS"] = "-p no:unraisableexception"  # it collects garbage five times
        self.env["SSL_CERT_DIR"] = "/etc/ssl/certs"  # read on demand, unlike the SDKs' own bundle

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

    def command(self, args, stdin, cwd=".", env=None):
        stays = args and args[0] in _IN_THIS_PROCESS and "--line" not in args
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            streams = (stdin, out.fileno(), err.fileno())
            start = _here if stays else _in_a_fork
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
        stack.enter_context(mock.patch.dict(os.environ, env, clear=True))
        stack.enter_context(mock.patch.object(tempfile, "tempdir", None))
        stack.enter_context(mock.patch.object(sys, "argv", ["loopctl", *map(str, args)]))
        for number in (signal.SIGTERM, signal.SIGHUP):
            stack.callback(signal.signal, number, signal.getsignal(number))
        for name, stream, mode in zip(("stdin", "stdout", "stderr"), streams, "rww", strict=True):
            file = os.fdopen(stream, mode, 1, "utf-8", "surrogateescape", closefd=False)
            stack.enter_context(mock.patch.object(sys, name, stack.enter_context(file)))
        try:
            cli.main()
        except SystemExit as ended:
            return ended.code or 0
        return 0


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
    for library in ("anthropic", "git"):
        importlib.import_module(library)
    for module in pkgutil.walk_packages(loopctl.__path__, "loopctl."):
        if not any(word in module.name for word in _NOT_FOR_THE_CLI):
            importlib.import_module(module.name)
    render(Report(""), Format.html)  # compiles the page's template
    for name in ("a.sh", "a.py", "a.toml"):
        lexer_for(name)  # which is slow only at first


def _text(file):
    file.seek(0)
    return file.read().decode(errors="replace").replace("\r\n", "\n")
