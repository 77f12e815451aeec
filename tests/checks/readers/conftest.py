import os
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from loopctl.checks import readers
from loopctl.checks.readers import read_log


@pytest.fixture(autouse=True)
def bugs_show(monkeypatch):
    """In use, a reader's bug only costs the details. Here it fails the test."""
    monkeypatch.setattr(readers, "suppress", lambda _: nullcontext())


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as the log of a check that ran in /repo."""

    def read(output, failed=True, root="/repo", cwd=None):
        log = tmp_path / "check.log"
        output = output if isinstance(output, bytes) else output.encode()
        log.write_bytes(output.replace(b"/repo/", f"{root}/".encode()))
        return read_log(str(log), check="c", root=str(root), cwd=str(cwd or root), failed=failed)

    return read


@pytest.fixture
def captured():
    return lambda name: (Path(__file__).parent / "outputs" / name).read_bytes()


@pytest.fixture
def project(tmp_path):
    def project(files):
        root = tmp_path / "project"
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        return root

    return project


@pytest.fixture
def run(read):
    """Run a real command and read what it printed."""
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    env = {**os.environ, "PATH": path, "CI": "true", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

    def run(command, root, cwd="."):
        done = subprocess.run(
            f"exec 2>&1; {command}", shell=True, cwd=root / cwd, env=env, stdout=subprocess.PIPE
        )
        return read(done.stdout, failed=done.returncode != 0, root=root, cwd=root / cwd)

    return run
