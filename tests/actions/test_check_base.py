"""`check --base REF`."""

import json
import os
from pathlib import Path
from unittest import mock

import pytest

from loopctl import hosts
from loopctl.actions import check_base
from loopctl.core.errors import UsageError, VersionError
from loopctl.gate.job import Options
from loopctl.hosts import install
from loopctl.report.formats import Format, render
from loopctl.workspace.repo import around
from tests.driver import BUG_A, GOOD, POLICY, WITH_PATHS

TYPO = POLICY + "timout = 60\n"
GUTTED = '[checks.tests]\nrun = "true"\n'
LINT = '[checks.lint]\nrun = "false"\n'
FUTURE = 'requires = ">=99"\n' + TYPO

TEST = {"test_app.py": "def test_one():\n    assert app.one() == 1\n"}


def branch(box, files, policy=POLICY):
    box.commit_quickly({"loopctl.toml": policy} | GOOD | TEST)
    box.git("switch", "-qc", "feature")
    box.commit(files)


def check(box, *args, **options):
    return box.loopctl("check", "--base", "main", "--format", "json", *args, **options)


def test_a_branch_cannot_weaken_its_own_gate_and_nothing_is_left_behind(box):
    branch(
        box,
        BUG_A | {"loopctl.toml": '[checks.tests]\nrun = "true"'},
        POLICY + 'fix = "echo ok > app.src"',
    )
    run = check(box)
    assert (run.code, run.json["verdict"]) == (1, "failed")
    assert [failure["path"] for failure in run.json["failures"]] == ["app.src"]
    assert [flag["path"] for flag in run.json["flags"]] == ["loopctl.toml"]
    assert not (box.repo / ".git/loopctl").exists()


@pytest.mark.parametrize("edited", ["config/gate.toml", "loopctl.toml"])
def test_a_linked_policy_judges_whether_the_branch_edits_or_replaces_it(box, edited):
    (box.repo / "loopctl.toml").symlink_to("config/gate.toml")
    box.commit({"config/gate.toml": POLICY} | GOOD)
    box.git("switch", "-qc", "feature")
    box.write({edited: None})
    box.commit(BUG_A | {edited: GUTTED})
    run = check(box)
    assert (run.code, [flag["path"] for flag in run.json["flags"]]) == (1, ["loopctl.toml"])


def test_a_linked_policy_with_a_typo_gives_way_to_its_last_sound_version(box):
    (box.repo / "loopctl.toml").symlink_to("config/gate.toml")
    (box.repo / "config").symlink_to("site")
    for policy in (GUTTED, POLICY, TYPO):
        box.commit({"site/gate.toml": policy} | GOOD)
    box.git("switch", "-qc", "feature")
    box.commit(BUG_A)
    assert [failure["path"] for failure in check(box).json["failures"]] == ["app.src"]


@pytest.mark.parametrize("target", ["/elsewhere.toml", "absent.toml"])
def test_a_branch_that_makes_the_policy_a_link_to_nothing_fails(box, target):
    branch(box, {"loopctl.toml": None})
    (box.repo / "loopctl.toml").symlink_to(target)
    run = check(box)
    assert run.code == 1 and "is a link to no file" in run.json["failures"][0]["message"]


def test_flags_warn_unless_strict_and_cover_uncommitted_files(box):
    branch(box, {".claude/settings.json": '{"disableAllHooks": true}'})
    box.write({"test_app.py": None})
    lenient = check(box)
    assert (lenient.code, len(lenient.json["flags"]), judge(box).verdict) == (0, 2, "failed")


def test_the_page_of_an_empty_change_leaves_nothing_behind(box):
    branch(box, {})
    assert "No file differs" in box.loopctl("check", "--base", "main", "--format", "html").out
    assert not (box.repo / ".git/loopctl").exists()


def test_the_diff_runs_from_the_merge_base_and_the_policy_comes_from_the_tip(box):
    branch(box, {"README.md": "New."})
    box.git("switch", "-q", "main")
    box.commit(
        {
            "test_later.py": TEST["test_app.py"],
            "loopctl.toml": WITH_PATHS + '[checks.more]\nrun = "true"',
        }
    )
    box.git("switch", "-q", "feature")
    report = judge(box)
    assert (report.verdict, len(report.results)) == ("passed", 2)
    assert not (box.home / "runs").exists()


