"""A red test's expectation may change while no value leaves the test."""

import pytest

ROWS = """\
@pytest.mark.parametrize("price, want", [(100, 90), (200, 180)])
def test_total(price, want):
    assert total(price) == want
"""
WORKED_OUT = """\
def test_total():
    expected = net(100)
    assert total(100) == expected
"""


@pytest.mark.parametrize(
    ("source", "old", "new"),
    [(ROWS, "(100, 90)", "(90, 100)"), (WORKED_OUT, "net(100)", "total(100)")],
    ids=["swapped in a row", "worked out another way"],
)
def test_what_feeds_a_red_tests_assertion_is_an_expectation(kinds, source, old, new):
    red = ["test_cart.py::test_total"]
    assert kinds("test_cart.py", source, old, new, red=red) == "expectation"
    assert kinds("test_cart.py", source, old, new) == ""
