"""What a person's terminal is sent."""

import pytest

from tests.driver import gated

GREEN = "Verdict: \x1b[32mpassed"


@pytest.fixture
def shown(box):
    gated(box)
    return lambda command="check", **env: box.on_screen(command, env=env)


def test_a_terminal_gets_a_spinner_and_a_coloured_verdict(shown):
    said = shown(TERM="xterm")
    assert "Judging" in said and "Running tests..." not in said
    assert GREEN in said


def test_no_color_is_heeded(shown):
    assert "\x1b[32mok" in shown("doctor", TERM="xterm")
    assert "\x1b" not in shown("doctor", TERM="xterm", NO_COLOR="1")
    assert "Verdict: passed" in shown(TERM="xterm", NO_COLOR="1")


def test_a_closed_stderr_changes_no_verdict(session, box):
    assert box.run("sh", "-c", "loopctl check 2>&-").code == 0


def test_a_dumb_terminal_gets_plain_lines(shown):
    said = shown(TERM="dumb")
    assert "Running tests..." in said and "Verdict: passed" in said and "\x1b" not in said
