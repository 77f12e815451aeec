"""How a report came about: what the page and the receipt show beside it."""

from typing import NamedTuple

from loopctl.core.evidence import Finding, Usage


class Try(NamedTuple):
    """One stop of the agent's."""

    checkpoint: int
    time: float
    verdict: str
    summary: str
    changed: tuple[str, ...]  # paths, since the attempt before
    failing: tuple[str, ...]  # names of the failures and findings that it was the first to have
    fixed: tuple[str, ...]


class Story(NamedTuple):
    project: str = ""
    time: float = 0.0
    line: str = ""  # what the person was told
    since: str = ""  # why this is not how things stand now
    requests: tuple[str, ...] = ()
    accepted: tuple[str, ...] = ()
    attempts: tuple[Try, ...] = ()
    closed: tuple[Finding, ...] = ()  # proofs that failed on an earlier attempt, and now pass
    usage: tuple[Usage, ...] = ()  # of all the attempts
    seconds: float = 0.0  # likewise, in checks
