def page(items, number, size):
    """The items on one page. Pages count from 1."""
    return items[(number - 1) * size : number * size]
