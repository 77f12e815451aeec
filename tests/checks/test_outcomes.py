"""An exit code is not the whole story: a 0 may be no pass, and a 1 may be nobody's fault."""

import os
import re
import time

import pytest

from loopctl.checks import copy, focus, obstacles, readers
from loopctl.checks.coverage.recording import Recording
from loopctl.checks.runner import obstacle
from loopctl.core.errors import LoopctlError
from loopctl.core.evidence import Failure, Result
from loopctl.core.policy import Check
from tests.checks.trial import PYTEST, Trial, said, stand_in
from tests.tools import SANDBOX, needs

RED = "FAILED test_a.py::test_a - assert 0\n1 failed, 1 passed in 0.01s"
RED = f"=== short test summary info ===\n{RED}"
GREEN = "2 passed in 0.01s"
MYPY = "a.py:1: error: Wrong  [misc]\nFound 1 error in 1 file (checked 1 source file)"


@pytest.fixture
def trial(box):
    return Trial(box, {"test_a.py": "def test_a():\n    assert 0\n"}, {"a.txt": "new"})


def says(box, name, output, code=1):
    stand_in(box, name, f"cat <<'END'\n{output}\nEND\nexit {code}")


def test_a_real_failure_behind_a_pipe_fails(trial):
    result = trial.run(f"{PYTEST} 2>&1 | tail -20")
    assert (result.status, [f.id for f in result.failures]) == ("failed", ["test_a.py::test_a"])


@pytest.mark.parametrize(
    ("run", "status", "kinds"),
    [
        ("pytest | tee log", "failed", []),
        ("make piped", "failed", []),
        ("mypy . | tail", "failed", []),
        ("no-such-runner | tail", "unverified", []),
        ("pytest || true", "passed", ["masked"]),
        ("pytest; echo done", "passed", ["masked"]),
        ("pytest | tail || true", "passed", ["masked"]),
        ("ruff check | cat; pytest || true", "passed", ["masked"]),
        ("mypy . || true", "passed", []),
    ],
)
def test_what_hides_an_exit_code_decides_between_failure_and_caveat(trial, box, run, status, kinds):
    says(box, "pytest", RED)
    says(box, "mypy", MYPY)
    says(box, "ruff", "All checks passed!", 0)
    box.write({"Makefile": "piped:\n\tpytest | cat\n"})
    result = trial.run(run)
    assert (result.status, [caveat.kind for caveat in result.caveats]) == (status, kinds)


@pytest.mark.parametrize("run", ["pytest | tail", "pytest || true"])
def test_a_waived_failure_that_was_hidden_is_no_news(trial, box, run):
    says(box, "pytest", RED)
    result = trial.run(run, known_failures=("test_a.py::test_a",))
    assert (result.status, result.caveats) == ("passed", ())


@pytest.mark.parametrize(
    ("run", "output"), [("pytest | tail", GREEN), ("pytest", f"{RED}\n{GREEN}")]
)
def test_a_green_runner_is_believed(trial, box, run, output):
    says(box, "pytest", output, 0)
    result = trial.run(run)
    assert (result.status, result.caveats) == ("passed", ())


def test_a_run_of_no_test_says_so(trial, box):
    says(box, "pytest", "2 skipped in 0.01s", 0)
    assert said(trial.run("pytest")) == ["no test ran in tests (2 skipped)"]


TURBO = (
    "shop:test: cache hit, replaying logs 0123456789abcdef\n"
    " Tasks:    1 successful, 1 total\nCached:    1 cached, 1 total\n  Time:    75ms >>> FULL TURBO"
)


@pytest.mark.parametrize(
    ("path", "entry", "age", "kinds"),
    [
        ("a.js", "0123456789abcdef", 99, ["cached"]),
        ("a.js", "another", 1, ["cached"]),
        ("a.js", "0123456789abcdef", 1, []),
        ("a.js", "0123456789abcdef", -5, ["cached"]),  # the replay itself touched the record
        ("README.md", "0123456789abcdef", 99, []),
    ],
)
def test_a_replay_is_a_caveat_unless_the_task_ran_after_the_edit(box, path, entry, age, kinds):
    says(box, "turbo", TURBO, 0)
    trial = Trial(box, {}, {path: "new"})
    for file, seconds in ((path, 10), (f".turbo/cache/{entry}.tar.zst", age)):
        box.write({file: "new"})
        os.utime(box.repo / file, (time.time() - seconds,) * 2)
    assert [caveat.kind for caveat in trial.run("turbo run test").caveats] == kinds


