"""One run for one tree."""

import json
import time

import pytest

from loopctl.testing import bash
from tests.driver import BUG_A, FIND_BUGS, POLICY, Session, gated

FINE = {"app.src": "fine\n"}
TEST = {"test_app.py": "def test_one():\n    assert len('a') == 1\n"}


CHECK = "loopctl check"


def run(session, *commands, env=None):
    """The agent's commands. The plain check runs in this process, which is quicker."""
    for command in commands:
        if command == CHECK:
            done = session.box.loopctl("check", env=session.env | (env or {}))
            session.used("Bash", command=command, error=bool(done.code))
        else:
            session.shell(command, env)


def checked(session, *commands, env=None):
    session.prompt()
    session.box.write(FINE)
    run(session, *(commands or [CHECK]), env=env)


@pytest.mark.parametrize(
    "commands",
    [
        ("touch ~/before; loopctl check 2>&1 | tail -5", "git status"),
        (CHECK, "git add -A && git commit -qm Done"),
    ],
)
def test_the_agents_check_spares_the_stop_its_run(session, commands):
    checked(session, *commands)
    session.env |= {"COLUMNS": "120", "LINES": "40"}  # as an interactive client gives its hooks
    reply = session.finish()
    assert (reply.checks_run, reply.told, session.verdict) == (
        [],
        "loopctl: tests passed.",
        "passed",
    )


@pytest.mark.parametrize(
    "commands",
    [
        ["RATE=1 loopctl check"],
        ["loopctl check --reruns 2"],
        ["loopctl check; touch ~/unseen"],
        [CHECK, "touch ~/unseen"],
        ["true &", CHECK],
        ["nohup true", CHECK],
        [CHECK, "touch ~/unseen; false && loopctl check"],
        ["echo new > new.txt", CHECK, "git add new.txt"],
    ],
)
def test_a_run_that_may_differ_from_the_stops_is_not_reused(session, commands):
    checked(session, *commands)
    assert session.finish().checks_run == ["tests"]


def test_a_pass_is_not_reused_without_a_record_in_a_later_turn_or_beside_another_agent(
    session, box
):
    checked(session)
    assert session.stop(say="Not in the record.").checks_run == ["tests"]

    session.turn({"app.src": "other\n"})
    session.prompt()
    box.write({"app.src": "ok\n"})
    run(session, CHECK)
    Session(box, "two").turn()
    assert session.finish().checks_run == ["tests"]

    box.write(FINE)
    session.prompt()
    box.write({"app.src": "ok\n"})
    session.used("Edit")
    assert session.finish().checks_run == ["tests"]


BUILT = """[checks.build]
run = "echo build >> ~/runs; cp app.src ~/built"
paths = ["app.src"]
[checks.tests]
run = "echo tests >> ~/runs; ! grep BUG ~/built"
"""


def test_an_exact_undo_gives_each_check_its_pass_back(box):
    session = gated(box, BUILT + 'paths = ["*.src"]\n')
    session.turn(FINE)
    assert session.turn(BUG_A).blocked
    assert session.stop(FINE).told == "loopctl: build passed; tests passed."


def test_a_build_is_skipped_only_while_what_it_left_is_from_these_files(box):
    session = gated(box, BUILT)
    session.turn(FINE)
    assert session.turn({"README.md": "More.\n"}).checks_run == ["tests"]
    session.prompt()
    box.write(BUG_A)
    run(session, CHECK)
    assert session.stop(FINE | {"README.md": "Less.\n"}).checks_run == ["build", "tests"]
    assert session.verdict == "passed"


@pytest.mark.parametrize(("paths", "ran"), [("*.*", ["build", "tests"]), ("*.md", ["tests"])])
def test_a_build_is_run_first_for_a_check_whose_paths_take_in_its_own(box, paths, ran):
    session = gated(box, BUILT + f'paths = ["{paths}"]\n')
    assert session.turn({"README.md": "More.\n"}).checks_run == ran


