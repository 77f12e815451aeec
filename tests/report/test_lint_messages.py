import pytest

from loopctl.core.evidence import Failure
from loopctl.report.feedback import show_failure
from loopctl.report.notices import beyond

LINT = "F821 Undefined name `X`"


@pytest.mark.parametrize("number", ["", " #2"])
def test_the_agent_reads_a_lint_message_once(number):
    failure = Failure("lint", f"a.py: {LINT}{number}", f"{LINT}\nhelp: Define it", "a.py", 3)
    shown = show_failure(failure, 700)
    assert (shown.count(LINT), shown.count("help: Define it")) == (1, 1)


def test_a_cause_that_the_title_does_not_give_stays():
    assert beyond("tests: a.py::test_total", "total") == "total"
