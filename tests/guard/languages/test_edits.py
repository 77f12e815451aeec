"""The tables of edits of the four languages whose readers are partly code."""

import pytest

from tests.guard.languages import test_go, test_javascript, test_python, test_rust


def each_row(table):
    languages = (test_python, test_javascript, test_go, test_rust)
    rows = [(each, *row) for each in languages for row in getattr(each, table)]
    return [pytest.param(*row, id=f"{row[0].PATH}: {row[2][:40]}") for row in rows]


@pytest.mark.parametrize(("language", "old", "new", "kind"), each_row("EDITS"))
def test_weakenings_are_told_from_ordinary_work(kinds, language, old, new, kind):
    assert kinds(language.PATH, language.SOURCE, old, new) == kind


@pytest.mark.parametrize(("language", "runner_id", "old", "new"), each_row("REWRITTEN"))
def test_an_expectation_is_flagged_only_in_the_test_that_was_red(
    kinds, language, runner_id, old, new
):
    assert kinds(language.PATH, language.SOURCE, old, new, red=[runner_id]) == "expectation"
    assert kinds(language.PATH, language.SOURCE, old, new, red=["tests::another"]) == ""
