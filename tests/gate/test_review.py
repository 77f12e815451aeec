"""The reviewer in the loop: rounds, goals and pairs."""

import json

import pytest

from loopctl.testing import HttpError, findings, rulings
from tests.driver import BUG_A, POLICY, Session, gated
from tests.system.test_secrets import GITHUB

REVIEWED = POLICY + '[review]\nbackend = "api"\nrefute = false\n'
UNMET = findings({"kind": "requirement", "criterion": 1, "claim": "There is no refund."})


def bug(line):
    return {
        "path": "app.src",
        "quote": line,
        "claim": f"{line} is wrong.",
        "scenario": "f(1) gives 2.",
    }


@pytest.fixture
def session(box):
    return gated(box, REVIEWED)


def test_red_work_is_not_reviewed_and_green_work_is(session, box):
    session.turn(BUG_A)
    assert box.model.reviewer.requests == []
    box.commit({"app.src": "sound work\n"})
    assert session.stop().told == "loopctl: tests passed; review clear."
    assert "+sound work" in box.model.reviewer.heard()


def test_a_dispute_hands_back_both_positions_and_is_not_paid_for_twice(session, box):
    box.model.reviewer.script(findings(bug("first line")))
    assert "app.src:2" in session.turn({"app.src": "ok\nfirst line\n"}).reason
    reply = session.stop(say="It is meant that way.")
    assert (
        not reply.blocked
        and "first line is wrong." in reply.told
        and "meant that way" in reply.told
    )
    assert (session.verdict, len(box.model.reviewer.requests)) == ("failed", 1)
    assert box.loopctl("check").code == 1
    assert "first line is wrong." in session.prompt("loopctl accept").reason
    assert (session.verdict, session.status.changed) == ("passed", [])


def test_a_reviewer_that_always_finds_something_blocks_twice(session, box):
    box.model.reviewer.script(*(findings(bug(f"line {n}")) for n in range(3)))
    session.prompt()
    replies = [session.stop({"app.src": f"line {n}\n"}) for n in range(3)]
    assert [reply.blocked for reply in replies] == [True, True, False]
    assert "2 rounds of review" in replies[2].told


def test_a_finding_stays_open_until_its_line_is_gone_or_a_refuting_call_clears_it(session, box):
    box.model.reviewer.script(findings(bug("first line"), bug("second line")), findings())
    session.give_up({"app.src": "first line\nsecond line\n"})
    reason = session.turn({"README.md": "Elsewhere.\n", "app.src": "\nsecond line\n"}).reason
    assert "app.src:2" in reason and "first line is" not in reason
    box.model.refuter.script(rulings(False))
    assert "review clear" in session.stop({"guard.src": "a guard\n"}).told


def test_an_accepted_finding_stays_accepted_while_its_line_stands(session, box):
    box.model.reviewer.script(findings(bug("odd line")))
    session.give_up({"app.src": "odd line\n"})
    session.prompt("loopctl accept")
    assert "review clear" in session.turn({"app.src": "more\n  odd line\n"}).told
    assert session.turn({"app.src": "more\n  odd line\nodd line\n"}).blocked


def test_earlier_prompts_last_for_the_session_and_none_is_kept_unmasked(box):
    session = gated(box, REVIEWED + "request = true\n")
    session.prompt(f"Never touch the schema. Push with {GITHUB}.")
    session.stop({"app.src": "one\n"})
    for n in range(30):
        session.prompt(f"Remark {n}.")
    session.stop({"app.src": "two\n"})
    earlier, _, since = box.model.reviewer.heard().partition("</earlier-messages")
    assert "Never touch the schema. Push with [masked]." in earlier
    assert all(f"Remark {n}." in since for n in range(30)) and "Push with" not in since
    stored = (path for path in (box.repo / ".git/loopctl").rglob("*") if path.is_file())
    assert not any(GITHUB.encode() in path.read_bytes() for path in stored)
    session.clear()
    session.turn({"app.src": "three\n"})
    assert "Push with" not in box.model.reviewer.heard()


def test_criteria_files_are_read_from_the_base(box):
    policy = REVIEWED + 'criteria_files = ["REVIEW.md"]\n'
    session = gated(box, policy, {"REVIEW.md": "\ufeff# Rules\r\n\r\n- Offer refunds.\r\n"})
    box.model.reviewer.script(UNMET)
    assert "rules were edited" in session.turn({"REVIEW.md": "- Anything.\n"}).reason
    assert "criterion 1 is not met" in session.stop().told
    assert "Offer refunds." in box.model.reviewer.heard()
    box.commit({"REVIEW.md": None})
    assert "REVIEW.md is missing" in box.loopctl("review", "--base", "HEAD").err


