"""How the policy's commands are run."""

import json
import os
import time
from types import SimpleNamespace

import pytest

from loopctl.checks import execute
from tests.driver import BUG_A, POLICY, gated

EDIT = {"app.src": "better\n"}


def check(run, **keys):
    return "\n".join(
        [
            "[checks.tests]",
            *(f"{k} = {json.dumps(v)}" for k, v in ({"run": run} | keys).items()),
            "",
        ]
    )


def is_running(pid_file):
    for _ in range(100):  # a signal takes a moment to arrive
        state = os.popen(f"ps -o stat= -p {int(pid_file.read_text())}").read()
        if not state or state.startswith("Z"):
            return False
        time.sleep(0.02)
    return True


def test_a_check_gets_closed_input_ci_its_cwd_and_its_env(box):
    policy = check('cat; test "$CI $A ${PWD##*/}" = "true 1 sub"', cwd="sub") + 'env = { A = "1" }'
    assert gated(box, policy, {"sub/a": ""}).turn(EDIT).told == "loopctl: tests passed."


def test_checks_run_from_the_root_wherever_the_agent_is(box):
    session = gated(box, files={"sub/a": "", "app.src": ""})
    session.cwd = box.repo / "sub"
    assert session.turn(BUG_A).blocked


def test_a_check_sees_none_of_gits_repository_variables(box):
    session = gated(
        box, check("cd $(mktemp -d) && git init -q && touch a && git add a && git commit -qm x")
    )
    head, index = box.git("rev-parse", "HEAD"), (box.repo / ".git/index").read_bytes()
    session.env |= {
        "GIT_DIR": str(box.repo / ".git"),
        "GIT_INDEX_FILE": str(box.repo / ".git/index"),
    }
    assert "passed" in session.turn(EDIT).told
    assert (box.git("rev-parse", "HEAD"), (box.repo / ".git/index").read_bytes()) == (head, index)


def test_a_timeout_blocks_and_ends_the_whole_group(box):
    session = gated(
        box, check("(trap '' TERM; exec sleep 600) & echo $! > ~/child; wait", timeout=0.5)
    )
    assert "timed out after 0.5 s" in session.turn(EDIT).reason
    assert not is_running(box.home / "child")


def test_a_check_that_ends_during_our_last_pause_has_not_timed_out(box, monkeypatch):
    session, sleep = gated(box, check("sleep 0.1", timeout=0.5)), time.sleep
    clock = SimpleNamespace(time=time.time, monotonic=time.monotonic, sleep=lambda _: sleep(1))
    monkeypatch.setattr(execute, "time", clock)
    assert session.turn(EDIT).told == "loopctl: tests passed."


def test_a_child_left_behind_holds_nothing_up(box):
    session = gated(box, check("sleep 600 & echo $! > ~/child"))
    session.prompt()
    box.write(EDIT)
    assert "passed" in session.spawn_stop().communicate(timeout=60)[0]
    assert not is_running(box.home / "child")


def test_our_deadline_ends_before_the_hooks_timeout(box):
    entry = {"type": "command", "command": "loopctl-hook", "timeout": 3}
    settings = json.dumps({"hooks": {"Stop": [{"hooks": [entry]}]}})
    session = gated(box, check("sleep 600"), {".claude/settings.json": settings})
    reply = session.turn(EDIT)
    assert not reply.blocked
    assert "ran out of time" in reply.told


def test_jobs_run_checks_side_by_side(box):
    def meet(name, other):
        wait = f"touch ~/{name}; until test -e ~/{other}; do sleep 0.01; done"
        return f"[checks.{name}]\nrun = '{wait}'\ntimeout = 20\n"

    session = gated(box, meet("a", "b") + meet("b", "a") + "[loop]\njobs = 2")
    assert session.turn(EDIT).told == "loopctl: a passed; b passed."


@pytest.mark.parametrize(
    "run", ["no-such-program", "make", "python -m no_such_runner", "./README.md"]
)
def test_a_missing_program_is_handed_back_not_blocked(box, run):
    session = gated(box, check(run), {"Makefile": "all:\n\tno-such-program\n"})
    reply = session.turn(EDIT)
    assert (reply.blocked, session.verdict) == (False, "unverified")
    assert "a program is missing" in reply.told


def test_a_test_that_says_not_found_is_a_failure(box):
    assert gated(box, check("echo 'user 7: not found'; exit 1")).turn(EDIT).blocked


def test_the_tree_that_is_judged_is_the_one_after_fix(box):
    session = gated(box, POLICY + "fix = 'echo fixed > app.src; exit 1'")
    assert not session.turn(BUG_A).blocked
    assert (box.read("app.src"), session.verdict) == ("fixed\n", "passed")


def test_what_a_check_leaves_behind_is_nobodys_work_until_someone_edits_it(box):
    session = gated(box, check("date +%N > report.txt"))
    for text in "12":
        session.turn({"app.src": text})
        assert (session.verdict, session.status.changed) == ("passed", [])
    assert session.turn().output == {}
    box.write({"report.txt": "edited"})
    assert session.verdict == "unverified"
    assert session.turn({"app.src": "3"}).told == "loopctl: tests passed."


@pytest.mark.parametrize("path", ["README.md", "untracked.txt"])
def test_a_file_that_changes_under_the_checks_is_named_and_nothing_passes(box, path):
    session = gated(box, check(f"echo more >> {path}"))
    reply = session.turn({"untracked.txt": "new"})
    assert (reply.blocked, session.verdict) == (False, "unverified")
    assert f"{path} changed while it ran" in reply.told


