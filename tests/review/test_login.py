"""The `claude` reviewer signs in as the person's session does. Real client; dummy keys."""

import json
import os

import pytest

from loopctl.core.policy import Reviewer
from loopctl.review import backends
from loopctl.review.backends.protocol import Completion
from loopctl.review.inquiry import Outage


def remember(desk, **answers):
    (desk.box.home / ".claude.json").write_text(json.dumps(answers))


def lack(desk):
    return backends.lacks(Reviewer(), os.environ, desk.repo.root)


@pytest.fixture
def helper(desk):
    """The project's only key comes from a script in it. Gives the file that shows that it ran."""
    settings = json.dumps({"apiKeyHelper": "sh tools/key.sh"})
    desk.discount()
    desk.box.write({".claude/settings.local.json": f"\ufeff{settings}"})
    desk.box.write({"tools/key.sh": "touch ran; echo dummy"})
    del os.environ["ANTHROPIC_API_KEY"]
    return desk.box.repo / "ran"


def test_in_a_session_the_projects_key_helper_signs_the_reviewer_in(desk, helper):
    os.environ.update(CLAUDECODE="1", CLAUDE_PROJECT_DIR=desk.repo.root)

    assert desk.review(backend="claude").trouble == "" and helper.exists()


def test_outside_a_session_only_a_trusted_checkout_supplies_a_helper(desk, helper):
    assert "not logged in" in desk.review(backend="claude").trouble and not helper.exists()

    remember(desk, projects={desk.repo.root: {"hasTrustDialogAccepted": True}})
    assert lack(desk) is None


def test_a_key_that_the_person_declined_is_never_used_and_another_is(desk):
    desk.discount()
    key = "dummy-key-of-more-than-twenty-characters"
    remember(desk, customApiKeyResponses={"approved": ["dummy"], "rejected": [key[-20:]]})
    assert lack(desk) is None

    os.environ["ANTHROPIC_API_KEY"] = key
    found = lack(desk)
    assert found.certain and "cannot sign in, since you told Claude Code not to" in found.text

    settings = {"env": {"ANTHROPIC_API_KEY": os.environ.pop("ANTHROPIC_API_KEY")}}
    (desk.box.home / ".claude/settings.json").write_text(json.dumps(settings))
    assert "not logged in" in desk.review(backend="claude").trouble
    assert desk.model.reviewer.requests == []


@pytest.mark.parametrize("backend", ["claude", "api"])
def test_under_copilot_the_remedy_is_no_key_that_it_would_withhold(monkeypatch, backend):
    monkeypatch.setenv("COPILOT_CLI", "1")

    trouble = str(Outage(Completion("", "signed out"), Reviewer(backend)))
    assert trouble.startswith("The reviewer is not logged in. Copilot keeps ANTHROPIC_API_KEY")
