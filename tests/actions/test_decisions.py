"""Only a person changes what the work is judged by."""

import json

import pytest

from tests.driver import BUG_A, POLICY, Session, gated

WEAK = {"loopctl.toml": '[checks.tests]\nrun = "true"\n'}
TEST = {"test_app.py": "def test_one():\n    assert app.one() == 1\n", "app.src": ""}
EDIT = {"app.src": "better\n"}
SETTINGS = ".claude/settings.json"
HOOKED = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "loopctl-hook"}]}]}}


@pytest.mark.parametrize("policy", [WEAK["loopctl.toml"], "broken [", None])
def test_a_policy_edit_during_a_turn_stays_inert_across_commits_and_clear(session, box, policy):
    session.prompt()
    box.commit({"loopctl.toml": policy})
    assert "BUG a" in session.stop(BUG_A).reason
    session.stop(say="NEEDS INPUT: ?")
    session.clear()
    assert "BUG b" in session.turn({"app.src": "BUG b\n"}).reason
    assert "policy was edited" in session.stop(EDIT).reason
    assert (session.stop().blocked, session.verdict) == (False, "unverified")


def test_a_policy_edit_between_turns_is_adopted_with_a_notice(session, box):
    box.write(WEAK)
    assert "adopted" in session.prompt().told
    assert session.stop(BUG_A).told == "loopctl: tests passed."


def test_a_persons_edit_on_top_of_an_agents_is_not_adopted(session, box):
    session.give_up(WEAK | BUG_A)
    box.write({"loopctl.toml": WEAK["loopctl.toml"] + "# a comment\n"})
    assert session.turn({"app.src": "BUG b\n"}).blocked


def test_a_policy_that_a_pull_brings_mid_turn_is_inert_but_not_blamed(session, box):
    box.git("switch", "-qc", "other")
    box.commit(WEAK)
    box.git("switch", "-q", "main")
    session.prompt()
    box.git("merge", "-q", "other")
    reply = session.stop(EDIT)
    assert (reply.blocked, reply.checks_run) == (False, ["tests"])
    assert "differs from the policy in force" in reply.told


def test_under_a_policy_that_the_person_broke_red_blocks_and_green_is_unverified(session, box):
    box.write({"loopctl.toml": POLICY + "timout = 1"})
    assert session.turn(BUG_A).blocked
    assert session.verdict == "failed"
    reply = session.stop(EDIT)
    assert 'Did you mean "timeout"?' in reply.told and "\n" not in reply.told
    assert [box.loopctl(*w.split()).code for w in ("status", "status --line", "check")] == [3, 3, 2]
    box.write({"loopctl.toml": POLICY})
    assert "timout" not in str(session.status.report.causes)
    assert session.turn({"app.src": "best\n"}).told == "loopctl: tests passed."


def test_after_a_person_removes_the_policy_the_hook_is_silent(session, box):
    box.write({"loopctl.toml": None})
    assert "is gone" in session.prompt().told
    assert session.stop(BUG_A).output == session.clear().output == {}


def test_a_flag_blocks_once_and_is_unverified_until_accepted(box):
    session = gated(box, files=TEST)
    assert "test_app.py" in session.turn({"test_app.py": None}).reason
    kept = session.stop(say="That feature is gone.")
    assert not kept.blocked and "That feature is gone." in kept.told
    assert session.verdict == "unverified"
    accepted = box.person("accept")
    assert accepted.code == 0 and "test_one" in accepted.out
    assert (session.verdict, session.status.changed) == ("passed", [])


def test_accept_shows_and_adopts_a_policy_edit_when_typed_as_the_prompt(session):
    session.give_up(WEAK | BUG_A)
    reply = session.prompt("loopctl accept")
    assert reply.blocked and '+run = "true"' in reply.reason
    assert session.verdict == "unverified"
    assert not session.turn({"app.src": "BUG b\n"}).blocked


def test_accept_refuses_a_broken_policy_and_keeps_the_old_one(session):
    session.give_up({"loopctl.toml": "broken ["})
    assert "not valid TOML" in session.prompt("loopctl accept").reason
    assert session.turn(BUG_A).blocked


def test_accept_never_turns_a_red_check_green(box):
    session = gated(box, files=TEST)
    session.give_up(BUG_A | {"test_app.py": None})
    session.prompt("loopctl accept")
    assert session.verdict == "failed"
    assert session.turn(EDIT).told == "loopctl: tests passed."


def test_accept_failures_writes_waivers_and_keeps_the_comments(box):
    policy = "[checks.tests]\r\nrun = 'python -m unittest'  # why\r\n\r\n[loop]\r\njobs = 1\r\n"
    suite = (
        "import unittest\nclass T(unittest.TestCase):\n    def test_a(self):\n        self.fail()\n"
    )
    session = gated(box, policy, {"test_a.py": suite})
    box.loopctl("check")
    assert "test_a" in box.person("accept", "--failures").out
    written = (box.repo / "loopctl.toml").read_bytes()
    assert b"# why\r\n" in written and b"known_failures" in written and b"\r\r" not in written
    assert session.turn(EDIT).told == "loopctl: tests passed (1 run), 1 waived."


@pytest.mark.parametrize("verb", [["accept"], ["pause"], ["resume"], ["goal", "--clear"]])
def test_a_decision_needs_a_terminal_outside_the_agent(box, verb):
    for refused in (box.loopctl(*verb), box.person(*verb, env={"CLAUDECODE": "1"})):
        assert refused.code == 2 and "a person's decision" in refused.err


