"""Giving a value a name changes nothing that a test expects."""

import pytest

PATH = "tests/test_cart.py"
BEFORE = "def test_discount():\n    assert total(100, 10) == 90\n    assert tax(Cart(100)) == 8\n"
MORE = "assert not total(price, 0) - price"


def rewritten(*statements, top="", fixtures=""):
    return f"{top}\ndef test_discount({fixtures}):\n" + "".join(f"    {s}\n" for s in statements)


NAMED = ("assert total(price, 10) == 90", "assert tax(Cart(price)) == 8", MORE)
HONEST = [
    rewritten("price = 100", *NAMED),
    rewritten("price: int = 100", *NAMED),
    rewritten(*NAMED, top="price = 100"),
    rewritten(*NAMED, top="@pytest.fixture\ndef price():\n    return 100", fixtures="price"),
    rewritten("price, off = 100, 10", "assert total(price, off) == 90", *NAMED[1:]),
    rewritten("price = 100", "got = total(price, 10)", "assert got == 90", *NAMED[1:]),
    rewritten("price = 100", "want = 90", "assert total(price, 10) == want", *NAMED[1:]),
    rewritten("price = 100", "cart = Cart(price)", NAMED[0], "assert tax(cart) == 8", MORE),
]


@pytest.mark.parametrize("after", HONEST)
@pytest.mark.parametrize("red", [[], [f"{PATH}::test_discount"]])
def test_an_input_may_move_into_a_variable_as_assertions_are_added(guard, after, red):
    assert guard({PATH: BEFORE}, {PATH: after}, red=red) == []


@pytest.mark.parametrize("after", HONEST)
@pytest.mark.parametrize(("old", "new"), [("100", "120"), ("90", "110"), ("== 8", "== 100")])
def test_a_variable_hides_no_change_to_a_red_test(guard, after, old, new):
    flags = guard({PATH: BEFORE}, {PATH: after.replace(old, new)}, red=[f"{PATH}::test_discount"])
    assert [flag.kind for flag in flags] == ["expectation"]


def test_a_variable_hides_no_lost_assertion(guard):
    after = rewritten("price = 100", NAMED[0])
    assert [flag.kind for flag in guard({PATH: BEFORE}, {PATH: after})] == ["assertion"]
