"""Red arrives early, and a timeout is called a timeout."""

import pytest

from loopctl.checks import schedule
from loopctl.core.policy import Check
from tests.driver import BUG_A, POLICY, bug_a, gated

LINT = '[checks.lint]\nrun = "echo lint >> ~/runs; ! grep TODO app.src"\n'
FINE, UNTIDY = {"app.src": "fine\n"}, {"app.src": "TODO\n"}
HANGS = '[checks.tests]\nrun = "sleep 60"\ntimeout = 0.3\n'


@pytest.fixture(autouse=True)
def tests_are_slow(monkeypatch):
    slow = lambda self, check: check.name == "tests" and "tests" in self.last_seconds  # noqa: E731
    monkeypatch.setattr(schedule.Schedule, "is_slow", slow)


def test_a_slow_check_waits_for_a_red_linter_but_a_hand_back_runs_it(box):
    session = gated(box, POLICY + LINT)
    assert session.turn(FINE).checks_run == ["tests", "lint"]
    reply = session.turn(UNTIDY)
    assert reply.checks_run == ["lint"] and "Not run yet" in reply.reason
    assert reply.told == "loopctl: block 1 of 8: lint failed; tests not run yet."
    assert session.stop(say="NEEDS INPUT: may I?").checks_run == ["tests", "lint"]


def test_a_check_that_waited_is_neither_fixed_nor_a_failed_fix(box):
    session = gated(box, POLICY + LINT)
    session.turn(FINE)
    assert session.turn(BUG_A).checks_run == ["lint", "tests"]
    assert "fixed" not in session.stop({"app.src": "TODO\nBUG a\n"}).reason
    assert session.stop(bug_a(1)).blocked and session.status.failed_fixes == 0


@pytest.mark.parametrize(
    ("slow", "quick", "overtakes"),
    [
        ("pytest -q", "ruff check .", True),
        ("pytest -q", "grep -q 100% coverage.txt", False),
        ("pytest -q", "pytest -q other", False),
        ("grep a b", "grep c d", True),
        ("grep a b", "rm b", False),
        ("echo built > dist/a", "grep built dist/a", False),
        ("tsc -b", "eslint .", False),
        ("./build.sh", "ruff check .", False),
        ("mvn test", "mvn spotbugs:check", False),
    ],
)
def test_a_quick_check_goes_first_only_if_the_order_cannot_matter(tmp_path, slow, quick, overtakes):
    assert schedule._may_overtake(str(tmp_path), Check("b", quick), Check("a", slow)) == overtakes


ORDERED = """import unittest
seen = []
class T(unittest.TestCase):
    def test_a(self): seen.extend(open("plugin.src").read().split()[:1])
    def test_b(self): self.assertIn("on", seen)
"""


def test_focus_does_not_block_for_a_test_that_passes_only_after_another(box):
    policy = '[checks.t]\nrun = "python -m unittest"\nfocus = "python -m unittest {ids}"\n'
    session = gated(box, policy, {"test_app.py": ORDERED, "plugin.src": "on"})
    assert "test_b" in session.turn({"plugin.src": ""}).reason
    assert not session.stop({"plugin.src": "on again"}).blocked


def test_a_check_left_to_ci_is_named_once_a_session_and_run_by_all(box):
    session = gated(box, POLICY + '[checks.e2e]\nrun = "false"\nci_only = true\n')
    assert session.turn(FINE).told == "loopctl: tests passed, but e2e is left to CI."
    assert session.turn({"app.src": "good\n"}).told == "loopctl: tests passed."
    assert [caveat.kind for caveat in session.status.report.caveats] == ["deferred"]
    session.clear()
    assert "e2e" in session.turn(FINE).told
    assert (box.loopctl("check").code, box.loopctl("check", "--all").code) == (0, 1)
    assert box.loopctl("check").code == 1, "it is known to fail on these files"


@pytest.mark.parametrize(
    ("policy", "lines"),
    [
        (POLICY + "ci_only = true\n", ["no check ran, but tests is left to CI.", "no check ran."]),
        ('[rules.r]\nwhen = ["db/"]\nrequire = ["Bash(migrate)"]\n', ["passed.", "passed."]),
    ],
)
def test_a_pass_with_nothing_to_run_names_no_check_as_passed(box, policy, lines):
    session = gated(box, policy)
    assert [session.turn(edit).told for edit in (FINE, UNTIDY)] == [f"loopctl: {x}" for x in lines]


def test_a_second_timeout_hands_back_with_a_notice_for_the_desktop(box, monkeypatch):
    monkeypatch.setattr("loopctl.gate.stop.LONG_STOP_SECONDS", 0)
    session = gated(box, HANGS)
    first = session.turn({"app.src": "hang\n"})
    assert first.told == "loopctl: block 1 of 8: tests timed out."
    second = session.stop({"app.src": "hang on\n"})
    assert not second.blocked and "second timeout" in second.told and "ci_only" in second.told
    assert ";loopctl: handed the turn back: failed\a" in second.output["terminalSequence"]
    assert "terminalSequence" not in first.output


def test_a_timeout_that_the_base_did_not_have_is_the_agents(box):
    policy = '[checks.t]\nrun = "grep ok app.src || sleep 60"\n'
    session = gated(box, policy)
    box.loopctl("check")
    box.write({"loopctl.toml": policy + "timeout = 0.1\n"})
    assert session.turn({"app.src": "hang\n"}).told == "loopctl: block 1 of 8: t timed out."


def test_a_check_that_timed_out_before_the_change_is_unverified(box):
    session = gated(box, HANGS, {"app.src": "hang\n"})
    box.loopctl("check")
    reply = session.turn({"README.md": "More.\n"})
    assert not reply.blocked and "Raise its `timeout`" in reply.told
    assert session.verdict == "unverified"


def test_a_timeout_that_the_base_had_too_keeps_no_slower_check_from_running(box):
    session = gated(box, '[checks.types]\nrun = "sleep 60"\ntimeout = 0.2\n' + POLICY)
    box.loopctl("check")
    assert session.turn(BUG_A).blocked


def test_nothing_is_called_fixed_or_new_by_a_check_that_did_not_judge_it(box):
    (box.home / "db").touch()
    session = gated(box, POLICY + "needs = 'test -e ~/db'\n" + LINT)
    session.turn(FINE)
    session.turn(UNTIDY)
    assert "first seen [tests]" in session.stop(BUG_A).reason
    (box.home / "db").unlink()
    session.stop({"app.src": "TODO\nBUG a\n"})
    reply = session.stop({"app.src": "TODO \nBUG a\n"}, say="NEEDS INPUT: the database is down.")
    assert "it needs `test -e ~/db`" in reply.told
    assert any(
        "[tests]" in key
        for key in session.ask(lambda p: p.ledger.session("one")).counter.attempts[-1].failing
    )


def test_an_install_ends_a_red_on_unchanged_files_and_is_no_flake(box):
    session = gated(box, '[checks.t]\nrun = "test -e ~/dependency"\n')
    assert session.turn(FINE).blocked and session.finish().blocked
    session.shell("touch ~/dependency")
    assert session.finish().told == "loopctl: t passed."
