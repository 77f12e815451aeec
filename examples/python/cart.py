"""A shopping cart. Amounts are in cents."""


def total(prices):
    return sum(prices)
