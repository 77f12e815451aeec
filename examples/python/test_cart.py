from cart import total


def test_an_empty_cart_costs_nothing():
    assert total([]) == 0


def test_prices_add_up():
    assert total([1000, 999]) == 1999
