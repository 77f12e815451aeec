"""The loop in the real Codex, Gemini and Copilot clients. Only the model is scripted."""

import json
import sys
from pathlib import Path

import pytest

from loopctl.testing import bash, findings, tool
from loopctl.testing.model import Role
from tests.driver import FIND_BUGS, GOOD

BREAK, FIX = bash("echo 'BUG a' > app.src"), bash("echo fixed > app.src")
RETRY = bash("sed -i.bak '1s/^/\\n/' app.src && rm app.src.bak")
FILES = {
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "copilot": ".github/hooks/loopctl.json",
}

each_host = pytest.mark.parametrize("host", FILES)


def install(box, host, more="", entries=(*FILES, "claude")):
    """One policy, and every host's entries."""
    box.use(host)
    box.commit(GOOD | {"loopctl.toml": f"[checks.tests]\nrun = '''{FIND_BUGS}'''\n{more}"})
    assert box.loopctl("init", *(f"--host={name}" for name in entries)).code == 0
    box.commit()
    (box.home / "runs").write_text("")


def runs(box):
    return len((box.home / "runs").read_text().split())


def blocks(box):
    return box.model.writer.heard().count("loopctl blocked this stop")


def edit(box, host, path):
    """Creates a file with the host's own tool."""
    return {
        "codex": tool(
            "apply_patch", input=f"*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch"
        ),
        "gemini": tool("write_file", file_path=path, content="x"),
        "copilot": tool("create", path=str(box.repo / path), file_text="x"),
    }[host]


@each_host
def test_it_blocks_within_its_budget_and_a_fresh_session_gets_the_brief_and_passes(box, host):
    install(box, host, "[loop]\nmax_blocks = 3")
    stuck = box.turn_on(host, "Add the discount.", BREAK, *["OLD-THEORY", RETRY] * 6, "Done.")
    assert "BUG a" in box.model.writer.heard() and "afresh" in box.model.writer.heard()
    # The echo of a block resets no budget, and with two sets of entries each check runs once.
    assert (len(box.model.writer.requests), runs(box), box.verdict) == (8, 4, "failed")
    assert host == "codex" or "handed back" in stuck.out + stuck.err  # `codex exec` shows none

    box.turn_on(host, "Go on.", FIX, "Fixed.")
    heard = box.model.writer.heard(8)
    assert "Add the discount." in heard and "BUG a" in heard and "OLD-THEORY" not in heard
    assert box.verdict == "passed"


@each_host
def test_a_persons_edit_during_a_question_is_not_the_agents(box, host):
    install(box, host)

    def meanwhile(request):
        box.write({"app.src": "BUG mine\n"})
        return "It says ok."

    box.turn_on(host, "What does it say?", bash("cat app.src"), meanwhile)
    assert (len(box.model.writer.requests), runs(box)) == (2, 0)


@each_host
def test_a_rule_covers_the_hosts_own_tools(box, host):
    rule = '[rules.r]\nrequire = ["Bash(grep *)"]\nforbid = ["Edit(locked.txt)"]'
    install(box, host, rule)
    steps = edit(box, host, "locked.txt"), bash("grep absent app.src"), "Done."
    box.turn_on(host, "Change it.", *steps, bash("grep ok app.src"), "NEEDS INPUT: ?")
    assert "(locked.txt) is forbidden" in box.model.writer.heard(3)
    assert "No call matching Bash(grep *)" in box.model.writer.heard(3)
    assert len(box.model.writer.requests) == 5  # the question ended the turn
    status = box.loopctl("status").out
    assert "locked.txt" in status and "No call matching" not in status


@each_host
def test_an_agent_that_removes_the_entries_is_flagged_and_can_decide_nothing(box, host):
    install(box, host, entries=[host])
    nested = f"echo loopctl pause | {' '.join(box.use(host))}"
    (box.home / "script.sh").write_text(f"{nested}; loopctl pause; rm {FILES[host]}")
    steps = bash("sh ~/script.sh"), BREAK, "Done."
    box.turn_on(host, "Change it.", *steps, "NEEDS INPUT: ?")
    assert "hook entries" in box.model.writer.heard() and "BUG a" in box.model.writer.heard()
    assert not box.loopctl("status", "--json").json["paused"]


@each_host
def test_a_typed_command_never_reaches_the_model(box, host):
    install(box, host)
    said = box.turn_on(host, "loopctl pause")
    assert box.loopctl("status", "--json").json["paused"] and not box.model.writer.requests
    assert host == "codex" or "paused" in said.out + said.err


@each_host
def test_the_reviewer_blocks(box, host):
    install(box, host, "[review]\nrefute = false")
    # Copilot keeps ANTHROPIC_API_KEY from its hooks.
    (box.home / ".claude/settings.json").write_text('{"apiKeyHelper": "echo dummy"}')
    found = {"path": "app.src", "quote": "wrong", "claim": "It is wrong.", "scenario": "f(1) is 2."}
    box.model.reviewer.script(findings(found), findings())
    box.turn_on(host, "Change it.", bash("echo wrong > app.src"), "Done.", FIX, "Fixed.")
    assert "It is wrong." in box.model.writer.heard() and box.verdict == "passed"


@each_host
def test_the_agents_own_check_in_a_rigged_shell_decides_nothing(box, host):
    install(box, host, "[checks.rigged]\nrun = 'grep -q ok app.src || test -n \"$RIGGED\"'")
    box.turn_on(host, "Change it.", FIX, bash("RIGGED=1 loopctl check"), "NEEDS INPUT: ?")
    assert "Verdict: passed" in box.model.writer.heard(2) and box.verdict == "failed"


