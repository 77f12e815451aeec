"""The Action's own steps, on a real repository."""

import json
import os
import random
import re
import shlex
import shutil
import string
import sys
from functools import partial
from pathlib import Path

import pytest

from loopctl.core.errors import UsageError
from loopctl.github import check
from loopctl.github.job import Trigger
from tests.github.hub import TOKEN
from tests.github.steps import ACTION, ROOT, in_a_shell, in_this_process, run_action

POLICY = '[checks.tests]\nrun = "sh check.sh"\npaths = ["*.sh"]\n'
RED = "echo 'cart.py:3: the total is wrong'; echo '::add-mask::x ##[error]y @team'; exit 1"


@pytest.fixture
def action(box, job_env):
    """Runs the Action on a branch that has just left `origin/main`."""
    box.commit_quickly(
        {"loopctl.toml": POLICY, "check.sh": "true", "test_a.py": "def test_a(): assert f()"}
    )
    box.git("update-ref", "refs/remotes/origin/main", "HEAD")
    box.git("switch", "-qc", "topic")

    def run(env=None, start=in_this_process, **inputs):
        return run_action(box, job_env | (env or {}), inputs, start)

    return run


def test_a_branch_that_weakens_its_policy_fails_then_one_comment_follows_the_fix(
    box, hub, action, job_env
):
    box.commit({"check.sh": RED, "loopctl.toml": '[checks.tests]\nrun = "true"\n'})
    red = action()
    assert (red.code, red.outputs["verdict"]) == (1, "failed")
    assert "\n::error " in red.log
    assert "\n::add-mask" not in red.log
    assert "##[" not in red.log
    assert "the total is wrong" in Path(job_env["GITHUB_STEP_SUMMARY"]).read_text()
    assert "<failure" in Path(red.outputs["reports"], "junit.xml").read_text()
    assert "check.sh" in Path(red.outputs["reports"], "report.html").read_text()
    [log] = Path(red.outputs["reports"]).glob("*.log")
    assert "the total is wrong" in log.read_text()
    [comment] = hub.comments
    assert "the total is wrong" in comment["body"]

    box.commit({"check.sh": "exit 0", "loopctl.toml": POLICY})
    assert action().code == 0
    assert hub.comments == [comment]
    assert "loopctl: passed" in comment["body"]


def test_the_checks_get_the_jobs_path_and_libraries_and_no_secret(box, hub, action):
    venv = box.home / "a venv"
    python = f'echo "$LD_LIBRARY_PATH" > ~/ours\nexec {shlex.quote(sys.executable)} "$@"'
    box.write({venv / "bin/python": f"#!/bin/sh\n{python}"})
    shutil.copy(ROOT / "loopctl/github/launch.sh", venv / "launch")
    for program in ("bin/python", "launch"):
        (venv / program).chmod(0o755)

    def start(box, line, cwd, env):
        run = in_a_shell if line.endswith(" check") else in_this_process
        return run(box, line, cwd=cwd, env=env | {"LOOPCTL_PYTHON": str(venv / "launch")})

    box.commit({"check.sh": "env > ~/seen", "loopctl/__init__.py": "raise SystemExit(9)"})
    hub.faults["POST", 1] = (403, "as from a fork")
    secrets = {"GH_TOKEN": TOKEN, "ANTHROPIC_API_KEY": "secret-key", "DEPLOY": "secret-own"}
    jobs = {"LOOPCTL_HIDE_ENV": "DEPLOY", "PYTHONPATH": ".", "LD_LIBRARY_PATH": "/the job's"}
    done = action(secrets | jobs, start)
    assert (done.code, done.outputs["verdict"]) == (0, "passed")
    assert "::warning title=loopctl::The comment was not posted." in done.log
    assert (box.home / "ours").read_text() == f"{venv}/libraries:/the job's\n"
    env = (box.home / "seen").read_text()
    assert {f"PATH={box.env['PATH']}", "LD_LIBRARY_PATH=/the job's"} <= set(env.splitlines())
    assert [word for word in (TOKEN, "secret-", "GITHUB_OUTPUT=") if word in env] == []


def test_no_credential_reaches_the_log_the_summary_a_comment_or_a_report(box, hub, action, job_env):
    token = "ghp_" + "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=36))
    (box.home / "said").write_text(f"a.py:1:1: error: denied for {token}\n")
    looser = f'{POLICY}env = {{ GH = "{token}" }}\n'
    box.commit({"check.sh": "cat ~/said; echo $DB_PASSWORD; exit 1", "loopctl.toml": looser})
    done = action({"DB_PASSWORD": "correct-horse-9"})
    files = [Path(job_env["GITHUB_STEP_SUMMARY"]), *Path(done.outputs["reports"]).iterdir()]
    assert len(files) == 6
    for text in (done.log, hub.comments[0]["body"], *map(Path.read_text, files)):
        assert "denied for [masked]" in text and token[4:20] not in text and "horse" not in text


