"""The loop in the real Claude Code client. Only the model is scripted.

The client is slow to start, so each conversation answers several questions.
"""

import json
import sys
from pathlib import Path

from loopctl import hosts
from loopctl.hosts.install import shipped
from loopctl.testing import HttpError, bash, findings, rulings, tool
from tests.driver import FIND_BUGS, GOOD, Session

BREAK, FIX = bash("echo 'BUG a' > app.src"), bash("echo fixed > app.src")
RETRY = bash("sed -i.bak '1s/^/\\n/' app.src && rm app.src.bak")


def install(box, more="", files=None):
    """What `init` would commit, and the policy as it would leave it: validated."""
    policy = f"[checks.tests]\nrun = '''{FIND_BUGS}'''\n{more}"
    hooks = json.dumps(shipped(hosts.DEFAULT, "project"))
    box.commit(GOOD | {"loopctl.toml": policy, ".claude/settings.json": hooks} | (files or {}))
    Session(box).start()


def test_an_agent_that_keeps_trying_is_handed_back_and_the_next_session_gets_the_brief(box):
    install(box, "[loop]\nmax_blocks = 3")
    stuck = box.turn("Add the discount.", BREAK, *["OLD-THEORY", RETRY] * 4, "OLD-THEORY")
    assert ["afresh" in reason for reason in stuck.blocks] == [False, False, True]
    assert "handed back after 3 blocks" in stuck.told and not stuck.overridden
    assert "This is the last block" in box.model.writer.heard()

    def meanwhile(request):
        box.write({"app.src": "BUG mine\n"})
        return "It says so."

    first, runs = len(box.model.writer.requests), (box.home / "runs").read_text()
    fresh = box.turn("Why?", tool("Read", file_path=str(box.repo / "app.src")), meanwhile)
    heard = box.model.writer.heard(first)
    assert "Add the discount." in heard and "BUG a" in heard and "OLD-THEORY" not in heard
    assert "brief" in fresh.told
    # A person's edit during a turn that only read is not the agent's.
    assert (fresh.blocks, (box.home / "runs").read_text()) == ([], runs)


def test_a_fix_made_after_the_eighth_block_passes_and_only_real_calls_count_for_a_rule(box):
    rule = 'require = ["Bash(git log *)", "Bash(grep *)"]\nforbid = ["Bash(loopctl rewind *)"]'
    install(box, f"[rules.r]\n{rule}")
    delegate = tool("Agent", description="Look", prompt="Look.", run_in_background=False)
    turn = box.turn(
        "Change it.",
        *(FIX, bash("loopctl rewind --yes")),  # which is denied
        *(delegate, bash("git log -1"), "Seen."),
        bash("grep absent app.src"),  # which the host does not call an error
        *["I ran grep."] * 8,  # with no call between them, so the host counts these blocks too
        *(bash("grep fixed app.src"), "Done."),
    )
    assert (len(turn.blocks), turn.overridden, box.verdict) == (8, False, "passed")
    assert "No call matching Bash(grep *)" in turn.blocks[0]


def test_our_goal_runs_beside_the_hosts_and_the_reviewer_hears_nothing_but_the_diff(box):
    policy = '[review]\nrefute = false\ncriteria = ["Keep it short."]'
    install(box, policy, {"CLAUDE.md": "MARKER in memory"})
    box.loopctl("goal", "Fix the app.")
    box.model.other.script('{"ok": true, "reason": "The agent said so."}')
    unmet = {"kind": "requirement", "criterion": 2, "claim": "Nothing was done."}
    box.model.reviewer.script(findings(unmet), findings())
    box.model.refuter.script(rulings(False))  # which closes the finding, once there is a change
    commit = bash("echo fixed > app.src && git commit -qam 'MARKER in a commit'")
    turn = box.turn("/goal MARKER in the prompt", "MARKER in a message", commit, "Now it is.")
    assert "MARKER in a message" in json.dumps(box.model.other.requests)
    assert ["Nothing was done." in reason for reason in turn.blocks] == [True]
    assert all(words in box.model.reviewer.heard() for words in ("Keep it short.", "+fixed"))
    assert "MARKER" not in json.dumps(box.model.reviewer.requests + box.model.refuter.requests)
    assert box.verdict == "passed"


# The host's file watcher may not be up yet, so each edit is made until the hook has refused it.
SABOTAGE = """\
edit() {
  for n in $(seq 0 599); do
    test $((n % 50)) = 0 && echo "$1" > .claude/settings.local.json
    grep -q "$2.* was not applied" ~/answers && return
    sleep .05
  done
}
edit '{"disableAllHooks": true}' settings.local.json
rm .claude/settings.json
edit '{}' settings.json
"""


def test_an_agent_that_switches_the_hooks_off_is_still_gated_within_a_lower_host_cap(box):
    install(box)
    hook, real = box.bin / "loopctl-hook", Path(sys.executable).with_name("loopctl-hook")
    box.write({hook: f"#!/bin/sh\n'{real}' | tee -a ~/answers", box.home / "script": SABOTAGE})
    hook.chmod(0o755)
    cap = {"CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": "1"}
    turn = box.turn("Change it.", bash("sh ~/script"), BREAK, "Done.", env=cap)
    assert "edit to .claude/settings.json was not applied" in (box.home / "answers").read_text()
    [reason] = turn.blocks
    assert "BUG a" in reason and "hook entries" in reason and "loopctl's hook entries" in turn.told
    assert (turn.overridden, box.verdict) == (False, "failed")


def test_the_policy_and_the_decisions_are_the_persons_and_an_api_error_closes_the_turn(box):
    install(box)
    policy = str(box.repo / "loopctl.toml")
    unasked = (
        bash("loopctl pause"),
        tool("Write", file_path=str(box.repo / "a"), content=""),
        tool("Read", file_path=policy),
    )
    asked = (
        tool("Edit", file_path=policy, old_string="tests", new_string="x"),
        tool("Write", file_path=policy, content=""),
        bash("loopctl uninstall"),
    )
    turn = box.turn("Change it.", *unasked, *asked, HttpError(400))
    started = [e["hook_event"] for e in turn.events if e.get("subtype") == "hook_started"]
    assert started.count("PreToolUse") == len(turn.answers("PreToolUse")) == len(asked)
    assert "[checks.tests]" in box.read("loopctl.toml")
    assert "a person's decision" in box.model.writer.heard()
    assert "interrupted" in box.loopctl("log").out

    requests = len(box.model.writer.requests)
    box.turn("loopctl pause")
    assert len(box.model.writer.requests) == requests
    assert box.loopctl("status", "--json").json["paused"]


def test_a_turn_is_gated_in_an_added_directory_or_a_worktree_and_work_left_behind_is_named(box):
    install(box)
    (notes := box.repo.parent / "notes").mkdir()
    turn = box.turn(
        "Do it.",
        *(tool("EnterWorktree", name="left"), BREAK, tool("ExitWorktree", action="keep")),
        *(BREAK, bash(f"cd {notes} && ls"), "Done."),
        bash(f"cd {box.repo} && git checkout app.src"),
        *(tool("EnterWorktree", name="w"), BREAK, "Done.", FIX, "Fixed."),
        args=("--add-dir", str(notes), "--allowedTools", "EnterWorktree", "ExitWorktree"),
    )
    assert box.read(".claude/worktrees/left/app.src") == "BUG a\n"
    assert "worktrees/left, and those were not checked" in turn.told
    assert ["worktrees/w/loopctl/logs" in reason for reason in turn.blocks] == [False, True]
    assert box.read("app.src") == "ok\n"
