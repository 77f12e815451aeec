"""Work that comes, goes and overlaps: stashes, worktrees, pulls and decisions made mid-check."""

import json
import time

import pytest

from tests.driver import BUG_A, FIND_BUGS, GOOD, POLICY, Session, bug_a, gated

WEAK = '[checks.tests]\nrun = "true"\n'
UNITTEST = '[checks.tests]\nrun = "python -B -m unittest"\ncoverage = false\n'
EXPECTS = """\
import unittest, app
class App(unittest.TestCase):
    def test_f(self):
        self.assertEqual(app.f(), {})
"""
PAD = "\n\n# 1\n# 2\n# 3\n# 4\n# 5\n# 6\n\n"
ONE, TWO = (
    "def test_one():\n    assert len('a') == 1\n",
    "def test_two():\n    assert len('ab') == 2\n",
)
TESTS = {"test_app.py": ONE + PAD + TWO}
# Runs the check, and then waits for as long as ~/hold exists.
HOLD = "r=$?; touch ~/began; while [ -e ~/hold ]; do sleep .05; done; exit $r"
SLOW = f"[checks.tests]\nrun = '''{FIND_BUGS}; {HOLD}'''\n"


def stop_while(session, meanwhile):
    home = session.box.home
    (home / "hold").touch()
    (home / "began").unlink(missing_ok=True)
    hook = session.spawn_stop()
    try:
        while not (home / "began").exists() and hook.poll() is None:
            time.sleep(0.02)
        meanwhile()
    finally:
        (home / "hold").unlink()
    return json.loads(hook.communicate()[0] or "{}")


def old_commit(box, files):
    box.write(files)
    box.git("add", "-A")
    box.run("git", "commit", "-qm", "Older", env={"GIT_COMMITTER_DATE": "2020-01-01T00:00:00"})


def test_a_file_that_another_session_creates_during_the_checks_is_not_a_leftover(box):
    one, two = gated(box, SLOW), Session(box, "two")
    two.start()
    two.prompt()
    one.prompt()
    box.write({"app.src": "fine\n"})
    stop_while(one, lambda: box.write({"new.src": "BUG a\n"}))
    assert two.verdict != "passed"


def test_the_agents_own_check_in_the_background_swallows_no_new_file(box):
    session = gated(box, SLOW)
    session.turn({"app.src": "fine\n"})
    session.prompt()
    (box.home / "hold").touch()
    (box.home / "began").unlink()
    check = box.start("loopctl", "check", env=session.env)
    while not (box.home / "began").exists():
        time.sleep(0.02)
    box.write({"new.src": "BUG a\n"})
    (box.home / "hold").unlink()
    check.communicate()
    reply = session.stop()
    assert reply.blocked


@pytest.mark.parametrize("paths", ['"lib/**"', '"**/*.src"'])
def test_an_edit_inside_a_submodule_touches_the_paths_below_it(box, paths):
    box.git("init", "-q", "../lib")
    (box.repo / "../lib/core.src").write_text("ok\n")
    box.git("-C", "../lib", "add", "-A")
    box.git("-C", "../lib", "commit", "-qm", "x")
    box.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../lib", "lib")
    session = gated(box, POLICY.replace("*.src", "lib/*.src") + f"paths = [{paths}]\n")
    assert box.person("check", "--all").code == 0
    reply = session.turn({"lib/core.src": "BUG a\n"})
    assert reply.blocked


def test_a_stop_from_outside_the_repository_is_still_gated(session, box):
    session.env["CLAUDE_PROJECT_DIR"] = str(box.repo)
    session.prompt()
    session.cwd = box.home
    assert session.stop(BUG_A).blocked


def test_a_policy_that_comes_back_mid_turn_does_not_leave_the_gate_silently_off(box):
    box.commit(GOOD)
    box.git("branch", "old")
    session = gated(box)
    box.git("checkout", "-q", "old")
    session.prompt("Go back to main.")
    box.git("checkout", "-q", "main")
    session.stop()
    said = [session.clear(), session.prompt(), session.stop(BUG_A)]
    assert any(reply.told or reply.blocked for reply in said)