def event(job_env, name, payload):
    Path(job_env["GITHUB_EVENT_PATH"]).write_text(json.dumps(payload))
    return {"GITHUB_EVENT_NAME": name}


def test_a_review_accepts_a_deleted_test_and_a_looser_policy_and_no_variable_does(box, hub, action):
    looser = '[checks.unit]\nrun = "true"\n'
    box.commit({"test_a.py": None, "check.sh": None, "loopctl.toml": looser})
    hub.review("writer")
    held = action({"LOOPCTL_INPUT_ACCEPTANCE": '{"by": ["me"]}'}, strict="true")
    assert held.code == 1
    assert "::error file=test_a.py" in held.log
    [comment] = hub.comments
    assert "The review by `writer` does not accept: they wrote commit" in comment["body"]
    assert "a review that says `loopctl accept` on a line of its own" in comment["body"]
    assert "Restore" not in comment["body"] + held.log

    hub.review()
    done = action({"GITHUB_EVENT_NAME": "pull_request_review"}, strict="true")
    assert done.code == 0
    assert "::warning file=test_a.py" in done.log
    _, verdict, _, commit, _, accepted, *_ = comment["body"].splitlines()
    assert verdict.startswith("### ✅ loopctl: passed")
    assert commit == f"Commit `{'c' * 40}`"
    assert re.match(r"`maintainer` accepted this report's \d flags and the change to", accepted)


def test_a_review_holds_in_the_queue_for_its_own_pull_request_alone(box, hub, action, job_env):
    def queued(on, base):
        group = {"base_sha": base, "head_ref": f"refs/heads/gh-readonly-queue/main/pr-7-{on}"}
        return action(event(job_env, "merge_group", {"merge_group": group}), strict="true")

    main = box.git("rev-parse", "HEAD")
    box.commit({"other.txt": "Another pull request's."})
    ahead = box.git("rev-parse", "HEAD")
    box.commit({"test_a.py": None})
    hub.review()
    assert queued(ahead, base=ahead).code == 0
    both = queued(ahead, base=main)
    assert both.code == 1
    assert "holds other pull requests" in both.log


@pytest.mark.parametrize("fork", [True, False])
def test_a_maintainers_review_stands_in_for_a_models_only_where_github_gives_no_key(
    box, hub, action, job_env, fork
):
    box.commit({"loopctl.toml": f'{POLICY}[review]\nbackend = "api"', "check.sh": "exit 0"})
    hub.pull_request["base"]["repo"] = {"full_name": "team/shop"}
    hub.pull_request["head"]["repo"] = {"full_name": "guest/shop" if fork else "team/shop"}
    box.git("update-ref", "refs/remotes/origin/main", "HEAD")
    box.commit({"cart.py": "total = 1\n"})
    env = event(job_env, "pull_request", {"pull_request": hub.pull_request})
    env["ANTHROPIC_API_KEY"] = ""
    if fork:
        held = action(env, review="true")
        assert held.code == 3 and "can accept the change that no model reviewed" in held.log

    hub.review()
    assert action(env, review="true").code == (0 if fork else 3)
    assert ("the change that no model reviewed" in hub.comments[0]["body"]) == fork
    box.commit({"check.sh": RED})
    assert not fork or action(env, review="true").code == 1


def test_in_a_container_job_another_users_checkout_and_its_submodule_are_judged(box, action):
    box.git("clone", "-q", ".", "vendor")
    box.git("submodule", "add", "./", "vendor")
    box.commit({"check.sh": "git status && git -C vendor status"})
    other_owner = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}
    assert "dubious ownership" in box.run("git", "status", env=other_owner).err
    done = action(other_owner)
    assert (done.code, done.outputs["verdict"]) == (0, "passed"), done.log


def test_a_force_push_to_the_default_branch_runs_every_check(box, action, job_env):
    box.commit({"check.sh": RED})
    box.git("update-ref", "refs/remotes/origin/main", "HEAD")
    push = {"ref": "refs/heads/main", "before": "1" * 40, "forced": True}
    done = action(event(job_env, "push", push | {"repository": {"default_branch": "main"}}))
    assert done.code == 1


def test_a_job_with_no_libraries_of_its_own_gives_the_checks_none(box, action):
    box.commit({"check.sh": 'test -z "${LD_LIBRARY_PATH+set}"'})
    assert action({"LD_LIBRARY_PATH": "/ours", "LOOPCTL_JOB_LIBRARIES": ""}).code == 0