def test_the_checks_see_no_model_key(box):
    branch(box, {"a": ""}, "[checks.tests]\nrun = 'test -z \"$ANTHROPIC_API_KEY$TOKEN\"'")
    assert check(box, env={"TOKEN": "x", "LOOPCTL_HIDE_ENV": "TOKEN"}).code == 0


def test_a_base_that_cannot_serve_gets_a_remedy(box):
    box.commit(GOOD)
    for ref, remedy in [("nope", "git fetch"), ("--all", "git fetch"), ("main", "`loopctl init`")]:
        with pytest.raises(UsageError, match=remedy):
            judge(box, ref)


def test_a_shallow_clone_gets_a_remedy(box):
    branch(box, BUG_A)
    box.git(
        "clone",
        "-q",
        "--depth=1",
        "--no-single-branch",
        f"file://{box.repo}",
        str(box.home / "shallow"),
    )
    with pytest.raises(UsageError, match="fetch-depth: 0"):
        judge(box, "origin/main", place=box.home / "shallow")


def judged(box, *policies, files=GOOD, accepted=False, review=False):
    """The base commits each policy in turn, and the branch the last of them."""
    for number, policy in enumerate(policies[:-1]):
        box.write({"loopctl.toml": ""})  # so that None has something to delete
        box.commit({"loopctl.toml": policy, "app.src": str(number)})
    box.git("switch", "-qc", "feature")
    box.commit({"loopctl.toml": policies[-1]} | files)
    return judge(box, accepted=accepted, review=review)


def judge(box, ref="main", *, accepted=False, review=False, place=None):
    with mock.patch.dict(os.environ, box.env, clear=True):
        repo, options = next(around(str(place or box.repo))), Options(review=review)
        return check_base.check(
            repo, ref, options, hosts.committed_wiring, strict=True, accepted=accepted, diff=False
        )


def outcomes(report):
    return {result.check: result.status for result in report.results}


@pytest.mark.parametrize("accepted", [False, True])
def test_a_policy_that_does_not_parse_fails_and_the_checks_still_run(box, accepted):
    report = judged(box, POLICY, TYPO, accepted=accepted)
    assert outcomes(report) == {"loopctl.toml": "failed", "tests": "passed"}
    assert 'Did you mean "timeout"?' in report.failures[0].message


@pytest.mark.parametrize(("base", "own"), [(TYPO, TYPO), (TYPO, GUTTED), (None, GUTTED)])
def test_the_last_policy_that_parses_stands_in_for_the_bases(box, base, own):
    report = judged(box, GUTTED, POLICY, TYPO + "#", base, own, files=BUG_A)
    assert outcomes(report) == {"tests": "failed"}
    assert len(report.flags) == (own == GUTTED)
    assert box.git("rev-parse", "main~2")[:12] in report.notes[0]


def test_a_repair_passes(box):
    report = judged(box, POLICY, TYPO, POLICY + "timeout = 60\n")
    assert report.verdict == "passed"
    assert report.policy_changes == ("In `[checks.tests]`, `timeout` was `300` and is now `60`.",)


@pytest.mark.parametrize(("base", "why"), [(None, "has no loopctl.toml"), (TYPO, '"timout"')])
def test_the_first_policy_judges_its_own_branch(box, base, why):
    report = judged(box, base, POLICY)
    assert (report.verdict, outcomes(report)) == ("passed", {"tests": "passed"})
    assert why in report.notes[0]


def test_a_shallow_clone_cannot_show_that_there_never_was_a_policy(box):
    judged(box, POLICY, TYPO, GUTTED)
    box.write({".git/shallow": box.git("rev-parse", "main") + "\n"})
    with pytest.raises(UsageError, match="fetch-depth: 0"):
        judge(box)


@pytest.mark.parametrize("policies", [(POLICY, FUTURE, POLICY), (POLICY, FUTURE)])
def test_an_unmet_requires_is_no_typo(box, policies):
    with pytest.raises(VersionError):
        judged(box, *policies)


