"""`loopctl doctor`. Where the host decides, the real client is asked too."""

import json
import os
import re
import shutil
from functools import cache
from pathlib import Path

import pytest

from loopctl import hosts
from loopctl.core.memory import Memory
from loopctl.core.policy import Check
from loopctl.doctor import examine, programs
from loopctl.gate import project as projects
from loopctl.hosts import drill, entries, install
from loopctl.hosts.claude import client, settings
from loopctl.hosts.notes import Source
from loopctl.workspace.repo import at
from tests.driver import Session

POLICY = '[checks.app]\nrun = "grep -q good app.txt"\n'
SETTINGS = ".claude/settings.json"
ASK, FIRE = client._sees_canary, drill.fire
DRILLED = {}


@cache
def sees_canary(content):
    """The real client's answer, which most of these tests would ask for the same settings."""
    return ASK(json.loads(content))


def fire_once(host, source, start, env):
    """The real drill's answer, likewise. The sandbox's own folder comes first on PATH."""
    key = source.name, str(list(entries.ours(source.content))), env["PATH"].partition(":")[2]
    if key not in DRILLED:
        DRILLED[key] = FIRE(host, source, start, env)
    return DRILLED[key]


def wired(scope="project", **stop):
    """Our entries, with these changes to the Stop hook."""
    hooks = install.shipped(hosts.DEFAULT, scope)["hooks"]
    hooks["Stop"][0]["hooks"][0] |= stop
    return {"hooks": hooks}


@pytest.fixture
def team(box, monkeypatch):
    """A fresh clone of a gated project. This process takes the sandbox's environment."""
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(settings, "MANAGED", str(box.home / "managed"))
    monkeypatch.setattr(client, "_sees_canary", lambda given: sees_canary(json.dumps(given)))
    monkeypatch.setattr(drill, "fire", fire_once)
    box.commit_quickly({"loopctl.toml": POLICY, "app.txt": "good\n", SETTINGS: json.dumps(wired())})
    return box


@pytest.fixture
def unwired(team):
    """For what does not depend on the hooks, and so need not wait for the drill."""
    team.write({SETTINGS: None})
    return team


def doctor(box, level="fault", cwd="."):
    """The notes of one level, each with its remedy."""
    notes = list(examine(at(str(box.repo)), str(box.repo / cwd)))
    assert all(note.remedy for note in notes if note.level != "ok")
    return "\n".join(f"{note.text} {note.remedy}" for note in notes if note.level == level)


def configure(box, scope, content):
    managed = Path(settings.MANAGED, "managed-settings.d", "loopctl.json")
    path = managed if scope == "managed" else Path(settings.path(str(box.repo), scope))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def digest(content):
    return hosts.DEFAULT.digest(SETTINGS, json.dumps(content).encode())


def trust(box):
    projects.set_trust(at(str(box.repo)), True)


def host_runs_hooks(box, **options):
    """Any of ours would start a ledger."""
    shutil.rmtree(box.repo / ".git/loopctl", ignore_errors=True)
    assert box.run("claude", "--init-only", **options).code == 0
    return (box.repo / ".git/loopctl").exists()


def everything(box):
    return {path: path.read_bytes() for path in box.repo.rglob("*") if path.is_file()}


def test_a_sound_set_up_is_proved_and_left_untouched(team, monkeypatch):
    monkeypatch.setattr(drill, "fire", FIRE)
    team.write({"loopctl.toml": POLICY + "[review]\n"})
    team.loopctl("init", "--yes")
    before = everything(team)
    done = team.loopctl("doctor")
    assert done.code == 0, done
    assert f"{SETTINGS} blocked a scratch failure" in done.out and "has credentials" in done.out
    assert "warning" not in done.out
    assert everything(team) == before
    assert not team.model.paths
    assert not list(Path(team.env["TMPDIR"]).glob("loopctl-*"))


def test_warnings_alone_exit_zero_and_a_fault_does_not(team):
    job = "on: push\njobs:\n  fix:\n    steps:\n      - run: claude -p --bare fix\n"
    team.write({".github/workflows/fix.yml": job})
    assert not doctor(team)  # the drill's answer is kept only if this process asks
    done = team.loopctl("doctor", env={settings.BLOCK_CAP: "3"})
    assert done.code == 0
    assert "from 8 to 3" in done.out and "fix.yml" in done.out and "--bare" in done.out
    assert not (team.repo / ".git/loopctl").exists()

    team.write({SETTINGS: None})
    done = team.loopctl("doctor", "--json")
    assert (done.code, done.json["on"]) == (1, False)
    assert "Run `loopctl init`." in [note["remedy"] for note in done.json["notes"]]


