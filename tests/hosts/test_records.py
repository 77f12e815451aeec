"""What each real client's record says of calls that do not end in the usual way."""

import json
import os
from unittest import mock

import pytest

from loopctl import hosts
from loopctl.hosts import trust
from loopctl.testing import bash, tool


def journal(box, host, pattern):
    [path] = box.home.glob(pattern)
    return hosts.BY_NAME[host].journal({"transcript_path": str(path)}, str(box.repo))


def outcomes(record):
    return [(c.tool, *c.arguments.values(), c.succeeded) for c in record.calls(0)]


def configure_codex(box, old, new):
    box.use("codex")
    config = box.home / ".codex/config.toml"
    config.write_text(config.read_text().replace(old, new, 1))


def test_codex_tells_a_refused_command_a_sandboxed_one_a_running_one_and_an_mcp_call(box):
    server = '[mcp_servers.loopctl]\ncommand = "loopctl"\nargs = ["mcp"]\n[projects'
    configure_codex(box, "[projects", server)
    configure_codex(box, "danger-full-access", "workspace-write")
    box.commit({"loopctl.toml": '[checks.t]\nrun = "true"\n'})
    seen = []

    def read(request):
        seen.extend(outcomes(journal(box, "codex", ".codex/sessions/**/*.jsonl")))
        return "Done."

    steps = (
        tool("exec_command", cmd="touch a", sandbox_permissions="require_escalated"),
        bash("touch .git/a"),
        tool("mcp__loopctl.log"),
        tool("exec_command", cmd="sleep 60", yield_time_ms=250),
        tool("update_plan", plan=[]),  # by its answer, the record has those before it
    )
    box.turn_on("codex", "Go.", *steps, read)
    if "bwrap:" in box.model.writer.heard():
        pytest.skip("Codex's sandbox cannot start here")
    assert seen[:3] == [
        ("Bash", "touch .git/a", False),
        ("mcp__loopctl__log", True),
        ("Bash", "sleep 60", True, False),  # in the background
    ]


def test_a_codex_script_counts_as_the_commands_that_it_ran(box):
    configure_codex(box, "gpt-5.5", "gpt-6.3-astra")
    script = 'await tools.exec_command({cmd: "ls", login: false})'
    box.model.other.script(tool("exec", input=script), "Done.")  # its request lists no tools
    box.turn_on("codex", "Go.")
    assert outcomes(journal(box, "codex", ".codex/sessions/**/*.jsonl")) == [("Bash", "ls", True)]


def test_gemini_names_a_skill_and_leaves_out_what_its_policy_denied(box):
    rule = '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "touch"\n'
    box.write({str(box.home / ".gemini/policies/a.toml"): f'{rule}decision = "deny"\npriority = 1'})
    box.write({".gemini/skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidies.\n---\nGo.\n"})
    box.turn_on("gemini", "Go.", tool("activate_skill", name="tidy"), bash("touch a"), "Done.")
    [call] = journal(box, "gemini", ".gemini/tmp/*/chats/*.jsonl").calls(0)
    assert (call.tool, call.arguments["skill"], call.succeeded) == ("Skill", "tidy", True)


def test_copilot_leaves_out_a_call_that_was_denied(box):
    box.model.writer.script(bash("touch a"), bash("ls"), "Done.")
    box.run(*box.use("copilot"), "--deny-tool=shell(touch)", stdin="Go.")
    calls = journal(box, "copilot", ".copilot/session-state/*/events.jsonl").calls(0)
    assert [call.arguments["command"] for call in calls] == ["ls"]


def test_no_copilot_agent_outlives_a_resume(tmp_path):
    path = tmp_path / "events.jsonl"
    record = hosts.BY_NAME["copilot"].journal({"transcript_path": str(path)}, "")
    path.write_text('{"type":"subagent.started","agentId":"a"}\n')
    assert record.has_agents(0)
    path.write_text(path.read_text() + '{"type":"session.resume"}\n')
    assert not record.has_agents(0)


def test_a_damaged_record_is_unknown_and_an_impossible_path_does_not_damage_it(session):
    session.prompt()
    session.used("Read", file_path="a\0b", error=True)
    session.record("assistant", "Done.")
    sent = json.loads(session.event("Stop", last_assistant_message="Done."))
    record = hosts.DEFAULT.journal(sent, str(session.cwd))
    assert outcomes(record) == [("Read", "a\0b", False)]
    session.transcript.write_text(session.transcript.read_text() + '{"type": "user", "mess\n')
    assert record.calls(0) is None and record.may_have_written(0)


def test_doctor_says_what_codex_makes_of_the_hooks(box):
    codex, root = hosts.BY_NAME["codex"], str(box.repo)
    box.use("codex")

    def said():
        with mock.patch.dict(os.environ, box.env, clear=True):
            [note] = trust.obstacles(codex, root, root)
        return note.level, note.text

    assert said() == ("fault", "Codex does not load loopctl's hooks here.")
    hook = {"type": "command", "command": "loopctl-hook"}
    box.write({".codex/hooks.json": json.dumps({"hooks": {"Stop": [{"hooks": [hook]}]}})})
    disabled = f'[hooks.state."{root}/.codex/hooks.json:stop:0:0"]\nenabled = false\n[projects'
    configure_codex(box, "[projects", disabled)
    assert said() == ("fault", "One of loopctl's hooks is disabled in Codex.")
    box.env["PATH"] = str(box.home)
    assert said()[0] == "warning"
