"""The stop table, from the event to the answer."""

import pytest

from loopctl.hosts.claude import settings
from tests.driver import (
    BUG_A,
    BUG_B,
    BUG_C,
    FIND_BUGS,
    GOOD,
    POLICY,
    WITH_PATHS,
    Session,
    bug_a,
    gated,
)
from tests.tools import SANDBOX, require

EDIT = {"app.src": "better\n"}
AGENT = {"id": "a", "type": "subagent", "status": "running"}


def test_red_blocks_with_the_id_place_cause_log_and_way_out(session):
    reason = session.turn(BUG_A).reason
    for part in ("block 1 of 8", "app.src:1", "BUG a", "/logs/tests-", "NEEDS INPUT:"):
        assert part in reason
    assert session.verdict == "failed"


def test_green_ends_with_one_short_line(session):
    assert session.turn(EDIT).output == {"systemMessage": "loopctl: tests passed."}
    assert session.verdict == "passed"


def test_a_question_after_green_runs_nothing_and_says_nothing(session):
    session.turn(EDIT)
    reply = session.turn()
    assert (reply.output, reply.checks_run) == ({}, [])


def test_a_question_after_red_runs_nothing_and_gives_one_line(session):
    session.give_up(BUG_A)
    reply = session.turn()
    assert (reply.blocked, reply.checks_run) == (False, [])
    assert "still failed" in reply.told


def test_a_pass_goes_stale_with_the_next_edit(session, box):
    session.turn(EDIT)
    box.write({"README.md": "More.\n"})
    assert session.verdict == "unverified"


def test_a_wrong_repair_is_checked_although_the_hook_is_active(session):
    session.turn(BUG_A)
    assert session.stop(BUG_B, stop_hook_active=True).blocked


def test_twenty_failing_stops_give_eight_blocks_and_a_visible_failure(session):
    session.prompt()
    replies = [session.stop(bug_a(n), stop_hook_active=n > 0) for n in range(20)]
    assert [reply.blocked for reply in replies] == [True] * 8 + [False] * 12
    assert ["the last block" in reply.reason for reply in replies[:8]] == [False] * 7 + [True]
    assert "failed: handed back after 8 blocks" in replies[8].told
    assert ["/clear" in reply.told for reply in replies[:9]] == [False, False, True] + [
        False
    ] * 5 + [True]


@pytest.mark.parametrize(
    ("text", "cap"), [("2", 2), ("2.5", 2), ("1e1", 10), ("0", None), ("-1", None), ("junk", None)]
)
def test_the_hosts_cap_is_read_as_the_host_reads_it(text, cap):
    assert settings.block_cap(text) == cap


@pytest.mark.parametrize(("cap", "blocks"), [("2", 2), ("12", 3), ("0", 3)])
def test_only_a_lower_positive_host_cap_shortens_the_budget(box, cap, blocks):
    session = gated(box, POLICY + "[loop]\nmax_blocks = 3")
    session.env["CLAUDE_CODE_STOP_HOOK_BLOCK_CAP"] = cap
    session.prompt()
    assert sum(session.stop(BUG_A).blocked for _ in range(5)) == blocks


def test_only_a_persons_prompt_resets_the_budget(session):
    first = session.turn(BUG_A)
    for prompt in (
        "<task-notification>done</task-notification>",
        '<agent-message from="a">Hello.</agent-message>',
        first.reason,
        f"Note:\n{first.reason}",
    ):
        session.prompt(prompt)
    session.start("compact")
    assert "block 2 of 8" in session.stop(BUG_B).reason
    assert "block 1 of 8" in session.turn(BUG_C).reason


def test_a_red_on_an_unchanged_tree_is_run_again_and_is_no_failed_fix(session):
    replies = [session.turn(BUG_A), *(session.stop() for _ in range(8))]
    assert [len(reply.checks_run) for reply in replies] == [1] * 9
    assert session.status.failed_fixes == 0


@pytest.mark.parametrize(
    "line", ["NEEDS INPUT: Which rate?", "I tried.\n\n**NEEDS INPUT:** Which rate?\n"]
)
def test_needs_input_hands_back_with_the_question_but_only_after_a_block(session, line):
    assert session.turn(BUG_A, say=line).blocked
    reply = session.stop(say=line)
    assert not reply.blocked
    assert "Question: Which rate?" in reply.told
    assert session.verdict == "failed"


def test_needs_input_counts_only_as_the_last_line(session):
    session.turn(BUG_A)
    assert session.stop(say="NEEDS INPUT: is the way out.\nAll done.").blocked


def test_plan_mode_runs_nothing_and_hides_nothing(session):
    reply = session.turn(BUG_A, permission_mode="plan")
    assert (reply.blocked, reply.checks_run) == (False, [])
    assert "not checked" in reply.told
    session.prompt()
    assert session.status.changed == ["app.src"]


