"""One change, and real checks run on it, without a session around them."""

import os
import shutil
import subprocess
import sys

import pytest

from loopctl.checks import coverage
from loopctl.checks.execute import Shell
from loopctl.checks.runner import run_check
from loopctl.core.policy import Check
from loopctl.workspace import repo as repos


def _new_python():
    """A version manager's shim may be on PATH and run nothing, so each candidate is asked."""
    if sys.version_info >= (3, 12):
        return sys.executable
    names = (os.environ.get("NEW_PYTHON", ""), *(f"python3.{n}" for n in range(12, 16)))
    for program in filter(None, map(shutil.which, names)):
        ask = [program, "-c", "import sys; print(sys.executable)"]
        if found := subprocess.run(ask, capture_output=True, text=True).stdout.strip():
            return found
    return None


NEW_PYTHON = _new_python()
needs_new_python = pytest.mark.skipif(not NEW_PYTHON, reason="needs Python 3.12, or NEW_PYTHON")
PYTEST = "pytest -q -p no:cacheprovider"


def stand_in(box, name, script):
    (box.bin / name).write_text(f"#!/bin/sh\n{script}\n")
    (box.bin / name).chmod(0o755)


class Trial:
    def __init__(self, box, before, after, root=None):
        """`root` is a checkout to look from, if not the sandbox's own."""
        self.box, self.repo = box, repos.at(str(root or box.repo))
        self.base, self.tree = map(self._commit, (before, after))
        self.shell = Shell(self.repo, float("inf"), given=box.env)
        self.shell.measure(self.base, self.tree)

    def _commit(self, files):
        self.box.write({os.path.join(self.repo.root, path): text for path, text in files.items()})
        self.box.git("-C", self.repo.root, "add", "-A")
        return self.box.git("-C", self.repo.root, "write-tree").strip()

    def run(self, command, **keys):
        return run_check(self.shell, Check("tests", command, **keys))

    def assess(self, *commands, **keys):
        """The keys are for the first check. All must pass."""
        checks = [Check("tests", commands[0], **keys)]
        checks += [Check(f"other{n}", command) for n, command in enumerate(commands[1:], 1)]
        results = [run_check(self.shell, check) for check in checks]
        assert [result.status for result in results] == ["passed"] * len(checks), results
        return coverage.assess(self.repo, self.base, self.tree, checks, results)


def said(found):
    return [caveat.message for caveat in found.caveats]