def test_an_added_check_runs_and_is_no_flag(box):
    report = judged(box, POLICY, POLICY + LINT)
    assert (outcomes(report), report.flags) == ({"tests": "passed", "lint": "failed"}, ())
    assert report.policy_changes == ("`[checks.lint]` is new, and runs `false`.",)


@pytest.mark.parametrize("own", ["# A comment.\n" + POLICY, POLICY.replace(".tests]", ".unit]")])
def test_a_comment_or_a_new_name_is_no_flag_and_no_second_run(box, own):
    report = judged(box, POLICY, own)
    assert (report.verdict, outcomes(report)) == ("passed", {"tests": "passed"})


def test_deleting_the_policy_is_a_flag(box):
    [flag] = judged(box, POLICY, None).flags
    assert "`loopctl.toml` is deleted" in flag.message


def test_a_new_review_table_can_loosen_a_review_that_ran_without_one(box):
    report = judged(box, POLICY, POLICY + '[review]\nignore = ["*"]', files=BUG_A, review=True)
    assert [flag.kind for flag in report.flags] == ["policy"]
    assert report.notes[-1] == "The review did not run: it waits for the checks to pass."


def test_an_accepted_policy_judges_with_the_checks_that_the_base_has_added_since(box):
    assert judged(box, POLICY, GUTTED, files=BUG_A, accepted=True).verdict == "passed"
    box.git("switch", "-q", "main")
    box.commit({"loopctl.toml": POLICY + LINT})
    box.git("switch", "-q", "feature")
    assert outcomes(judge(box, accepted=True)) == {"tests": "passed", "lint": "failed"}


def test_the_report_names_the_commit_and_all_that_did_not_run(box):
    policy = WITH_PATHS + '[review]\n[rules.safe]\nforbid = ["Bash(rm *)"]\n'
    report = judged(box, policy, policy, files={"notes.md": ""})
    assert report.commit == box.git("rev-parse", "HEAD")
    for format in (Format.text, Format.markdown):
        shown = render(report, format)
        assert "passed (1 check skipped, 1 rule skipped)" in shown
        assert shown.count("passed") == 1
        assert "The review did not run" in shown
    assert [result.how for result in report.results] == ["skipped", "skipped"]
    box.write({"notes.md": "Not committed."})
    assert judge(box).commit == ""


SETTINGS = ".claude/settings.json"
TODAYS = install.shipped(hosts.DEFAULT, "project")
FIRST = json.loads((Path(__file__).parents[1] / "contract/0.1.0/hooks.json").read_text())
HASTY = {"hooks": [{"type": "command", "command": "loopctl-hook", "timeout": 1}]}


def with_stop(*groups):
    return {"hooks": TODAYS["hooks"] | {"Stop": groups}}


@pytest.mark.parametrize(
    ("old", "new", "flagged"),
    [
        (None, TODAYS, False),
        (with_stop(), TODAYS, False),
        (FIRST, TODAYS, False),
        (None, TODAYS | {"disableAllHooks": True}, True),
        (FIRST, with_stop(), True),
        (TODAYS, with_stop(), True),
        (TODAYS, with_stop(HASTY), True),
    ],
)
def test_adopting_or_upgrading_the_hooks_is_no_flag_but_weakening_them_is(old, new, flagged):
    trees = ({SETTINGS: json.dumps(each).encode()} if each else {} for each in (old, new))
    before, after = hosts.committed_wiring(*(tree.get for tree in trees))
    assert (before != after) == flagged


def test_the_hooks_are_compared_with_those_at_the_merge_base(box):
    box.write({SETTINGS: json.dumps(TODAYS)})
    branch(box, {SETTINGS: json.dumps(with_stop())})
    assert [flag.kind for flag in judge(box).flags] == ["hooks"]


@pytest.mark.parametrize("accepted", [False, True])
def test_untracked_files_are_ignored_as_the_policy_that_judges_says(box, accepted):
    branch(box, {"loopctl.toml": WITH_PATHS + '[loop]\nignore = ["made.src"]\n'}, WITH_PATHS)
    box.write({"made.src": ""})
    is_just_the_commit = judge(box, accepted=accepted).commit == box.git("rev-parse", "HEAD")
    assert is_just_the_commit == accepted
