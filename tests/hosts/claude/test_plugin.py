"""The repository as a plugin, installed offline in the real client."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from loopctl import VERSION, hosts
from loopctl.hosts import entries, install
from loopctl.testing import bash, tool
from tests.driver import Session

ROOT = Path(__file__).parents[3]
PROJECT = {
    "loopctl.toml": '[checks.app]\nrun = "echo ran >> ~/runs; grep -q good app.txt"\n',
    "app.txt": "good\n",
}
SETTINGS = ".claude/settings.json"


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The client copies the whole folder, so this has only tracked files, and not the Python."""
    folder = tmp_path_factory.mktemp("loopctl")
    command = ["git", "ls-files", "-z", ":!loopctl/", ":!tests/"]
    listed = subprocess.check_output(command, cwd=ROOT, text=True)
    for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    return folder


def plugin(box, *arguments):
    done = box.run("claude", "plugin", *arguments)
    assert done.code == 0, done


def runs(box):
    """How often the check has run since this was last asked."""
    log = box.home / "runs"
    count = log.read_text().count("ran") if log.exists() else 0
    log.unlink(missing_ok=True)
    return count


@pytest.mark.parametrize("manifest", ["plugin.json", "marketplace.json"])
def test_the_client_validates_it(box, clone, manifest):
    plugin(box, "validate", "--strict", f"{clone}/.claude-plugin/{manifest}")


def test_it_has_the_version_of_the_package():
    manifest = json.loads((ROOT / ".claude-plugin/plugin.json").read_text())
    assert manifest["version"] == VERSION


def test_it_waits_for_trust_and_then_gates_once_even_beside_project_hooks(box, clone):
    box.commit(PROJECT)
    plugin(box, "marketplace", "add", str(clone))
    plugin(box, "install", "loopctl@loopctl")

    review = tool("Agent", subagent_type="loopctl:reviewer", description="Review", prompt="A diff")
    turn = box.turn("Edit", bash("echo bad > app.txt"), review, "Done.")
    assert "not trusted" in turn.told and not turn.blocks and runs(box) == 0
    assert not (box.repo / ".git/loopctl").exists()
    # It brings the skill, and only the reviewer as a subagent.
    start = next(event for event in turn.events if event.get("subtype") == "init")
    assert [name for name in start["agents"] if "loopctl" in name] == ["loopctl:reviewer"]
    assert "loopctl:loopctl" in start["skills"]
    assert not start.get("plugin_errors") and not start["mcp_servers"]
    asked = [r for r in box.model.writer.requests if "someone else wrote" in str(r["system"])]
    assert {offered["name"] for offered in asked[0]["tools"]} <= {"Read", "Grep", "Glob"}

    box.git("checkout", "app.txt")
    assert box.person("accept").code == 0
    doctor = box.loopctl("doctor")
    assert doctor.code == 0 and "the plugin loopctl@loopctl blocked" in doctor.out

    box.commit({SETTINGS: json.dumps(install.shipped(hosts.DEFAULT, "project"))})
    turn = box.turn(
        "Edit", bash("echo bad > app.txt"), "Done.", bash("echo good! > app.txt"), "Ok."
    )
    fired = [e for e in turn.events if e.get("subtype") == "hook_response"]
    assert sum(event["hook_event"] == "Stop" for event in fired) == 4  # two stops, two scopes
    assert (len(turn.blocks), len(turn.answers("Stop")), runs(box)) == (1, 2, 2)
    [introduction] = turn.answers("SessionStart")
    assert "grep -q good app.txt" in str(introduction)


@pytest.mark.parametrize(("enabled", "remedy"), [(False, "enable"), (True, "install")])
def test_doctor_says_when_the_plugin_is_disabled_or_gone(box, enabled, remedy):
    box.commit(PROJECT | {SETTINGS: json.dumps({"enabledPlugins": {"loopctl@loopctl": enabled}})})
    doctor = box.loopctl("doctor")
    assert doctor.code == 1 and f"claude plugin {remedy} loopctl@loopctl" in doctor.out


def test_the_guides_entries_for_managed_settings_wait_for_trust(box):
    [recipe] = re.findall(r"(?m)^(sed .*) > \S+\.json$", (ROOT / "docs/teams.md").read_text())
    written = box.run("sh", "-c", recipe, cwd=ROOT).out
    for event, groups in json.loads(written)["hooks"].items():
        assert len(groups) == len(install.shipped(hosts.DEFAULT, "user")["hooks"][event])
        assert all("--user" in hook["command"] for group in groups for hook in group["hooks"])
    box.commit(PROJECT)
    command = entries.command(dict(entries.ours(json.loads(written)))["SessionStart"])
    start = Session(box).event("SessionStart", source="startup")
    assert "not trusted" in box.run("sh", "-c", command, stdin=start).json["systemMessage"]
