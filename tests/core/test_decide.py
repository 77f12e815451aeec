import pytest

from loopctl.core.checkout import Checkout, Rounds
from loopctl.core.decide import Evidence, State, decide
from loopctl.core.events import Stop
from loopctl.core.evidence import Failure, Finding, Flag, Result, Review
from loopctl.core.policy import Policy
from loopctl.core.state import Session, Snapshot, Turn

GREEN, MISSING = Result("a", "passed"), Result("b", "unverified", note="missing")
RED = Result("c", "failed", (Failure("c", "x", "wrong"),))
SLOW = Result("c", "failed", (Failure("c", "timeout", "too slow"),))
OLDER = Result("c", "failed", (Failure("c", "x", "wrong", older=True),))
ASIDE = Result("c", "failed", (Failure("c", "x", "wrong", older=True, set_aside=True),))
FLAG = Flag("skip", "test_a.py", 1, "skipped", "Restore it.")
FINDING = Finding("bug", "Wrong.", "f(1) is 2.", "a.py", "return 2")
FOUND, DOWN = Review((FINDING,)), Review(trouble="down")
HELD, SPENT = {"blocks": 1, "held": True}, {"blocks": 8, "held": True}


def state(turn=None, **checkout):
    start = Snapshot("old")
    return State(
        Checkout("old", start, "", {}, **checkout), Session("s", Turn(start, **(turn or {})))
    )


def saw(*results, tree="new", plan_mode=False, background=False, question=None, **found):
    """A stop, and the evidence that was gathered at it."""
    evidence = Evidence(Snapshot(tree))
    evidence.results, evidence.checked, evidence.untouched = results, True, frozenset("abc")
    assert set(found) <= set(vars(evidence))
    vars(evidence).update(found)
    said = "" if question is None else f"NEEDS INPUT: {question}"
    return Stop(None, 0, said, plan_mode, background), evidence


def decided(before, seen):
    stop, evidence = seen
    return decide(stop, before, evidence, Policy())


def skipped(result):
    return result._replace(how="skipped")


TABLE = {
    "plan mode": (state(), saw(plan_mode=True, background=True), "end exempt None None"),
    "paused": (state(paused=True), saw(RED), "end exempt None None"),
    "paused, in a run": (state(paused=True), saw(RED, forced=True), "block red failed None"),
    "idle": (state(), saw(changed=False, background=True), "end idle None None"),
    "only read": (state(), saw(only_read=True), "end idle None None"),
    "only read, but for a subagent": (
        state({"background": True}),
        saw(RED, only_read=True),
        "block red failed None",
    ),
    "no change after a block": (state(HELD), saw(RED, changed=False), "block red failed None"),
    "no change for a goal": (
        state({"given_goal": True}),
        saw(GREEN, changed=False),
        "end clear passed None",
    ),
    "a timeout": (state(), saw(SLOW), "block red failed None"),
    "a second timeout": (state({"timeouts": 1}), saw(SLOW), "hand back red failed timeout"),
    "red, and a bug in the guard": (state(), saw(RED, trouble="broke"), "block red failed None"),
    "a flag kept, and findings": (
        state(flagged=(FLAG.key,)),
        saw(flags=(FLAG,), review=FOUND),
        "hand back flags failed kept",
    ),
    "background": (state(HELD), saw(background=True), "end background unverified None"),
    "red": (state(), saw(RED, MISSING, flags=(FLAG,)), "block red failed None"),
    "older": (state(), saw(OLDER), "block older failed None"),
    "older, and a new flag": (state(), saw(OLDER, flags=(FLAG,)), "block flags failed None"),
    "older, and taken on": (state({"told_older": True}), saw(OLDER), "block red failed None"),
    "set aside": (state(), saw(ASIDE), "end set aside failed None"),
    "set aside, and findings": (state(), saw(ASIDE, review=FOUND), "block findings failed None"),
    "tests first": (state(), saw(RED, red_on_request=True), "hand back tests first failed None"),
    "the last block": (state({"blocks": 7}), saw(RED), "block red failed None"),
    "budget spent": (state(SPENT), saw(RED), "hand back red failed budget"),
    "a fix after the last block": (state(SPENT), saw(GREEN), "end clear passed None"),
    "a question before any block": (state(), saw(RED, question="?"), "block red failed None"),
    "a question after one": (state(HELD), saw(RED, question=""), "hand back red failed question"),
    "missing program": (state(), saw(MISSING, flags=(FLAG,)), "hand back trouble unverified None"),
    "own trouble": (state(), saw(trouble="broke"), "hand back trouble unverified None"),
    "a flag": (state(), saw(GREEN, flags=(FLAG,)), "block flags unverified None"),
    "a flag, no budget": (state(SPENT), saw(flags=(FLAG,)), "hand back flags unverified budget"),
    "a flag kept": (
        state(flagged=(FLAG.key,)),
        saw(flags=(FLAG,)),
        "hand back flags unverified kept",
    ),
    "reviewer down": (state(), saw(GREEN, review=DOWN), "hand back trouble unverified None"),
    "findings": (state(), saw(GREEN, review=FOUND), "block findings failed None"),
    "round two": (
        state(HELD, rounds=Rounds(1, "other", (FINDING,))),
        saw(review=FOUND),
        "block findings failed None",
    ),
    "rounds spent": (
        state(rounds=Rounds(2)),
        saw(review=FOUND),
        "hand back findings failed rounds",
    ),
    "a dispute": (
        state(HELD, rounds=Rounds(1, "new", (FINDING,))),
        saw(review=FOUND),
        "hand back findings failed dispute",
    ),
    "skipped, known red": (state(), saw(GREEN, skipped(RED)), "end skipped failed None"),
    "skipped, unknown": (state(), saw(skipped(MISSING)), "end skipped unverified None"),
    "skipped, known green": (state(), saw(skipped(GREEN)), "end clear passed None"),
}