def test_junit_takes_the_fresh_files_of_a_glob(trial, box):
    report = '<testsuite><testcase name="{}"><failure message="no"/></testcase></testsuite>'
    box.write({f"{name}.in": report.format(name) for name in "ab"})
    box.write({"out/old/c.xml": report.format("stale")})
    result = trial.run("cp a.in out/a.xml; cp b.in out/old/b.xml; exit 1", junit="out/**/*.xml")
    assert [failure.id for failure in result.failures] == ["a", "b"]


def test_an_unmet_need_keeps_the_check_from_running(trial, box):
    needs = "test -e ~/up || { echo no database; exit 1; }"
    check = Check("tests", "touch ~/ran", needs=needs)
    result = trial.run(check.run, needs=needs)
    assert (result.status, result.note[-25:]) == ("unverified", "which failed: no database")
    assert obstacle(trial.shell, check) == result.note
    assert not (box.home / "ran").exists()
    (box.home / "up").touch()
    assert trial.run(check.run, needs=needs).status == "passed"


@pytest.mark.parametrize(
    "output",
    [
        "Cannot connect to the Docker daemon at unix:///a.sock. Is the docker daemon running?",
        "docker: Cannot connect to the Docker daemon at unix:///a.sock.\nSee 'docker run --help'.",
        "failed to connect to the docker API at unix:///a.sock; check if the path is correct",
        "Cannot connect to Podman. Please verify your connection to the Linux system",
        "=== short test summary info ===\nERROR test_a.py::test_a - docker.errors.DockerException: "
        "Error while fetching server API version\n1 error in 0.1s",
        "> vitest run\n\nsh: 1: vitest: not found\n ELIFECYCLE  Test failed.",
        "web:test: sh: vitest: command not found\n ERROR  run failed: command  exited (1)",
        "/bin/sh: line 1: vitest: command not found\nerror Command failed.",
        ' ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL  Command "vitest" not found',
        'error Command "vitest" not found.',
        "error: Failed to spawn: `nose`\n  Caused by: No such file or directory (os error 2)",
        "Command not found: nose",
        "bundler: command not found: rspec",
        'task: Failed to run task "test"\n"gotestsum": executable file not found in $PATH',
        "/usr/bin/env: 'node': No such file or directory",
        "error: Failed to spawn: nose\n  Caused by: No such file or directory (os error 2)",
        "ERROR: Couldn't connect to Docker daemon at http+docker://localhost - is it running?\n\n"
        "If it's at a non-standard location, specify the URL with the DOCKER_HOST environment "
        "variable.",
        "FAIL ./db.test.js\n  \u25cf saves\n\n"
        "    Could not find a working container runtime strategy\n\n"
        "      at Object.<anonymous> (db.test.js:4:3)\n\n"
        "Test Suites: 1 failed, 1 total\nTests:       1 failed, 1 total",
    ],
    ids=range(18),
)
def test_the_machines_trouble_is_unverified(trial, box, output):
    says(box, "launcher", output)
    result = trial.run("launcher")
    assert (result.status, result.failures) == ("unverified", ())
    assert re.match("no container engine answers|a program is missing", result.note)


@pytest.mark.parametrize(
    "output",
    [
        'service "web" is not running',
        "Error response from daemon: dockerfile parse error on line 3",
        "AssertionError: expected 'Cannot connect to the Docker daemon'",
        f"Cannot connect to the Docker daemon at unix:///a.sock.\n{RED}",
        f"sh: 1: convert: not found\n{RED}",
        "ModuleNotFoundError: No module named 'requests'",
        "sh: 1: convert: not found\nexpected 3, got 4\n ELIFECYCLE  Test failed.",
        "Cannot connect to the Docker daemon at unix:///a.sock.\nUsing SQLite.\nexpected 3, got 4",
    ],
    ids=range(8),
)
def test_an_error_that_a_change_could_cause_stays_red(trial, box, output):
    says(box, "launcher", output)
    assert trial.run("launcher").status == "failed"


