"""Finds the flags on tests that the person asked for, so that those interrupt nobody."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from loopctl.core.evidence import Flag, Usage
from loopctl.core.policy import Reviewer
from loopctl.review import prompts
from loopctl.review.anchoring import sections_of
from loopctl.review.calls import Asker, Cache
from loopctl.review.outages import Outage
from loopctl.review.request import Request, Subject, build
from loopctl.system.text import CUT, one_line

EXCUSABLE = ("deleted", "assertion", "expectation")
MAX_FLAGS = 50
MIN_QUOTE, MAX_QUOTE = 10, 200

# Words that ask for a green run and for no particular change. A quote needs one more.
_GENERIC = """
    a again ahead all also an and any anything are be broken bug bugs build can change changes
    check checks ci code continue correct could do does done ensure error errors ever everything
    fail failed failing fails failure failures finish fix fixed for get go good green have how i
    if in is it its just keep let like make me means must my necessary need needed needs now of ok
    okay on our pass passed passes passing please proceed red run running s should so stop succeed
    suite sure take takes test tests thank thanks that the them then these they this those to unit
    until up update want way we what whatever work working works would yes you your
"""
_FORBIDDING = r"(\bnot|\bnever|\bwithout|n't|\bdont) $"


class Excuses(NamedTuple):
    quotes: dict[str, str]  # the person's words, by the key of the flag that they asked for
    usage: tuple[Usage, ...] = ()
    trouble: str = ""  # the outage, if there was one


def asked(
    subject: Subject,
    flags: Sequence[Flag],
    requests: Sequence[str],
    reviewer: Reviewer,
    *,
    deadline: float,
    cache: Cache | None = None,
) -> Excuses:
    """A model chooses each quote, and code checks it. An outage excuses nothing."""
    excusable = [flag for flag in flags if flag.kind in EXCUSABLE][:MAX_FLAGS]
    if not excusable or not requests:
        return Excuses({})
    request = build(subject._replace(requests=tuple(requests)), reviewer.ignore)
    dockets = _dockets(excusable, request) if request.requests else {}
    asker = Asker(reviewer, subject.repo.root, deadline, cache)
    try:
        answers = asker.excuse([prompts.for_excuser(request, *entry) for entry in dockets.items()])
    except Outage as outage:
        return Excuses({}, tuple(asker.usage), str(outage))
    quotes = {
        docket[excuse.flag - 1].key: one_line(excuse.quote, MAX_QUOTE)
        for docket, answer in zip(dockets.values(), answers, strict=True)
        for excuse in answer.excuses
        if 1 <= excuse.flag <= len(docket) and excuse.quote and asks(excuse.quote, request.requests)
    }
    return Excuses(quotes, tuple(asker.usage))


def _dockets(flags: Sequence[Flag], request: Request) -> dict[int, list[Flag]]:
    """The flags for each part. One whose file no single call shows whole cannot be judged."""
    dockets: dict[int, list[Flag]] = {}
    for flag in flags:
        homes = [n for n, part in enumerate(request.parts) if sections_of(flag.path, part)]
        if len(homes) == 1:
            dockets.setdefault(homes[0], []).append(flag)
    return dockets


def asks(quote: str, requests: Sequence[str]) -> bool:
    """Whether these are the person's words, and say more than "make the tests pass"."""
    wanted = _folded(quote)
    specific = set(re.findall(r"\w+", wanted)) - set(_GENERIC.split())
    if len(wanted) < MIN_QUOTE or not specific:
        return False
    # "10" is not a quote of "100". Scripts that have no spaces have no such edges either.
    whole_words = rf"(?<![a-z0-9_]){re.escape(wanted)}(?![a-z0-9_])"
    pieces = (_folded(piece) for request in requests for piece in request.split(CUT))
    return any(
        not re.search(_FORBIDDING, piece[: found.start()])
        for piece in pieces
        for found in re.finditer(whole_words, piece)
    )


def _folded(text: str) -> str:
    """Without the spacing, case and curled quotation marks that a model may change."""
    straight = text.translate(str.maketrans("\u2018\u2019\u201c\u201d", "''\"\""))
    return " ".join(straight.casefold().split())
