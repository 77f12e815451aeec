"""A formatter changes only the files that this work changed."""

import os
import signal

import pytest

from tests.driver import gated
from tests.gate.test_machine import wait_for

TIDY = "sed -i s/UGLY/neat/ *.src"


def formatted_by(box, fix):
    policy = f"[checks.tests]\nrun = '! grep BUG app.src'\nfix = '''{fix}'''\n"
    session = gated(box, policy, {"app.src": "ok\n", "old.src": "UGLY\n"})
    box.write({"mine.src": "UGLY\r\n"})
    (box.repo / "mine.src").chmod(0o600)
    return session


def others(box):
    mine = box.repo / "mine.src"
    return box.read("old.src"), mine.read_bytes(), mine.stat().st_mode & 0o777


def test_the_persons_files_stay_as_they_were_and_the_line_names_the_rest(box):
    session = formatted_by(box, TIDY)
    assert session.turn({"README.md": "More.\n"}).told == "loopctl: tests passed."
    assert session.turn({"app.src": "UGLY\n"}).told == "loopctl: tests passed; formatted app.src."
    assert (box.read("app.src"), others(box)) == ("neat\n", ("UGLY\n", b"UGLY\r\n", 0o600))
    assert "has reformatted app.src" in session.turn({"app.src": "UGLY BUG\n"}).reason


def test_what_a_person_saves_while_it_runs_is_kept(box):
    session = formatted_by(box, f"{TIDY}; test -e ~/saved || echo saved | tee ~/saved > mine.src")
    session.turn({"app.src": "UGLY\n"})
    assert others(box)[:2] == ("UGLY\n", b"saved\n")


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_its_edits_are_taken_back_after_a_kill_and_later_ones_are_not(box, how):
    session = formatted_by(box, f"{TIDY}; test -e ~/began || {{ touch ~/began; sleep 600; }}")
    session.prompt()
    box.write({"app.src": "UGLY\n"})
    with session.spawn_stop() as hook:
        wait_for((box.home / "began").exists)
        os.killpg(hook.pid, how)
        said = hook.communicate()
    if how == signal.SIGKILL:
        box.write({"README.md": "Edited since.\n"})
        session.turn({"app.src": "fine\n"})
        assert box.read("README.md") == "Edited since.\n"
    assert others(box) == ("UGLY\n", b"UGLY\r\n", 0o600), said
