"""What `init` writes, and what its trial run leaves."""

import os
import shutil
import tomllib

import pytest

from loopctl import hosts
from loopctl.actions import init
from loopctl.core.evidence import Report, Result
from loopctl.gate.project import Project
from loopctl.policy_file import OLD_HEADER, parse
from loopctl.workspace.repo import at
from tests.checks.detect.projects import package, workflow
from tests.tools import SANDBOX, require


def test_a_dry_run_prints_only_the_policy_and_writes_and_runs_nothing(box):
    makefile = {"Makefile": "test:\n\tmkdir ran; test -f a\n"}
    box.commit(makefile | workflow("make test", "npm publish"))
    before = sorted(box.repo.rglob("*"))
    run = box.loopctl("init", "--dry-run")
    policy = tomllib.loads(run.out)
    assert (policy["checks"]["tests"]["run"], policy["review"]["request"]) == ("make test", True)
    assert "publishes or deploys:\n    npm publish" in run.err and "# block_on" in run.out
    assert sorted(box.repo.rglob("*")) == before


def test_a_task_that_would_overwrite_an_ignored_file_is_only_shown(box):
    recipe = "test:\n\tcp example .env\n\tpython3 -m unittest\n"
    test = "import unittest\nclass A(unittest.TestCase):\n def test_a(self): assert 1"
    box.commit({"Makefile": recipe, "example": "", "test_a.py": test})
    box.write({".gitignore": ".env\n", ".env": "mine"})
    assert "Verdict: passed" in box.loopctl("init", "--no-review").out
    assert box.read(".env") == "mine"
    shown, _, task = box.read("loopctl.toml").partition("uncomment this:")
    assert "`cp example .env` deletes or overwrites files" in shown
    uncommented = parse(shown + task.replace("\n# ", "\n", 2))
    assert [check.run for check in uncommented.checks] == ["python3 -m unittest", "make test"]


def test_such_a_task_that_an_earlier_init_took_is_named_and_not_run(box):
    policy = f'{OLD_HEADER}\n[checks.tests]\nrun = "make test"\n'
    box.commit({"Makefile": "test:\n\ttouch ran\n", "loopctl.toml": policy})
    assert "`touch ran`" in box.loopctl("init").out and not (box.repo / "ran").exists()


def test_a_project_with_only_a_doubtful_task_is_told_how_to_choose_it(box):
    box.commit({"Makefile": "check:\n\t./unknown\n"})
    run = box.loopctl("init")
    assert run.code == 2 and "`./unknown` is not known" in run.out
    assert "--check 'make check'" in run.err


def test_the_install_is_written_as_the_setup(box):
    box.commit({"uv.lock": "", "pyproject.toml": "[tool.pytest.ini_options]"})
    setup = parse(box.loopctl("init", "--dry-run").out).setup
    assert setup.run == "uv sync --inexact" and setup.paths.matches("uv.lock")


def test_a_build_that_was_not_taken_is_pointed_out(box):
    box.commit(package(build="./unknown", test="ava") | workflow("npm run build", "npm test"))
    assert "CI runs `npm run build` first" in box.loopctl("init", "--dry-run").err


def test_no_change_is_left_unchecked_by_guessed_paths(box):
    box.commit({"README.md": "", "pytest.ini": ""} | package("api", test="mocha"))
    checks = parse(box.loopctl("init", "--dry-run").out).checks
    assert [(check.cwd, check.paths) for check in checks] == [("api", None), (".", None)]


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


def test_the_prover_is_off_unless_it_is_asked_for(box):
    def run(*options):
        return box.loopctl("init", "--dry-run", "--check", "true", *options)

    assert not parse(run().out).review.prove and parse(run("--prove").out).review.prove
    assert run("--prove", "--no-review").code == 2


def test_a_prover_that_could_not_run_here_is_pointed_out(box):
    (box.bin / "git").symlink_to(shutil.which("git"))
    run = box.loopctl("init", "--dry-run", "--check", "true", "--prove", env={"PATH": str(box.bin)})
    assert run.code == 0 and "The prover cannot run here yet" in run.err


@pytest.mark.parametrize("answer", ["y", "n"])
def test_a_terminal_is_offered_the_prover_where_a_sandbox_works(box, answer):
    require(SANDBOX)
    keyboard, terminal = os.openpty()
    os.write(keyboard, f"{answer}\ny\ny\n".encode())
    assert box.command(("init", "--check", "true"), terminal).code == 0
    os.close(keyboard)
    os.close(terminal)
    assert parse(box.read("loopctl.toml")).review.prove == (answer == "y")


def test_only_a_check_that_came_near_its_timeout_gets_a_longer_one():
    policy = parse('checks.slow.run = "a"\nchecks.quick.run = "a"')
    results = Result("slow", "passed", seconds=200), Result("quick", "passed", seconds=70)
    assert init.timeouts_after(policy, Report("", results)) == {"slow": 810}


def test_a_longer_timeout_is_put_in_force_and_the_run_stays_recorded(box, monkeypatch):
    monkeypatch.setattr(init, "timeouts_after", lambda policy, report: {"check": 810})
    said = box.loopctl("init", "--check", "true", "--no-review").out
    assert 'check "check" is slow, so it has `timeout = 810`' in said
    project = Project(at(str(box.repo)), hosts.wiring)
    (check,) = project.policy(project.stored_checkout()).checks
    assert check.timeout == 810 and project.memory().last(check)
    project.ledger.close()


def test_an_agents_init_leaves_no_edit_to_the_policy_for_a_person_to_accept(box, monkeypatch):
    monkeypatch.setattr(init, "timeouts_after", lambda policy, report: {"check": 810})
    box.loopctl("init", "--check", "true", "--no-review", env={"CLAUDECODE": "1"})
    assert "timeout" not in box.read("loopctl.toml")


def test_a_waiver_goes_above_the_comments_so_that_they_can_be_uncommented(box):
    tests = "class A(unittest.TestCase):\n def test_a(a): assert 0\n def test_b(b): assert 0\n"
    box.commit({"test_a.py": f"import unittest\n{tests}"})
    box.loopctl("init", "--no-review")
    box.person("accept", "--failures")
    policy = parse(box.read("loopctl.toml").replace("# [loop]\n# ", "[loop]\n"))
    assert len(policy.checks[0].known_failures) == 2 and policy.loop.block_on == ("unrun",)


def test_what_init_did_not_look_at_is_named(box, monkeypatch):
    monkeypatch.setattr("loopctl.checks.detect._MOST_PACKAGES", 2)
    box.write(package("a", test="mocha") | {"b/package.json": "{"} | package("c", test="mocha"))
    said = box.loopctl("init", "--dry-run").err
    assert "Skipped b/package.json, which does not parse." in said
    assert "Too many packages. Did not look for checks in c." in said


def test_the_advice_names_a_fix_that_has_not_run_and_a_check_that_a_stop_waits_for():
    policy = parse(
        'checks.format = {run = "a", fix = "b"}\nchecks.lint = {run = "a", fix = "b"}\n'
        'checks.slow = {run = "a"}\nchecks.nightly = {run = "a", ci_only = true}'
    )
    slow = (Result(name, "passed", seconds=150) for name in ("slow", "nightly"))
    report = Report("", (Result("format", "failed"), Result("lint", "passed"), *slow))
    fix, wait = init.advice(policy, report)
    assert fix.startswith("the `fix` of format has not run yet")
    assert wait.startswith('check "slow" took 2 min 30 s') and "`ci_only = true`" in wait
