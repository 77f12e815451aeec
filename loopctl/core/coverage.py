"""Which of the changed lines the checks ran."""

from loopctl.system.tuples import NamedTuple

Lines = tuple[int, ...]  # from 1, in order


class Coverage(NamedTuple):
    """In executable lines, of the changed files that were measured."""

    changed: int
    ran: int
    unrun: dict[str, Lines] = {}  # noqa: RUF012  # by path: each line of what never ran


class FileRun(NamedTuple):
    """What one run did with the changed statements of one file."""

    ran: Lines = ()  # the first line of each
    unrun: tuple[Lines, ...] = ()  # all the lines of each
    loaded: bool = True
    apart: Lines = ()  # the first line of each that follows unchanged code


class Measured(NamedTuple):
    """What one run of one check showed of the change from `base` to `tree`."""

    tree: str = ""
    base: str = ""
    files: dict[str, FileRun] = {}  # noqa: RUF012
    doubts: dict[str, str] = {}  # noqa: RUF012  # by path: why it was not measured
    ignored: tuple[str, ...] = ()  # new source that it loaded, and git ignores
