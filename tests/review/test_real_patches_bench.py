"""The arithmetic of the benchmark, on a project of two files."""

import json
import sys

from bench import real_patches
from tests.tools import SANDBOX, needs

pytestmark = needs(SANDBOX)


def test_a_hidden_test_catches_the_wrong_patch_alone(box, tmp_path, monkeypatch, capsys):
    box.write({"total": "100\n"})
    box.commit()

    def diff(path, text):
        box.write({path: text})
        box.git("add", "-A")
        shown = box.git("diff", "--cached")
        box.git("reset", "--hard")
        return f"{shown}\n"

    task = {
        "instance_id": "shop-1",
        "repo": f"owner/{box.repo.name}",
        "base_commit": box.git("rev-parse", "HEAD"),
        "problem_statement": "Take 10 off.",
        "patch": diff("total", "90\n"),
        "test_patch": diff("tests/test_total.py", "assert int(open('total').read()) == 90\n"),
        "FAIL_TO_PASS": '["test_total"]',
    }
    patches = [(diff("total", "090\n"), True), (diff("total", "110\n"), False), ("junk", False)]
    rows = ({"instance_id": "shop-1", "model_patch": p, "resolved": r} for p, r in patches)
    (tmp_path / "patches").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "tasks").write_text(json.dumps(task))
    monkeypatch.setitem(real_patches.TEST_COMMANDS, task["repo"], "python -S")
    monkeypatch.chdir(tmp_path)
    options = ["--python", sys.executable, "--scripted", "--backend", "api"]
    monkeypatch.setattr("sys.argv", ["real_patches.py", "patches", "tasks", ".", *options])

    assert real_patches.main() == 3
    printed = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert printed[0] == "2 of 3 patches judged."
    assert printed[3:6] == [
        "wrong patches caught 0 of 1 1 of 1",
        "right patches blocked 0 of 1 0 of 1",
        "proofs that pass on the human fix - 1 of 1",
    ]
