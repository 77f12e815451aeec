import os
import subprocess
from contextlib import ExitStack

import pytest

from loopctl import sandbox
from loopctl.workspace import repo as repos
from loopctl.workspace.snapshots import Snapshots
from tests.tools import SANDBOX, require


class Project:
    """A repository and a home folder, side by side."""

    def __init__(self, folder, stack):
        self.folder, self.root, self.home = folder, folder / "shop", folder / "home"
        self.root.mkdir()
        self.home.mkdir()
        self.environ = {"HOME": str(self.home), "PATH": os.environ["PATH"]}
        self.repo, self._stack = repos.create(str(self.root)), stack

    def write(self, files, under=None):
        for name, text in files.items():
            path = (under or self.root) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755 if text.startswith("#!") else 0o644)

    def git(self, *args):
        author = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
        subprocess.run(["git", *author, *args], cwd=self.root, check=True, capture_output=True)

    def tree(self, files=None):
        self.write(files or {})
        return Snapshots(self.repo).take().tree

    def open(self, **options):
        return self._stack.enter_context(
            sandbox.Enclosure(self.repo, environ=self.environ, **options)
        )


@pytest.fixture(scope="session")
def working_sandbox():
    require(SANDBOX)


@pytest.fixture
def project(tmp_path, working_sandbox):
    with ExitStack() as stack:
        yield Project(tmp_path, stack)