@pytest.mark.parametrize(("before", "evidence", "expected"), TABLE.values(), ids=TABLE)
def test_the_first_row_that_fits_decides(before, evidence, expected):
    decision = decided(before, evidence)
    after = decision.after
    assert f"{decision.action} {decision.row} {decision.verdict} {decision.release}" == expected
    assert after.session.turn.blocks == before.session.turn.blocks + (decision.action == "block")
    assert after.checkout.verdict_of("new") == decision.verdict
    assert (after.checkout.base == "new") == (decision.row in ("skipped", "clear"))


def test_the_base_stays_while_a_skipped_check_has_the_agents_changes_under_it():
    after = decided(state(), saw(skipped(RED), untouched=frozenset())).after
    assert after.checkout.base == "old"


@pytest.mark.parametrize(
    ("attempts", "failed_fixes"),
    [
        ("1:A", 0),
        ("1:A 2:A", 1),
        ("1:A 2:A 3:A", 2),
        ("1:A 1:A 1:A", 0),
        ("1:A 2:B 3:A", 1),
        ("1:A 2:B 3:C", 0),
        ("1:ABC 2:AB 3:A", 0),
        ("1:A 2:AB", 1),
        ("1:AB 2:AC", 1),
        ("1:A 2:A 3: 4:A", 0),
        # Upper case fails in a slow check, which "?" cuts short, and lower case in a quick one.
        ("1:AB 2:A?", 1),
        ("1:A 2:x? 3:A", 0),
        ("1:x? 2:A", 0),
        ("1:xy? 2:xA", 0),
        ("1:x? 2:xA", 1),
    ],
)
def test_a_failed_fix_is_a_changed_tree_on_which_a_failure_comes_back(attempts, failed_fixes):
    now = state()
    for tree, _, ids in (attempt.partition(":") for attempt in attempts.split()):
        failing = [Failure("slow" if id.isupper() else "quick", id, "") for id in ids.rstrip("?")]
        result = RED._replace(failures=tuple(failing)) if ids else GREEN
        partial = ("slow",) if "?" in ids else ()
        decision = decided(now, saw(result, tree=tree, partial=partial))
        now = decision.after
    assert now.session.counter.failed_fixes == failed_fixes
    assert decision.fresh == (failed_fixes >= 2)