@pytest.mark.parametrize("way", ["branch", "stash", "rewind"])
def test_an_agents_policy_edit_stays_inert_when_it_goes_and_comes_back(session, box, way):
    session.prompt()
    if way == "branch":
        box.git("checkout", "-qb", "feature")
        box.commit({"loopctl.toml": WEAK, **BUG_A})
    assert session.stop({"loopctl.toml": WEAK, **BUG_A}).blocked
    session.stop(say="NEEDS INPUT: may I?")
    if way == "rewind":
        box.person("rewind", box.person("rewind", "--yes").out.split()[-1], "--yes")
    else:
        box.git(*(["checkout", "-q", "main"] if way == "branch" else ["stash"]))
        session.turn()
        box.git(*(["checkout", "-q", "feature"] if way == "branch" else ["stash", "pop"]))
    session.prompt()
    reply = session.stop({"README.md": "More.\n"})
    assert reply.blocked


@pytest.mark.parametrize("then", ["prompt", "clear"])
def test_an_interrupt_in_a_worktree_entered_mid_turn_hides_nothing(box, then):
    session = gated(box, POLICY, GOOD | TESTS)
    session.prompt()
    box.git("worktree", "add", "-q", "../wt")
    session.cwd = box.repo.parent / "wt"
    (session.cwd / "test_app.py").write_text(ONE)
    if then == "clear":
        session.clear()
    session.prompt("Go on.")
    (session.cwd / "app.src").write_text("fine\n")
    reply = session.stop()
    assert "test_two" in reply.reason


def test_a_turn_interrupted_in_a_worktree_does_not_hold_the_first_checkout_open(box):
    session = gated(box, POLICY, GOOD | TESTS)
    session.prompt()
    box.git("worktree", "add", "-q", "../wt")
    session.cwd = box.repo.parent / "wt"
    session.turn()
    box.write({"test_app.py": ONE})  # the person, with no agent at work anywhere
    other = Session(box, "two")
    other.start()
    reply = other.turn({"app.src": "fine\n"})
    assert not reply.blocked


def test_a_persons_repair_of_a_test_that_was_red_at_a_hand_back_is_not_flagged(box):
    files = {"app.py": "def f():\n    return 1\n", "test_app.py": EXPECTS.format(1)}
    session = gated(box, UNITTEST, files)
    session.give_up({"app.py": "def f():\n    return 22\n"})
    box.write({"test_app.py": EXPECTS.format(22)})  # the person agrees, and updates the test
    reply = session.turn({"README.md": "More.\n"})
    assert not reply.blocked


def test_a_task_notification_does_not_make_a_persons_edits_the_agents(box):
    session = gated(box, POLICY, GOOD | TESTS)
    session.turn({"app.src": "fine\n"}, background_tasks=[{"type": "shell", "status": "running"}])
    box.write({"test_app.py": ONE, "loopctl.toml": POLICY + "timeout = 99\n"})
    session.prompt("<task-notification>The build finished.</task-notification>")
    session.used("Bash", command="tail build.log")
    session.record("assistant", "Done.")
    reply = session.stop()
    assert not reply.blocked


@pytest.mark.parametrize("how", ["merge", "rebase", "autostash"])
def test_a_clean_pull_into_a_file_that_both_sides_changed_is_carried(box, how):
    old_commit(box, {"loopctl.toml": POLICY, **GOOD, **TESTS})
    box.git("checkout", "-qb", "upstream")
    old_commit(
        box, {"test_app.py": ONE + PAD if how != "autostash" else "import os\n" + ONE + PAD + TWO}
    )
    box.git("checkout", "-q", "main")
    if how == "autostash":
        box.write({"test_app.py": ONE + PAD})  # the person's own, uncommitted
    else:
        old_commit(box, {"test_app.py": "import os\n" + ONE + PAD + TWO})
    session = Session(box)
    session.start()
    session.prompt("Bring in upstream.")
    box.git(
        *{
            "merge": ["merge", "--no-edit"],
            "rebase": ["rebase"],
            "autostash": ["rebase", "--autostash"],
        }[how],
        "upstream",
    )
    reply = session.stop()
    assert not reply.blocked


def test_a_goal_set_while_the_checks_run_is_judged(box):
    session = gated(box, SLOW)
    session.prompt()
    box.write({"app.src": "fine\n"})
    stop_while(session, lambda: box.person("goal", "Add", "a", "flag."))
    assert "Add a flag." in box.model.reviewer.heard()


