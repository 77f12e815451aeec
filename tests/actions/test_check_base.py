"""`check --base REF`."""

import pytest

from tests.driver import BUG_A, GOOD, POLICY, WITH_PATHS

TEST = {"test_app.py": "def test_one():\n    assert app.one() == 1\n"}


def branch(box, files, policy=POLICY):
    box.commit({"loopctl.toml": policy} | GOOD | TEST)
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


def test_flags_warn_unless_strict_and_cover_uncommitted_files(box):
    branch(box, {".claude/settings.json": '{"disableAllHooks": true}'})
    box.write({"test_app.py": None})
    lenient, strict = check(box), check(box, "--strict")
    assert (lenient.code, strict.code, len(lenient.json["flags"])) == (0, 1, 2)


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
    run = check(box, "--strict")
    assert (run.code, run.json["flags"], len(run.json["checks"])) == (0, [], 2)
    assert not (box.home / "runs").exists()


def test_the_checks_see_no_model_key(box):
    branch(box, {"a": ""}, "[checks.tests]\nrun = 'test -z \"$ANTHROPIC_API_KEY$TOKEN\"'")
    assert check(box, env={"TOKEN": "x", "LOOPCTL_HIDE_ENV": "TOKEN"}).code == 0


@pytest.mark.parametrize(
    ("ref", "remedy"),
    [
        ("nope", "git fetch origin"),
        ("--all", "git fetch origin"),
        ("main", "Merge the policy there first"),
    ],
)
def test_a_base_that_cannot_serve_gets_a_remedy(box, ref, remedy):
    box.commit(GOOD)
    run = box.loopctl("check", f"--base={ref}")
    assert run.code == 2 and remedy in run.err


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
    run = box.loopctl("check", "--base", "origin/main", cwd=box.home / "shallow")
    assert run.code == 2 and "fetch-depth: 0" in run.err
