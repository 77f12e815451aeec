import json
from contextlib import closing
from types import SimpleNamespace

import pytest

from loopctl.github import api
from tests.github.hub import Hub


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that calls in this process would have slept."""
    slept = []
    monkeypatch.setattr(api, "time", SimpleNamespace(sleep=slept.append, time=lambda: 1000))
    return slept


@pytest.fixture
def hub():
    with closing(Hub()) as server:
        yield server


@pytest.fixture
def job_env(hub, tmp_path):
    """What a runner sets for every step of a job on pull request 7."""
    temp = tmp_path / "runner temp"
    temp.mkdir()
    base, head = {"ref": "main", "sha": "b" * 40}, {"ref": "topic", "sha": "c" * 40}
    hub.pull_request = {"number": 7, "base": base, "head": head, "user": {"login": "opener"}}
    hub.commits = [{"sha": head["sha"], "author": {"login": "writer"}, "committer": None}]
    event = {"pull_request": hub.pull_request}
    (temp / "event.json").write_text(json.dumps(event))
    return {
        "CI": "true",
        "RUNNER_TEMP": str(temp),
        "GITHUB_ACTIONS": "true",
        "GITHUB_API_URL": hub.url,
        "GITHUB_SERVER_URL": hub.url,
        "GITHUB_REPOSITORY": "team/shop",
        "GITHUB_EVENT_NAME": "pull_request",
        "GITHUB_EVENT_PATH": str(temp / "event.json"),
        "GITHUB_STEP_SUMMARY": str(temp / "summary.md"),
        "GITHUB_JOB": "gate",
        "GITHUB_REF_NAME": "main",
        "GITHUB_RUN_ID": "42",
        "GITHUB_SHA": "a" * 40,
    }
