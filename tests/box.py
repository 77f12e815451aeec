"""Runs `loopctl` in a fork of the test process, which spares each call a second of imports.

It is still a process of its own, with its own environment, folder, signals and exit code.
"""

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
from functools import cache

import loopctl
from loopctl import cli
from loopctl.core.evidence import Report
from loopctl.report.formats import Format, render
from loopctl.testing import Run, Sandbox

_NOT_FOR_THE_CLI = ("__main__", "probe", "screenshot", "testing", "pytest_plugin")


class Box(Sandbox):
    """`run("loopctl", ...)` still starts the installed command."""

    def __init__(self, directory):
        super().__init__(directory)
        self.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # our own plugins double a run's time
        self.env["SSL_CERT_DIR"] = "/etc/ssl/certs"  # read on demand, unlike the SDKs' own bundle

    def loopctl(self, *args, stdin="", **options):
        with tempfile.TemporaryFile() as typed:
            typed.write(stdin.encode())
            typed.seek(0)
            return self.forked(args, typed.fileno(), **options)

    def person(self, *args, **options):
        keyboard, terminal = pty.openpty()
        try:
            return self.forked(args, terminal, **options)
        finally:
            os.close(keyboard)
            os.close(terminal)

    def forked(self, args, stdin, cwd=".", env=None):
        _import_everything()
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                child = os.fork()  # it needs none of this process's threads
            if not child:
                streams = (stdin, out.fileno(), err.fileno())
                _be_loopctl(args, streams, self.repo / cwd, self.env | (env or {}))
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            return Run(code, _text(out), _text(err))


@cache
def _import_everything():
    for library in ("anthropic", "git"):
        importlib.import_module(library)
    for module in pkgutil.walk_packages(loopctl.__path__, "loopctl."):
        if not any(word in module.name for word in _NOT_FOR_THE_CLI):
            importlib.import_module(module.name)
    render(Report(""), Format.html)  # compiles the page's template


def _be_loopctl(args, streams, folder, env):
    code = 70
    try:
        gc.freeze()  # so that no page is copied, and none of the test's objects is finalized
        os.setsid()
        signal.alarm(180)
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(env)
        tempfile.tempdir = None
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        sys.stdin, sys.stdout, sys.stderr = (
            os.fdopen(number, mode, encoding="utf-8", errors="surrogateescape", closefd=False)
            for number, mode in enumerate("rww")
        )
        sys.argv = ["loopctl", *map(str, args)]
        cli.main()
        code = 0
    except SystemExit as ended:
        code = ended.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)


def _text(file):
    file.seek(0)
    return file.read().decode(errors="replace").replace("\r\n", "\n")
