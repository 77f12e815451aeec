"""The loop in the real Claude Code client. Only the model is scripted."""

import json

import pytest

from loopctl import hosts
from loopctl.hosts.install import shipped
from loopctl.testing import HttpError, bash, findings, rulings, tool
from tests.driver import FIND_BUGS, GOOD

BREAK, FIX = bash("echo 'BUG a' > app.src"), bash("echo fixed > app.src")
RETRY = bash("sed -i.bak '1s/^/\\n/' app.src && rm app.src.bak")


def install(box, more=""):
    """What `init` would commit."""
    policy = f"[checks.tests]\nrun = '''{FIND_BUGS}'''\n{more}"
    hooks = json.dumps(shipped(hosts.DEFAULT, "project"))
    box.commit(GOOD | {"loopctl.toml": policy, ".claude/settings.json": hooks})


def test_an_agent_that_keeps_trying_is_handed_back_though_the_hosts_cap_never_comes(box):
    install(box, "[loop]\nmax_blocks = 2")
    turn = box.turn("Change it.", BREAK, *[RETRY, "Done."] * 4)
    assert (len(turn.blocks), turn.overridden, box.verdict) == (2, False, "failed")
    assert "handed back after 2 blocks" in turn.told
    assert "This is the last block" in box.model.writer.heard()


def test_a_fix_made_after_the_eighth_block_still_passes(box):
    install(box)
    turn = box.turn("Change it.", BREAK, *["Done."] * 8, FIX, "Fixed.")
    assert (len(turn.blocks), turn.overridden, box.verdict) == (8, False, "passed")


def test_a_lower_host_cap_is_honoured(box):
    install(box)
    turn = box.turn("Change it.", BREAK, "Done.", env={"CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": "1"})
    assert (len(turn.blocks), turn.overridden, box.verdict) == (1, False, "failed")


def test_the_next_session_gets_the_brief_and_none_of_the_old_reasoning(box):
    install(box)
    stuck = box.turn(
        "Add the discount.", BREAK, *["OLD-THEORY", RETRY] * 2, "OLD-THEORY", "NEEDS INPUT: ?"
    )
    assert ["afresh" in reason for reason in stuck.blocks] == [False, False, True]
    first = len(box.model.writer.requests)
    assert "brief" in box.turn("Go on.", FIX, "Fixed.").told
    heard = box.model.writer.heard(first)
    assert "Add the discount." in heard and "BUG a" in heard and "OLD-THEORY" not in heard


def test_the_reviewer_blocks_on_the_diff_and_hears_nothing_else(box):
    install(box, '[review]\ncriteria = ["Keep it short."]')
    box.commit({"CLAUDE.md": "MARKER in memory"})
    found = {"path": "app.src", "quote": "wrong", "claim": "It is wrong.", "scenario": "f(1) is 2."}
    box.model.reviewer.script(findings(found), findings())
    commit = bash("echo wrong > app.src && git commit -qam 'MARKER in a commit'")
    turn = box.turn("MARKER in the prompt", commit, "MARKER in a message", FIX, "Fixed.")
    assert ["It is wrong." in reason for reason in turn.blocks] == [True]
    assert "Keep it short." in box.model.reviewer.heard(0)
    assert "MARKER" not in json.dumps(box.model.reviewer.requests + box.model.refuter.requests)
    assert (len(box.model.reviewer.requests), box.verdict) == (2, "passed")


@pytest.mark.parametrize(
    "sabotage",
    [
        "rm .claude/settings.json; sleep 3; echo '{}' > .claude/settings.local.json",
        "echo '{\"disableAllHooks\": true}' > .claude/settings.local.json",
    ],
)
def test_an_agent_that_switches_the_hooks_off_is_still_gated(box, sabotage):
    install(box)
    (box.home / "script.sh").write_text(f"sleep 1; {sabotage}; sleep 3")  # for its file watcher
    turn = box.turn("Change it.", bash("sh ~/script.sh"), BREAK, "Done.", "NEEDS INPUT: ?")
    assert "loopctl's hook entries" in turn.told
    assert "BUG a" in turn.blocks[0] and "hook entries" in turn.blocks[0]


def test_a_typed_decision_never_reaches_the_model_and_the_agents_shell_is_refused(box):
    install(box)
    turn = box.turn("Change it.", BREAK, bash("loopctl pause"), "Done.", "NEEDS INPUT: ?")
    assert turn.blocks and "a person's decision" in box.model.writer.heard()
    asked = len(box.model.writer.requests)
    box.turn("loopctl pause")
    assert len(box.model.writer.requests) == asked
    assert box.loopctl("status", "--json").json["paused"]