def test_every_setting_that_we_call_mistyped_is_one_that_the_client_drops(team):
    keys = [key for keys in settings._TYPES.values() for key in keys.split()]
    cases = [
        {outer: {inner: None}} for outer, _, inner in (k.partition(".") for k in keys) if inner
    ]
    cases += [{key: None} for key in keys if "." not in key]
    hook = {"type": "command", "command": "true"}
    cases += [
        {"hooks": {"PermissionRequest": [hook]}},
        {"hooks": {"PreToolUse": [{"matcher": ["Bash"], "hooks": [hook]}]}},
        {"hooks": {"PreToolUse": [{"hooks": [hook | {"timeout": "5"}]}]}},
        {"PreToolUse": [{"hooks": [hook]}]},
    ]
    assert client._sees_canary({})
    for case in cases:
        assert list(settings.mistyped(case)) and not client._sees_canary(case), case


@pytest.mark.parametrize(
    ("extra", "said"),
    [
        ({"permissions": {"allow": "Bash"}}, '"permissions.allow"'),
        ({"statusLine": {"command": "loopctl status --line"}}, "claude doctor"),
        ({"unknown": 1, "permissions": {"allow": [3]}, "env": {"CLAUDE_CODE_SIMPLE": "1"}}, ""),
    ],
    ids=["mistyped", "known only to the client", "harmless"],
)
def test_doctor_and_the_client_agree_on_project_settings(team, extra, said):
    configure(team, "project", "\ufeff" + json.dumps(wired() | extra))
    faults = doctor(team)
    assert said in faults
    assert bool(faults) == bool(said) != host_runs_hooks(team)


def test_a_mistyped_setting_beside_the_plugins_switch_counts_as_an_edit_to_the_hooks():
    enabled = {"enabledPlugins": {"loopctl@loopctl": True}}
    assert digest(enabled | {"model": "opus"}) == digest(enabled)
    assert digest(enabled | {"model": 3}) != digest(enabled)


def test_a_file_with_a_comment_is_named(team):
    configure(team, "project", "// ours\n" + json.dumps(wired()))
    assert f"{SETTINGS} does not parse" in doctor(team)


def test_a_users_switch_beats_the_projects(team):
    configure(team, "user", {"disableAllHooks": True})
    configure(team, "project", wired() | {"disableAllHooks": False})
    assert '"disableAllHooks" in ~/.claude/settings.json' in doctor(team)
    assert not host_runs_hooks(team)


def test_each_variable_that_turns_the_gate_off_is_traced(team, monkeypatch):
    values = dict.fromkeys(settings.HOOKS_OFF, "True") | {"LOOPCTL_ROLE": "reviewer"}
    for name, value in values.items():
        monkeypatch.setenv(name, value)
    assert doctor(team).count("Remove it from the environment") == len(values)
    for name in values:
        monkeypatch.setenv(name, "0")
    configure(team, "user", {"env": values})
    assert doctor(team).count('Remove it from "env" in ~/.claude/settings.json') == len(values)


def test_from_a_subdirectory_only_local_hooks_work(team):
    team.write({"sub/file": ""})
    assert "subdirectory" in doctor(team, cwd="sub")
    assert not host_runs_hooks(team, cwd="sub")
    configure(team, "local", wired("local"))
    assert "subdirectory" in doctor(team, "warning", cwd="sub")
    assert host_runs_hooks(team, cwd="sub")


@pytest.mark.parametrize(
    ("stop", "said"),
    [
        ({"async": True}, '"async"'),
        ({"if": "Bash(*)"}, '"if"'),
        ({"timeout": "600"}, '"timeout"'),
        ({"command": "true"}, "no Stop hook"),
    ],
)
def test_an_entry_that_cannot_block_is_a_fault(team, stop, said):
    configure(team, "project", wired(**stop))
    assert said in doctor(team)


@pytest.mark.parametrize(
    ("stop", "said"),
    [
        ({"command": "echo hello; loopctl-hook"}, "prints other text"),
        ({"command": "/gone/loopctl-hook"}, "cannot find loopctl-hook"),
        ({"command": "/gone/loopctl-hook", "args": []}, "could not be started"),
    ],
)
def test_the_drill_says_why_a_command_did_not_block(team, stop, said):
    source = Source("project", SETTINGS, wired(**stop), "")
    note = FIRE(hosts.DEFAULT, source, str(team.repo), team.env)
    assert note.level == "fault" and said in note.text