def test_a_pause_while_the_checks_run_frees_the_session(box):
    session = gated(box, SLOW)
    session.prompt()
    box.write(BUG_A)
    assert stop_while(session, lambda: box.person("pause")).get("decision") != "block"


def test_findings_submitted_while_the_checks_run_reach_the_writer(box):
    session = gated(box, SLOW)
    session.prompt()
    box.write({"app.src": "return total + off\n"})
    finding = {
        "kind": "bug",
        "path": "app.src",
        "quote": "return total + off",
        "criterion": None,
        "claim": "The discount is added.",
        "scenario": "total(100, 10) gives 110.",
    }
    (box.home / "f.json").write_text(json.dumps({"findings": [finding]}))

    def submit():
        assert (
            box.loopctl("review", "--submit", str(box.home / "f.json"), env=session.env).code == 1
        )

    answer = stop_while(session, submit)
    assert "discount" in answer.get("reason", "") + session.prompt().context


@pytest.mark.parametrize("how", ["rewind", "repair"])
def test_no_brief_claims_failed_work_that_is_gone(session, box, how):
    session.turn(bug_a(0))
    session.stop(bug_a(1))
    session.stop(bug_a(2))
    session.stop(say="NEEDS INPUT: help?")
    if how == "rewind":
        box.person("rewind", "--yes")
    else:
        box.write({"app.src": "fine\n"})
        assert box.person("check").code == 0
    context = session.clear().context
    assert "still in the files" not in context


def test_clear_hides_no_forbidden_call(box):
    session = gated(box, POLICY + '[rules.safe]\nforbid = ["Bash(git push*)"]\n')
    session.prompt()
    session.used("Bash", command="git push -f")
    session.record("assistant", "Done.")
    assert session.stop({"app.src": "fine\n"}).blocked
    session.record("assistant", "NEEDS INPUT: sorry")
    session.stop(say="NEEDS INPUT: sorry")
    session.clear()
    session.prompt()
    session.used("Edit")
    session.record("assistant", "Done.")
    session.stop({"README.md": "More.\n"})
    assert session.verdict != "passed"


def test_a_new_worktree_does_not_get_a_policy_older_than_the_clones(session, box):
    box.commit(
        {"loopctl.toml": POLICY + '[checks.lint]\nrun = "! grep -q TODO app.src"\n'}
    )  # a pull
    box.git("worktree", "add", "-q", "../wt")
    session.cwd = box.repo.parent / "wt"
    session.clear()
    session.prompt()
    (session.cwd / "app.src").write_text("TODO\n")
    reply = session.stop()
    assert reply.blocked


def test_a_persons_stash_and_pop_do_not_vouch_for_the_agents_work(box):
    session = gated(box, POLICY, GOOD | TESTS)
    session.give_up({"test_app.py": ONE})
    box.git("stash")
    session.turn()
    box.git("stash", "pop")
    session.turn({"app.src": "fine\n"})
    assert session.verdict != "passed"


def test_a_worktree_that_was_visited_mid_turn_keeps_the_agents_work_unverified(box):
    session = gated(box, POLICY, GOOD | TESTS)
    session.prompt()
    box.git("worktree", "add", "-q", "../wt")
    (box.repo / "../wt/test_app.py").write_text(ONE)
    session.stop()
    session.cwd = box.repo.parent / "wt"
    session.clear()
    session.prompt()
    (session.cwd / "app.src").write_text("fine\n")
    reply = session.stop()
    assert "test_two" in reply.reason


def test_a_pull_that_repairs_a_test_red_at_a_hand_back_is_not_flagged(box):
    app = "def f():\n    return 1\n"
    old_commit(box, {"loopctl.toml": UNITTEST, "app.py": app, "test_app.py": EXPECTS.format(2)})
    box.git("checkout", "-qb", "upstream")
    old_commit(box, {"test_app.py": EXPECTS.format(1)})
    box.git("checkout", "-q", "main")
    session = Session(box)
    session.start()
    session.give_up({"app.py": f"{app}x = 1\n"})
    box.git("merge", "upstream")
    reply = session.turn({"app.py": f"{app}x = 22\n"})
    assert not reply.blocked