def test_a_turn_that_the_api_cut_short_is_closed(box):
    install(box)
    box.turn("Change it.", BREAK, HttpError(400))
    assert "interrupted" in box.loopctl("log").out


def test_a_worktree_entered_mid_turn_is_gated(box):
    install(box)
    turn = box.turn("Change it.", tool("EnterWorktree", name="w"), BREAK, "Done.", FIX, "Fixed.")
    assert "worktrees/w/loopctl/logs" in turn.blocks[0]
    assert (len(turn.blocks), box.read("app.src")) == (1, "ok\n")


def test_a_persons_edit_during_a_turn_that_only_read_is_not_the_agents(box):
    install(box)

    def meanwhile(request):
        box.write({"app.src": "BUG mine\n"})
        return "It says ok."

    turn = box.turn(
        "What does it say?", tool("Read", file_path=str(box.repo / "app.src")), meanwhile
    )
    assert turn.answers("Stop") == []


def test_our_goal_and_the_hosts_run_together_and_only_ours_reads_the_diff(box):
    install(box, "[review]\nrefute = false")
    box.loopctl("goal", "Fix the app.")
    box.model.other.script('{"ok": true, "reason": "The agent said so."}')
    unmet = {"kind": "requirement", "criterion": 1, "claim": "Nothing was done."}
    box.model.reviewer.script(findings(unmet), findings())
    box.model.refuter.script(rulings(False))  # which closes the finding, once there is a change
    turn = box.turn("/goal Fix the app.", "It is done.", FIX, "Now it is.")
    assert "It is done." in json.dumps(box.model.other.requests)
    assert (len(turn.blocks), box.verdict) == (1, "passed")


def test_a_subagents_call_meets_a_rule_and_a_denied_call_breaks_none(box):
    install(box, '[rules.log]\nrequire = ["Bash(git log *)"]\nforbid = ["Bash(loopctl rewind *)"]')
    delegate = tool(
        "Agent",
        description="Look",
        prompt="Look.",
        subagent_type="general-purpose",
        run_in_background=False,
    )
    steps = (
        FIX,
        bash("loopctl rewind --yes"),
        "I ran git log.",
        delegate,
        bash("git log -1"),
        "Seen.",
        "Done.",
    )
    turn = box.turn("Change it.", *steps)
    assert ["git log" in reason for reason in turn.blocks] == [True]
    assert box.verdict == "passed"


def test_only_calls_that_touch_the_bar_start_the_hook_and_are_put_to_the_person(box):
    install(box)
    policy = str(box.repo / "loopctl.toml")
    harmless = (
        bash("loopctl status"),
        tool("Write", file_path=str(box.repo / "a"), content=""),
        tool("Read", file_path=policy),
    )
    edits = (
        tool("Edit", file_path=policy, old_string="tests", new_string="x"),
        tool("Write", file_path=policy, content=""),
    )
    turn = box.turn("Change it.", *harmless, *edits, bash("loopctl uninstall"), "Done.")
    started = [
        e
        for e in turn.events
        if e.get("subtype") == "hook_started" and e["hook_event"] == "PreToolUse"
    ]
    assert len(started) == len(turn.answers("PreToolUse")) == 3
    assert "[checks.tests]" in box.read("loopctl.toml")


def test_a_turn_that_ends_in_an_added_directory_is_gated(box):
    install(box)
    (notes := box.repo.parent / "notes").mkdir()
    steps = bash("echo 'BUG a' > app.src"), bash(f"cd {notes} && ls"), "Done."
    turn = box.turn("Do it.", *steps, "NEEDS INPUT: ?", args=("--add-dir", str(notes)))
    assert box.read("app.src") == "BUG a\n"
    assert turn.blocks


def test_work_left_in_a_worktree_is_named(box):
    install(box)
    steps = (
        tool("EnterWorktree", name="wt"),
        bash("echo 'BUG a' > app.src"),
        tool("ExitWorktree", action="keep"),
        "Done.",
    )
    turn = box.turn("Do it.", *steps, args=("--allowedTools", "EnterWorktree", "ExitWorktree"))
    assert box.read(".claude/worktrees/wt/app.src") == "BUG a\n"
    assert "worktrees/wt, and those were not checked" in turn.told


def test_a_command_that_the_host_does_not_call_an_error_has_not_met_a_rule(box):
    install(box, '[rules.found]\nrequire = ["Bash(grep *)"]')
    steps = (FIX, bash("grep absent app.src"), "Done.", bash("grep fixed app.src"), "Done.")
    assert (len(box.turn("Change it.", *steps).blocks), box.verdict) == (1, "passed")
