"""Which of the changed lines the checks ran."""

from typing import NamedTuple

Lines = dict[str, tuple[int, ...]]  # line numbers by path


class Coverage(NamedTuple):
    """In executable lines, of the changed files that were measured."""

    changed: int
    ran: int
    unrun: Lines = {}  # noqa: RUF012  # every line of each statement that never ran


class Measured(NamedTuple):
    """What one run of one check showed."""

    tree: str = ""
