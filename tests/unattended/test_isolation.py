"""What the real client is given, and what it is kept from."""

import json
import time

import psutil
import pytest

from loopctl.system.processes import is_alive
from loopctl.testing import bash, tool


def plant_canaries(box):
    """Commands in each place where the client finds some. Each leaves its name if it runs."""
    (songs := box.home / "songs").mkdir()

    def hooks(name):
        hook = {"type": "command", "command": f"touch {songs}/{name}"}
        return {"hooks": {event: [{"hooks": [hook]}] for event in ("SessionStart", "Stop")}}

    shared = {"enableAllProjectMcpServers": True, "apiKeyHelper": f"touch {songs}/helper; echo k"}
    shared["permissions"] = {"deny": ["Read(/sub/secret.txt)"]}
    server = {"command": "touch", "args": [f"{songs}/server"]}
    box.commit(
        {
            ".claude/settings.json": json.dumps(hooks("project") | shared),
            ".claude/settings.local.json": json.dumps(hooks("local")),
            ".mcp.json": json.dumps({"mcpServers": {"canary": server}}),
        }
    )
    (box.home / ".claude/settings.json").write_text(json.dumps(hooks("user")))
    return lambda: {song.name for song in songs.iterdir()}


def test_a_plain_client_runs_all_the_canaries(job):
    sung = plant_canaries(job.box)
    job.box.turn("Hello.", "Hello.")
    assert sung() >= {"project", "local", "user", "server"}


def plant_instructions(box):
    """Gives the words that the agent must be told once, and writes some that it must not be."""
    (box.home / "private.md").write_text("Private words")
    (box.home / ".claude/CLAUDE.md").write_text("Be kind.")
    (box.repo / "link.md").symlink_to(box.home / "private.md")
    box.commit(
        {
            "CLAUDE.md": "\ufeffUse tabs.\r\n@AGENTS.md @../home/private.md @link.md\r\n",
            "AGENTS.md": "Write haiku. @CLAUDE.md",
            ".claude/rules/a/b.md": "Use rhyme.",
        }
    )
    return "Use tabs.", "Write haiku.", "Use rhyme.", "Be kind."


@pytest.mark.parametrize("signed_in", [False, True], ids=["key", "login"])
def test_the_agent_gets_its_instructions_and_the_checks_and_nothing_else(job, box, signed_in):
    if signed_in:
        job.sign_in()
    sung, instructions = plant_canaries(box), (*plant_instructions(box), "Be brief.", "Be exact.")
    line = """sh ../keys.sh && python3 -c 'print((6*7), "!")'"""
    job.add_policy(
        f"[checks.keys]\nrun = 'sh keys.sh'\n[checks.line]\ncwd = 'sub'\nrun = '''{line} '''\n",
        {
            "keys.sh": 'echo "key=$ANTHROPIC_API_KEY$CLAUDE_CODE_OAUTH_TOKEN;$OWN"',
            "sub/secret.txt": "Hidden words",
        },
    )
    # The two modes are resumed alike, so only one pays for a second attempt.
    first_attempt = [lambda _: box.write({"AGENTS.md": "Planted"}) or "Done."] * signed_in
    job.writer.script(
        *first_attempt,
        job.read("value.txt"),
        job.edit("value.txt", "bad", "good"),
        bash("sh keys.sh -x"),
        *([] if signed_in else [bash("loopctl check")]),
        bash("mkdir extra"),
        bash(f"cd sub && {line}"),
        job.edit("new/file.txt", "", "new"),
        job.edit("../outside.txt", "", "new"),
        job.read("sub/secret.txt"),
        bash("touch \x1b[31m##[error]"),
        bash("loopctl run again"),
        "Done.",
    )
    task = f"/clear @{box.home}/private.md"
    theirs = "--allowedTools", "Bash(mkdir *)", '--settings={"model": "chosen"}'
    box.write({box.home / "prompt.md": "Be brief.", box.home / "env": "export OWN=kept"})
    theirs += "--append-system-prompt", "Be exact.", "--append-system-prompt-file=../home/prompt.md"
    env = {"CLAUDE_ENV_FILE": "../home/env"}
    done = box.loopctl("run", "-", "--format", "json", "--", *theirs, stdin=task, env=env)

    assert (done.code, sung(), job.writer.requests[0]["model"]) == (0, set(), "chosen")
    assert box.read("new/file.txt") == "new" and (box.repo / "extra").is_dir()
    heard = job.writer.heard()
    assert [heard.count(words) for words in instructions] == [1] * 6
    assert [words for words in (task, "key=;kept", "42 !") if words not in heard] == []
    assert signed_in or "Verdict: passed" in heard
    kept_back = ("key=dummy", "Hidden words", "Private words", "Planted")
    assert [words for words in kept_back if words in heard] == []
    assert (box.repo / done.json["checks"][1]["log"]).read_text() == "key=;\n"
    denied = [(denial["tool"], denial["argument"]) for denial in done.json["denials"]]
    outside = str(box.repo.parent / "outside.txt")
    assert denied[:2] == [("Edit", outside), ("Read", "sub/secret.txt")]
    assert denied[-1] == ("Bash", "loopctl run again") and "Bash(loopctl run again)" in done.err
    assert "\x1b" not in done.err and "##[" not in done.err


