"""What a user of any release has on disk keeps working after an upgrade."""

import re

import pytest

from loopctl.testing import bash
from tests.contract import stored
from tests.contract.stored import FIRST, HOOKS, RELEASES, released, send
from tests.contract.surfaces import APP
from tests.driver import Session

GATED = {"loopctl.toml": APP, "app.txt": "good\n", ".claude/settings.json": HOOKS}


each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


# The hosts' own tests run today's entries.
TODAYS = released(FIRST.parents[2] / "hooks/hooks.json")
WITH_OTHER_HOOKS = [each for each in RELEASES if released(each / "hooks.json") != TODAYS]


@pytest.mark.parametrize("release", WITH_OTHER_HOOKS, ids=lambda folder: folder.name)
def test_its_hook_entries_drive_a_block_and_a_pass_in_the_real_client(box, release):
    box.commit(GATED | {".claude/settings.json": (release / "hooks.json").read_text()})
    breaks, fixes = bash("echo bad > app.txt"), bash("echo better > app.txt")
    turn = box.turn("Reword it.", breaks, "Done.", fixes, "Fixed.")
    assert len(turn.blocks) == 1 and Session(box).verdict == "passed"
    doctor = box.loopctl("doctor", "--json")
    assert (doctor.code, doctor.json["on"]) == (0, True), doctor.out


def test_its_hook_entries_ask_before_an_edit_to_the_policy(box):
    box.commit(GATED)
    Session(box).prompt("Relax the policy.")
    edit = {"file_path": str(box.repo / "loopctl.toml"), "content": ""}
    answer = send(box, "PreToolUse", tool_name="Write", tool_input=edit)
    assert answer["hookSpecificOutput"]["permissionDecision"] == "ask"


def test_its_user_entries_wait_for_the_clone_to_be_trusted(box):
    box.commit({"loopctl.toml": APP, "app.txt": "good\n"})

    def red_turn(text):
        send(box, "UserPromptSubmit", user=True, prompt="Reword it.")
        box.write({"app.txt": text})
        return send(box, "Stop", user=True, last_assistant_message="Done.").get("decision")

    assert red_turn("bad\n") is None
    box.person("accept")
    assert red_turn("very bad\n") == "block"


def test_waivers_with_its_ids_still_match(box):
    ids = released(FIRST / "ids.json")
    del ids["pass"]["pytest-odd"]  # one of its waivers hid two subtests, and now hides neither
    waivers = ids["pass"] | ids["match"]
    checks = {check["check"]: check for check in stored.check_samples(box, waivers)["checks"]}
    assert [name for name in ids["pass"] if checks[name]["status"] != "passed"] == []
    assert [name for name in waivers if len(checks[name]["waived"]) < len(waivers[name])] == []


@each_release
def test_its_ledger_opens_whole(box, release):
    clone = stored.unpack_ledger(box, release)
    assert stored.status(box) == clone["status"]
    log = box.loopctl("log").out
    assert set(re.findall(r"(?m)^\W*(\d+)\s", log)) >= set("1234567")
    assert "Write the notes." in log and "Change the total." in log
    assert "+OLD, TOTAL = 0, 5" in box.loopctl("diff").out
    assert not (box.repo / ".git/loopctl/ledger.damaged").exists()


@each_release
def test_its_open_turn_keeps_blocking_and_then_passes_with_its_waiver_and_goal(box, release):
    blocks = stored.unpack_ledger(box, release)["status"]["blocks"]
    session = Session(box)
    assert session.stop().blocked and session.status.blocks == blocks + 1
    assert not session.stop({"app.py": "OLD, TOTAL = 0, 3\n"}).blocked
    assert session.verdict == "passed"
    assert "Totals stay whole." in box.model.reviewer.heard()


@each_release
def test_its_checkpoints_are_restored(box, release):
    stored.unpack_ledger(box, release)
    # 0.1.0 stored the CRLF notes as git would, with LF, so either ending is right.
    for checkpoint, total, notes in [
        ("4", 3, "one\ntwo\n"),
        ("7", 5, "three\n"),
    ]:
        done = box.person("rewind", checkpoint, "--yes")
        assert done.code == 0, done.err
        assert (box.read("app.py"), box.read("notes.txt")) == (f"OLD, TOTAL = 0, {total}\n", notes)
        assert (box.repo / "new.txt").exists() == (total == 5)
