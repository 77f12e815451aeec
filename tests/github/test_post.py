"""The Action's second half, which talks to GitHub."""

from contextlib import closing

import pytest

from loopctl.github.__main__ import main
from tests.github.hub import BOT, TOKEN, Hub


@pytest.fixture
def post(job_env, tmp_path, monkeypatch, capsys):
    def run(verdict="failed", env=None, **inputs):
        (tmp_path / "report.md").write_text(f"It {verdict}.\n")
        inputs = {"verdict": verdict, "reports": tmp_path, "token": TOKEN, "author": BOT} | inputs
        variables = {f"LOOPCTL_INPUT_{name.upper()}": value for name, value in inputs.items()}
        with monkeypatch.context() as patch:
            for name, value in (job_env | variables | {"no_proxy": "*"} | (env or {})).items():
                patch.setenv(name, str(value))
            return main("post"), capsys.readouterr().out

    return run


def test_only_our_own_comment_is_updated_wherever_it_is_in_the_pages(hub, post):
    post("failed")
    ours = hub.comments.pop()
    others = [
        hub.comment(ours["body"], "stranger"),
        hub.comment(ours["body"], "other-app[bot]"),
        hub.comment(ours["body"], None),
        hub.comment(f"Another workflow quotes it: {ours['body']}"),
        *(hub.comment("Looks good.", "reviewer") for _ in range(220)),
    ]
    before = [comment["body"] for comment in others]
    hub.comments.append(ours)

    assert post("passed") == (0, "")
    assert [comment["body"] for comment in hub.comments[:-1]] == before
    assert "It passed." in ours["body"]
    assert hub.requests[-4:] == [("GET", 1), ("GET", 2), ("GET", 3), ("PATCH", 1)]


def test_each_name_has_a_comment_of_its_own(hub, post):
    for name in ("py 3.1", "py 3.12 --> <b>", "py 3.1"):
        post(name=name)
    assert len(hub.comments) == 2
    assert hub.comments[1]["body"].count(">") == 1


def test_the_comment_can_be_switched_off(hub, post):
    assert post(comment="false") == (0, "")
    assert hub.requests == []


@pytest.mark.parametrize(
    ("request_", "fault"),
    [
        (("POST", 1), (403, '{"message": "Resource not accessible by integration"}')),
        (("GET", 2), (502, "Bad gateway\n::error::from a proxy")),
        (("GET", 1), (200, "<html>Sign in</html>")),
    ],
)
def test_a_comment_that_cannot_be_posted_only_warns(hub, post, request_, fault):
    for _ in range(101):
        hub.comment("Looks good.", "reviewer")
    hub.faults[request_] = fault
    code, log = post()
    assert (code, len(log.splitlines()), len(hub.comments)) == (0, 1, 101)
    assert log.startswith("::warning title=loopctl::The comment was not posted.")
    assert TOKEN not in log


def test_a_server_that_is_down_only_warns(hub, post):
    hub.close()
    code, log = post()
    assert code == 0
    assert "could not be reached" in log


def test_the_token_is_not_sent_to_a_next_page_on_another_host(hub, post):
    for _ in range(101):
        hub.comment("Looks good.", "reviewer")
    with closing(Hub()) as elsewhere:
        hub.links = elsewhere.url
        assert post()[0] == 0 and ("GET", 2) in hub.requests
        assert elsewhere.requests == []


def test_a_token_with_another_login_is_told_which_author_to_set(hub, post):
    hub.login = "our-app[bot]"
    assert "Set the input `author` to our-app[bot]" in post()[1]
    assert post(author="our-app[bot]") == (0, "")
    assert len(hub.comments) == 1


def test_the_watcher_opens_one_issue_updates_it_and_closes_it_on_green(hub, post):
    post("passed", mode="watch")
    assert hub.issues == []
    post("failed", mode="watch")
    [ours] = hub.issues
    others = [
        hub.issue(ours["body"], "stranger"),
        hub.issue(ours["body"], pull_request={"url": "x"}),
        *(hub.issue(None, "user") for _ in range(120)),
    ]

    post("unverified", mode="watch")
    assert (len(hub.issues), ours["state"]) == (123, "open")
    post("passed", mode="watch", env={"GITHUB_REF_NAME": "topic"})
    assert ours["state"] == "open"
    post("passed", mode="watch")
    assert ours["state"] == "closed"
    assert "It unverified." in ours["body"]
    assert all(other["state"] == "open" and "unverified" not in str(other) for other in others)


def test_a_watcher_that_cannot_reach_a_person_fails(hub, post):
    hub.faults["POST", 1] = (410, '{"message": "Issues are disabled for this repo"}')
    code, log = post(mode="watch")
    assert code == 3
    assert log.startswith("::error ")
    assert "Issues are disabled" in log


LIMIT = '{"message": "API rate limit exceeded for installation"}'
SPENT = {"X-RateLimit-Remaining": "0"}


@pytest.mark.parametrize("method", ["GET", "POST"])
@pytest.mark.parametrize(
    ("fault", "slept"),
    [
        ((502, "Bad gateway"), [1, 3]),
        ((503, "", {"Retry-After": "2"}), [2, 3]),
        ((429, "", {"Retry-After": "20"}), [20, 20]),
        ((403, LIMIT, SPENT | {"X-RateLimit-Reset": "1030"}), [31, 31]),
        ((403, '{"message": "You have exceeded a secondary rate limit."}'), [60, 60]),
    ],
)
def test_a_passing_fault_is_retried_after_the_wait_asked_for(
    hub, post, waits, method, fault, slept
):
    hub.faults[method, 1] = [fault, fault]
    assert (post(), len(hub.comments), waits) == ((0, ""), 1, slept)


def test_a_post_that_went_through_behind_a_502_is_not_made_twice(hub, post):
    hub.acts_despite_faults = True
    for verdict, mode in (("failed", "gate"), ("failed", "watch"), ("passed", "watch")):
        hub.faults["POST", 1] = [(502, "Bad gateway")]
        assert post(verdict, mode=mode) == (0, "")
    assert ([comment["on"] for comment in hub.comments], len(hub.issues)) == ([7, 1], 1)


@pytest.mark.parametrize("mode", ["gate", "watch"])
@pytest.mark.parametrize(
    ("fault", "tries", "remedy"),
    [
        ((502, "Bad gateway"), 4, "Run it again."),
        ((403, LIMIT, SPENT | {"X-RateLimit-Reset": "2800"}), 1, "again in 31 min."),
        ((401, "Bad credentials"), 1, "`token` is wrong"),
        ((403, "Not accessible", {"X-RateLimit-Reset": "1030"}), 1, "The job needs"),
    ],
)
def test_a_lasting_fault_is_blamed_on_its_own_cause(hub, post, mode, fault, tries, remedy):
    hub.faults["GET", 1] = fault
    log = post(mode=mode)[1]
    assert (len(hub.requests), remedy in log) == (tries, True)
    assert ("The job needs" in log) == (remedy == "The job needs")