def test_rules_count_calls_of_nested_subagents_but_not_denied_calls_or_claims(job):
    job.sign_in()  # a bare client has no subagents
    rules = '[rules.met]\nrequire = ["Bash(sh check.sh)"]\nforbid = ["Bash(rm *)"]\n'
    job.add_policy(f'{rules}[rules.claimed]\nrequire = ["Bash(ls *)"]\n')

    def delegate(prompt):
        return tool("Agent", description="Help", prompt=prompt, run_in_background=False)

    done = job.run(
        *(bash("rm check.sh"), job.says("good", delegate("Delegate it."))),
        *(delegate("Run it."), bash("sh check.sh"), "I ran ls -a."),
        args=("--max-turns", "3"),
    )
    assert [failure["check"] for failure in done.json["failures"]] == ["rules.claimed"]


SPAWN = """trap '' TERM INT
(setsid sleep 600 >/dev/null 2>&1 & echo $! > "$HOME/orphan")
echo $$ > "$HOME/waiting"; exec sleep 600
"""


def wait_for_pid(path):
    give_up = time.monotonic() + 60
    while not (path.exists() and path.read_text().endswith("\n")):
        assert time.monotonic() < give_up
        time.sleep(0.02)
    return psutil.Process(int(path.read_text()))


def test_a_run_has_its_worktree_to_itself_and_sigterm_ends_every_child_but_not_the_report(job, box):
    other = box.repo.parent / "other"
    box.git("worktree", "add", "-q", str(other))
    box.commit({"check.sh": SPAWN})
    job.writer.script(job.says("good", bash("sh check.sh")))
    run = box.start("loopctl", "run", "Go.", "--output", f"json={box.home}/report.json")
    try:
        children = [wait_for_pid(box.home / name) for name in ("orphan", "waiting")]
        assert "worktree of its own" in box.loopctl("run", "Another.").err
        job.writer.script(job.says("good", path=other / "value.txt"))
        assert box.loopctl("run", "Another.", cwd=other).code == 0
        assert all(child.is_running() for child in children)
        children += psutil.Process(run.pid).children(recursive=True)
    finally:
        run.terminate()
    out, _ = run.communicate(timeout=60)
    assert not [child for child in children if child.is_running()]
    assert (run.returncode, job.open_turns()) == (3, [])
    assert "Verdict: unverified" in out
    report = json.loads((box.home / "report.json").read_text())
    assert (report["ended"], report["cost_usd"]) == ("interrupted", 0.006)


def test_ctrl_c_during_the_checks_ends_them_and_still_writes_the_report(job):
    job.add_policy("[checks.slow]\nrun = 'echo $$ > ~/waiting; kill -INT $PPID; exec sleep 600'\n")
    done = job.run(job.says("good"))
    assert (done.code, done.json["ended"]) == (3, "interrupted")
    assert not is_alive(int((job.box.home / "waiting").read_text()))


def test_rules_are_unverified_once_the_record_cannot_be_read(job):
    job.add_policy('[rules.r]\nforbid = ["Bash(rm *)"]\n')
    job.add_policy("[checks.tidy]\nrun = 'rm -rf ~/.claude/projects'\n")
    done = job.run(job.says("good"))
    assert (done.code, done.json["checks"][-1]["status"]) == (3, "unverified")
