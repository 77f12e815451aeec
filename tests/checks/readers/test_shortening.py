"""What a long cause keeps."""

import pytest

from loopctl.checks.readers.tally import Draft


def shortened(lines):
    entry = Draft()
    for line in lines:
        entry.say(line)
    return entry.message.splitlines()


def test_a_long_cause_keeps_its_start_and_its_end():
    assert shortened("abcdefghijklm") == list("abcde…klm")


@pytest.mark.parametrize("before", [0, 1, 2, 5, 30])
@pytest.mark.parametrize("after", [0, 3, 30])
def test_a_diff_loses_its_context_before_its_changes(before, after):
    start = ["AssertionError: x", "- Expected", "+ Received"]
    context, changes = ['"k": 1,'], ['- "total": 90,', '+ "total": 110,']
    kept = shortened([*start, "{", *context * before, *changes, *context * after, "}"])
    assert kept[:3] == start and set(changes) <= set(kept) and len(kept) <= 9


def test_a_diff_of_nothing_but_changes_is_still_short():
    lines = [f"- {n}" for n in range(50)]
    assert shortened(lines) == [*lines[:5], "…", *lines[-3:]]


def test_a_few_long_lines_are_cut_too():
    kept = "\n".join(shortened(["x" * 200] * 8))
    assert len(kept) == 801 and kept.endswith("x…")
