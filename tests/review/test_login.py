"""The `claude` reviewer signs in as the person's session does. Real client; dummy keys."""

import json
import os

import pytest

from loopctl.core.policy import Reviewer
from loopctl.review import backends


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


@pytest.mark.parametrize("trust", ["in a session", "recorded"])
def test_the_projects_key_helper_signs_the_reviewer_in(desk, helper, trust):
    if trust == "recorded":
        remember(desk, projects={desk.repo.root: {"hasTrustDialogAccepted": True}})
    else:
        os.environ.update(CLAUDECODE="1", CLAUDE_PROJECT_DIR=desk.repo.root)

    assert desk.review(backend="claude").trouble == "" and helper.exists()
    assert lack(desk) is None


def test_a_checkout_that_nobody_trusted_runs_no_helper(desk, helper):
    assert "not logged in" in desk.review(backend="claude").trouble
    assert lack(desk).certain and not helper.exists()


@pytest.mark.parametrize("place", ["environment", "settings"])
def test_a_key_that_the_person_declined_is_never_used(desk, place):
    desk.discount()
    key = os.environ["ANTHROPIC_API_KEY"] = "dummy-key-of-more-than-twenty-characters"
    remember(desk, customApiKeyResponses={"approved": [], "rejected": [key[-20:]]})
    assert "you told Claude Code not to use" in lack(desk).text
    if place == "settings":
        settings = {"env": {"ANTHROPIC_API_KEY": os.environ.pop("ANTHROPIC_API_KEY")}}
        (desk.box.home / ".claude/settings.json").write_text(json.dumps(settings))

    assert "not logged in" in desk.review(backend="claude").trouble
    assert desk.model.reviewer.requests == []


def test_another_key_that_they_declined_changes_nothing(desk):
    desk.discount()
    remember(desk, customApiKeyResponses={"approved": ["dummy"], "rejected": ["another"]})

    assert desk.review(backend="claude").trouble == ""


@pytest.mark.parametrize("backend", ["claude", "api"])
def test_under_copilot_the_remedy_is_no_key_that_it_would_withhold(desk, backend):
    desk.discount()
    del os.environ["ANTHROPIC_API_KEY"]
    os.environ["COPILOT_CLI"] = "1"

    trouble = desk.review(backend=backend).trouble
    assert trouble.startswith("The reviewer is not logged in. Copilot keeps ANTHROPIC_API_KEY")
