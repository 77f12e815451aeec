"""Edits inside a submodule are work like any other."""

import pytest

from tests.driver import FIND_BUGS, WITH_PATHS, gated

TEST = "def test_one():\n    assert app.one() == 1\n"
ADD = "git -c protocol.file.allow=always submodule -q add"


def sh(box, script):
    done = box.run("sh", "-ec", script)
    assert done.code == 0, done.err


@pytest.fixture
def session(box):
    (lib := box.home / "lib").mkdir()
    (lib / "test_lib.py").write_text(TEST)
    (lib / "lib.py").write_text("LIMIT = 1\n")
    sh(box, "cd ~/lib; git init -q; git add -A; git commit -qm lib")
    sh(box, f"{ADD} ~/lib lib")
    return gated(box, f"[checks.tests]\nrun = '''date +%N > lib/out.log; {FIND_BUGS}'''\n")


@pytest.mark.parametrize(
    "script", [": > test_lib.py", "git rm -q test_lib.py; git commit -qm less"]
)
def test_a_test_that_is_lost_there_is_flagged(session, box, script):
    session.prompt()
    sh(box, f"cd lib; {script}")
    assert "lib/test_lib.py" in session.stop().reason


def test_the_diff_has_the_agents_lines_there_and_not_the_persons(session, box):
    box.write({"lib/lib.py": "LIMIT = 2\n", "lib/test_lib.py": None})
    session.prompt()
    box.write({"lib/lib.py": "LIMIT = 3\n", "lib/new.py": "NEW = 1\n"})
    lines = [line for line in box.loopctl("diff").out.splitlines() if line[:1] in "+-"]
    assert lines[:4] == ["--- a/lib/lib.py", "+++ b/lib/lib.py", "-LIMIT = 2", "+LIMIT = 3"]
    assert lines[4:] == ["--- /dev/null", "+++ b/lib/new.py", "+NEW = 1"]


def test_a_checks_output_there_spoils_no_pass(session):
    for text in ("LIMIT = 2\n", "LIMIT = 3\n"):
        reply = session.turn({"lib/lib.py": text})
        assert (reply.told, reply.checks_run) == ("loopctl: tests passed.", ["tests"])


def test_a_check_with_paths_runs_for_an_edit_there(session, box):
    box.write({"loopctl.toml": WITH_PATHS})
    box.person("check")
    assert session.turn({"lib/lib.py": "LIMIT = 2\n"}).checks_run == ["tests"]


def test_moving_to_an_upstream_commit_is_not_deleting_its_tests(session, box):
    sh(box, "cd ~/lib; git rm -q test_lib.py; git commit -qm less")
    session.prompt()
    sh(box, "git -C lib pull -q")
    assert session.stop().told == "loopctl: tests passed."


def test_an_edit_in_a_submodule_of_a_submodule_is_seen_too(session, box):
    sh(box, f"cd lib; {ADD} ~/lib inner; git commit -qm inner")
    assert "lib/inner/test_lib.py" in session.turn({"lib/inner/test_lib.py": None}).reason


def test_rewind_restores_the_files_there_and_can_be_undone(session, box):
    box.write({"lib/mine": "never committed\r\n"})
    session.prompt()
    sh(box, "cd lib; rm mine test_lib.py; echo edited > lib.py; ln -s lib.py new")
    edited = box.git("-C", "lib", "status", "--short")
    undo = box.loopctl("rewind", "--yes").out.split()[-1]
    assert box.git("-C", "lib", "status", "--short") == "?? mine"
    assert (box.repo / "lib/mine").read_bytes() == b"never committed\r\n"
    box.loopctl("rewind", undo, "--yes")
    assert box.git("-C", "lib", "status", "--short") == edited
    assert box.read("lib/new") == "edited\n"


def test_a_new_file_there_does_not_trouble_a_check_that_reads_gits_list(session, box):
    box.write({"loopctl.toml": '[checks.tests]\nrun = "! git grep -n FIXM[E]"\n'})
    assert "tests passed" in session.turn({"lib/new.txt": "Hello.\n", "new.txt": "Hello.\n"}).told


def test_rewind_keeps_a_file_there_that_its_earlier_rules_ignored(session, box):
    box.write({"lib/.gitignore": "*.key\n"})
    session.prompt()
    box.write({"lib/.gitignore": "", "lib/a.key": "secret\n"})
    assert box.loopctl("rewind", "--yes").code == 0
    assert (box.read("lib/.gitignore"), box.read("lib/a.key")) == ("*.key\n", "secret\n")