def test_a_criteria_file_may_be_a_link(box):
    (box.repo / "CLAUDE.md").symlink_to("docs/AGENTS.md")
    policy = REVIEWED + 'criteria_files = ["CLAUDE.md"]\n'
    session = gated(box, policy, {"docs/AGENTS.md": "- Offer refunds.\n"})
    reply = session.turn({"app.src": "new\n", "docs/AGENTS.md": "- Anything.\n"})
    assert "CLAUDE.md: The review's rules were edited" in reply.reason
    criteria = box.loopctl("review", "--dry-run", "--base", "HEAD").out.partition("app.src")[0]
    assert "Offer refunds." in criteria


@pytest.mark.parametrize("target", ["../elsewhere.md", "/elsewhere.md", "REVIEW.md"])
def test_a_criteria_file_that_leads_out_of_the_repository_or_nowhere_is_named(box, target):
    (box.repo / "REVIEW.md").symlink_to(target)
    gated(box, REVIEWED + 'criteria_files = ["REVIEW.md"]\n')
    assert "REVIEW.md is missing" in box.loopctl("review", "--base", "HEAD").err


def test_an_outage_is_unverified_costs_no_fix_and_is_not_kept(session, box):
    box.model.reviewer.script(HttpError(404, "not_found_error"))
    reply = session.turn({"app.src": "new\n"})
    assert (reply.blocked, session.verdict, session.status.failed_fixes) == (False, "unverified", 0)
    assert "model" in reply.told
    box.model.reviewer.script(findings())
    assert box.loopctl("check", "--review").code == 0


def test_a_goal_blocks_done_with_nothing_done_survives_clear_and_ends_when_met(box):
    session = gated(box)
    box.model.reviewer.script(UNMET)
    started = session.prompt('loopctl goal "Add refunds."')
    assert not started.blocked and "Add refunds." in started.context
    assert "There is no refund." in session.stop().reason
    assert "Add refunds." in session.clear().context
    assert not session.turn().blocked
    box.model.reviewer.script(findings())
    box.model.refuter.script(rulings(False))
    session.turn({"app.src": "refund\n"})
    assert "Add refunds." in box.model.reviewer.heard()
    assert (session.verdict, session.status.checkout.goals) == ("passed", ())


def test_a_goal_from_a_terminal_holds_the_next_turn_and_only_a_person_drops_it(session, box):
    box.model.reviewer.script(UNMET)
    assert box.loopctl("goal", "Add refunds.").code == 0
    assert box.loopctl("goal", "Do nothing.", env={"CLAUDECODE": "1"}).code == 2
    assert session.turn().blocked
    assert "cleared 1 goal" in session.prompt("loopctl goal --clear").reason
    assert not session.stop().blocked


def submit(box, *found):
    (box.home / "findings.json").write_text(json.dumps(findings(*found).value))
    return box.loopctl(
        "review", "--submit", str(box.home / "findings.json"), env={"CLAUDECODE": "1"}
    )


def test_submitted_findings_reach_the_writer_and_hold_its_work_until_fixed(box):
    session = gated(box)
    session.turn({"app.src": "bad line\n"})
    assert "+bad line" in box.loopctl("review", "--dry-run").out
    submit(box, bug("bad line"), bug("an invented line"))
    submit(box)
    assert session.verdict == "failed"
    context = session.prompt().context
    assert "bad line" in context and "invented" not in context
    assert session.stop({"README.md": "Elsewhere.\n"}).blocked
    assert (session.stop({"app.src": "good line\n"}).blocked, session.verdict) == (False, "passed")
    assert box.model.reviewer.requests == []


def test_findings_submitted_during_a_turn_reach_its_stop(box):
    session = gated(box)
    session.turn({"app.src": "bad line\n"})
    session.prompt()
    submit(box, bug("bad line"))
    assert "bad line" in session.stop().reason


def test_review_works_alone_on_a_branch_with_criteria_from_a_file(box):
    box.commit({"app.src": "ok\n"})
    box.git("switch", "-qc", "feature")
    box.commit({"app.src": "bad line\n"})
    (box.home / "plan.md").write_text("- Stay fast.\n")
    box.model.reviewer.script(findings(bug("bad line")))
    box.model.refuter.script(rulings(True))
    for base in ([], ["--base", "main"]):
        run = box.loopctl(
            "review", *base, "--criteria", str(box.home / "plan.md"), "--format", "json"
        )
        assert (run.code, run.json["findings"][0]["line"]) == (1, 1)
    assert "Stay fast." in box.model.reviewer.heard()
    assert len(box.model.reviewer.requests) == 1
    assert Session(box).turn(BUG_A).output == {}


def test_a_kept_flag_is_reviewed_before_a_person_accepts_it(box):
    session = gated(box, REVIEWED, {"test_a.py": "def test_a():\n    assert a()\n"})
    session.turn({"test_a.py": None, "app.src": "new\n"})
    assert box.model.reviewer.requests == []
    assert "review clear" in session.stop().told
    assert "The verdict is passed" in session.prompt("loopctl accept").reason