@pytest.mark.parametrize(
    ("run", "after", "status"),
    [
        ("sh run.sh", {"run.sh": "no-such-tool\n"}, "failed"),
        ("python -m shop", {"shop.py": None}, "failed"),
        ("./run.sh", {"run.sh": None}, "failed"),
        ("no-such-tool", {"package.json": "{}"}, "failed"),
        (
            "no-such-tool",
            {"README.md": "Use no-such-tool.", "a.js": "import 'no-such-tool'"},
            "unverified",
        ),
    ],
)
def test_a_program_that_the_change_lost_or_named_is_the_agents_to_fix(box, run, after, status):
    before = {"run.sh": "true\n", "shop.py": "", "package.json": '{"no-such-tool": "1"}'}
    assert Trial(box, before, after).run(run).status == status


@pytest.mark.parametrize(
    ("run", "missing"),
    [
        ("no-such-tool -q", "no-such-tool"),
        ("python -m pytest", None),
        (".venv/bin/pytest", ".venv/bin/pytest"),
        ("./still-to-write.sh", None),
        (". ./activate && no-such-tool", None),
        ("npm ci && npm test", None),
        ("no-such-tool || true", None),
    ],
)
def test_a_missing_program_is_found_without_a_run(trial, box, run, missing):
    stand_in(box, "npm", "exit 1")
    note = obstacle(trial.shell, Check("tests", run))
    assert (note and note.partition("(")[2].partition(")")[0]) == missing


@pytest.mark.parametrize(
    ("later", "is_obstacle"),
    [
        (
            "IllegalStateException: Previous attempts to find a Docker environment failed",
            1,
        ),
        ("IllegalState Previous attempts to find a Docker environment failed. Will not retry.", 1),
        ("expected: <Could not find a valid Docker environment> but was: <>", 0),
    ],
)
def test_testcontainers_words_it_differently_after_the_first_class(trial, later, is_obstacle):
    first = "java.lang.IllegalStateException: Could not find a valid Docker environment."
    failures = (Failure("tests", "A", first), Failure("tests", "B", later))
    done = trial.shell.run("exit 1", Check("tests", ""))
    red = Result("tests", "failed", failures, tool="surefire")
    assert obstacles.attributed(trial.shell, done, red, None).machine == is_obstacle


def test_yarn_without_its_packages_is_told_to_install_them(trial, box):
    error = "Usage Error: Couldn't find the node_modules state file - running an install might help"
    says(
        box, "launcher", f"{error} (findPackageLocation)\n\n$ yarn run [--inspect] <scriptName> ..."
    )
    result = trial.run("launcher")
    assert result.status == "unverified" and "running an install" in result.note


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ('test -z "$PYTHONPATH"', "passed"),
        ("test -e ~/once || ! touch ~/once", "failed"),  # a flake, whose red is as true as its pass
        ("false", "failed"),
    ],
)
def test_a_red_that_only_the_probe_causes_is_no_verdict(trial, box, script, status):
    stand_in(box, "pytest", script)
    assert trial.run("pytest").status == status


@pytest.mark.parametrize(
    "broken", [(readers, "read_log"), (Recording, "measured"), (Recording, "__init__")]
)
def test_a_fault_of_our_own_keeps_the_exit_codes_verdict(trial, monkeypatch, broken):
    monkeypatch.setattr(*broken, None)
    assert [trial.run(f"echo a; exit {code}").status for code in (0, 1)] == ["passed", "failed"]


def test_a_fault_of_our_own_behind_a_pipe_is_no_pass(trial, monkeypatch):
    monkeypatch.setattr(readers, "read_log", None)
    assert trial.run(f"{PYTEST} | tail -20").status == "unverified"


def test_a_timeout_names_the_python_test_in_progress(box, monkeypatch):
    hang = (
        "import pathlib, time\n\n\ndef wait():\n    pathlib.Path('hung').touch(); time.sleep(600)\n"
    )
    trial = Trial(box, {"test_a.py": "import a\n\n\ndef test_a():\n    a.wait()\n"}, {"a.py": hang})
    monkeypatch.setattr(trial.shell, "_wait", lambda *_: wait_for(box.repo / "hung"))
    [failure] = trial.run(PYTEST).failures
    assert failure.id == "timeout"
    assert "timed out after 300 s while running test_a.py::test_a, at a.py:5." in failure.message


