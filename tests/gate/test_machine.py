"""Whose failure it is: the change's, the machine's, or another worktree's."""

import json
import os
import signal
import socket
import time

import pytest

from loopctl.ledger import running
from tests.checks.trial import stand_in
from tests.driver import Session, gated

EDIT = {"app.src": "fine\n"}
SETUP = """[setup]
run = "echo setup >> ~/runs; test ! -e ~/broken && grep -v missing deps > ~/installed"
inputs = ["deps"]
[checks.tests]
run = "echo tests >> ~/runs; grep -q good ~/installed"
"""


def policy(run, more=""):
    return f"[checks.tests]\nrun = '''{run}'''\n{more}"


def wait_for(is_so):
    end = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < end
        time.sleep(0.01)


def in_worktree(box, folder):
    box.git("worktree", "add", "-q", str(folder))
    session = Session(box, folder.name)
    session.cwd = folder
    session.start()
    session.prompt()
    (folder / "app.src").write_text(folder.name)
    return session


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("Error: connect ECONNREFUSED 127.0.0.1:5432", "a connection was refused"),
        ("ConnectionRefusedError: [Errno 111] Connection refused", "a connection was refused"),
        ("error: Failed to fetch\n  Caused by: dns error", "the network is out of reach"),
        ("npm error code EAI_AGAIN", "the network is out of reach"),
        ("OSError: [Errno 98] Address already in use", "a port that it needs is in use"),
    ],
)
def test_an_outage_costs_one_block_and_is_checked_again_once_it_is_over(box, output, cause):
    session = gated(box, policy(f"test ! -e ~/down || {{ echo '{output}'; exit 1; }}"))
    (box.home / "down").touch()
    assert cause in session.turn(EDIT).reason
    for reply in (session.stop({"app.src": "2"}), session.turn({"app.src": "3"})):
        assert not reply.blocked and cause in reply.told
    assert (session.verdict, session.status.failed_fixes) == ("unverified", 0)
    (box.home / "down").unlink()
    assert session.turn().told == "loopctl: tests passed."
    assert session.turn().output == {}


def test_a_turn_that_changed_nothing_is_not_blocked_by_what_the_mended_machine_finds(box):
    session = gated(box, policy("false", "needs = 'test -e ~/up'"))
    session.turn(EDIT)
    (box.home / "up").touch()
    reply = session.turn()
    assert (reply.blocked, session.verdict) == (False, "failed") and "tests failed" in reply.told


@pytest.mark.parametrize(
    ("output", "edit"),
    [
        ("ECONNREFUSED 127.0.0.1:5433", "PORT = 5433"),
        ("EADDRINUSE", "s.listen()"),
        ("expected 'Connection refused'", "raises(ConnectionRefusedError)"),
        ("ModuleNotFoundError: No module named 'a'", "fine"),
    ],
)
def test_what_the_change_explains_is_an_ordinary_red(box, output, edit):
    session = gated(box, policy(f"echo '{output}'; exit 1"))
    assert session.turn({"app.src": edit}).blocked and session.stop().blocked


def test_a_port_that_another_program_holds_blocks_nothing(box):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        session = gated(box, policy(f"echo 'listen EADDRINUSE: in use :::{port}'; exit 1"))
        reply = session.turn({"app.src": "listen"})
    assert not reply.blocked and f"holds port {port} (process {os.getpid()})" in reply.told


@pytest.mark.parametrize(
    ("run", "edit"),
    [
        ("test ! -e new.sh || ./new.sh", {"new.sh": "true\n"}),
        (". ./lib.sh; greet", {"lib.sh": "# Tidied.\n"}),
        (". ./lib.sh; greet", {"lib.sh": "if false; then\n. ./util.sh\nfi\n"}),
        (". ./path.sh; mine", {"path.sh": "# Tidied.\n"}),
    ],
)
def test_a_program_that_the_change_put_out_of_reach_blocks(box, run, edit):
    files = {"lib.sh": ". ./util.sh\n", "util.sh": "greet() { :; }\n", "path.sh": "PATH=~:$PATH\n"}
    assert gated(box, policy(run), files).turn(edit).blocked


def test_a_killed_stop_leaves_no_check_running(box):
    session = gated(box, policy("trap 'touch ~/ended' TERM; sleep 600 & touch ~/began; wait"))
    session.prompt()
    box.write(EDIT)
    with session.spawn_stop() as hook:
        wait_for((box.home / "began").exists)
        os.killpg(hook.pid, signal.SIGKILL)
    wait_for((box.home / "ended").exists)


def test_setup_runs_first_in_a_new_worktree_and_again_when_its_inputs_change(box):
    session = gated(box, SETUP, {"deps": "good\n"})
    assert session.turn(EDIT).told == "loopctl: setup passed; tests passed."
    assert session.turn({"app.src": "2"}).checks_run == ["tests"]
    assert session.turn({"deps": "good too\n"}).checks_run == ["setup", "tests"]
    assert in_worktree(box, box.home / "new").stop().checks_run == ["setup", "tests"]


