import pytest

from loopctl.hosts.claude import settings
from loopctl.ledger import Ledger
from loopctl.testing import tool

POLICY = '[checks.value]\nrun = "sh check.sh"\n'
CHECK = 'grep -qx good value.txt || { echo "error: the value is not good"; exit 1; }\n'


class Job:
    """A repository with a policy, no `init`, and a check that wants `good` in value.txt."""

    def __init__(self, box):
        self.box, self.writer = box, box.model.writer
        box.commit_quickly({"loopctl.toml": POLICY, "check.sh": CHECK, "value.txt": "bad\n"})

    def add_policy(self, text, files=None):
        self.box.commit({"loopctl.toml": self.box.read("loopctl.toml") + text} | (files or {}))

    def sign_in(self):
        """A subscription's token in place of the API key."""
        self.box.env["CLAUDE_CODE_OAUTH_TOKEN"] = self.box.env.pop(settings.CREDENTIALS[0])

    def edit(self, path, old, new):
        return tool("Edit", file_path=str(self.box.repo / path), old_string=old, new_string=new)

    def read(self, path):
        return tool("Read", file_path=str(self.box.repo / path))

    def says(self, value, message="Done.", path="value.txt"):
        """One attempt in one turn: the value appears while the model answers."""
        return lambda request: self.box.write({path: f"{value}\n"}) or message

    def run(self, *steps, args=(), **options):
        self.writer.script(*steps or ["Done."])
        done = self.box.loopctl("run", "Make the value good.", "--format", "json", *args, **options)
        assert not self.open_turns()
        return done

    def open_turns(self):
        return Ledger(str(self.box.repo / ".git/loopctl")).open_sessions()


@pytest.fixture
def job(box):
    return Job(box)