def test_a_timeout_names_the_program_at_work(trial, box, monkeypatch):
    monkeypatch.setattr(trial.shell, "_wait", lambda *_: wait_for(box.repo / "hung"))
    [failure] = trial.run("sh -c 'sleep 600 & : > hung; wait' && true").failures
    assert "sleep 600" in failure.message.partition("while running")[2]


def wait_for(file):
    """Time runs out as soon as the check hangs, however busy the machine is."""
    for _ in range(6000):
        if file.exists():
            break
        time.sleep(0.01)
    return "timeout"


def test_a_timeout_of_a_lone_process_names_no_other(trial, box, monkeypatch):
    monkeypatch.setattr(trial.shell, "_wait", lambda *_: wait_for(box.repo / "hung"))
    [failure] = trial.run(": > hung; exec sleep 600").failures
    assert failure.message.endswith("timed out after 300 s. It printed nothing.")


def test_a_timeout_is_reported_though_the_check_removed_the_probe(trial, box, monkeypatch):
    stand_in(box, "pytest", 'rm "$PYTHONPATH/trace"; : > hung; sleep 600')
    monkeypatch.setattr(trial.shell, "_wait", lambda *_: wait_for(box.repo / "hung"))
    assert trial.run("pytest").timed_out


def test_a_check_without_its_directory_or_a_timely_need_is_unverified(trial):
    lost, slow = trial.run("true", cwd="gone"), trial.run("true", needs="sleep 600", timeout=0.01)
    assert lost.note.startswith('its directory "gone" is missing.')
    assert slow.note == "it needs `sleep 600`, which did not finish in time."
    assert {(each.status, each.machine) for each in (lost, slow)} == {("unverified", True)}


def test_with_no_change_to_blame_a_missing_program_is_the_machines(trial):
    trial.shell.change = None
    assert "a program is missing" in trial.run("no-such-tool").note


@pytest.mark.parametrize(
    ("case", "output", "counts", "kinds"),
    [
        ('<testcase name="a"/>', "", (1, 0), []),
        ("<testcase", "", None, []),
        ('<testcase name="a"/>', GREEN, (2, 0), []),
        ('<testcase name="a"><skipped/></testcase>', "", (0, 1), ["no-tests"]),
        ('<testcase name="a"><failure/></testcase>', "", (1, 0), ["masked"]),
    ],
)
def test_a_report_speaks_for_a_green_run_that_gave_no_totals(
    trial, box, case, output, counts, kinds
):
    says(box, "launcher", output, 0)
    result = trial.run(f"echo '<testsuite>{case}</testsuite>' > a.xml; launcher", junit="a.xml")
    assert (result.status, result.counts) == ("passed", counts)
    assert [caveat.kind for caveat in result.caveats] == kinds


def test_a_replay_from_before_a_deletion_is_a_caveat(box):
    says(box, "turbo", TURBO, 0)
    box.write({".turbo/cache/0123456789abcdef.tar.zst": ""})
    os.utime(box.repo / ".turbo/cache/0123456789abcdef.tar.zst", (0, 0))
    trial = Trial(box, {"old/a.js": ""}, {"old/a.js": None})
    assert [caveat.kind for caveat in trial.run("turbo run test").caveats] == ["cached"]


@needs(SANDBOX)
def test_a_run_of_no_test_on_the_base_shows_nothing(trial):
    with copy.runner(trial.shell, trial.base, Check("tests", "echo 2 skipped in 0.01s")) as run:
        assert run().status == "unverified"


def test_without_a_sandbox_or_a_base_no_test_is_known_to_pass_alone(trial, monkeypatch):
    def refuse(*_, **__):
        raise LoopctlError("there is no sandbox")

    monkeypatch.setattr(copy.sandbox, "Enclosure", refuse)
    check = Check("tests", "pytest", focus="true {ids}")
    red = Result("tests", "failed", (Failure("tests", "a.py::test_a", ""),), tool="pytest")
    assert not focus.can_pass_alone(trial.shell, check, red)
    trial.shell.change = None
    assert not focus.can_pass_alone(trial.shell, check, red)
