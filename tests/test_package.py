"""What a user gets, and what a user has stored."""

import json
import sqlite3
import sys
import sysconfig
import zipfile
from contextlib import closing
from pathlib import Path

from loopctl import ledger
from loopctl.core.memory import Memory
from loopctl.core.state import Checkout
from loopctl.gate.project import Kept
from loopctl.hosts.claude import settings
from loopctl.ledger import codec
from loopctl.workspace.snapshots import SnapshotCache
from tests.driver import BUG_A, FIND_BUGS, GOOD, Session

ROOT = Path(__file__).parent.parent


def test_the_wheel_runs_the_loop_outside_the_checkout(box):
    built = box.run(
        sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", str(box.home), cwd=ROOT
    )
    assert built.code == 0, built.err
    with zipfile.ZipFile(next(box.home.glob("*.whl"))) as wheel:
        wheel.extractall(box.home / "site")
    # Without `site`, the editable install of the checkout cannot be found.
    env = {"PYTHONPATH": f"{box.home / 'site'}:{sysconfig.get_path('purelib')}"}

    def run(module, *args, **options):
        return box.run(
            sys.executable,
            "-S",
            "-c",
            f"from {module} import main; main()",
            *args,
            env=env,
            **options,
        )

    box.commit(GOOD)
    assert run("loopctl.cli", "init", "--check", FIND_BUGS).code == 0
    box.write(BUG_A)
    assert run("loopctl.hook", stdin=Session(box).event("Stop")).json["decision"] == "block"
    assert "BUG a" in run("loopctl.cli", "review", "--dry-run", "--base", "HEAD").out


def test_the_plugins_deadline_is_the_shipped_timeout():
    hooks = json.loads((ROOT / "hooks/hooks.json").read_text())
    assert [hook["timeout"] for event, hook in settings.entries(hooks) if event == "Stop"] == [
        settings.PLUGIN_TIMEOUT
    ]


def holds(new, old):
    """Whether every stored value is still there. New fields may have joined them."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_a_ledger_of_version_1_opens_whole(tmp_path):
    with closing(sqlite3.connect(tmp_path / ledger.FILE)) as db:
        db.executescript((ROOT / "tests/ledger-v1.sql").read_text())
        documents = {name: json.loads(text) for name, text in db.execute("SELECT * FROM documents")}
        sessions = [json.loads(text) for (text,) in db.execute("SELECT json FROM sessions")]
    with closing(ledger.Ledger(str(tmp_path))) as opened:
        for name, kind in {
            "checkout": Checkout,
            "memory": Memory,
            "policy": Kept,
            "snapshots": SnapshotCache,
        }.items():
            assert holds(codec.encode(opened.load(name, kind)), documents[name])
        assert holds(codec.encode(tuple(opened.sessions()[::-1])), sessions)
        assert [checkpoint.kind for checkpoint in opened.checkpoints()][:3] == [
            "check",
            "prompt",
            "attempt",
        ]
