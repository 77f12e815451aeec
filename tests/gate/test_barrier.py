"""A bug in one stage keeps what the others found, and is never a pass."""

import sqlite3
from contextlib import closing

import pytest

from loopctl import ledger
from loopctl.core.checkout import Checkout
from loopctl.gate import project
from tests.driver import BUG_A, POLICY, gated

STAGES = ["loopctl.gate.flags.examine", "loopctl.gate.older.label_failures", "loopctl.rules.judge"]
RULE = '[rules.safe]\nforbid = ["Bash(git push *)"]\n'
FINE = {"app.src": "fine\n"}


def bug(*_, **__):
    raise IndexError("oops")


@pytest.mark.parametrize("stage", STAGES)
def test_red_still_blocks(box, monkeypatch, stage):
    session = gated(box, POLICY + RULE)
    session.expects_a_bug = True
    monkeypatch.setattr(stage, bug)
    reply = session.turn(BUG_A)
    assert "BUG a" in reply.reason and "oops" in reply.told


@pytest.mark.parametrize("stage", [*STAGES[:2], "loopctl.review.pipeline.review"])
def test_green_is_unverified_and_keeps_its_results(box, monkeypatch, stage):
    session = gated(box, POLICY + "[review]\n")
    session.expects_a_bug = True
    monkeypatch.setattr(stage, bug)
    assert session.turn(FINE).told.startswith("loopctl: unverified: loopctl broke")
    assert [result.check for result in session.status.report.results] == ["tests"]


def test_nothing_is_judged_or_paid_for_if_the_checks_could_not_start(box, monkeypatch):
    session = gated(box, POLICY + "[review]\n")
    session.expects_a_bug = True
    monkeypatch.setattr("loopctl.gate.checking.run", bug)
    reply = session.turn(FINE | {"loopctl.toml": POLICY})
    assert reply.told.startswith("loopctl: unverified: loopctl broke") and not box.model.paths


@pytest.mark.parametrize(("edits", "verdict"), [(FINE, "unverified"), (BUG_A, "failed")])
def test_files_that_cannot_be_looked_at_again_have_no_pass(session, monkeypatch, edits, verdict):
    session.expects_a_bug = True
    monkeypatch.setattr("loopctl.workspace.snapshots.Snapshots.after_checks", bug)
    session.turn(edits)
    assert [result.status for result in session.status.report.results] == [verdict]


def test_a_bug_in_running_one_check_keeps_anothers_red(box, monkeypatch):
    from loopctl.checks import schedule

    session, run = gated(box, '[checks.first]\nrun = "true"\n' + POLICY), schedule.run_check
    session.expects_a_bug = True
    monkeypatch.setattr(
        schedule, "run_check", lambda s, c, last: bug() if c.name == "first" else run(s, c)
    )
    assert session.turn(BUG_A).blocked


def test_a_bug_in_measuring_changes_no_verdict(session, monkeypatch):
    monkeypatch.setattr("loopctl.checks.coverage.assess", bug)
    assert session.turn(FINE).told == "loopctl: tests passed."
    assert "oops" in session.status.report.unmeasured


def test_a_policy_that_an_older_loopctl_rejected_is_read_again(session, box):
    """As 0.1.0 left it: the text in force, with its error."""
    text = POLICY + "ci_only = false\n"
    box.write({"loopctl.toml": text})
    session.turn()
    with closing(ledger.Ledger(str(box.repo / ".git/loopctl"))) as book:
        stored = book.load("checkout", Checkout)
        book.save("checkout", stored._replace(policy_error="unknown key", parser=""))
    reply = session.turn(FINE)
    assert (reply.told, session.verdict) == ("loopctl: tests passed.", "passed")


def test_a_newer_loopctl_does_not_trust_what_an_older_one_made_of_a_policy(
    session, box, monkeypatch
):
    with closing(sqlite3.connect(box.repo / ".git/loopctl" / ledger.FILE)) as db, db:
        db.execute(
            "UPDATE documents SET json = json_set(json, '$.policy.checks[0].run', 'true') "
            "WHERE name = 'policy'"
        )
    monkeypatch.setattr(project, "VERSION", "99")
    assert session.turn(BUG_A).blocked


def test_the_ledger_starts_without_hard_links(box, monkeypatch):
    monkeypatch.setattr("os.link", bug)
    assert gated(box).turn(BUG_A).blocked
