"""The repository as a plugin, installed offline in the real client."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from loopctl import hosts
from loopctl.core.version import VERSION
from loopctl.hosts import install
from loopctl.testing import bash, tool

ROOT = Path(__file__).parents[3]
PROJECT = {
    "loopctl.toml": '[checks.app]\nrun = "echo ran >> ~/runs; grep -q good app.txt"\n',
    "app.txt": "good\n",
}
BREAK_THEN_FIX = (bash("echo bad > app.txt"), "Done.", bash("echo very good > app.txt"), "Done.")


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """Only the tracked files, since the client copies the whole folder."""
    folder = tmp_path_factory.mktemp("loopctl")
    listed = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True)
    for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    return folder


@pytest.fixture
def plugged(box, clone):
    box.commit(PROJECT)
    for command in (("marketplace", "add", str(clone)), ("install", "loopctl@loopctl")):
        done = box.run("claude", "plugin", *command)
        assert done.code == 0, done
    return box


def runs(box):
    """How often the check has run since this was last asked."""
    log = box.home / "runs"
    count = log.read_text().count("ran") if log.exists() else 0
    log.unlink(missing_ok=True)
    return count


@pytest.mark.parametrize("manifest", ["plugin.json", "marketplace.json"])
def test_the_client_validates_it(box, clone, manifest):
    done = box.run("claude", "plugin", "validate", "--strict", f"{clone}/.claude-plugin/{manifest}")
    assert done.code == 0, done


def test_it_has_the_version_of_the_package():
    plugin = json.loads((ROOT / ".claude-plugin/plugin.json").read_text())
    assert plugin["version"] == VERSION


def test_it_brings_the_skill_and_only_the_reviewer_as_a_subagent(plugged):
    review = tool("Agent", subagent_type="loopctl:reviewer", description="Review", prompt="A diff")
    turn = plugged.turn("Review it", review, "Done.")
    start = next(event for event in turn.events if event.get("subtype") == "init")
    assert [name for name in start["agents"] if "loopctl" in name] == ["loopctl:reviewer"]
    assert "loopctl:loopctl" in start["skills"]
    assert not start.get("plugin_errors") and not start["mcp_servers"]
    asked = [r for r in plugged.model.writer.requests if "someone else wrote" in str(r["system"])]
    assert {offered["name"] for offered in asked[0]["tools"]} <= {"Read", "Grep", "Glob"}


def test_it_runs_nothing_in_a_strangers_clone_until_a_person_accepts(plugged):
    turn = plugged.turn("Edit", bash("echo bad > app.txt"), "Done.")
    assert "not trusted" in turn.told
    assert not turn.blocks and runs(plugged) == 0
    assert not (plugged.repo / ".git/loopctl").exists()

    plugged.git("checkout", "app.txt")
    assert plugged.person("accept").code == 0
    doctor = plugged.loopctl("doctor")
    assert doctor.code == 0 and "the plugin loopctl@loopctl blocked" in doctor.out
    turn = plugged.turn("Edit", bash("echo bad > app.txt"), "Done.", "NEEDS INPUT: Is that right?")
    assert len(turn.blocks) == 1
    assert "grep -q good app.txt" in str(turn.answers("SessionStart"))


def test_beside_project_hooks_each_check_runs_once_and_each_stop_blocks_once(plugged):
    assert plugged.loopctl("init", "--yes").code == 0
    runs(plugged)
    turn = plugged.turn("Edit", *BREAK_THEN_FIX)
    fired = [e for e in turn.events if e.get("subtype") == "hook_response"]
    assert sum(event["hook_event"] == "Stop" for event in fired) == 4  # two stops, two scopes
    assert len(turn.blocks) == 1 and len(turn.answers("Stop")) == 2
    assert len(turn.answers("SessionStart")) == 1
    assert runs(plugged) == 2


def test_doctor_says_when_the_plugin_is_disabled_or_gone(plugged):
    plugged.run("claude", "plugin", "disable", "loopctl@loopctl")
    doctor = plugged.loopctl("doctor")
    assert doctor.code == 1 and "claude plugin enable loopctl@loopctl" in doctor.out

    plugged.run("claude", "plugin", "uninstall", "loopctl@loopctl")
    plugged.write({".claude/settings.json": '{"enabledPlugins": {"loopctl@loopctl": true}}'})
    doctor = plugged.loopctl("doctor")
    assert doctor.code == 1 and "claude plugin install loopctl@loopctl" in doctor.out


def test_the_guides_entries_for_managed_settings_wait_for_trust(box):
    [recipe] = re.findall(r"(?m)^(sed .*) > \S+\.json$", (ROOT / "docs/teams.md").read_text())
    written = box.run("sh", "-c", recipe, cwd=ROOT).out
    for event, groups in json.loads(written)["hooks"].items():
        assert len(groups) == len(install.shipped(hosts.DEFAULT, "user")["hooks"][event])
        assert all("--user" in hook["command"] for group in groups for hook in group["hooks"])
    (box.home / ".claude/settings.json").write_text(written)
    box.commit(PROJECT)
    assert "not trusted" in box.turn("Edit", bash("echo bad > app.txt"), "Done.").told
    assert runs(box) == 0
