"""Finds the flags on tests that the person asked for, so that those interrupt nobody."""

import re
from collections.abc import Sequence

from loopctl.core.evidence import Flag
from loopctl.review import prompts
from loopctl.review.anchoring import sections_of
from loopctl.review.answers import Excuses
from loopctl.review.inquiry import Inquiry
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


def asked(inquiry: Inquiry, flags: Sequence[Flag]) -> dict[str, str]:
    """By a flag's key, the words that asked for it. A model chooses them, and code checks them."""
    request = inquiry.request
    dockets: dict[int, list[Flag]] = {}
    for flag in [flag for flag in flags if flag.kind in EXCUSABLE and request.requests][:MAX_FLAGS]:
        homes = [n for n, part in enumerate(request.parts) if sections_of(flag.path, part)]
        if len(homes) == 1:  # a file that no single call shows whole cannot be judged
            dockets.setdefault(homes[0], []).append(flag)
    answers = inquiry.ask(
        Excuses, [prompts.for_excuser(request, *each) for each in dockets.items()]
    )
    return {
        docket[excuse.flag - 1].key: one_line(excuse.quote, MAX_QUOTE)
        for docket, answer in zip(dockets.values(), answers, strict=True)
        for excuse in answer.excuses
        if 1 <= excuse.flag <= len(docket) and excuse.quote and asks(excuse.quote, request.requests)
    }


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
