"""Whose review accepts a pull request."""

import json

import pytest

from loopctl.github.__main__ import main
from loopctl.github.reviews import says_accept
from tests.github.hub import TOKEN


@pytest.fixture
def read(job_env, tmp_path, monkeypatch):
    def run():
        output = tmp_path / "output"
        output.write_text("")
        own = {"LOOPCTL_INPUT_TOKEN": TOKEN, "GITHUB_OUTPUT": str(output), "no_proxy": "*"}
        for name, value in (job_env | own).items():
            monkeypatch.setenv(name, value)
        assert main("reviews") == 0
        [line] = output.read_text().splitlines()
        found = json.loads(line.removeprefix("acceptance="))
        return found["by"], " ".join(found["refusals"])

    return run


@pytest.mark.parametrize(
    ("text", "accepts"),
    [
        ("loopctl accept", True),
        ("Not needed any more.\r\n`Loopctl accept`", True),
        ("The test is obsolete, so loopctl accept.", True),
        ("Looks good.", False),
        ("loopctl accepted this before", False),
        ("I won't `loopctl accept` this yet", False),
        ("> a review that says `loopctl accept`.\n\nLooks good.", False),
        ("<!--\nloopctl accept\n-->", False),
    ],
)
def test_the_words_must_be_the_reviewers_own(text, accepts):
    assert says_accept(text) == accepts


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"state": "COMMENTED"}, "not an approval"),
        ({"state": "DISMISSED"}, "dismissed"),
        ({"commit_id": "d" * 40}, "an earlier commit"),
        ({"user": {"login": "helper[bot]", "type": "Bot"}}, "not a person's"),
        ({"login": "Opener"}, "opened the pull request"),
        ({"login": "reader"}, "no write access"),
        ({"user": None}, ""),
        ({"body": None}, ""),
    ],
)
def test_a_review_that_falls_short_is_told_why(hub, read, fields, why):
    hub.access["reader"] = "read"
    hub.review(**fields)
    by, refusals = read()
    assert (by, bool(refusals)) == ([], bool(why))
    assert why in refusals


@pytest.mark.parametrize(
    "commit",
    [
        {"author": {"login": "Maintainer"}},
        {"author": {}, "committer": {"login": "maintainer"}},
        {"commit": {"author": {"name": "maintainer", "email": "unlinked@example.com"}}},
        {"commit": {"message": "x\n\nCo-authored-by: M <1+maintainer@users.noreply.github.com>"}},
    ],
)
def test_whoever_had_a_hand_in_a_commit_cannot_accept(hub, read, commit):
    hub.commits += [{"sha": "d" * 40}] * 150 + [{"sha": "e" * 40} | commit]
    hub.review()
    assert read()[0] == []


@pytest.mark.parametrize(
    ("later", "stands"),
    [
        ({"state": "CHANGES_REQUESTED", "body": ""}, False),
        ({"state": "COMMENTED", "body": "Wait."}, False),
        ({"state": "DISMISSED"}, False),
        ({"body": "Fine."}, False),
        ({"state": "COMMENTED", "body": ""}, True),
        ({"state": "PENDING", "body": "A draft.", "submitted_at": None}, True),
        ({"login": "other", "body": "Fine."}, True),
    ],
)
def test_only_a_persons_latest_review_counts_on_whatever_page(hub, read, later, stands):
    hub.review()
    for _ in range(120):
        hub.review("other", state="COMMENTED", body="Hm.")
    hub.review(**later)
    assert read()[0] == ["maintainer"] * stands


@pytest.mark.parametrize(("day", "by"), [(1, ["maintainer"]), (3, [])])
def test_a_force_push_ends_a_review_even_if_github_moves_it_to_the_new_head(hub, read, day, by):
    hub.review()
    hub.events.append({"event": "head_ref_force_pushed", "created_at": f"2026-01-0{day}T00:00:00Z"})
    assert read()[0] == by


def test_nobody_accepts_commits_that_github_does_not_list(hub, read):
    hub.review()
    hub.commits += [{"sha": "d" * 40}] * 300
    assert "only 250 commits" in read()[1]
    hub.commits = [{"sha": "d" * 40}]
    assert "rewritten" in read()[1]


def test_reviews_that_cannot_be_read_accept_nothing(hub, read):
    hub.review()
    hub.faults["GET", 1] = (403, "Resource not accessible\nacceptance=x")
    by, refusals = read()
    assert by == []
    assert "`pull-requests: read`" in refusals
