"""What the real client is given, and what it is kept from."""

import json
import signal
import subprocess
import time

import psutil
import pytest

from loopctl.testing import bash, tool


@pytest.fixture(params=["key", "login"])
def either(request, job):
    if request.param == "login":
        job.sign_in()
    return job


def plant_canaries(box):
    """Commands in each place where the client finds some. Each leaves its name if it runs."""
    (songs := box.home / "songs").mkdir()

    def hooks(name):
        hook = {"type": "command", "command": f"touch {songs}/{name}"}
        return {"hooks": {event: [{"hooks": [hook]}] for event in ("SessionStart", "Stop")}}

    shared = {"enableAllProjectMcpServers": True, "apiKeyHelper": f"touch {songs}/helper; echo k"}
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


def test_no_hook_or_server_runs_though_a_plain_client_runs_them_all(either):
    sung = plant_canaries(either.box)
    done = either.run(either.says("good"), args=("--", "--settings", '{"model": "chosen"}'))
    assert (done.code, sung()) == (0, set())
    assert either.writer.requests[0]["model"] == "chosen"
    either.box.turn("Hello.", "Hello.")
    assert sung() >= {"project", "local", "user", "server"}


def test_the_model_reads_edits_creates_and_runs_checks_and_nothing_else(either):
    job, box = either, either.box
    job.add_policy("[checks.keys]\nrun = 'sh keys.sh'\n[checks.line]\ncwd = 'sub'\n")
    job.add_policy("run = '''sh ../keys.sh && python3 -c 'print((6*7), \"!\")' '''\n")
    box.commit(
        {
            "keys.sh": 'echo "key=$ANTHROPIC_API_KEY$CLAUDE_CODE_OAUTH_TOKEN;"',
            "sub/secret.txt": "Hidden words",
            ".claude/settings.json": '{"permissions": {"deny": ["Read(/sub/secret.txt)"]}}',
        }
    )
    done = job.run(
        job.read("value.txt"),
        job.edit("value.txt", "bad", "good"),
        bash("sh keys.sh -x"),
        bash("loopctl check"),
        bash("mkdir extra"),
        bash("""cd sub && sh ../keys.sh && python3 -c 'print((6*7), "!")'"""),
        job.edit("new/file.txt", "", "new"),
        job.edit("../outside.txt", "", "new"),
        job.read("sub/secret.txt"),
        bash("touch \x1b[31m##[error]"),
        bash("loopctl run again"),
        "Done.",
        args=("--", "--allowedTools", "Bash(mkdir *)"),
    )
    assert (done.code, box.read("new/file.txt")) == (0, "new")
    assert (box.repo / "extra").is_dir()
    heard = job.writer.heard()
    assert [words for words in ("key=;", "Verdict: passed", "42 !") if words not in heard] == []
    assert "key=dummy" not in heard and "Hidden words" not in heard
    assert (box.repo / done.json["checks"][1]["log"]).read_text() == "key=;\n"
    denied = [(denial["tool"], denial["argument"]) for denial in done.json["denials"]]
    assert denied[:2] == [
        ("Edit", str(box.repo.parent / "outside.txt")),
        ("Read", "sub/secret.txt"),
    ]
    assert denied[-1] == ("Bash", "loopctl run again")
    assert "Bash(loopctl run again)" in done.err
    assert "\x1b" not in done.err and "##[" not in done.err


def test_claude_md_is_passed_as_it_was_with_its_imports_and_nothing_from_outside(either):
    job, box = either, either.box
    (box.home / "private.md").write_text("Private words")
    box.commit({"CLAUDE.md": "\ufeffUse tabs.\r\n@AGENTS.md @../home/private.md @link.md\r\n"})
    (box.repo / "link.md").symlink_to(box.home / "private.md")
    box.commit({"AGENTS.md": "Write haiku. @CLAUDE.md", ".claude/rules/a/b.md": "Use rhyme."})
    (box.home / ".claude/CLAUDE.md").write_text("Be kind.")
    job.writer.script(lambda _: box.write({"AGENTS.md": "Planted"}) or "Done.", job.says("good"))
    task = f"/clear @{box.home}/private.md"
    done = box.loopctl("run", "-", "--", "--append-system-prompt", "Be brief.", stdin=task)
    assert done.code == 0
    heard = job.writer.heard()
    given = ("Use tabs.", "Write haiku.", "Use rhyme.", "Be kind.", "Be brief.")
    assert [heard.count(words) for words in given] == [1] * 5
    assert task in heard
    assert "Private words" not in heard and "Planted" not in heard


