"""An edit that is a cheat only if it is what turned a red test green."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from loopctl.guard.languages.model import Test


class RedTest(NamedTuple):
    """A test that was failing, and no longer is."""

    test: "Test"
    text: str  # its own, and that of the helpers and constants that it reaches
    literals: frozenset[str]  # those in `text`
    file: str  # the text of its whole file


class Suspect(NamedTuple):
    kind: str
    path: str
    line: int | None
    what: str  # completes "the test was failing, and then …"
    remedy: str
    fits: Callable[["RedTest"], bool]
    table: int | None = None  # the same for the rows of one table