def test_a_reviewers_session_is_told_its_mandate_and_never_gated(session):
    session.env["LOOPCTL_ROLE"] = "reviewer"
    assert "review --submit" in session.start().context
    assert session.turn(BUG_A).output == {}


def test_background_agents_defer_the_check_to_the_next_stop(session):
    reply = session.turn(BUG_A, background_tasks=[AGENT])
    assert (reply.blocked, reply.checks_run, session.verdict) == (False, [], "unverified")
    assert "block 1 of 8" in session.turn().reason


def test_what_a_background_agent_writes_between_turns_is_the_agents(session, box):
    session.turn(background_tasks=[AGENT])
    box.write(BUG_A)
    assert session.turn().blocked


@pytest.mark.parametrize("kind", ["shell", "teammate", "something new"])
def test_a_task_that_may_never_end_defers_nothing(session, kind):
    assert session.turn(BUG_A, background_tasks=[AGENT | {"type": kind}]).blocked


def test_a_block_with_no_stop_after_it_is_reported_and_recorded(session, box):
    session.turn(BUG_A)
    assert "cut short after block 1" in session.prompt().told
    assert "no stop came after block 1" in box.loopctl("log").out
    assert session.stop().checks_run == []


def test_a_readme_edit_in_a_red_repository_is_not_blocked(box):
    session = gated(box, WITH_PATHS, BUG_A)
    box.loopctl("check")
    reply = session.turn({"README.md": "More.\n"})
    assert (reply.blocked, reply.checks_run, session.verdict) == (False, [], "failed")
    assert session.status.changed == []


def test_a_readme_edit_after_a_hand_back_is_not_blocked_and_leaves_the_base(box):
    session = gated(box, WITH_PATHS)
    session.give_up(BUG_A)
    reply = session.turn({"README.md": "More.\n"})
    assert (reply.blocked, reply.checks_run) == (False, [])
    assert session.status.changed == ["README.md", "app.src"]


def test_a_skipped_checks_pass_counts_only_while_its_files_are_the_same(box):
    session = gated(box, WITH_PATHS)
    session.turn(EDIT)
    assert (session.turn({"README.md": "1"}).checks_run, session.verdict) == ([], "passed")
    box.write(BUG_A)
    assert (session.turn({"README.md": "2"}).checks_run, session.verdict) == ([], "unverified")


def test_undoing_the_work_is_checked_too(box):
    session = gated(box, WITH_PATHS)
    session.turn(BUG_A)
    assert (session.stop(GOOD).checks_run, session.verdict) == (["tests"], "passed")


def test_an_interrupted_turns_work_is_checked_with_the_next_change(box):
    session = gated(box, WITH_PATHS)
    session.prompt()
    box.write(BUG_A)
    assert session.turn({"README.md": "More.\n"}).blocked


def test_an_older_failure_still_blocks_and_is_labelled(box):
    session = gated(box, files={"old.src": "BUG old\n"})
    box.loopctl("check")
    new, old = [line for line in session.turn(BUG_B).reason.split("\n") if line.startswith("- ")]
    assert "app.src" in new and "older" not in new
    assert "old.src" in old and "older" in old


def test_a_failure_that_was_fixed_and_comes_back_is_not_older(box):
    session = gated(box, files=BUG_A)
    box.loopctl("check")
    session.turn(BUG_B)
    assert "older" not in session.stop(bug_a(1)).reason


FLAKY = "[checks.tests]\nrun = 'test -e ~/once || { touch ~/once; exit 1; }'\n"


def test_a_check_that_passes_on_a_rerun_is_flaky_and_costs_no_block(box):
    session = gated(box, FLAKY + "reruns = 1")
    reply = session.turn(EDIT)
    assert "flaky" in reply.told
    assert (reply.blocked, session.verdict, session.status.failed_fixes) == (False, "passed", 0)


def test_a_red_that_passes_at_the_next_stop_unchanged_is_flaky(box):
    session = gated(box, FLAKY)
    assert session.turn(EDIT).blocked
    assert "flaky" in session.stop().told


def test_the_brief_goes_once_to_the_next_session(box):
    session = gated(box, POLICY + '[review]\ncriteria = ["Stay fast."]')
    session.prompt("Add the discount.")
    for attempt in range(3):
        session.stop(bug_a(attempt), say="My theory is the cache.")
    assert "Handoff" not in Session(box, "forked").start("fork").context
    reply = session.clear()
    for part in ("Add the discount.", "Stay fast.", "BUG a", "3. Changed app.src"):
        assert part in reply.context
    assert "theory" not in reply.context
    assert "brief" in reply.told
    assert "Handoff" not in session.clear().context
    assert "Diagnose afresh" not in session.turn(bug_a(4)).reason


