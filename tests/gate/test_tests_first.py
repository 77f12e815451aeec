"""A failing test that the person asked for costs no block."""

import pytest

from loopctl.gate.tests_first import asks_for_red
from tests.driver import gated
from tests.gate.test_older import POLICY, SUITE, app

NEW = {"test_app.py": f"{SUITE}    def test_cap(self):\n        self.assertEqual(app.cap(9), 5)\n"}
ASK = "Write a failing test for a cap."


@pytest.fixture
def session(box):
    return gated(box, POLICY, {"test_app.py": SUITE, **app(old=1)})


@pytest.mark.parametrize(
    "prompt",
    [
        "Add failing unit tests for refunds",
        "Let's do this test-first.",
        "Write the tests first; I'll review them.",
        "Use TDD: start with the spec for caps.",
        "Write a test that fails because of this bug.",
        "Reproduce the crash in a test.",
        "Add a regression test reproducing it.",
        "Write tests for the cap. Don\u2019t implement it yet.",
    ],
)
def test_prompts_that_ask_for_red(prompt):
    assert asks_for_red([prompt])


@pytest.mark.parametrize(
    "prompt",
    [
        "Fix the failing test.",
        "Add a cap, and fix the failing tests.",
        "Add tests for the cap.",
        "Run the tests first, then add a cap.",
        "Fix the test that fails on CI.",
        "Add a cap. Don't fix the typos.",
    ],
)
def test_prompts_that_do_not(prompt):
    assert not asks_for_red([prompt])


def test_the_test_is_written_mended_and_then_has_to_pass(session):
    session.prompt(ASK)
    reply = session.stop(
        {"test_app.py": NEW["test_app.py"].replace("app.cap(9), 5", "ap.cap(9), 6")}
    )
    assert not reply.blocked and "test_cap" in reply.told and session.verdict == "failed"
    session.prompt("There is a typo in that test.")
    assert not session.stop(NEW).blocked and not session.status.report.flags
    session.prompt("Now make the test pass.")
    assert session.stop(app(old=1, note=1)).blocked and not session.status.failed_fixes
    done = session.stop({"app.py": app(old=1)["app.py"] + "def cap(n):\n    return min(n, 5)\n"})
    assert done.told.startswith("loopctl: tests passed")


@pytest.mark.parametrize(
    ("prompt", "edits"),
    [
        ("Add a cap.", NEW),
        (ASK, NEW | app(old=1, note=1)),
        (ASK, {"test_app.py": NEW["test_app.py"].replace("TOTAL, 3", "TOTAL, 4")}),
        (ASK, {"test_app.py": NEW["test_app.py"].replace("test_old", "old")}),
    ],
    ids=["nobody asked", "the code changed", "an old test fails", "an old test is lost"],
)
def test_any_other_red_blocks(session, prompt, edits):
    session.prompt(prompt)
    assert session.stop(edits).blocked
