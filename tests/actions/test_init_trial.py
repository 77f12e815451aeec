"""What `init` writes, and what its trial run leaves."""

import tomllib

from loopctl import hosts
from loopctl.actions import init
from loopctl.checks.detect import Detected
from loopctl.core.evidence import Report, Result
from loopctl.gate.project import Project
from loopctl.workspace.repo import at

CI = "on: push\njobs: {a: {steps: [{run: make test}, {run: npm publish}]}}"


def test_a_dry_run_prints_only_the_policy_and_writes_and_runs_nothing(box):
    box.commit({"Makefile": "test:\n\ttouch ran; ./t\n", ".github/workflows/ci.yml": CI})
    before = sorted(box.repo.rglob("*"))
    run = box.loopctl("init", "--dry-run")
    policy = tomllib.loads(run.out)
    assert (policy["checks"]["tests"]["run"], policy["review"]["request"]) == ("make test", True)
    assert "publishes or deploys:\n    npm publish" in run.err and "# block_on" in run.out
    assert sorted(box.repo.rglob("*")) == before


def test_the_trial_run_leaves_the_persons_files_as_they_were(box):
    box.commit({"tracked": "1", "gone": "1"})
    box.write({"tracked": "2", "new": "2"})
    run = box.loopctl("init", "--check", "echo 3 | tee tracked new; rm -f gone", "--no-review")
    assert [box.read(name) for name in ("tracked", "new", "gone")] == ["2", "2", "1"]
    assert run.code == 0 and "put back gone, new, tracked" in run.out
    assert box.verdict != "passed"


def test_a_pipe_that_would_hide_a_failure_is_named(box):
    run = box.loopctl("init", "--dry-run", "--check", "pytest -q | tail")
    assert "a pipe hides the exit code of `pytest -q`" in run.err


def test_a_slow_check_gets_a_longer_timeout_and_keeps_its_recorded_run(box):
    box.loopctl("init", "--check", "true", "--no-review")
    assert "timeout = 120" in box.read("loopctl.toml")

    checks = [Detected("check", "true")]
    timeouts = init.timeouts_after(checks, Report("", (Result("check", "passed", seconds=200),)))
    project = Project(at(str(box.repo)), hosts.wiring)
    init.retime(project, init.policy_text(checks, review=False, timeouts=timeouts))
    assert "timeout = 810\n# ci_only = true" in box.read("loopctl.toml")
    (check,) = project.policy(project.stored_checkout()).checks
    assert check.timeout == 810 and project.memory().last(check)
    project.ledger.close()