def test_different_failures_in_turn_bring_no_advice_and_no_brief(session):
    session.prompt()
    assert not any("afresh" in session.stop(bug).reason for bug in (BUG_A, BUG_B, BUG_C))
    assert "Handoff" not in session.clear().context


def test_failed_fixes_are_counted_across_turns(session):
    session.give_up(bug_a(0))
    session.give_up(bug_a(1))
    assert "Diagnose afresh" in session.turn(bug_a(2)).reason


def test_two_sessions_keep_their_own_blocks_and_counts(session, box):
    other = Session(box, "two")
    session.turn(bug_a(0))
    session.stop(bug_a(1))
    reason = other.turn(bug_a(2)).reason
    assert "block 1 of 8" in reason and "afresh" not in reason
    assert "block 3 of 8" in session.stop(bug_a(3)).reason


def test_a_turn_that_only_read_is_idle_whoever_else_edited(session, box):
    session.prompt()
    session.used("Read", file_path="app.src")
    session.record("assistant", "Done.")
    assert session.stop(BUG_A).output == {}
    assert session.status.changed == []


@pytest.mark.parametrize("record", ["missing", "behind", "cut", "wrote"])
def test_a_record_that_lags_or_shows_a_writer_excuses_nothing(session, record):
    session.prompt()
    session.record("assistant", "Done.")
    session.stop()
    session.prompt()
    if record == "missing":
        session.transcript.unlink()
    elif record == "cut":
        session.record("assistant", "Done.")
        session.transcript.write_text(session.transcript.read_text()[:-5])
    elif record == "wrote":
        session.used("Bash", command="make")
        session.record("assistant", "Done.")
    assert session.stop(BUG_A).blocked


FOCUSED = """[checks.tests]
run = "echo full >> ~/runs; python -m unittest"
focus = "echo focus >> ~/runs; python -m unittest {ids}"
"""
SUITE = """import unittest
class T(unittest.TestCase):
    def test_a(self): self.assertFalse("a" in open("app.src").read())
    def test_b(self): self.assertFalse("b" in open("app.src").read())
    def test_c(self): self.assertFalse("c" in open("app.src").read())
"""


def test_focus_blocks_at_once_but_only_the_full_check_shows_progress_or_passes(box):
    require(SANDBOX)
    session = gated(box, FOCUSED + "coverage = false\n", {"test_app.py": SUITE, "app.src": ""})
    assert session.turn({"app.src": "ab"}).checks_run == ["full"]
    assert session.stop({"app.src": "ab!"}).checks_run == ["focus"]
    narrower = session.stop({"app.src": "ac"})
    assert narrower.checks_run == ["focus", "full"]
    assert "test_c" in narrower.reason
    assert session.status.failed_fixes == 2
    assert (session.stop({"app.src": "!"}).checks_run, session.verdict) == (
        ["focus", "full"],
        "passed",
    )


def test_a_hand_back_rests_on_the_full_check(box):
    session = gated(box, FOCUSED, {"test_app.py": SUITE, "app.src": ""})
    session.turn({"app.src": "a"})
    assert "test_b" in session.stop({"app.src": "ab"}, say="NEEDS INPUT: ?").told


def test_an_older_failure_is_not_focused_on_so_it_hides_no_new_one(box):
    session = gated(box, FOCUSED, {"test_app.py": SUITE, "app.src": "a"})
    box.loopctl("check")
    session.turn({"app.src": "a!"})
    assert "test_b" in session.stop({"app.src": "ab"}).reason


def test_a_stop_that_another_hook_prolongs_is_judged_again_only_if_files_changed(session):
    session.turn(EDIT)
    assert session.stop().checks_run == []
    assert session.stop(BUG_A).blocked


def test_each_of_many_failures_is_named_or_counted_within_the_limit(box):
    session = gated(box, f"{POLICY}[checks.lint]\nrun = '''{FIND_BUGS}'''\n")
    reason = session.turn({"app.src": "".join(f"BUG {'x' * n}\n" for n in range(300))}).reason
    assert len(reason) <= 4000
    assert "[tests]" in reason and "[lint]" in reason and "more; see the log" in reason
    assert reason.endswith('"NEEDS INPUT: <your question>".')


def test_the_person_reads_the_trouble_first_and_what_to_do_about_an_older_failure(box):
    fine = "".join(f'[checks.{name}]\nrun = "true"\n' for name in "abc")
    session = gated(box, fine + POLICY, BUG_A)
    box.loopctl("check")
    told = session.give_up({"README.md": "More.\n"}).told
    assert "tests failed as it did before this work (app.src: BUG a); 3 checks passed" in told
