"""Checks that write files, other people's changes, and messages that must stay true."""

import json

from tests.driver import BUG_A, FIND_BUGS, POLICY, WITH_PATHS, Session, bug_a, gated

FINE = {"app.src": "fine\n"}
LOCKED = {"app.src": "ok\n", "app.lock": "ok\n"}
REFRESHES = (
    f"[checks.tests]\nrun = '''cmp -s app.src app.lock || cp app.src app.lock; {FIND_BUGS}'''\n"
)
TEST = {"test_app.py": "def test_one():\n    assert len('a') == 1\n"}
RED_TEST = {
    "test_app.py": "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): assert 0\n"
}
NOT_LAST = '[checks.t]\nrun = "python -m unittest && true"\ncoverage = false\n'


def test_a_lock_file_that_a_check_refreshes_neither_excuses_a_red_nor_spoils_a_pass(box):
    session = gated(box, REFRESHES, LOCKED)
    assert session.turn(BUG_A).blocked
    reply = session.stop(FINE)
    assert (reply.checks_run, session.verdict) == (["tests", "tests"], "passed")


def test_under_a_base_the_files_that_a_check_wrote_are_not_the_ones_being_merged(box):
    gated(box, REFRESHES, LOCKED)
    box.write(FINE)
    assert box.loopctl("check", "--base", "HEAD").code == 3


def test_beside_a_red_a_pass_on_files_that_moved_is_not_remembered(box):
    other = '[checks.lock]\nrun = "grep -q ok app.lock"\npaths = ["app.lock", "app.src"]\n'
    session = gated(box, other + REFRESHES, LOCKED)
    session.turn(BUG_A)
    assert {r.check: r.status for r in session.status.report.results}["lock"] == "unverified"


def test_a_failure_that_may_have_come_with_a_pull_says_so_until_it_is_gone(session, box):
    session.turn(FINE)
    box.commit({"theirs.src": "BUG old\n"})
    reason = session.turn(BUG_A).reason
    assert "theirs.src:1 (may be older" in reason and "app.src:1 (may" not in reason
    assert "may be older" in session.stop(bug_a(1)).reason


def test_a_turn_whose_commands_only_read_is_a_question_but_adopts_no_policy(session, box):
    session.prompt("What changed?")
    session.shell("git log --oneline | head -3")
    box.write(BUG_A | {"loopctl.toml": '[checks.tests]\nrun = "true"\n'})
    reply = session.finish()
    assert not reply.blocked and not reply.checks_run and "loopctl accept" in reply.told
    assert session.turn({"README.md": "More.\n"}).checks_run == ["tests"]


def test_a_check_that_has_just_passed_is_not_called_skipped(box):
    session = gated(box, WITH_PATHS, {"app.src": "ok\n", **TEST})
    assert session.turn(FINE | {"test_app.py": None}).blocked
    assert "(tests passed; 1 flag)" in session.stop().told


def submit(session, **options):
    found = {
        "kind": "bug",
        "path": "app.src",
        "quote": "fine",
        "claim": "Not fine.",
        "scenario": "Run.",
    }
    (path := session.box.home / "found.json").write_text(json.dumps({"findings": [found]}))
    return session.box.loopctl("review", "--submit", str(path), env={"CLAUDECODE": "1"}, **options)


def test_a_writers_answer_to_submitted_findings_is_shown_and_nobody_claims_a_review(session):
    session.turn(FINE)
    submit(session)
    told = session.turn(say="It is fine.").told
    assert "Not fine." in told and "The agent says: It is fine." in told
    assert "nothing ran; a reviewer's findings are still open" in session.turn().told
    assert session.turn({"app.src": "good\n"}).told == "loopctl: tests passed."


def test_findings_from_another_worktree_say_that_they_will_not_reach_the_writer(session, box):
    session.turn(FINE)
    box.git("worktree", "add", "-q", "../other")
    (box.repo / "../other/app.src").write_text("fine\n")
    assert "will not reach" in submit(session, cwd=box.repo.parent / "other").err
    assert "will not reach" not in submit(session).err


def test_a_goal_keeps_a_persons_check_from_passing_until_a_review_has_judged_it(session, box):
    box.write(FINE)
    box.person("goal", "Be fast.")
    assert (box.loopctl("check").code, session.verdict) == (3, "unverified")
    assert (box.loopctl("check", "--review").code, session.verdict) == (0, "passed")
    assert (box.loopctl("check").code, session.verdict) == (0, "passed")


def test_a_waiver_that_would_not_count_is_refused(box):
    session = gated(box, NOT_LAST, RED_TEST)
    session.give_up(FINE)
    assert "would not count" in session.prompt("loopctl accept --failures").reason
    assert "known_failures" not in (box.repo / "loopctl.toml").read_text()


def test_a_turn_that_ended_with_its_session_leaves_later_edits_to_the_person(box):
    session = gated(box, POLICY, {"app.src": "ok\n", **TEST})
    session.turn(FINE, background_tasks=[{"type": "subagent", "status": "running"}])
    session.send("SessionEnd", reason="other")
    box.write({"test_app.py": None})
    assert not Session(box, "two").turn({"app.src": "good\n"}).blocked


def test_accept_passes_no_goal_and_no_criterion_that_nobody_judged(box):
    session = gated(box, POLICY + "[review]\n")
    session.turn(FINE)
    box.person("goal", "Add refunds.")
    assert "A goal has not been judged" in box.person("accept").out
    box.person("goal", "--clear")
    session.turn({"loopctl.toml": POLICY + '[review]\ncriteria = ["Be fast."]\n'})
    session.stop()
    assert "no verdict yet" in box.person("accept").out


def test_a_failure_that_a_person_may_have_mended_is_not_called_older(box):
    session = gated(box, POLICY, BUG_A)
    box.loopctl("check")
    box.commit(FINE)
    assert "(may be older" in session.turn(BUG_A).reason


def test_no_waiver_is_offered_that_would_be_refused(box):
    session = gated(box, NOT_LAST, RED_TEST)
    box.loopctl("check")
    told = session.give_up(FINE).told
    assert "as it did before this work" in told and "--failures" not in told
    box.commit({"loopctl.toml": NOT_LAST.replace(" && true", "")})
    session.turn(), box.person("rewind", "--yes"), box.loopctl("check")
    assert "accept --failures" in session.turn({"README.md": "More.\n"}).told


def test_a_rewind_to_the_base_brings_its_pass_back(session, box):
    session.turn(FINE)
    session.give_up(BUG_A)
    box.person("rewind", "--yes")
    assert (session.verdict, box.loopctl("status", "--line").code) == ("passed", 0)
    assert not session.turn().told


def test_tests_that_a_check_never_reached_are_not_called_fixed(box):
    run = f"{FIND_BUGS} && python -m unittest"
    session = gated(box, f"[checks.t]\nrun = '''{run}'''\n", FINE)
    assert session.turn(RED_TEST).blocked
    reason = session.stop(BUG_A).reason
    assert "did not get as far as [t] test_app.T.test_a" in reason and "; fixed" not in reason


def test_a_question_names_a_broken_policy_once(session, box):
    box.write({"loopctl.toml": POLICY + "timout = 1\n"})
    assert (session.prompt().told + session.stop().told).count("timout") == 1
