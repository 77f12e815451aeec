"""Each host's events, as it really sends them, answered in this process."""

import json
import os
import subprocess
import sys
from unittest import mock

import pytest

from loopctl import hosts
from loopctl.core.events import Answer
from loopctl.hosts import dispatch
from loopctl.hosts.diagnosis import diagnose
from loopctl.workspace.repo import at
from tests.driver import BUG_A, POLICY, Session, dead_pid

EDIT = {"app.src": "better\n"}


def send(box, sent, *arguments, env=None):
    """The answer, and the lines printed before it."""
    asides = []
    with mock.patch.dict(os.environ, box.env | (env or {}), clear=True):
        answer = dispatch.respond(sent, list(arguments), asides.append)
    assert "loopctl broke" not in str([answer, asides])
    return answer, asides


def gemini(box, name, session="g", **fields):
    sent = {"session_id": session, "cwd": str(box.repo), "hook_event_name": name} | fields
    return send(box, sent, "--host", "gemini", "--pid", str(os.getpid()))[0]


def test_cursor_which_runs_claude_codes_entries_gets_no_answer_and_opens_no_turn(session, box):
    box.write(BUG_A)
    sent = {"conversation_id": "c", "cursor_version": "2", "cwd": str(box.repo), "prompt": "Go."}
    for name in ("sessionStart", "beforeSubmitPrompt", "stop", "Stop"):
        assert send(box, sent | {"hook_event_name": name}, "--host", "cursor") == ({}, [])
    assert not session.turn().blocked
    assert box.person("pause", env={"CURSOR_AGENT": "1"}).code == 2


def test_gemini_gets_its_brief_at_the_prompt_after_a_clear_and_only_once(session, box):
    assert "hookSpecificOutput" not in gemini(box, "SessionStart", source="clear")
    first = gemini(box, "BeforeAgent", prompt="Go on.")
    assert "loopctl" in first["hookSpecificOutput"]["additionalContext"]
    assert gemini(box, "BeforeAgent", prompt="And on.") == {}


def test_copilot_with_two_sets_of_entries_answers_once_and_shows_its_notice(session, box):
    native = {"sessionId": "p", "cwd": str(box.repo)}
    send(box, native | {"timestamp": 1000, "prompt": "Change it."}, "--host", "copilot")
    box.write(BUG_A)
    stop = native | {"timestamp": 2500, "stopReason": "end_turn"}
    answer, asides = send(box, stop, "--host", "copilot")
    assert list(answer) == ["decision", "reason"] and "block 1 of 8" in asides[0]["message"]
    again = {"hook_event_name": "Stop", "session_id": "p", "cwd": str(box.repo)}
    again["timestamp"] = "1970-01-01T00:00:02.500Z"
    assert send(box, again, env={"COPILOT_CLI": "1"}) == ({}, [])


@pytest.mark.parametrize("name", ["SessionEnd", "StopFailure"])
def test_after_a_turn_is_cut_short_later_edits_are_the_persons(session, box, name):
    session.prompt()
    session.send(name)
    box.write({"loopctl.toml": '[checks.other]\nrun = "true"\n'})
    assert session.turn(BUG_A).told == "loopctl: other passed."


@pytest.mark.parametrize("same_id", [False, True], ids=["new", "resumed"])
def test_a_session_that_an_agent_started_can_neither_decide_nor_end_its_turn(session, box, same_id):
    """Older clients say nothing of whether a person is there."""
    session.prompt()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as client:
        inner = Session(box, session.id if same_id else "inner", pid=client.pid)
        inner.turn()
        inner.send("SessionEnd")
        assert "a person's decision" in inner.prompt("loopctl pause").reason
        inner.env["CLAUDE_CODE_SESSION_ATTENDED"] = "1"
        assert "a person's decision" in str(inner.prompt("loopctl pause").output)
    assert session.stop(BUG_A).blocked


def test_a_person_can_decide_once_the_other_agents_process_has_gone(session, box):
    Session(box, "gone", pid=dead_pid()).prompt()
    assert "paused" in session.prompt("loopctl pause").reason


def test_an_agents_edit_to_the_settings_env_is_a_flag(session):
    reply = session.turn(EDIT | {".claude/settings.local.json": '{"env": {"SKIP": "1"}}'})
    assert reply.blocked and "settings.local.json" in reply.reason


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (".codex/config.toml", "[features]\nhooks = false\n"),
        (".gemini/settings.json", '// off\n{"hooksConfig": {"disabled": ["loopctl"]}}'),
        (".github/copilot/settings.local.json", '{"disableAllHooks": true}'),
    ],
)
def test_one_hosts_agent_cannot_switch_off_anothers_hooks_unnoticed(session, path, text):
    reply = session.turn({path: text})
    assert reply.blocked and path in reply.reason


