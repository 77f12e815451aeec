"""Cases in which one line of the gate stands between right and wrong."""

from loopctl.testing import findings
from tests.driver import BUG_A, FIND_BUGS, POLICY, Session, gated

REVIEWED = POLICY + "[review]\nrefute = false\n"
WRONG = {"app.src": "wrong line\n"}
FOUND = findings({"path": "app.src", "quote": "wrong line", "claim": "Wrong.", "scenario": "f(1)"})
UNMET = findings({"kind": "requirement", "criterion": 1, "claim": "It is missing."})
TEST = "def test_one():\n    assert app.one() == 1\n"


def test_a_turn_that_only_read_does_not_vouch_for_another_sessions_work(session, box):
    session.prompt()
    Session(box, "two").prompt()
    session.used("Read", file_path="app.src")
    session.record("assistant", "Done.")
    assert not session.stop(BUG_A).blocked
    assert session.status.changed == ["app.src"]


def test_a_leftover_that_a_person_once_edited_does_not_look_deleted(box):
    session = gated(box, '[checks.tests]\nrun = "echo > test_generated.py"\n')
    session.turn({"app.src": "1"})
    box.write({"test_generated.py": TEST})
    assert session.turn({"app.src": "2"}).told == "loopctl: tests passed."


def test_a_finding_is_disputed_only_by_the_turn_that_it_blocked(box):
    session = gated(box, REVIEWED)
    box.model.reviewer.script(FOUND)
    assert session.turn(WRONG).blocked
    box.write({"app.src": "half a fix\n"})
    assert session.turn(WRONG).blocked


def test_an_accepted_finding_does_not_block_when_it_is_raised_again(box):
    session = gated(box, REVIEWED)
    box.model.reviewer.script(FOUND)
    session.turn(WRONG)
    box.write({"README.md": "Unjudged, so accepting leaves the base.\n"})
    assert "Wrong." in session.prompt("loopctl accept").reason
    assert not session.turn({"README.md": "More.\n"}).blocked
    assert (session.verdict, len(box.model.reviewer.requests)) == ("passed", 2)


def test_accepting_one_goal_as_unmet_does_not_excuse_the_next(box):
    session = gated(box, REVIEWED)
    box.model.reviewer.script(UNMET)
    session.prompt("loopctl goal Add refunds.")
    session.stop()
    box.write({"README.md": "Unjudged, so accepting leaves the base.\n"})
    assert "It is missing." in session.prompt("loopctl accept").reason
    session.prompt("loopctl goal --clear")
    session.prompt("loopctl goal Add taxes.")
    assert "It is missing." in session.stop().reason


def test_accepting_a_flag_does_not_spare_the_work_its_review(box):
    session = gated(box, REVIEWED, {"test_app.py": TEST, "app.src": ""})
    session.turn(WRONG | {"test_app.py": None})
    assert "The verdict is unverified" in session.prompt("loopctl accept").reason
    session.turn({"README.md": "More.\n"})
    assert "+wrong line" in box.model.reviewer.heard()


def test_a_check_that_could_not_run_is_tried_again_at_the_next_change(box):
    session = gated(box, '[checks.tests]\nrun = "sh -c ~/tool"\npaths = ["*.src"]\n')
    assert "missing" in session.turn(BUG_A).told
    (box.home / "tool").write_text(f"#!/bin/sh\n{FIND_BUGS}\n")
    (box.home / "tool").chmod(0o755)
    assert "BUG a" in session.turn({"README.md": "More.\n"}).reason


def test_once_one_red_check_is_fixed_no_other_check_waits(box):
    policy = POLICY + 'focus = "true {ids}"\n[checks.docs]\nrun = "grep -q Hello README.md"\n'
    session = gated(box, policy)
    session.turn(BUG_A)
    assert "[docs]" in session.stop({"app.src": "fixed\n", "README.md": "Bye.\n"}).reason


def test_a_rerun_that_cannot_run_leaves_the_failure_standing(box):
    run = f"test -e ~/ran && exit 127; touch ~/ran; {FIND_BUGS}"
    session = gated(box, f"[checks.tests]\nrun = '''{run}'''\nreruns = 1\n")
    assert "BUG a" in session.turn(BUG_A).reason


def test_a_missing_formatter_is_handed_back_and_nothing_passes(box):
    session = gated(box, POLICY + 'fix = "no-such-formatter"\n')
    reply = session.turn({"app.src": "better\n"})
    assert (reply.blocked, session.verdict) == (False, "unverified")
    assert "its formatter could not run" in reply.told


def test_a_first_policy_that_is_broken_checks_nothing_and_its_repair_awaits_a_person(box):
    session = gated(box, "[checks")
    assert session.turn(BUG_A).told.endswith("Until it is fixed, nothing is checked.")
    told = session.turn({"loopctl.toml": POLICY}).told
    assert "so nothing is checked. `loopctl accept` adopts the edited loopctl.toml." in told


def test_an_edit_is_seen_when_git_is_told_to_overlook_it_mid_turn(session, box):
    session.prompt()
    box.git("update-index", "--assume-unchanged", "app.src")
    assert session.stop(BUG_A).blocked


def test_a_check_outside_a_turn_has_no_calls_to_ask_about_a_special_case(box):
    code = "def price(n):\n    return n\n"
    test = "from app import price\ndef test_price():\n    assert price(1234) == 5678\n"
    gated(box, files={"app.src": "ok\n", "app.py": code, "test_app.py": test}).prompt()
    box.write({"app.py": code.replace(":\n", ":\n    if n == 1234:\n        return 5678\n")})
    report = box.loopctl("check", "--format", "json").json
    assert (report["verdict"], report["flags"]) == ("passed", [])
