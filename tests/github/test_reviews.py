"""Whose review accepts a pull request."""

import json

import pytest

from loopctl.github.__main__ import main
from loopctl.github.check import _HOW_TO_ACCEPT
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
        ("LGTM. loopctl accept", True),
        ("LGTM loopctl accept", True),
        ("Fine by me, loopctl accept", True),
        ("Looks good to me - **loopctl accept**!", True),
        ("loopctl accept: the test is obsolete", True),
        ("loopctl accept: we don't need it when offline", True),
        ("```sh\r\nmake test\r\n```\r\nloopctl accept\r\n", True),
        ("> Is it obsolete?\n\nloopctl accept", True),
        ("No loopctl accept from me", False),
        ("I'll say loopctl accept once the test is back", False),
        ("Do we need `loopctl accept` here?", False),
        ("loopctl accept?", False),
        ("loopctl accept: not yet", False),
        ("loopctl accept: only if the test comes back", False),
        ("Once it is fine, loopctl accept", False),
        ("Not fine by me, loopctl accept", False),
        ("Good, someone else should type: loopctl accept", False),
        ('The bot said "Fine. loopctl accept. Done."', False),
        ("~~loopctl accept~~", False),
        ("- [ ] loopctl accept", False),
        ("Type this:\n\n    loopctl accept", False),
        ("```\nloopctl accept\n```", False),
        ("~~~text\nloopctl accept", False),
        ("````\n```\nloopctl accept\n```\n````", False),
        (_HOW_TO_ACCEPT, False),
        (f"```\n{_HOW_TO_ACCEPT}\n```", False),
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


@pytest.mark.parametrize(("day", "stands"), [(1, True), (3, False)])
@pytest.mark.parametrize(
    "event", ["head_ref_force_pushed", "base_ref_changed", "automatic_base_change_succeeded"]
)
def test_a_force_push_or_a_new_base_ends_a_review_of_the_head(hub, read, event, day, stands):
    hub.review()
    hub.events.append({"event": event, "created_at": f"2026-01-0{day}T00:00:00Z"})
    hub.events.append({"event": "labeled", "created_at": "2026-01-04T00:00:00Z"})
    assert read()[0] == ["maintainer"] * stands


@pytest.mark.parametrize(("day", "stands"), [(1, True), (2, False), (3, False)])
def test_a_later_commit_ends_a_review_that_github_moved_to_it(hub, read, day, stands):
    hub.review()
    hub.commits[0]["commit"] = {"committer": {"date": f"2026-01-0{day}T00:00:00Z"}}
    by, refusals = read()
    assert (by, "older than commit" in refusals) == (["maintainer"] * stands, not stands)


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


def test_an_outage_is_sat_out_and_is_not_blamed_on_permissions(hub, read):
    hub.review()
    hub.faults["GET", 1] = [(502, "Bad gateway")]
    assert read() == (["maintainer"], "")
    hub.faults["GET", 1] = (502, "Bad gateway")
    assert read()[1].endswith("Bad gateway`. The fault is not this job's. Run it again.")


def test_a_stranger_whose_access_cannot_be_read_does_not_cancel_a_maintainer(hub, read):
    hub.review("stranger")
    hub.review()
    hub.access["stranger"] = None
    by, refusals = read()
    assert by == ["maintainer"] and "their access could not be read" in refusals
