import time

import pytest

from loopctl.ledger import journal
from loopctl.workspace.repo import at
from tests.driver import BUG_A, POLICY, bug_a, gated

TEST = {"test_app.py": "def test_one():\n    assert len('a') == 1\n"}


def test_stats_add_up_the_clone_and_outlive_checkpoints_and_worktrees(box, monkeypatch):
    session = gated(box, POLICY, {"app.src": "ok\n", **TEST})
    with monkeypatch.context() as past:
        past.setattr("loopctl.ledger.journal.time.time", lambda now=time.time: now() - 9 * 86400)
        session.turn()
    session.turn(BUG_A), session.stop(bug_a(1)), session.stop({"app.src": "fine\n"})
    box.git("worktree", "add", "-q", "../other")
    session.cwd = box.repo.parent / "other"
    session.prompt()
    (session.cwd / "test_app.py").unlink()
    assert session.stop().blocked and not session.finish().blocked
    box.git("worktree", "remove", "--force", "../other")
    (box.repo / ".git/loopctl/ledger.sqlite").unlink()
    with (box.repo / ".git/loopctl/journal.jsonl").open("a") as file:
        file.write('\n{"torn": ')

    stats = box.loopctl("stats", "--json").json
    counts = [stats[name] for name in ("turns", "blocks", "caught", "hand_backs", "flags")]
    assert counts == [2, 3, 1, 1, {"deleted": 1}]
    assert stats["seconds"]["tests"] > stats["seconds_saved"]["tests"] > 0
    assert box.loopctl("stats", "--since", "10", "--json").json["turns"] == 3
    assert len(lines := box.loopctl("stats").out.splitlines()) < 24 and "1 turn blocked" in str(
        lines
    )
    assert box.loopctl("stats", "--since", "0").code == 2


def test_the_log_as_json(session, box):
    session.turn(BUG_A)
    entries = box.loopctl("log", "--json").json
    assert [(e["number"], e["kind"], e["verdict"]) for e in entries] == [
        (1, "prompt", None),
        (2, "attempt", "failed"),
    ]


@pytest.mark.parametrize(
    ("costs", "said"),
    [
        ((0.5, 0.25), "2 calls, $0.75"),
        ((0.5, None), "2 calls, at least $0.50"),
        ((None,), "1 call, cost unknown"),
    ],
)
def test_a_call_with_no_price_is_not_counted_as_free(box, costs, said):
    box.write({"loopctl.toml": POLICY, ".git/loopctl/journal.jsonl": ""})
    journal.add(at(str(box.repo)), journal.Happening(review_costs=costs))
    assert f"{said}\n" in box.loopctl("stats").out