def test_a_failed_setup_blocks_only_on_inputs_that_the_agent_changed(box):
    session = gated(box, SETUP, {"deps": "good\n"})
    (box.home / "broken").touch()
    reply = session.turn(EDIT)
    assert (reply.blocked, reply.checks_run, session.verdict) == (False, ["setup"], "unverified")
    (box.home / "broken").unlink()
    assert session.turn().told == "loopctl: setup passed; tests passed."
    assert "[setup]" in session.turn({"deps": "missing\n"}).reason
    assert session.stop({"deps": "good\n"}).checks_run == ["setup", "tests"]


def test_setup_runs_again_once_what_it_installed_has_gone(box):
    setup = "[setup]\nrun = 'cp /bin/true ~/tool'\ninputs = ['deps']\n"
    session = gated(box, setup + policy("~/tool"))
    session.turn(EDIT)
    (box.home / "tool").unlink()
    assert session.turn({"app.src": "2"}).told == "loopctl: setup passed; tests passed."


def package(version, name="a"):
    return {"package.json": json.dumps({"name": name, "devDependencies": {"left": version}})}


@pytest.mark.parametrize(
    ("edit", "command", "is_said"),
    [
        (package("2"), "make", True),
        (package("2"), "npm install", False),
        (package("2"), "pip install left", True),
        (package("1", name="b"), "make", False),
        ({"pyproject.toml": "[project]\ndependencies = ['left']\n"}, "make", True),
        ({"requirements-dev.txt": "left==2\n"}, "uv pip install -r requirements-dev.txt", False),
        ({"requirements.txt": "# None yet.\n"}, "make", False),
    ],
)
def test_without_setup_a_pass_says_that_nothing_installed_the_change(box, edit, command, is_said):
    session = gated(box, policy("true"), package("1"))
    session.prompt()
    box.write(edit)
    session.used("Bash", command=command)
    assert ("nothing installed" in session.finish().told) == is_said


def test_a_red_beside_another_worktrees_run_is_run_again_alone(box):
    holds = "until test -e ~/met; do sleep .01; done; rmdir ~/port"
    gated(box, policy(f"if mkdir ~/port; then {holds}; else touch ~/met; exit 1; fi"))
    hooks = [in_worktree(box, box.home / name).spawn_stop() for name in ("a", "b")]
    answers = [json.loads(hook.communicate(timeout=120)[0]) for hook in hooks]
    assert answers == [{"systemMessage": "loopctl: tests passed."}] * 2


def test_an_exclusive_check_waits_says_for_whom_and_outlasts_a_killed_holder(box):
    run = "test ${PWD##*/} = b || { touch ~/began; sleep 600; }"
    gated(box, policy(run, "exclusive = true"))
    first, second = (in_worktree(box, box.home / name) for name in ("a", "b"))
    with first.spawn_stop() as holder:
        wait_for((box.home / "began").exists)
        waiter = second.spawn_stop()
        wait_for(
            lambda: any(w.waiting_for for w in running.now(f"{box.repo}/.git/worktrees/b/loopctl"))
        )
        line = box.loopctl("status", "--line", cwd=second.cwd).out
        os.killpg(holder.pid, signal.SIGKILL)
    assert f"tests waiting for tests in {first.cwd}" in line
    assert "tests passed" in waiter.communicate(timeout=120)[0]


def test_a_waiter_answers_before_the_hooks_deadline(box):
    entry = {"type": "command", "command": "loopctl-hook", "timeout": 2}
    settings = json.dumps({"hooks": {"Stop": [{"hooks": [entry]}]}})
    gated(box, policy("true"), {".claude/settings.json": settings})
    session = in_worktree(box, box.home / "a")
    with running.announced(f"{box.repo}/.git/loopctl", "e2e", kind="alone"):
        reply = session.stop()
    assert not reply.blocked and f"waiting for e2e in {box.repo}" in reply.told


@pytest.mark.parametrize("own", [False, True])
def test_another_worktrees_failures_are_not_the_agents(box, own):
    files = [".claude/worktrees/b/t.py", *(["t.py"] if own else [])]
    failed = "".join(f"FAILED {file}::test_a - no\n" for file in files)
    summary = f"=== short test summary info ===\n{failed}{len(files)} failed in 0.1s"
    stand_in(box, "pytest", f"echo '{summary}'; exit 1")
    session = gated(box, policy("pytest"), {".gitignore": ".claude/worktrees\n"})
    box.git("worktree", "add", "-q", ".claude/worktrees/b")
    reply = session.turn(EDIT)
    assert reply.blocked == own and "worktrees/b/t.py" not in reply.reason
    assert own or "another worktree, .claude/worktrees/b. To exclude it, add" in reply.told