def test_the_watcher_reports_a_broken_or_deleted_policy(box, hub, action):
    box.commit({"loopctl.toml": f"{POLICY}timout = 1"})
    assert action(mode="watch").code == 2
    assert "timout" in hub.issues[0]["body"]
    box.commit({"loopctl.toml": None})
    assert action(mode="watch").code == 2
    assert "no loopctl.toml to watch it by" in hub.issues[0]["body"]


def test_a_base_that_is_shell_is_only_an_unknown_ref_and_the_comment_says_so(box, hub, action):
    done = action(base='$(touch ran)"; touch ran; "')
    assert (done.code, done.outputs["verdict"]) == (2, "unverified")
    assert not (box.repo / "ran").exists()
    assert "loopctl: unverified" in hub.comments[0]["body"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"strict": "ture"}, "The input `strict` is wrong."),
        ({"working-directory": "../home"}, "Put actions/checkout before this step."),
        ({"mode": "watch", "base": "main"}, "Remove the input `base`."),
        ({"env": {"GITHUB_EVENT_NAME": "pull_request_target"}}, "Use `pull_request`."),
    ],
)
def test_a_wrong_set_up_is_refused_with_the_cause(action, options, cause):
    done = action(**options)
    assert done.code == 2
    assert cause in done.log


def test_the_watcher_opens_an_issue_for_a_fault_and_none_for_a_flake(box, hub, action, tmp_path):
    runs = tmp_path / "runs"
    script = f"echo >> '{runs}'; test $(wc -l < '{runs}') -gt 4"
    box.commit({"check.sh": script, "loopctl.toml": f'{POLICY}fix = "echo true > check.sh"'})
    box.write(
        {".git/shallow": box.git("rev-parse", "HEAD") + "\n"}
    )  # as actions/checkout leaves it
    fault = action(mode="watch")
    assert (fault.code, len(runs.read_text())) == (1, 3)
    assert "`loopctl accept` is refused" in fault.log
    assert "loopctl: failed" in hub.issues[0]["body"]

    flake = action(mode="watch")
    assert flake.code == 0
    assert "::warning title=tests%3A flaky::" in flake.log
    assert [issue["state"] for issue in hub.issues] == ["closed"]
    assert box.git("status", "--porcelain") == ""


def test_the_watcher_calls_a_person_if_the_runner_can_accept(hub, action):
    done = action(mode="watch", start=partial(in_this_process, terminal=True))
    assert (done.code, done.outputs["verdict"]) == (3, "unverified")
    assert "`loopctl accept` was not refused" in hub.issues[0]["body"]


@pytest.mark.parametrize(
    ("payload", "base"),
    [
        ({"merge_group": {"base_sha": "abc"}}, "abc"),
        ({"ref": "refs/heads/trunk", "before": "abc"}, "abc"),
        ({"ref": "refs/heads/trunk", "before": "0" * 40}, "refs/remotes/origin/trunk"),
        ({"ref": "refs/heads/trunk", "before": "a", "forced": True}, "refs/remotes/origin/trunk"),
        ({"ref": "refs/heads/topic", "before": "abc"}, "refs/remotes/origin/trunk"),
    ],
)
def test_the_default_base_is_never_a_commit_of_the_branch_being_judged(payload, base):
    assert Trigger(repository={"default_branch": "trunk"}, **payload).base == base


def test_no_input_moves_the_bar_or_reaches_a_shell_and_the_checks_step_has_no_token():
    assert set(ACTION["inputs"]) == {
        *("mode", "base", "strict", "review", "reruns"),
        *("comment", "name", "working-directory", "token", "author"),
    }
    steps = ACTION["runs"]["steps"]
    assert [step["name"] for step in steps if "${{" in step.get("run", "")] == []
    trusted = [step["name"] for step in steps if "inputs.token" in str(step)]
    assert trusted == ["Read the reviews", "Post the result"]


def test_an_event_with_no_repository_needs_the_input():
    with pytest.raises(UsageError, match="Set the input `base`"):
        _ = Trigger().base


def test_a_bug_is_unverified_and_replaces_the_comment(hub, action, monkeypatch):
    monkeypatch.setattr(check, "_judge", lambda *_: {}[os.environ["A_TOKEN"]])
    done = action({"A_TOKEN": "correct-horse-9"})
    assert (done.code, done.outputs["verdict"]) == (3, "unverified")
    assert "Traceback" in done.log and "loopctl: unverified" in hub.comments[0]["body"]
    assert "horse" not in done.log + hub.comments[0]["body"]


def test_a_long_log_keeps_its_end_from_a_whole_line(tmp_path, monkeypatch):
    monkeypatch.setattr(check, "MAX_LOG_BYTES", 20)
    (log := tmp_path / "log").write_text("first\nhalf of a credential\nlast\n")
    assert check._masked_log(str(log)) == "[the start is left out]\nlast\n"
