"""The skill, which is also the text for AGENTS.md, offers no way to weaken the gate."""

import re
import shutil
from pathlib import Path

import yaml

from loopctl.core.events import WAY_OUT
from loopctl.testing import tool

ROOT = Path(__file__).parents[3]
SKILL = ROOT / "skills/loopctl/SKILL.md"


def test_an_agent_is_offered_the_way_out_and_only_commands_that_read_or_measure(box):
    [recipe] = re.findall(r"(?m)^(sed .*) >> \S+AGENTS.md$", (ROOT / "docs/teams.md").read_text())
    written = box.run("sh", "-c", recipe, cwd=ROOT).out
    assert written == SKILL.read_text().split("---\n", 2)[2]
    text = " ".join(written.split())
    assert f"`{WAY_OUT}`" in text
    assert set(re.findall(r"`loopctl (\w+)", text)) == {"check", "diff", "handoff", "status"}
    assert not re.search(r"(?i)\b(accept|pause|resume|rewind|uninstall|known_failures)\b", text)


def test_the_skill_is_named_for_its_folder_and_points_at_nothing_outside_it():
    _, header, body = SKILL.read_text().split("---\n", 2)
    fields = yaml.safe_load(header)
    assert fields.keys() == {"name", "description"}
    assert fields["name"] == SKILL.parent.name
    assert len(fields["description"]) <= 1024
    assert not re.search(r"\]\(|\.\./|CLAUDE_", body)


def test_the_folder_works_when_copied_alone(box):
    shutil.copytree(SKILL.parent, box.repo / ".claude/skills/loopctl")
    box.turn("Go", tool("Skill", skill="loopctl"), "Done.", args=("Skill",))
    assert "Never move the bar." not in box.model.writer.heard(0)
    assert "Never move the bar." in box.model.writer.heard()


def test_the_command_for_agents_without_hooks_shows_a_committed_weakening(box):
    test = "def test_total():\n    assert 1 + 1 == 2\n"
    box.commit({"loopctl.toml": '[checks.quick]\nrun = "true"\n', "test_cart.py": test})
    box.git("switch", "-qc", "work")
    box.commit({"test_cart.py": None})
    done = box.loopctl("check", "--base", "main")
    assert done.code == 0
    assert "Flags" in done.out and "test_cart.py" in done.out
