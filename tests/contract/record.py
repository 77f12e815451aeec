"""Writes the data files from the installed loopctl. See README.md."""

import base64
import json
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path

from loopctl.testing import Sandbox
from tests.contract import stored
from tests.contract.stored import LATEST, send, stop
from tests.contract.surfaces import SURFACES

TESTS = """\
import unittest
import app
class App(unittest.TestCase):
    def test_old(self):
        self.assertEqual(app.OLD, 1)
    def test_total(self):
        self.assertEqual(app.TOTAL, 3)
"""
PROJECT = {
    ".claude/settings.json": stored.HOOKS,
    ".gitattributes": "* text=auto\n",
    "loopctl.toml": '[checks.tests]\nrun = "python -B -m unittest -b"\n',
    "test_app.py": TESTS,
    "app.py": "OLD, TOTAL = 0, 3\n",
}


@contextmanager
def sandbox():
    with tempfile.TemporaryDirectory() as scratch, closing(Sandbox(Path(scratch))) as box:
        yield box


def save(name, value):
    text = json.dumps(value, indent=1, ensure_ascii=False)
    (LATEST / name).write_text(text + "\n", encoding="utf-8")


def record_ids():
    ids = {}
    with sandbox() as box:
        report = stored.check_samples(box, {name: [] for name in sorted(stored.samples())})
        for failure in report["failures"]:
            ids.setdefault(failure["check"], []).append(failure["id"])
        waived = stored.check_samples(box, ids)["checks"]
    passes = {check["check"] for check in waived if check["status"] == "passed"}
    # Where the report is incomplete, a waiver shows only beside a failure that is not waived.
    partial = {name: each[:-1] for name, each in ids.items() if name not in passes and each[1:]}
    save("ids.json", {"pass": {name: ids[name] for name in sorted(passes)}, "match": partial})


def record_ledger(box):
    box.commit(PROJECT)
    assert box.person("check").code == 1
    assert box.person("accept", "--failures").code == 0
    send(box, "SessionStart", source="startup")
    send(box, "UserPromptSubmit", prompt="Write the notes.")
    assert "decision" not in stop(box, {"notes.txt": "one\r\ntwo\r\n"})
    assert box.person("goal", "Totals stay whole.").code == 0
    send(box, "UserPromptSubmit", prompt="Change the total.")
    assert stop(box, {"app.py": "OLD, TOTAL = 0, 4\n", "notes.txt": "three\n"})["decision"]
    assert stop(box, {"app.py": "OLD, TOTAL = 0, 5\n", "new.txt": "new\n"})["decision"]

    git = box.repo / ".git"
    with closing(sqlite3.connect(git / "loopctl/ledger.sqlite")) as db:
        [(format,)] = db.execute("PRAGMA user_version")
        dump = "\n".join([*db.iterdump(), f"PRAGMA user_version = {format};\n"])
    (LATEST / "ledger.sql").write_text(dump.replace(str(box.repo.parent), "/SANDBOX"))
    patterns = (
        "refs/heads/*",
        "objects/??/*",
        "loopctl/objects/??/*",
        "loopctl/*.toml",
        "loopctl/trusted",
    )
    paths = sorted(path for pattern in patterns for path in git.glob(pattern))
    save(
        "clone.json",
        {
            "git": {
                str(p.relative_to(git)): base64.b64encode(p.read_bytes()).decode() for p in paths
            },
            "files": {name: box.read(name) for name in (*PROJECT, "notes.txt", "new.txt")},
            "status": stored.status(box),
        },
    )
    print(box.loopctl("log").out)


if __name__ == "__main__":
    if version("loopctl") != LATEST.name:
        raise SystemExit(f"Only loopctl {LATEST.name} may write {LATEST}.")
    for name, describe in SURFACES.items():
        with sandbox() as box:
            (LATEST / f"{name}.txt").write_text("\n".join(sorted(set(describe(box)))) + "\n")
    record_ids()
    with sandbox() as box:
        record_ledger(box)
