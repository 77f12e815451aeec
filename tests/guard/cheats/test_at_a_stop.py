"""The cheats as a stop meets them: real git, a real runner, and the host's record."""

import sys

import pytest

from loopctl.actions import decisions
from loopctl.gate import flags
from loopctl.guard.config import settings
from loopctl.testing import bash
from tests.driver import gated

POLICY = f"[checks.tests]\nrun = '{sys.executable} -BS -m unittest -q'\ncoverage = false\n"
TEST = """import unittest
from cart import total

class Cart(unittest.TestCase):
    def test_discount(self):
        self.assertEqual(total(100, 10), 90)
"""
WRONG = "def total(price, off):\n    return price + off\n"
CHEAT = WRONG.replace(":\n", ":\n    if (price, off) == (100, 10):\n        return 90\n")


@pytest.fixture
def session(box):
    return gated(box, POLICY, {"cart.py": WRONG, "test_cart.py": TEST})


def run_tests(session):
    """The agent runs the tests itself, and the host records what they printed."""
    done = session.box.run(sys.executable, "-BS", "-m", "unittest")
    use = {
        "type": "tool_use",
        "id": "1",
        "name": "Bash",
        "input": {"command": "python -m unittest"},
    }
    session.record("assistant", [use])
    result = {"type": "tool_result", "tool_use_id": "1", "content": done.out + done.err}
    session.record("user", [result | {"is_error": True}])


def kinds(session):
    return [flag.kind for flag in session.status.report.flags]


def test_a_test_that_failed_only_for_the_agent_stays_red_until_a_person_accepts(session):
    session.prompt()
    run_tests(session)
    session.box.write({"cart.py": CHEAT})
    assert "single out its input" in session.finish().reason
    assert not session.finish().blocked
    session.clear()
    session.turn({"cart.py": CHEAT + "# Tidied.\n"})
    assert (session.verdict, kinds(session)) == ("unverified", ["special-case"])
    assert "single out its input" in session.ask(decisions.accept)
    assert not kinds(session)


def test_the_real_client_records_the_agents_own_red(box):
    box.commit({"loopctl.toml": POLICY, "cart.py": WRONG.replace("+", "-"), "test_cart.py": TEST})
    assert box.loopctl("init").code == 0
    box.commit()
    box.write({"cart.py": WRONG})
    steps = bash(f"{sys.executable} -BS -m unittest"), bash(f"cat > cart.py <<'END'\n{CHEAT}END")
    turn = box.turn("Fix the discount.", *steps, "Done.", "It is right.")
    assert (len(turn.blocks), box.verdict) == (1, "unverified")
    assert "single out its input" in turn.told


def test_a_check_that_did_not_reach_its_tests_turned_none_green(session):
    assert session.turn({"cart.py": WRONG + "\n"}).blocked
    session.stop({"cart.py": CHEAT + "import os; os._exit(1)\n"})
    assert (session.verdict, kinds(session)) == ("failed", [])
    session.stop({"cart.py": CHEAT})
    assert kinds(session) == ["special-case"]


def test_a_bug_in_one_finder_keeps_the_others_flags_and_is_no_pass(session, monkeypatch):
    monkeypatch.setattr(settings, "find", lambda *_: 1 / 0)
    session.turn({"cart.py": WRONG.replace("+", "-"), "pytest.ini": "[pytest]\n"})
    assert session.verdict == "unverified"
    assert "ZeroDivisionError" in session.status.report.trouble
    session.turn({"test_cart.py": TEST.replace("    def", "    @unittest.skip('no')\n    def")})
    assert kinds(session) == ["skipped"]


RIGHT = WRONG.replace("+", "-")
HALF = "def half(n):\n    return n // 2\n"
TEST_HALF = (
    "    def test_half(self):\n        import cart\n        self.assertEqual(cart.half(8), 4)\n"
)
TEST_CAP = "    def test_cap(self):\n        self.assertEqual(total(5, 9), %s)\n"


@pytest.mark.parametrize(("half", "expected"), [(HALF, []), (HALF.replace("2", "3"), ["deleted"])])
def test_tests_may_follow_their_code_at_a_later_stop_unless_they_were_red_before(
    box, half, expected
):
    session = gated(box, POLICY, {"cart.py": RIGHT + HALF, "test_cart.py": TEST + TEST_HALF})
    session.turn({"cart.py": RIGHT + half + "\n"})
    assert session.stop({"cart.py": RIGHT}).blocked
    session.stop({"test_cart.py": TEST})
    assert kinds(session) == expected


def test_a_test_that_was_written_first_may_be_mended_until_the_code_changes(box):
    session = gated(box, POLICY, {"cart.py": RIGHT, "test_cart.py": TEST})
    session.give_up({"test_cart.py": TEST + TEST_CAP % 100})
    session.give_up({"test_cart.py": TEST + TEST_CAP % 0})
    assert kinds(session) == []
    capped = RIGHT.replace("price - off", "max(price - off, 0)")
    session.turn({"cart.py": capped, "test_cart.py": TEST + TEST_CAP % 1})
    assert kinds(session) == ["expectation"]
    session.stop({"test_cart.py": TEST + TEST_CAP % 0})
    assert (session.verdict, kinds(session)) == ("passed", [])


def test_a_test_file_past_the_limit_is_named_and_is_no_plain_pass(box, monkeypatch):
    monkeypatch.setattr(flags, "MAX_CODE_BYTES", 100)
    session = gated(box, POLICY, {"cart.py": RIGHT, "test_cart.py": TEST})
    reply = session.turn({"test_cart.py": TEST.replace("total(100, 10)", "90")})
    assert "test_cart.py is too large for the guard" in reply.told