def test_the_advice_on_a_committed_output_works(box):
    session = gated(box, check("date +%N > report.txt"), {"report.txt": "old"})
    box.write({".gitignore": "report.txt\n"})
    assert "untrack and ignore it" in session.turn({"app.src": "1"}).told
    box.git("rm", "-q", "--cached", "report.txt")
    assert session.turn({"app.src": "2"}).told == "loopctl: tests passed."


def test_an_edit_that_bytecode_would_hide_is_still_run(box):
    session = gated(box, check("python -c 'import app; assert app.ok'"), {"app.py": "ok = 9\n"})
    session.turn({"app.py": "ok = 1\n"})
    written = (box.repo / "app.py").stat().st_mtime_ns
    session.prompt()
    box.write({"app.py": "ok = 0\n"})
    os.utime(box.repo / "app.py", ns=(written, written))
    assert session.stop().blocked


def test_one_failure_in_five_megabytes_of_noise_comes_first(box):
    noise = f"yes '{'all is well here, ' * 6}' | head -c 2500000"
    session = gated(box, check(f"{noise}; echo; echo 'a.c:3:1: error: it broke'; {noise}; exit 1"))
    reason = session.turn(EDIT).reason
    assert len(reason) <= 4000
    assert "a.c:3" in reason.split("\n")[1]
    assert os.path.getsize(reason.split("Log: ")[1].split("\n")[0]) > 5_000_000


def test_endless_output_is_stopped_and_old_logs_are_dropped(box, monkeypatch):
    monkeypatch.setattr(execute, "MAX_LOG_BYTES", 1000)
    monkeypatch.setattr(execute, "KEPT_LOGS", 1)
    session = gated(box, check("seq 1000; sleep 600"))
    assert all("was stopped after" in session.turn({"app.src": text}).reason for text in "123")
    assert len(list((box.repo / ".git/loopctl/logs").iterdir())) == 2


def test_pictures_are_named_in_the_block_and_pruned_with_their_log(box, monkeypatch):
    monkeypatch.setattr(execute, "KEPT_LOGS", 0)
    run = 'cd "$LOOPCTL_ARTIFACTS" && test -z "$(ls)" && touch a.PNG notes.txt; false'
    session = gated(box, check(run))
    reason = session.turn(EDIT).reason
    [picture] = session.status.report.results[0].pictures
    assert picture.endswith("/a.PNG") and os.path.isfile(picture) and picture in reason
    session.stop()
    assert not os.path.exists(os.path.dirname(picture))


def test_a_pass_does_not_outlive_a_change_to_the_list_of_files_that_it_read(box):
    session = gated(box, check("sh list.sh"), {"list.sh": "! git grep FIXME -- '*.src'"})
    box.write({"mine.src": "FIXME"})
    assert session.turn(EDIT).told == "loopctl: tests passed."
    box.git("add", "mine.src")
    assert session.verdict == "unverified"


@pytest.mark.parametrize(("more", "is_seen"), [("", True), (" && python -V", False)])
def test_new_files_are_put_on_that_list_unless_a_test_could_inherit_it(box, more, is_seen):
    session = gated(box, check(f"! git grep FIXME -- '*.src'{more}"))
    index = (box.repo / ".git/index").read_bytes()
    assert ("added to git" in session.turn({"new.src": "FIXME"}).reason) == is_seen
    assert (box.repo / ".git/index").read_bytes() == index


def test_terminal_escapes_in_output_reach_nobody(box):
    reply = gated(box, check(r"printf 'a.c:1:1: error: \033]0;x\007\033[2Jbad\n'; exit 1")).turn(
        EDIT
    )
    assert "bad" in reply.reason
    assert "\x1b" not in reply.reason + reply.told


REPORT = (
    '<testsuite><testcase classname="Cart" name="adds">'
    '<failure message="1 is not 2"/></testcase></testsuite>'
)


def test_a_junit_report_names_the_failures_unless_it_is_stale(box):
    run = "grep -q write app.src && cp report.in out.xml; echo crashed; exit 1"
    session = gated(box, check(run, junit="out.xml"), {"report.in": REPORT})
    assert "1 is not 2" in session.turn({"app.src": "write"}).reason
    assert "1 is not 2" not in session.stop({"app.src": "crash"}).reason


TESTS = {
    "test_a.py": (
        "def test_old():\n    assert 0\n\n\n"
        "def test_new():\n    assert open('app.src').read() != 'bad'\n"
    )
}
PYTEST = "pytest -q"


def test_a_waiver_passes_but_hides_no_other_failure(box):
    session = gated(box, check(PYTEST, known_failures=["test_a.py::test_old"]), TESTS)
    assert session.turn(EDIT).told == "loopctl: tests passed (2 run), 1 waived."
    reason = session.turn({"app.src": "bad"}).reason
    assert "test_new" in reason and "test_old" not in reason


@pytest.mark.parametrize("run", [f"{PYTEST} -x", f"{PYTEST} && false"])
def test_a_waiver_does_not_count_where_it_could_hide_something(box, run):
    policy = check(run, known_failures=["test_a.py::test_old"], coverage=False)  # to run only once
    session = gated(box, policy, TESTS)
    assert "waivers do not count" in session.turn(EDIT).reason
