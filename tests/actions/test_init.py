"""`init` and `uninstall`."""

import json
import os
import shutil

import pytest

from loopctl.hosts import entries
from tests.driver import BUG_A, FIND_BUGS, GOOD, Session

SETTINGS = ".claude/settings.json"
THEIRS = {
    "env": {"NAME": "Zoë"},
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "notify"}]}]},
}


def init(box, *args, **options):
    return box.loopctl("init", "--check", FIND_BUGS, "--no-review", *args, **options)


def commands(box, event, path=SETTINGS):
    return [
        hook["command"] for name, hook in entries.ours(json.loads(box.read(path))) if name == event
    ]


def test_init_detects_shows_writes_and_records_one_run(box):
    box.commit({"Makefile": "test:\n\ttest -f README.md\n", "README.md": ""})
    run = box.loopctl("init")
    assert run.code == 0 and 'run = "make test"' in run.out
    assert "[review]" in box.read("loopctl.toml")
    assert "/" not in commands(box, "Stop")[0].replace("/dev/null", "")
    assert box.verdict == "passed"


def test_a_red_or_missing_check_is_reported_and_does_not_stop_the_install(box):
    box.commit(BUG_A)
    run = init(box, "--check", 'no-such-program "a\\b"')
    assert run.code == 0 and "BUG a" in run.out and "a program is missing" in run.out
    assert "older" in Session(box).turn({"other": ""}).reason


def test_with_nothing_to_detect_nothing_is_written(box):
    run = box.loopctl("init")
    assert run.code == 2 and "--check" in run.err
    assert [path.name for path in box.repo.iterdir()] == [".git"]


@pytest.mark.parametrize(
    "saved",
    [
        json.dumps(THEIRS).encode(),
        json.dumps(THEIRS, indent="\t", ensure_ascii=False)
        .replace("\n", "\r\n")
        .encode("utf-8-sig"),
    ],
)
def test_other_settings_survive_two_installs_and_uninstall_restores_the_bytes(box, saved):
    box.commit(GOOD | {SETTINGS: saved})
    init(box)
    init(box)
    merged = json.loads(box.read(SETTINGS))
    assert len(commands(box, "Stop")) == 1
    assert (merged["env"], merged["hooks"]["Stop"][0]) == (
        THEIRS["env"],
        THEIRS["hooks"]["Stop"][0],
    )
    assert ".git/loopctl" in box.loopctl("uninstall").out
    assert (box.repo / SETTINGS).read_bytes() == saved


def test_uninstall_keeps_what_was_added_since_and_removes_a_file_that_was_only_ours(box):
    init(box)
    init(box, "--scope", "user")
    box.write({SETTINGS: json.dumps(json.loads(box.read(SETTINGS)) | {"model": "opus"})})
    box.loopctl("uninstall")
    assert json.loads(box.read(SETTINGS)) == {"model": "opus"}
    assert not (box.home / SETTINGS).exists()


@pytest.mark.parametrize(
    "broken", [b'{"a": 1,}', b"[]", b'{"hooks": []}', '{"a": 1}'.encode("utf-16")]
)
def test_settings_that_do_not_parse_are_left_untouched_and_named(box, broken):
    box.write({SETTINGS: broken})
    run = init(box)
    assert run.code == 2 and SETTINGS in run.err
    assert (box.repo / SETTINGS).read_bytes() == broken
    assert not (box.repo / "loopctl.toml").exists()


def test_a_repeated_init_moves_neither_the_base_nor_the_policy_in_force(box):
    box.commit(GOOD)
    init(box)
    session = Session(box)
    session.prompt()
    box.write(BUG_A | {"loopctl.toml": '[checks.tests]\nrun = "true"'})
    init(box, env={"CLAUDECODE": "1"})
    assert "BUG a" in session.stop().reason
    assert "app.src" in session.status.changed


def test_a_user_scope_hook_runs_a_clones_policy_only_once_a_person_trusts_it(box):
    box.commit(GOOD)
    init(box, "--scope", "user", env={"CLAUDECODE": "1"})
    [command] = commands(box, "Stop", box.home / SETTINGS)

    def send(event):
        return box.run("sh", "-c", command, stdin=event).out

    session = Session(box)
    assert "not trusted" in send(session.event("SessionStart"))
    box.write(BUG_A)
    assert send(session.stop_event()) == ""
    assert "BUG" in send(session.event("UserPromptSubmit", prompt="loopctl accept"))
    session.record("user", "Go on.")
    box.write({"app.src": "BUG b\n"})
    assert "block" in send(session.stop_event())


def test_a_teammate_without_loopctl_gets_one_line_and_never_a_block(box):
    init(box)
    said = {
        event: box.run("/bin/sh", "-c", hook["command"], env={"PATH": "/nowhere"})
        for event, hook in entries.ours(json.loads(box.read(SETTINGS)))
    }
    assert "Install it" in said.pop("SessionStart").json["systemMessage"]
    assert {(run.code, run.out, run.err) for run in said.values()} == {(0, "", "")}


def test_an_install_under_a_path_with_a_space_works_and_a_broken_one_never_exits_2(box):
    box.commit(GOOD)
    init(box)
    program = box.home / "my tools/loopctl-hook"
    program.parent.mkdir()
    shutil.copy(shutil.which("loopctl-hook", path=box.env["PATH"]), program)
    box.write(BUG_A)
    options = {
        "stdin": Session(box).event("Stop"),
        "env": {"PATH": f"{program.parent}:/usr/bin:/bin"},
    }
    assert box.run("sh", "-c", commands(box, "Stop")[0], **options).json["decision"] == "block"
    program.write_text("#!/bin/sh\nexit 2\n")
    assert box.run("sh", "-c", commands(box, "Stop")[0], **options).code == 1


def test_an_answer_of_no_writes_nothing(box):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"n\n")
    done = box.command(("init", "--check", "touch ran", "--no-review"), terminal)
    os.close(keyboard)
    os.close(terminal)
    assert "Go ahead?" in done.out and os.listdir(box.repo) == [".git"]
    assert not (box.repo / ".git/loopctl").exists()


def test_init_names_what_keeps_the_hooks_from_running_and_what_it_leaves_alone(box):
    own = {"type": "command", "command": "nice loopctl-hook"}
    theirs = {"disableAllHooks": True, "statusLine": {"type": "command", "command": "date"}}
    box.write({SETTINGS: json.dumps(theirs | {"hooks": {"Stop": [{"hooks": [own]}]}})})
    (box.bin / "git").symlink_to(shutil.which("git"))
    said = box.loopctl("init", "--check", "true", "--no-review", env={"PATH": str(box.bin)}).out
    assert "loopctl-hook is not on PATH, so the hooks cannot run" in said
    assert f'"disableAllHooks" in {SETTINGS} keeps Claude Code from running the hooks' in said
    assert f"The Stop hook in {SETTINGS} has a command of your own, so it stays" in said
    assert commands(box, "Stop") == [own["command"]] and "status line" not in said


def test_uninstalling_one_host_leaves_the_others_and_the_clones_trust(box):
    init(box, "--host", "claude", "--host", "codex")
    said = box.loopctl("uninstall", "--host", "codex").out
    assert "Removed loopctl from .codex/hooks.json." in said and commands(box, "Stop")
    assert "no longer trusted" not in said and (box.repo / ".git/loopctl/trusted").exists()