def test_a_desktop_notice_is_one_sequence_that_the_host_will_send():
    event = hosts.DEFAULT.event({"hook_event_name": "Stop"})
    sent = hosts.DEFAULT.answer(event, Answer(alert="3 fail\x07\x1b]0;x\x07\nnow"))
    assert sent == {"terminalSequence": "\x1b]9;loopctl: 3 fail now\x07\x07"}


def test_another_case_is_still_put_to_the_person_since_macos_ignores_it(session, box):
    for call in ({"file_path": str(box.repo / "LoopCtl.TOML")}, {"command": "rm LOOPCTL.toml"}):
        assert session.send("PreToolUse", tool_name="Write", tool_input=call).output


def test_the_hook_answers_while_its_input_is_still_open(session, box):
    session.prompt()
    box.write(BUG_A)
    with box.start("loopctl-hook", env=session.env) as hook:
        hook.stdin.write(session.stop_event().replace("{", '{"a": "} {}", ', 1))
        hook.stdin.flush()
        assert hook.wait(120) == 0 and json.load(hook.stdout)["decision"] == "block"


def test_on_native_windows_one_line_says_so_and_nothing_blocks(session, box):
    def run(module, **options):
        code = f"import sys; sys.platform = 'win32'; from loopctl.{module} import main; main()"
        return box.run(sys.executable, "-c", code, **options)

    command = run("cli")
    assert (command.code, command.err.count("\n")) == (2, 1) and "WSL" in command.err
    start = run("hook", stdin=session.event("SessionStart", source="startup"))
    assert "nothing is checked" in start.json["systemMessage"]
    assert run("hook", stdin=session.event("Stop")).out == ""


@pytest.mark.parametrize(
    ("edit", "since"),
    [({"loopctl.toml": POLICY + "timeout = 9\n"}, "the policy has"), (EDIT, "files have")],
)
def test_an_idle_stop_says_what_has_changed_since_a_failure(session, box, edit, since):
    box.write({".git/info/exclude": "loopctl.toml"})
    box.git("rm", "-q", "--cached", "loopctl.toml")
    box.commit()
    session.give_up(BUG_A)
    box.write(edit)
    told = session.turn().told
    assert f"earlier work failed, and {since} changed since. `loopctl check` gives" in told


def test_doctor_knows_which_key_a_host_keeps_from_its_hooks(box):
    with mock.patch.dict(os.environ, box.env, clear=True):
        found = diagnose(at(str(box.repo)), str(box.repo), max_blocks=8)
    assert [d.host for d in found if "ANTHROPIC_API_KEY" not in d.reviewers_env] == ["copilot"]


def test_copilot_asks_before_a_patch_that_holds_the_policy_among_other_files(session, box):
    patch = "*** Update File: app.src\n*** Update File: loopctl.toml\n"
    sent = {"sessionId": "p", "cwd": str(box.repo), "toolName": "apply_patch", "toolArgs": patch}
    assert send(box, sent, "--host", "copilot")[0]["permissionDecision"] == "ask"


@pytest.mark.parametrize("name", ["view", "grep"])
def test_nobody_is_asked_before_the_policy_is_only_read(session, box, name):
    call = {"toolName": name, "toolArgs": {"path": "loopctl.toml"}}
    assert send(box, {"sessionId": "p", "cwd": str(box.repo)} | call, "--host", "copilot")[0] == {}


def test_a_gate_that_is_paused_or_has_yet_to_start_asks_and_refuses_nothing(box):
    box.commit({"loopctl.toml": POLICY})
    session, edit = (
        Session(box),
        {"tool_name": "Write", "tool_input": {"file_path": "loopctl.toml"}},
    )
    assert session.send("ConfigChange").output == session.send("PreToolUse", **edit).output == {}
    session.start()
    assert session.send("PreToolUse", **edit).output
    session.prompt("loopctl pause")
    assert session.send("PreToolUse", **edit).output == {}


@pytest.mark.parametrize(
    ("name", "changed", "is_an_edit"),
    [
        ("claude", '{"hooks": {"Stop": [OURS]}', True),  # it no longer parses
        ("claude", '{"hooks": {"Stop": [null, {"hooks": 1}, OTHER, OURS]}}', False),
        ("codex", '{"hooks": {"Stop": [OURS, OTHER]}}', False),
        ("codex", '{"hooks": {"Stop": [OTHER, OURS]}}', True),  # its trust goes by position
    ],
)
def test_another_edit_to_a_hosts_file_counts_if_it_turns_our_hooks_off(name, changed, is_an_edit):
    def digest(text):
        text = text.replace("OURS", '{"hooks": [{"command": "loopctl-hook"}]}')
        text = text.replace("OTHER", '{"hooks": [{"command": "./notify"}]}')
        return hosts.BY_NAME[name].digest("hooks.json", text.encode())

    assert (digest(changed) != digest('{"hooks": {"Stop": [OURS]}}')) == is_an_edit


def test_outside_git_a_command_says_what_to_do(box):
    done = box.loopctl("status", cwd=box.home)
    assert done.code == 2 and "is in no git repository. Run `git init` first." in done.err
