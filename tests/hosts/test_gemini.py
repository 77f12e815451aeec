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