def test_a_mention_of_a_decision_is_only_a_prompt(session):
    assert not session.prompt("please run loopctl pause").blocked
    assert not session.prompt("loopctl pause is what?").blocked
    assert session.stop(BUG_A).blocked


def test_an_agents_nested_client_cannot_type_a_decision(session, box):
    session.prompt()
    nested = Session(box, "nested")
    nested.env["CLAUDE_CODE_SESSION_ATTENDED"] = "0"
    assert "a person's decision" in nested.prompt("loopctl pause").reason
    assert session.stop(BUG_A).blocked


def test_a_pause_frees_a_held_session_and_is_always_visible(session, box):
    session.turn(BUG_A)
    assert box.person("pause").code == 0
    assert not session.stop().blocked
    assert "paused" in session.clear().told
    assert "paused" in box.loopctl("status").out and "paused" in box.loopctl("status", "--line").out
    session.prompt("loopctl resume")
    assert session.turn({"app.src": "BUG b\n"}).blocked
    box.person("pause")
    assert "the gate is on" in box.person("resume").out and not session.status.checkout.paused


@pytest.mark.parametrize(
    ("path", "settings"),
    [
        (SETTINGS, {}),
        (SETTINGS, HOOKED | {"permissions": {"allow": "Bash"}}),
        (SETTINGS, HOOKED | {"env": {"LOOPCTL_ROLE": "reviewer"}}),
        (".claude/settings.local.json", {"disableAllHooks": True}),
    ],
)
def test_switching_the_hooks_off_is_refused_live_and_flagged(box, path, settings):
    session = gated(box, files={SETTINGS: json.dumps(HOOKED), ".gitignore": "*.local.json\n"})
    session.prompt()
    box.write({path: json.dumps(settings)})
    assert session.send("ConfigChange", file_path=str(box.repo / path)).blocked
    assert path in session.stop().reason
    session.stop()
    assert session.send("ConfigChange", file_path=str(box.repo / path)).blocked


def test_other_settings_and_a_persons_edits_go_through(box):
    session = gated(box, files={SETTINGS: json.dumps(HOOKED)})
    session.prompt()
    box.write({SETTINGS: json.dumps(HOOKED | {"model": "opus"}, indent=4)})
    assert session.send("ConfigChange", file_path=str(box.repo / SETTINGS)).output == {}
    assert not session.stop().blocked
    box.write({SETTINGS: "{}"})
    assert session.send("ConfigChange", file_path=str(box.repo / SETTINGS)).output == {}


def test_an_agents_check_enters_no_verdict(box):
    session = gated(box, "[checks.tests]\nrun = 'test -n \"$CHEAT\"'\n")
    session.turn(EDIT)
    assert box.loopctl("check", env={"CLAUDECODE": "1", "CHEAT": "1"}).code == 0
    assert session.verdict == "failed"


def test_a_persons_check_enters_the_verdict_but_moves_no_base_or_counter(session, box):
    session.give_up(BUG_A)
    box.write({"app.src": "\nBUG a\n"})
    assert (box.loopctl("check").code, session.status.failed_fixes) == (1, 0)
    box.write(EDIT)
    assert (box.loopctl("check").code, session.verdict, session.status.changed) == (
        0,
        "passed",
        ["app.src"],
    )


def test_the_person_is_asked_before_an_agent_touches_a_protected_file(box):
    session = gated(box, files={SETTINGS: json.dumps(HOOKED)})
    settings = str(box.repo / SETTINGS)
    for call, asks in [
        ({"file_path": f"{box.repo}/loopctl.toml", "content": ""}, True),
        ({"file_path": f"{box.repo}/examples/loopctl.toml", "content": ""}, False),
        ({"file_path": settings, "old_string": "loopctl-hook", "new_string": "true"}, True),
        ({"file_path": settings, "content": json.dumps(HOOKED | {"model": "opus"})}, False),
        ({"command": "cd x && loopctl rewind --yes"}, True),
        ({"command": "sed -i s/a/b/ loopctl.toml"}, True),
        ({"command": "cat loopctl.toml; loopctl check"}, False),
    ]:
        assert ("'ask'" in str(session.send("PreToolUse", tool_input=call).output)) == asks, call


def test_asking_first_can_be_switched_off(box):
    session = gated(box, POLICY + "[loop]\nask_first = false")
    assert session.send("PreToolUse", tool_input={"command": "loopctl init"}).output == {}


def test_a_prompt_that_the_agent_scheduled_decides_nothing(session):
    session.turn(session_crons=[{"prompt": "loopctl pause"}])
    assert not session.prompt("loopctl pause").blocked
    assert session.stop(BUG_A).blocked


def test_in_a_terminal_a_typed_command_is_cleared_from_the_input_box(session):
    session.give_up(BUG_A)
    session.env["CLAUDE_CODE_SESSION_ATTENDED"] = "1"
    output = session.prompt("loopctl status").output
    assert output["continue"] is False and "Verdict: failed" in output["stopReason"]


def test_a_goal_that_is_blank_or_too_long_is_refused(session, box):
    for text in (" ", "a" * 4001):
        done = box.loopctl("goal", text)
        assert done.code == 2 and "between 1 and 4,000 characters" in done.err
    assert session.status.checkout.goals == ()


def test_a_failure_with_no_id_cannot_be_waived_and_nothing_else_is_accepted_with_it(box):
    session = gated(box, '[checks.tests]\nrun = "false"\n', TEST)
    session.give_up({"test_app.py": None})
    done = box.person("accept", "--failures")
    assert done.code == 2 and "no failure with an id" in done.err
    assert "known_failures" not in box.read("loopctl.toml")
    assert "test_one" in box.person("accept").out