def test_a_check_that_goes_by_gits_list_is_run_again_when_that_changes(box):
    listing = "echo tests >> ~/runs; ! git ls-files | grep key"
    session = gated(box, f'[checks.tests]\nrun = "{listing}"\npaths = ["*.src"]\n')
    box.write({"id.key": ""})
    assert not session.turn(FINE).blocked
    session.prompt()
    box.git("add", "id.key")
    assert session.stop({"README.md": "More.\n"}).blocked


@pytest.mark.parametrize(("tool", "ran"), [("loopctl__check", []), ("other__check", ["tests"])])
def test_a_check_over_mcp_spares_the_stop_its_run(session, box, tool, ran):
    session.prompt()
    box.write(FINE)
    box.loopctl("check", env=session.env)
    session.used(f"mcp__{tool}")
    assert session.finish().checks_run == ran


def test_the_agents_own_check_calls_nothing_flaky_that_it_may_have_mended(box):
    session = gated(box, '[checks.t]\nrun = "test -e ~/dependency"\n')
    checked(session)
    session.shell("touch ~/dependency")
    done = box.loopctl("check", env=session.env)
    assert done.code == 0 and "flaky" not in done.out


def test_explaining_a_flag_runs_nothing_again(box):
    session = gated(box, POLICY, {"app.src": "ok\n", **TEST})
    assert session.turn({"test_app.py": None}).blocked
    reply = session.finish("It was obsolete.")
    assert reply.checks_run == [] and "The agent says: It was obsolete." in reply.told
    assert "obsolete" not in (later := session.turn(FINE, say="Something else.").told)
    assert "Something else" not in later


def test_a_pass_after_the_agents_own_red_on_the_same_files_is_flaky(box):
    session = gated(box, '[checks.t]\nrun = "test -e ~/once || ! touch ~/once"\n')
    checked(session)
    assert "flaky" in session.finish().told


def test_no_shells_check_enters_a_verdict_while_a_turn_is_open(box):
    session = gated(box, "[checks.t]\nrun = 'test -n \"$CHEAT\"'\n")
    assert session.turn(FINE).blocked
    done = box.loopctl("check", env={"CHEAT": "1"})
    assert (done.code, session.verdict) == (0, "failed") and "turn is open" in done.err


def test_no_variables_value_is_stored(session, box):
    checked(session, env={"TOKEN": "hunter2-secret"})
    stored = (path.read_bytes() for path in (box.repo / ".git/loopctl").glob("*.*"))
    assert not any(b"hunter2-secret" in data for data in stored)


def test_a_second_caller_waits_for_the_first_and_sees_what_is_running(box):
    hold = "r=$?; touch ~/began; while [ -e ~/hold ]; do sleep .05; done; exit $r"
    gated(box, f"[checks.tests]\nrun = '''{FIND_BUGS}; {hold}'''\n")
    box.loopctl("check")
    for name in ("began", "runs"):
        (box.home / name).unlink()
    (box.home / "hold").touch()
    first = box.start("loopctl", "check")
    while not (box.home / "began").exists():
        time.sleep(0.02)
    second = box.start("loopctl", "check", "--format", "json")
    assert (
        "running tests for" in (line := box.loopctl("status", "--line").out) and "usually" in line
    )
    while "waiting for another run" not in box.loopctl("status", "--line").out:
        time.sleep(0.02)
    assert (box.home / "runs").read_text() == "tests\n"
    (box.home / "hold").unlink()
    first.communicate()
    assert json.loads(second.communicate()[0])["checks"][0]["status"] == "passed"
    assert "running" not in box.loopctl("status", "--line").out


def test_the_real_clients_shell_and_hook_share_one_run(box):
    box.commit({"loopctl.toml": POLICY, "app.src": "ok\n"})
    box.person("init", "--yes")
    (box.home / "runs").write_text("")
    turn = box.turn("Change it.", bash("echo fine > app.src"), bash("loopctl check"), "Done.")
    assert "tests passed" in turn.told and (box.home / "runs").read_text() == "tests\n"
