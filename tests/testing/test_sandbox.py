import json
import sys
from http.client import HTTPConnection
from unittest import SkipTest

import pytest

from loopctl.testing import Sandbox, clients


def test_without_the_extra_the_remedy_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "claude_agent_sdk", None)
    with pytest.raises(RuntimeError, match="`testing` extra"):
        Sandbox(tmp_path)


def test_another_hosts_client_is_never_taken_from_path(box, monkeypatch):
    (box.bin / "codex").touch(0o755)
    monkeypatch.setenv("PATH", str(box.bin))
    monkeypatch.delenv(clients.FOLDERS, raising=False)
    with pytest.raises(SkipTest, match=clients.FOLDERS):
        box.use("codex")


def test_git_that_fails_gives_its_complaint(box):
    with pytest.raises(RuntimeError, match="git switch absent: fatal"):
        box.git("switch", "absent")


def test_counting_tokens_uses_up_no_reply(box):
    connection = HTTPConnection(box.model.url.removeprefix("http://"))
    connection.request("POST", "/v1/messages/count_tokens", '{"tools": [{"name": "Bash"}]}')
    assert json.load(connection.getresponse())["input_tokens"] > 0
    assert not box.model.writer.requests
