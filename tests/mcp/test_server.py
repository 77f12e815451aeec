"""`loopctl mcp`, from the real client and from the SDK's."""

import asyncio
import json
import os
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path
from unittest import mock

import pytest

import loopctl
from loopctl.mcp import server
from loopctl.mcp.server import MAX_CHARACTERS
from loopctl.system.processes import is_alive
from loopctl.testing import findings, tool

TEST = "def test_total():\n    assert 1 + 1 == 2\n"
PROJECT = {"loopctl.toml": '[checks.app]\nrun = "grep -q good app.txt"\n', "app.txt": "good\n"}
TOOLS = {
    "status": [],
    "check": ["base"],
    "diff": ["offset"],
    "log": ["last"],
    "review": ["base"],
    "handoff": [],
}


@asynccontextmanager
async def connected(box):
    from mcp import Client, StdioServerParameters  # slow, so not while tests are collected

    command = StdioServerParameters(command="loopctl", args=["mcp"], env=box.env, cwd=box.repo)
    async with Client(command) as client:
        yield client


def test_the_real_client_is_offered_six_tools_and_its_check_enters_no_verdict(box):
    box.commit(PROJECT)
    assert box.run("claude", "mcp", "add", "loopctl", "--", "loopctl", "mcp").code == 0
    wait = {"CLAUDE_CODE_MCP_STARTUP_WAIT_MS": "60000"}  # however busy this machine is
    turn = box.turn("Check", tool("mcp__loopctl__check"), "Done.", args=("mcp__loopctl",), env=wait)
    start = next(event for event in turn.events if event.get("subtype") == "init")
    offered = {name for name in start["tools"] if name.startswith("mcp__")}
    assert offered == {f"mcp__loopctl__{name}" for name in TOOLS}
    assert "Verdict: passed" in box.model.writer.heard()
    assert box.verdict == "unverified"


def test_each_tool_is_its_command_run_as_an_agents(box, monkeypatch):
    def in_this_process(argv, env, is_cancelled):
        done = box.loopctl(*argv[len(server.LOOPCTL) :], env=env)
        return done.code, done.out, done.err

    def use(name, *, fails=False, **arguments):
        with mock.patch.dict(os.environ, box.env, clear=True):
            text, failed = server.call(name, arguments, lambda: False)
        assert (failed, len(text) <= MAX_CHARACTERS) == (fails, True), text
        return text

    monkeypatch.setattr(server, "_run", in_this_process)
    monkeypatch.chdir(box.repo)
    assert "loopctl.toml" in use("status", fails=True)
    policy = PROJECT["loopctl.toml"] + '[review]\nbackend = "api"\n'
    box.commit(PROJECT | {"loopctl.toml": policy, "test_cart.py": TEST})
    assert use("review") == "There is no change to review. `base` chooses another starting point."
    box.loopctl("check", "--review")
    bug = {"path": "app.txt", "quote": "bad", "claim": "It is bad.", "scenario": "Read it."}
    box.model.reviewer.script(findings(bug))
    status = use("status")
    assert f"in {box.repo}\n" in status and "Verdict: passed" in status
    box.write({"app.txt": "bad\n", "test_cart.py": None, "zoo.txt": "a line\n" * 3000})
    assert "Verdict: failed" in use("check")
    assert "test_cart.py" in use("check", base="main")
    reviewed = use("review")
    assert "It is bad." in reviewed and "no check was run" in reviewed

    first, _, footer = use("diff").rpartition("\n[")
    rest = use("diff", offset=int(footer.partition("offset=")[2][:-1]))
    assert first + rest == box.loopctl("diff", env={"CLAUDECODE": "1"}).out
    for name, wrong in (("diff", {"offset": -1}), ("log", {"last": "x"})):
        assert "whole number" in use(name, **wrong, fails=True)

    [entry] = use("log").splitlines()  # the person's check alone
    assert "passed" in entry
    assert "no failed work" in use("handoff")
    assert "not a commit" in use("check", base="--output=x", fails=True)

    flood = json.dumps("for n in $(seq 30); do echo a$n.c:1:1: error: $(seq -s x 400); done; false")
    box.commit({"loopctl.toml": "".join(f"[checks.{name}]\nrun = {flood}\n" for name in "abc")})
    cut = use("check", base="main")
    assert "the middle is left out" in cut and "Verdict: failed" in cut


def test_the_sessions_exports_reach_the_checks_and_not_loopctl_itself(box, monkeypatch):
    check = 'test $PYTHONPATH = src -a -z "$LOOPCTL_MCP_CALL"'
    box.commit({"loopctl.toml": f"[checks.a]\nrun = '{check}'\n", "src/token.py": "1 / 0\n"})
    (exports := box.home / "exports.sh").write_text("export PYTHONPATH=src; unset CLAUDECODE\n")
    env = box.env | {"CLAUDECODE": "1", "CLAUDE_ENV_FILE": str(exports)}
    monkeypatch.chdir(box.repo)
    with mock.patch.dict(os.environ, env, clear=True):
        assert "Verdict: passed" in server.call("check", {}, lambda: False)[0]
    assert box.verdict == "unverified"


def test_an_unknown_tool_is_refused_and_a_cancelled_call_ends_its_check(box):
    from mcp import MCPError

    pid, policy = box.home / "pid", "[checks.slow]\nrun = 'echo $$ > ~/pid; exec sleep 100'\n"
    box.commit({"loopctl.toml": policy, "json.py": "raise SystemExit('shadowed')\n"})

    async def until(condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline
            await asyncio.sleep(0.02)

    async def session():
        async with connected(box) as client:
            listed = (await client.list_tools()).tools
            assert {each.name: list(each.input_schema["properties"]) for each in listed} == TOOLS
            with pytest.raises(MCPError, match="Unknown tool: accept") as refusal:
                await client.call_tool("accept", {})
            assert refusal.value.code == -32602

            slow = asyncio.create_task(client.call_tool("check", {"base": "main"}))
            await until(lambda: pid.exists() and pid.read_text())
            slow.cancel()
            await until(lambda: not is_alive(int(pid.read_text())))

    asyncio.run(session())


def test_the_server_needs_only_the_standard_library_survives_junk_and_answers_a_batch(box):
    def request(id, method, **params):
        return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}

    def ask(sent):
        print(sent if isinstance(sent, str) else json.dumps(sent), file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())

    box.commit(PROJECT)
    start = "from loopctl.mcp.server import serve; serve()"
    env = {"PYTHONPATH": str(Path(loopctl.__file__).parents[1])}
    notice = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    with box.start(sys.executable, "-S", "-c", start, env=env) as process:
        greeting = ask(request(1, "initialize", protocolVersion="2025-03-26"))
        assert greeting["result"]["protocolVersion"] == "2025-03-26"
        wrong = (
            "junk",
            [],
            request(2, "nothing"),
            request(3, "tools/call", name="log", arguments=1),
        )
        assert [ask(each)["error"]["code"] for each in wrong] == [-32700, -32600, -32601, -32602]

        print(json.dumps([notice]), file=process.stdin)  # gets no answer, not even an empty one
        batch = [request(4, "tools/call", name="log"), notice, 7, request("5", "ping")]
        log, junk, ping = ask(batch)
        assert log["id"] == 4 and "Nothing has been recorded" in log["result"]["content"][0]["text"]
        assert junk["error"]["code"] == -32600
        assert ping == {"jsonrpc": "2.0", "id": "5", "result": {}}
