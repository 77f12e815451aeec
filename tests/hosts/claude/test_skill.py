"""The skill and the text for AGENTS.md give the same rules, and offer no way to move the bar."""

import re
import shutil
from pathlib import Path

import pytest
import yaml

from loopctl.core.events import WAY_OUT
from loopctl.testing import tool

ROOT = Path(__file__).parents[3]
SKILL, SNIPPET = ROOT / "skills/loopctl/SKILL.md", ROOT / "docs/agents-snippet.md"


def rules(path):
    """From the first item of the list to the end, however the lines are wrapped."""
    return [" ".join(rule.split()) for rule in path.read_text().split("\n- ")[1:]]


def test_the_skill_and_the_snippet_have_the_same_rules():
    assert rules(SKILL) == rules(SNIPPET)
    assert any(f"`{WAY_OUT}`" in rule for rule in rules(SKILL))


@pytest.mark.parametrize("path", [SKILL, SNIPPET], ids=["skill", "snippet"])
def test_an_agent_is_offered_only_commands_that_read_or_measure(path):
    text = " ".join(path.read_text().split())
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