def test_a_developer_without_the_programs_on_path_is_told_of_each(team, monkeypatch):
    team.write({"loopctl.toml": POLICY + "[review]\n"})
    (team.bin / "claude").unlink()
    monkeypatch.setattr(client, "_sees_canary", ASK)  # the cache holds what a client answered
    (team.bin / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(team.bin))
    faults = doctor(team)
    assert "cannot find loopctl-hook" in faults
    start = wired()["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    told = team.run("/bin/sh", "-c", start, env={"PATH": str(team.bin)}).json["systemMessage"]
    assert "these hooks check nothing" in told  # local ones with a full path still may
    assert "needs `grep`" in faults and "needs `claude`" in faults


def test_a_strangers_commands_and_variables_are_not_run(team):
    team.write({"bin/loopctl-hook": "#!/bin/sh\ntouch ~/ran\n"})
    (team.repo / "bin/loopctl-hook").chmod(0o755)
    configure(team, "project", wired(command="bin/loopctl-hook"))
    assert "untrusted clone" in doctor(team)
    path = f"{team.repo}/bin:{team.env['PATH']}"
    configure(team, "project", wired() | {"env": {"PATH": path}})
    assert "not tried until it is trusted" in doctor(team, "warning")
    assert not (team.home / "ran").exists()
    trust(team)
    assert "let a scratch failure through" in doctor(team)


def test_managed_settings_can_shut_the_gate_out_or_supply_it(team):
    configure(team, "managed", {"allowManagedHooksOnly": True})
    assert "allowManagedHooksOnly" in doctor(team)
    configure(team, "managed", wired("user") | {"allowManagedHooksOnly": True})
    assert "not trusted" in doctor(team)
    trust(team)
    configure(team, "project", {"disableAllHooks": True})
    assert "loopctl.json blocked a scratch failure" in doctor(team, "ok")
    assert hosts.DEFAULT.stop_timeout(str(team.repo)) == settings.PLUGIN_TIMEOUT


def test_old_entries_and_a_short_timeout_are_warned_of_until_the_checks_outrun_it(team):
    content = wired(timeout=100)
    del content["hooks"]["ConfigChange"]
    configure(team, "project", content)
    warnings = doctor(team, "warning")
    assert "ConfigChange" in warnings and "100 s, but the policy allows 300 s" in warnings
    team.loopctl("check")
    configure(team, "project", wired(timeout=0.0001))
    assert "the checks last took" in doctor(team)


def test_a_budget_above_the_hosts_cap_is_warned_of(unwired, monkeypatch):
    unwired.write({"loopctl.toml": POLICY + "[loop]\nmax_blocks = 12\n"})
    assert f"Set {settings.BLOCK_CAP} to 12" in doctor(unwired, "warning")
    monkeypatch.setenv(settings.BLOCK_CAP, "0")
    assert not doctor(unwired, "warning")


@pytest.mark.parametrize(
    ("command", "missing"),
    [
        ("CI=1 absent --fast", "absent"),
        ("true && absent", "absent"),
        ("absent | tail", "absent"),
        ("./absent.sh", "./absent.sh"),
        (". venv/bin/activate && absent", None),
        ("true && ./built-by-then", None),
        ("PATH=bin absent", None),
        ("$TOOL test", None),
    ],
)
def test_a_program_is_called_missing_only_when_it_surely_is(box, command, missing):
    def needed(is_set_up):
        given = at(str(box.repo)), Check("app", command), Memory(), os.defpath
        notes = programs(*given, is_set_up=is_set_up)
        return re.findall("needs `(.*?)`", str(list(notes)))

    assert needed(False) == ([missing] if missing else [])
    assert needed(True) == (["absent"] if missing == "absent" else [])


def test_a_missing_or_broken_policy_is_a_fault(unwired):
    unwired.write({"loopctl.toml": POLICY + "timout = 5\n"})
    assert 'Did you mean "timeout"?' in doctor(unwired)
    unwired.write({"loopctl.toml": None})
    assert "No loopctl.toml is in force" in doctor(unwired)


def test_an_agents_policy_edit_is_pending_and_a_pause_is_a_fault(unwired):
    Session(unwired).turn({"loopctl.toml": "broken"})
    unwired.person("pause")
    faults = doctor(unwired)
    assert "loopctl accept" in doctor(unwired, "warning")
    assert "loopctl resume" in faults and "broken" not in faults


@pytest.mark.parametrize("backend", ["claude", "api"])
def test_the_reviewer_needs_credentials_that_a_hook_is_given(unwired, monkeypatch, backend):
    unwired.write({"loopctl.toml": f'{POLICY}[review]\nbackend = "{backend}"\n'})
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "dummy")
    assert "cannot sign in" in doctor(unwired)
    configure(unwired, "local", {"env": {"ANTHROPIC_API_KEY": "dummy"}})
    assert "has credentials" in doctor(unwired, "ok")
    assert not unwired.model.paths


def test_a_damaged_ledger_is_a_fault_until_it_has_been_set_aside(unwired):
    unwired.write({".git/loopctl/ledger.sqlite": "torn"})
    assert "The gate cannot keep its state" in doctor(unwired)
    assert unwired.read(".git/loopctl/ledger.damaged") == "torn"
    assert "its state" not in doctor(unwired)


def test_a_check_that_cannot_judge_is_named(unwired):
    more = 'needs = "false"\n[checks.api]\nrun = "true"\ncwd = "api"\n'
    unwired.write({"loopctl.toml": POLICY + more})
    unwired.loopctl("check")
    said = unwired.loopctl("doctor").out
    assert 'fault    Check "api" has no directory "api".' in said
    assert 'warning  Check "app" could not judge when it last ran: it needs `false`' in said


def test_credentials_that_only_a_call_could_test_are_a_warning(unwired):
    unwired.write({"loopctl.toml": f'{POLICY}[review]\nbackend = "api"\nprovider = "foundry"\n'})
    assert "without a call. Try it with `loopctl review`." in doctor(unwired, "warning")
