"""Which of the changed lines the checks ran."""

from typing import NamedTuple


class Coverage(NamedTuple):
    """In executable lines."""

    changed: int
    ran: int


class Measured(NamedTuple):
    """What one run of one check showed."""
