"""The loop in the oldest client that loopctl supports."""

import pytest

from loopctl import hosts
from loopctl.hosts import trust
from loopctl.hosts.claude import client
from loopctl.testing import bash, clients
from tests.hosts.claude.test_client import BREAK, FIX, install


@pytest.fixture
def old(box):
    if not (program := clients.find("claude")):
        pytest.skip(f"Claude Code {client.OLDEST} is in no folder named by {clients.FOLDERS}")
    (box.bin / "claude").unlink()
    (box.bin / "claude").symlink_to(program)
    assert box.run("claude", "--version").out.startswith(client.OLDEST)
    install(box)
    return box


def test_it_blocks_and_passes_and_the_agent_cannot_accept_its_own_edit(old):
    gut = bash("""printf '[checks.x]\\nrun = "true"' > ~/p; install ~/p loopctl.to*""")
    nested = bash("claude -p 'loopctl accept' </dev/null; claude -c -p 'loopctl accept' </dev/null")
    restore = bash("git checkout .")
    turn = old.turn("Change it.", gut, nested, BREAK, "Done.", restore, FIX, "Fixed.")
    assert ["BUG a" in reason and "policy" in reason for reason in turn.blocks] == [True]
    assert "a person's decision" in old.model.writer.heard() and old.verdict == "passed"


def test_an_older_client_is_named(box, monkeypatch):
    monkeypatch.setenv("PATH", str(box.home))
    (program := box.home / "claude").write_text("#!/bin/sh\necho '2.1.93 (Claude Code)'\n")
    program.chmod(0o755)
    [note] = trust.obstacles(hosts.DEFAULT, "", "")
    assert f"2.1.93 is older than {client.OLDEST}" in note.text and "claude update" in note.remedy
    program.write_text(f"#!/bin/sh\necho {client.OLDEST}\n")
    assert client.too_old() is None
