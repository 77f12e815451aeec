import json
import subprocess
import sys
from pathlib import Path

import pytest

from loopctl.core.errors import UsageError
from loopctl.policy_file import PolicyFile, parse

ROOT = Path(__file__).parent.parent
SCHEMA = ROOT / "loopctl.schema.json"
CHECK = '[checks.tests]\nrun = "pytest"\n'
MISTAKES = {
    "mistyped-key": CHECK + "timout = 5",
    "mistyped-table": CHECK + "[reviews]",
    "no-command": "[checks.tests]\ntimeout = 5",
    "text-for-a-list": CHECK + 'paths = "src/**"',
    "empty-paths": CHECK + "paths = []",
    "no-blocks": CHECK + "[loop]\nmax_blocks = 0",
    "unknown-backend": '[review]\nbackend = "other"',
}


def test_the_schema_is_not_stale():
    remedy = "Regenerate it: python tests/test_schema.py"
    assert json.loads(SCHEMA.read_text()) == PolicyFile.model_json_schema(), remedy


def test_a_validator_takes_the_examples_and_refuses_what_loopctl_refuses(tmp_path):
    for name, text in MISTAKES.items():
        (tmp_path / f"{name}.toml").write_text(text)
        with pytest.raises(UsageError):
            parse(text)
    good, bad = sorted(ROOT.glob("examples/*/loopctl.toml")), sorted(tmp_path.iterdir())
    validator = [sys.executable, "-m", "check_jsonschema", "-o", "json", "--schemafile", SCHEMA]
    done = subprocess.run([*validator, *good, *bad], capture_output=True, text=True)
    result = json.loads(done.stdout)
    assert good and not result["parse_errors"]
    assert {error["filename"] for error in result["errors"]} == set(map(str, bad))


if __name__ == "__main__":
    SCHEMA.write_text(json.dumps(PolicyFile.model_json_schema(), indent=2) + "\n")