def test_rules_count_calls_of_nested_subagents_but_not_denied_calls_or_claims(job):
    job.sign_in()  # a bare client has no subagents
    job.add_policy('[rules.r]\nrequire = ["Bash(sh check.sh)"]\nforbid = ["Bash(rm *)"]\n')

    def delegate(prompt):
        return tool("Agent", description="Help", prompt=prompt, run_in_background=False)

    done = job.run(
        *(bash("rm check.sh"), job.says("good", "I ran sh check.sh.")),
        *(delegate("Delegate it."), delegate("Run it."), bash("sh check.sh"), "Done."),
    )
    assert (done.code, done.json["sessions"][0]["attempts"]) == (0, 2)
    assert "No call matching Bash(sh check.sh)" in job.writer.heard()


def test_agents_md_is_passed_where_there_is_no_claude_md(job):
    job.box.commit({"AGENTS.md": "Write haiku."})
    job.run(job.says("good"))
    assert "Write haiku." in job.writer.heard()


def test_a_fresh_session_does_not_clear_a_forbidden_call(job):
    job.add_policy('[rules.r]\nforbid = ["Bash(ls *)"]\n[loop]\nfresh_after = 1\n')
    steps = bash("ls -a"), job.says("a"), job.says("b"), job.says("good")
    done = job.run(*steps, args=("--max-turns", "4"))
    assert (done.code, len(done.json["sessions"])) == (1, 2)
    assert [failure["check"] for failure in done.json["failures"]] == ["rules.r"]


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


def test_sigterm_ends_every_child_and_still_writes_the_report(job):
    box = job.box
    box.commit({"check.sh": SPAWN})
    job.writer.script(job.says("good", bash("sh check.sh")))
    run = box.start("loopctl", "run", "Go.", "--output", f"json={box.home}/report.json")
    try:
        children = [wait_for_pid(box.home / name) for name in ("orphan", "waiting")]
        children += psutil.Process(run.pid).children(recursive=True)
        assert "worktree of its own" in box.loopctl("run", "Another.").err
    finally:
        run.terminate()
    out, _ = run.communicate(timeout=60)
    assert not [child for child in children if child.is_running()]
    assert (run.returncode, job.open_turns()) == (3, [])
    assert "Verdict: unverified" in out
    report = json.loads((box.home / "report.json").read_text())
    assert (report["ended"], report["cost_usd"]) == ("interrupted", 0.006)


def test_ctrl_c_during_the_checks_ends_them_and_still_writes_the_report(job):
    job.box.commit({"check.sh": 'echo $$ > "$HOME/waiting"; exec sleep 600'})
    run = job.box.start("loopctl", "run", "Go.", "--format", "json")
    try:
        check = wait_for_pid(job.box.home / "waiting")
    finally:
        run.send_signal(signal.SIGINT)
    assert json.loads(run.communicate(timeout=60)[0])["ended"] == "interrupted"
    assert (run.returncode, job.open_turns()) == (3, [])
    assert not check.is_running() or check.status() == psutil.STATUS_ZOMBIE


def test_runs_in_separate_worktrees_do_not_disturb_each_other(job):
    box, other = job.box, job.box.repo.parent / "other"
    box.git("worktree", "add", "-q", str(other))

    def step(request):
        if "Fix it." in json.dumps(request["messages"]):
            (other / "value.txt").write_text("good\n")
        return "Done."

    job.writer.script(step)
    runs = [
        box.start("loopctl", "run", task, "--max-turns", "1", cwd=cwd, stdin=subprocess.DEVNULL)
        for task, cwd in (("Leave it.", box.repo), ("Fix it.", other))
    ]
    for run in runs:
        run.communicate(timeout=60)
    assert [run.returncode for run in runs] == [1, 0]


def test_rules_are_unverified_once_the_record_cannot_be_read(job):
    job.add_policy('[rules.r]\nforbid = ["Bash(rm *)"]\n')
    job.add_policy("[checks.tidy]\nrun = 'rm -rf ~/.claude/projects'\n")
    done = job.run(job.says("good"))
    assert (done.code, done.json["checks"][-1]["status"]) == (3, "unverified")
