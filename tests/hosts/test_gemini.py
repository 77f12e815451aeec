"""What doctor makes of Gemini's trust."""

import json

import pytest

from loopctl.hosts import trust
from loopctl.hosts.gemini import Gemini


@pytest.mark.parametrize(
    ("rule", "workspace", "restricted", "remedy"),
    [
        ("TRUST_FOLDER", "", "", ""),
        ("TRUST_FOLDER", "0", "1", ""),
        ("DO_NOT_TRUST", "true", "false", ""),
        ("DO_NOT_TRUST", "1", "", "trust the folder when it asks"),
        ("TRUST_FOLDER", "false", "", "Unset GEMINI_CLI_TRUST_WORKSPACE."),
        ("TRUST_FOLDER", "true", "true", "Unset GEMINI_RESTRICTED_MODE."),
    ],
)
def test_only_exact_values_override_a_rule(box, monkeypatch, rule, workspace, restricted, remedy):
    box.write({str(box.home / ".gemini/trustedFolders.json"): json.dumps({str(box.repo): rule})})
    monkeypatch.setenv("GEMINI_CLI_HOME", str(box.home))
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", workspace)
    monkeypatch.setenv("GEMINI_RESTRICTED_MODE", restricted)
    notes = list(trust.obstacles(Gemini(), str(box.repo), str(box.repo)))
    assert len(notes) == bool(remedy) and remedy in str(notes)


def test_in_a_subdirectory_the_remedy_is_to_start_at_the_root(tmp_path, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path / "home"))
    notes = trust.obstacles(Gemini(), str(tmp_path), str(tmp_path / "web"))
    assert next(notes).remedy == f"Start it in {tmp_path}."
