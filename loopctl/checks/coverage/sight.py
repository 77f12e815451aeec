"""What one source of coverage saw."""

from loopctl.system.tuples import NamedTuple


class Hits(NamedTuple):
    """The lines of one file that ran."""

    ran: frozenset[int] = frozenset()
    listed: frozenset[int] | None = None  # those that a coverage file holds to be executable
    loaded: bool = True


NEVER_LOADED = Hits(loaded=False)

# For each changed path, its hits, or the reason why it was not measured.
Sight = dict[str, Hits | str]