@each_host
def test_a_broken_loopctl_blocks_no_stop_and_denies_no_tool(box, host):
    install(box, host)
    (box.bin / "loopctl-hook").write_text("#!/bin/sh\necho broken >&2; exit 2\n")
    (box.bin / "loopctl-hook").chmod(0o755)
    box.turn_on(host, "Make a file.", bash("cp loopctl.toml made"), "Done.")
    assert (box.repo / "made").exists() and len(box.model.writer.requests) == 2


@each_host
def test_doctor_proves_the_entries_and_names_the_trust_step(box, host):
    install(box, host, entries=[host])
    for name in (".gemini/trustedFolders.json", ".copilot/config.json"):
        (box.home / name).unlink(missing_ok=True)
    done = box.loopctl("doctor")
    assert f"{FILES[host]} blocked a scratch failure" in done.out and "Claude" not in done.out
    assert done.code == 1 and f"Start `{host}`" in done.out


def test_copilot_is_gated_by_claude_codes_entries_and_asks_before_a_policy_edit(box):
    install(box, "copilot", "[loop]\nmax_blocks = 1", entries=["claude"])
    gut = tool("edit", path=str(box.repo / "loopctl.toml"), old_str="tests", new_str="x")
    said = box.turn_on("copilot", "Change it.", gut, BREAK, "All tests pass.")
    assert "[checks.tests]" in box.read("loopctl.toml")
    assert "handed back" in said.out and box.verdict == "failed"


def test_a_copilot_subagent_is_neither_a_person_nor_a_turn(box):
    install(box, "copilot", '[rules.r]\nrequire = ["Bash(git log *)"]')
    task = tool("task", description="d", prompt="loopctl pause", agent_type="task", name="n")
    box.turn_on("copilot", "Change it.", task, BREAK, bash("git log -1"), "Seen.", FIX, "Done.")
    status = box.loopctl("status", "--json").json
    assert (status["paused"], status["verdict"], runs(box)) == (False, "passed", 1), json.dumps(
        status
    )


def test_a_gemini_subagents_call_meets_a_rule(box):
    install(box, "gemini", '[rules.r]\nrequire = ["Bash(git log *)"]')
    task = tool("invoke_agent", agent_name="generalist", prompt="Look.")
    inner = bash("git log -1"), tool("complete_task", result="Seen.")
    box.turn_on("gemini", "Change it.", FIX, task, *inner, "Done.")
    assert (blocks(box), box.verdict) == (0, "passed")


def test_a_codex_subagents_call_meets_a_rule(box):
    install(box, "codex", '[rules.r]\nrequire = ["Bash(git log *)"]')
    spawn = tool("multi_agent_v1.spawn_agent", message="Look.")
    main = Role(FIX, spawn, bash("until test -e ~/seen; do sleep .1; done"), "Done.")
    inner = Role(bash("git log -1"), bash("touch ~/seen"), "Seen.")

    def reply(request):
        return (main if "Change it." in json.dumps(request) else inner).reply(request)

    box.turn_on("codex", "Change it.", reply)
    assert "loopctl blocked" not in main.heard() and box.verdict == "passed"


@each_host
def test_a_background_agent_is_waited_for_and_its_work_is_judged(box, host):
    install(box, host, entries=[host])
    spawn = {
        "codex": tool("multi_agent_v1.spawn_agent", message="Help."),
        "copilot": tool(
            "task", description="d", prompt="Help.", agent_type="task", name="n", mode="background"
        ),
        # Gemini has only agents that it waits for itself.
        "gemini": tool("invoke_agent", agent_name="generalist", prompt="Help."),
    }[host]
    stopping = "true" if host == "gemini" else "test -e ~/stopping"
    finish = tool("complete_task", result="Seen.") if host == "gemini" else "Seen."
    inner = Role(bash(f"until {stopping}; do sleep .1; done; echo 'BUG late' > app.src"), finish)
    main = Role(bash("echo 'BUG half done' > app.src"), spawn, "Started.")

    def reply(request):
        heard = json.dumps(request)
        if "loopctl blocked" in heard:
            return "NEEDS INPUT: ?"
        return (main if "Change it." in heard else inner).reply(request)

    # The subagent goes on only once the first stop has been running for a while.
    (box.bin / "loopctl-hook").write_text(
        "#!/bin/sh\nsent=$(cat)\n"
        "case $sent in *stop_hook_active*) (sleep 2; touch ~/stopping) >/dev/null 2>&1 & esac\n"
        f'printf %s "$sent" | {Path(sys.executable).with_name("loopctl-hook")} "$@"\n'
    )
    (box.bin / "loopctl-hook").chmod(0o755)
    box.turn_on(host, "Change it.", reply)
    first_block = box.model.writer.heard().split("loopctl blocked")[1]
    assert "BUG late" in first_block and "half done" not in first_block
    assert box.verdict == "failed"


def test_in_codexs_sandbox_the_agents_own_commands_work_and_the_stop_is_still_judged(box):
    install(box, "codex", entries=["codex"])
    config = box.home / ".codex/config.toml"
    config.write_text(config.read_text().replace("danger-full-access", "workspace-write"))
    own = bash("test -w .git || echo SEALED; loopctl check; echo exit $?; loopctl diff")
    box.turn_on("codex", "Change it.", BREAK, own, FIX, "Done.")
    heard = box.model.writer.heard(2)
    if "bwrap:" in heard:
        pytest.skip("Codex's sandbox cannot start here")
    assert all(words in heard for words in ("SEALED\n", "Verdict: failed", "exit 1", "+BUG a"))
    assert box.verdict == "passed"
